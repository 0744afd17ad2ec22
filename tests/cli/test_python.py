"""Python's frames, in each version that is at hand, and under each engine."""

import functools
import itertools
import json
import os
import pathlib
import re
import subprocess
import sys

import pytest
import spr_writer
from harness import PROJECT, TARGETS, Recording, has_in_order, modes, needs_two_cpus, until
from needs import need

SYSTEM = "/usr/bin/python3"
VERSIONS = "3.10 3.12 3.13 3.13t 3.14 3.14t 3.15".split()
READERS = ["bpf", "ptrace"]
GAP = "[Python frames not seen]"
each_version = pytest.mark.parametrize("version", ["system", *VERSIONS])


def python_of(version):
    """scripts/test fetches all but the system's own."""
    path = pathlib.Path(os.environ.get("SPROF_TEST_PYTHONS", ""), version, "bin", "python3")
    if version == "system":
        path = pathlib.Path(SYSTEM)
    elif not path.exists():
        assert "SPROF_TEST_PYTHONS" not in os.environ, f"{path} is missing"
        pytest.skip(f"it needs Python {version}, which scripts/test fetches with micromamba")
    if not 10 <= int(ask(path, "sys.version_info[1]")) <= 15:
        pytest.skip("it needs a Python from 3.10 to 3.15")
    return path


@functools.cache
def ask(python, expression):
    code = f"import sys, sysconfig; print({expression})"
    return subprocess.check_output([python, "-c", code], text=True).strip()


def script(lab, name):
    """A copy that any user can read."""
    path = lab.folder / name
    path.write_bytes((TARGETS / "python" / name).read_bytes())
    return path


def line_of(comment):
    lines = (TARGETS / "python" / "work.py").read_text().splitlines()
    return next(i for i, line in enumerate(lines, 1) if line.endswith(f"# {comment}"))


def record(lab, mode, *arguments, version="system", python=None):
    return lab.record(mode, python or python_of(version), script(lab, "work.py"), *arguments)


def python_stacks(recording, *options):
    return recording.stacks("--modules", "[python]", *options)


def weight_of(recording, *names):
    return sum(weight for stack, weight in python_stacks(recording) if has_in_order(stack, names))


def line_ms(recording, comment, key="total"):
    place = "work.py", line_of(comment)
    rows = [
        r for r in recording.facts["lines"] if (os.path.basename(r["file"]), r["line"]) == place
    ]
    return sum(row[key] for row in rows) * recording.facts["period_ns"] / 1e6


def assert_split(recording):
    assert line_ms(recording, "the larger part") == pytest.approx(recording.told["spin"], rel=0.15)
    assert line_ms(recording, "the smaller part") == pytest.approx(
        recording.told["compress"], rel=0.15
    )
    assert line_ms(recording, "the nap", "wait_total") == pytest.approx(200, rel=0.25)


def headers_of(python):
    folder = ask(python, "sysconfig.get_path('include')")
    need(os.path.exists(f"{folder}/Python.h"), f"the headers of {python}")
    return folder


@each_version
def test_the_layout_is_that_of_the_headers(lab, version):
    python = python_of(version)
    folder = headers_of(python)
    includes = [f"-I{path}" for path in (folder, f"{folder}/internal/mimalloc", PROJECT / "src")]
    program = lab.build("python/layout.c", "-w", *includes, PROJECT / "src/python/layouts.c")
    read = "c.string_at(c.addressof(c.c_char.in_dll(c.pythonapi, '_PyRuntime')), 672 * 2)"
    runtime = lab.folder / "runtime"
    lab.run(python, "-c", f"import ctypes as c; open('runtime', 'wb').write({read})")
    with runtime.open() as source:
        assert lab.run(program, stdin=source).stdout == ""


@modes(READERS)
@each_version
def test_every_caller_and_line_is_true(lab, version, mode):
    python, calls = python_of(version), script(lab, "calls.py")
    oracle = json.loads(lab.run(python, calls, "oracle").stdout)
    recording = lab.record(mode, "--rate", "4000", python, calls, "0.6")
    stacks = [stack for stack, _ in python_stacks(recording) if "step" in stack]
    chains = [
        [name.split(".")[-1] for name in stack[stack.index("step") - 1 :]] for stack in stacks
    ]
    edges = {pair for chain in chains for pair in zip(chain, chain[1:])}
    edges -= {("step", "sleep"), ("sleep", "__sleep0")}
    assert edges - set(map(tuple, oracle["edges"])) == set() and len(edges) >= 15
    assert all(has_in_order(stack, ["<module>", "Handle._run", "task"]) for stack in stacks)
    rows = [
        row for row in recording.report("--focus", "step")["lines"] if row["file"] == str(calls)
    ]
    lines = {
        (row["function"].split(".")[-1], row["line"])
        for row in rows
        if row["function"] != "<module>"
    }
    assert lines - set(map(tuple, oracle["lines"])) == set()
    names = {
        "Shape.area",
        "Shape.__init__",
        "Shape.Corner.count",
        "outer.<locals>.nested",
        "größe_λ",
    }
    assert names <= set(itertools.chain(*stacks))
    samples = recording.facts["samples"]
    assert samples["python_missing"] <= 0.02 * samples["python"] <= 0.02 * samples["cpu"]


@modes([*READERS, "auto", "user"])
def test_lines_have_their_time_running_and_waiting(lab, mode):
    assert_split(record(lab, mode, "split"))


def test_python_frames_lie_among_the_native_ones(lab):
    recording = lab.record("auto", python_of("system"), script(lab, "calls.py"), "0.5")
    loop = "_PyEval_EvalFrameDefault"
    order = ["_start", "Py_RunMain", loop, "<module>", "once", loop, "by_key"]
    recording.assert_stacks("by_key", order, least=5)


@modes(READERS)
@pytest.mark.parametrize("version", ["system", "3.10", "3.14"])
def test_code_at_a_reused_address_gets_no_stale_name(lab, version, mode):
    recording = record(lab, mode, "reuse", version=version)
    assert recording.told["addresses"] < 50
    pairs = {pair for stack, _ in python_stacks(recording) for pair in zip(stack, stack[1:])}
    made = {(int(caller[5:]), callee) for caller, callee in pairs if caller.startswith("made_")}
    assert len(made) > 100
    assert all(callee == ("odd" if number % 2 else "even") for number, callee in made)
    rows = [row for row in recording.facts["lines"] if row["function"].startswith("made_")]
    assert all(row["file"] == f"<file {row['function'][5:]}>" for row in rows)
    assert all(row["line"] - int(row["function"][5:]) % 2 in (1, 2) for row in rows)


@pytest.mark.parametrize(
    "version, mode", [("system", "user"), *((v, "auto") for v in VERSIONS if v[-1] != "t")]
)
def test_a_wait_for_the_gil_has_its_holder(lab, version, mode):
    recording = record(lab, mode, "contend", version=version)
    rows = [row for row in recording.facts["holders"] if row["lock"] == "the GIL"]
    held = sum(row["wait_ns"] for row in rows if "< hog <" in row["holder_stack"])
    assert held > 200e6 and held > 0.8 * sum(row["wait_ns"] for row in rows)
    assert re.search(r"waited .* for the GIL, held.* by spin \(work\.py:\d+\)", recording.summary)
    waits = recording.report("--ignore-idle")["waits"]
    assert (waits[0]["function"], waits[0]["line"]) == ("contend", line_of("the wait for the GIL"))


@modes(READERS)
@pytest.mark.parametrize("version", ["system", "3.10", "3.14t"])
def test_threads(lab, version, mode):
    """A new thread's state is not all set, so malloc must not happen to give zeroes."""
    dirty = ["env", "MALLOC_PERTURB_=165"]
    recording = lab.record(mode, *dirty, python_of(version), script(lab, "work.py"), "threads")
    assert weight_of(recording, "Thread.run", "in_thread", "spin") == pytest.approx(450, rel=0.2)
    waits = python_stacks(recording, "--state", "wait")
    assert any(has_in_order(stack, ["Thread.run", "Event.wait"]) for stack, _ in waits)
    held_up = python_stacks(recording, "--state", "wait", "--ignore-idle")
    assert sum(w for stack, w in held_up if "Event.wait" in stack) < 0.5 * sum(
        w for stack, w in waits if "Event.wait" in stack
    )


@modes(READERS)
@pytest.mark.parametrize("version", ["system", "3.15"])
def test_callbacks_in_native_threads(lab, version, mode):
    recording = record(lab, mode, "callbacks", version=version)
    recording.assert_stacks("called_back", ["start_thread", "called_back"], least=300)


@modes(READERS)
@pytest.mark.parametrize("version", ["3.10", "3.12"])
def test_greenlets(lab, version, mode):
    recording = record(lab, mode, "greenlets", version=version)
    stacks = [(stack[1:], weight) for stack, weight in python_stacks(recording) if "spin" in stack]
    assert [stack for stack, _ in stacks] == [["in_greenlet", "spin"]]
    assert stacks[0][1] > 250


@modes([*READERS, "user"])
def test_multiprocessing(lab, mode):
    recording = record(lab, mode, "children")
    assert weight_of(recording, "children", "in_child") == pytest.approx(200, rel=0.2)
    assert weight_of(recording, "spawn_main", "in_child") == pytest.approx(200, rel=0.2)


@modes([*READERS, "user"])
def test_attach(lab, mode):
    target = lab.start_target(python_of("system"), script(lab, "work.py"), "serve", mode=mode)
    sprof = lab.start_recording(mode, "-p", str(target.pid))
    lab.await_samples(sprof.pid, 300)
    sprof.terminate()
    recording = lab.finish(sprof)
    assert recording.share("spin") > 95
    assert line_ms(recording, "the wait for input", "wait_total") > 200


@modes(READERS)
def test_a_stack_past_the_limit_keeps_its_inner_frames(lab, mode):
    whole = python_stacks(record(lab, mode, "deep", "900"))
    assert {stack.count("recurse") for stack, _ in whole if "spin" in stack} == {901}
    recording = record(lab, mode, "deep", "3000")
    cut = [stack for stack, _ in python_stacks(recording) if "spin" in stack]
    assert cut and all(stack[1] == GAP and stack.count("recurse") == 1279 for stack in cut)
    assert recording.facts["samples"]["python_missing"] > 0


@needs_two_cpus
def test_a_deep_stack_is_sampled_as_often_on_the_cpu_of_sprof(lab):
    """There a thread that is let go takes the CPU from sprof, which is no cost of its stop."""

    def count_samples(cpu):
        pinned = ["taskset", "-c", "0", python_of("system"), script(lab, "work.py"), "deep", "50"]
        return lab.record("ptrace", "--profiler-affinity", cpu, *pinned).facts["samples"]["python"]

    assert count_samples("0") > 0.7 * count_samples("1")


@modes(READERS)
def test_a_second_interpreter(lab, mode):
    recording = record(lab, mode, "in_other_interpreter", version="3.14")
    recording.assert_stacks(
        "elsewhere", ["in_other_interpreter", "<module>", "elsewhere"], least=50
    )


@pytest.mark.parametrize("kind", ["shared", "static"])
def test_embedded(lab, kind):
    python = python_of("system")
    folder, name = (
        ask(python, f"sysconfig.get_config_var('{key}')") for key in ["LIBPL", "LDVERSION"]
    )
    flags = [f"-lpython{name}"]
    if kind == "static":  # and stripped, with no symbol exported
        need(os.path.exists(f"{folder}/libpython{name}.a"), "the static library of python3")
        libraries = ask(python, "sysconfig.get_config_var('MODLIBS')").split()
        flags = ["-s", "-no-pie", f"{folder}/libpython{name}.a", *libraries, "-lm"]
    host = lab.build("python/embeds.c", f"-I{headers_of(python)}", *flags)
    (lab.folder / "app.py").write_text("def work():\n sum(range(30000000))\nwork()")
    recording = lab.record("auto", host, "app.py")
    outer = ["host_runs_script"] if kind == "shared" else []
    recording.assert_stacks("work", [*outer, "<module>", "work"], least=50)


def test_a_virtual_environment(lab):
    lab.run(python_of("system"), "-m", "venv", "--without-pip", "--copies", "venv")
    assert_split(record(lab, "auto", "split", python="venv/bin/python"))


def test_perf_events_leave_the_frames_out_and_say_so(lab):
    recording = record(lab, "perf", "split")
    samples = recording.facts["samples"]
    assert samples["python_missing"] == samples["python"] > 0.9 * samples["cpu"]
    assert "the perf engine cannot read Python's frames" in recording.summary
    assert f"{samples['python']} with frames not seen" in recording.summary
    assert recording.ms("spin") == 0 and recording.ms(GAP, "self") == 0
    assert line_ms(recording, "the nap", "wait_total") > 150


@modes(["bpf", "ptrace"])
@pytest.mark.parametrize("minor", [10, 11, 12])
def test_memory_that_only_looks_like_python_gives_no_frames(lab, minor, mode):
    recording = lab.record(mode, lab.build("false_python", f'-DTAG="cpython-3{minor}"'))
    names = {row["name"] for row in recording.facts["functions"] if row["module"] == "[python]"}
    assert names <= {GAP}
    assert recording.share("scramble") > 80
    assert mode != "bpf" or "the rate was not reached" not in recording.summary


@pytest.mark.parametrize("minor", [9, 13, 99])
def test_an_unknown_version_has_native_frames_and_a_note(lab, minor):
    recording = lab.record("auto", lab.build("false_python", f'-DTAG="cpython-3{minor}"'))
    assert re.search(rf"Python 3\.{minor} in \S+ has only native frames", recording.summary)
    assert recording.facts["samples"]["python"] == 0 and recording.share("scramble") > 80


def test_reading(lab):
    recording = record(lab, "auto", "split")
    titles = re.findall("hottest [\\w ]+", recording.summary)
    assert titles[0] == "hottest Python lines"
    first_row = recording.summary.split(titles[0])[1].splitlines()[1]
    assert re.search(r"work\.py:\d+ +(spin|compress)$", first_row)

    hidden = recording.report("--hide-runtime")["modules"]
    modules = {os.path.basename(row["name"]).split(".")[0] for row in hidden if row["self"]}
    assert {"[python]", "libz"} <= modules and not modules & {"python3", "libpython3"}

    listing = lab.sprof("annotate", "out.spr", "compress").stdout
    assert re.search(r"\d+\.\d%.* zlib\.compress\(DATA\)", listing)
    assert (
        "no machine code" in lab.sprof("annotate", "out.spr", "spin", "--asm", status=None).stderr
    )

    (lab.folder / "out.spr").rename(lab.folder / "before.spr")
    record(lab, "auto", "hog")
    lab.sprof("merge", "-o", "all.spr", "before.spr", "out.spr")
    assert Recording(lab, path="all.spr").ms("spin") == pytest.approx(800, rel=0.15)
    diff = lab.sprof("diff", "before.spr", "out.spr", "--modules", "[python]", "--format", "json")
    assert json.loads(diff.stdout)["functions"][0]["name"] == "compress"
    for form in "trace", "callgrind", "gecko":
        assert "work.py" in lab.sprof("export", "before.spr", "--format", form).stdout


def test_each_of_a_series_of_files_has_the_frames(lab):
    target = lab.start_target(python_of("system"), script(lab, "work.py"), "serve")
    sprof = lab.start_recording("auto", "--every", "200ms", "-p", str(target.pid))
    until((lab.folder / "out-4.spr").exists)
    sprof.terminate()
    lab.finish(sprof)
    later = Recording(lab, path="out-3.spr")
    assert later.share("spin") > 95 and line_ms(later, "the wait for input", "wait_total") > 100


def test_frames_lie_inside_the_loop_and_not_inside_its_inlined_helpers(lab):
    file = spr_writer.File()
    file.thread().user("main;loop;[python]!work", 10).user("main;loop", 5)
    loop = file.frame("loop")
    file.add(spr_writer.SITE, 0, file.once(spr_writer.FUNCTION, 1, file.text("loop")))
    helper = file.once(spr_writer.FUNCTION, 1, file.text("helper"))
    file.add(spr_writer.FRAME_SITE, loop, file.add(spr_writer.SITE, 1, helper))
    stacks = {";".join(stack[1:]): weight for stack, weight in file.save(lab).stacks()}
    assert stacks == {"main;loop;work": 10, "main;loop;helper": 5}


def test_the_hot_path_joins_the_interpreters_ways_to_one_function(lab):
    (lab.folder / "app.py").write_text(
        "import functools\n"
        "def spin(): return sum(1 for _ in range(10000))\n"
        "for _ in range(600): spin(); functools.partial(spin)()\n"
    )
    summary = lab.record("auto", sys.executable, "app.py").summary
    path = summary.split("hot path")[1].split("\n\n")[0]
    total = re.search(r"^ *[\d.]+% +\S+ \S+ +([\d.]+)% .* spin ", path, re.M)[1]
    assert 70 < float(total) <= 100
    assert "spin.<locals>.<genexpr>" in path
