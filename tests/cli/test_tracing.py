"""--mode trace: exact calls, in builds with hooks and in unmodified ones."""

import os
import shutil

import pytest
from harness import ALL_MODES, WORKLOADS, Recording, modes, needs_patching, needs_root

HOOKS = "-finstrument-functions"
BUILDS = {
    "patched": ("gcc",),
    "patched -O0": ("gcc", "-O0", "-no-pie", "-fcf-protection"),
    "gcc hooks": ("gcc", HOOKS),
    "clang hooks": ("clang", HOOKS, "-w"),
}


def choices(*builds):
    return [pytest.param(b, marks=[needs_patching] if "patched" in b else []) for b in builds]


both_ways = pytest.mark.parametrize("build", choices("patched", "gcc hooks"))
every_build = pytest.mark.parametrize("build", choices(*BUILDS))


def built(lab, build, source="traced", *more):
    compiler, *flags = BUILDS[build]
    if source.endswith(".cpp"):
        compiler = {"gcc": "g++", "clang": "clang++"}[compiler]
    return lab.build(source, *flags, *more, compiler=compiler)


def trace(lab, *arguments, mode="auto", **options):
    return lab.record(mode, "--mode", "trace", *arguments, **options)


def counts(recording, *names):
    rows = recording.facts["functions"]
    return [sum(row["calls"] for row in rows if row["name"] == name) for name in names]


def paths(rows):
    """Each row under the names that lead to it."""
    found, path = {}, []
    for row in rows:
        path[row["depth"] :] = [row["name"]]
        if len(path) < 8:
            found[" ".join(path)] = row
    return found


@every_build
def test_counts_and_times(lab, build):
    recording = trace(lab, built(lab, build))
    names = "main leaf fibonacci descend is_even is_odd mix tiny".split()
    assert counts(recording, *names) == [1, 501, 21891, 10001, 10001, 10000, 1, 0]
    facts = recording.facts
    tree = paths(facts["paths"])
    callers = [row["calls"] for path, row in tree.items() if path.endswith(" leaf")]
    assert callers == [300, 200, 1]
    rows = {row["name"]: row for row in facts["calls"]}
    # The program's own clock also counts a wait for sprof, which a call's time leaves out.
    assert 29.5 < rows["nap"]["max_ns"] / 1e6 < recording.told["long"] + 5
    assert 10e6 <= rows["nap"]["min_ns"] < 1.1e6 * recording.told["short"] + 5e6
    assert rows["first"]["total_ns"] > 30e6 > 5 * rows["first"]["self_ns"]
    assert rows["fibonacci"]["total_ns"] < rows["main"]["total_ns"] - 40e6
    assert rows["main"]["total_ns"] <= facts["time_ns"]["elapsed"]
    assert facts["tracing"]["calls"] == sum(row["calls"] for row in facts["calls"])
    assert 0 < facts["tracing"]["overhead_ns"] and "is taken off the times" in recording.summary
    assert {"name": "tiny", "reason": "it is trivial"}.items() <= next(
        row for row in facts["untraced"] if row["name"] == "tiny"
    ).items()
    events = recording.events()
    (track,) = (e["tid"] for e in events if e.get("args", {}).get("name") == "traced: calls")
    calls = [e for e in events if e["tid"] == track and e["ph"] == "X"]
    assert [e["name"] for e in calls if e["name"] in ("main", "first", "nap")] == [
        "main",
        "first",
        "nap",
        "nap",
    ]
    assert min(e["dur"] for e in calls) >= 99


@both_ways
@pytest.mark.parametrize(
    "options, expected",
    [
        (["--trivial"], [200, 501, 21891]),
        (["--methods", "tiny,fib*"], [200, 0, 21891]),
        (["--methods", "all,!leaf"], [0, 0, 21891]),
    ],
)
def test_choice(lab, build, options, expected):
    assert counts(trace(lab, *options, built(lab, build)), "tiny", "leaf", "fibonacci") == expected


@needs_patching
def test_what_is_not_found_is_said(lab):
    program = lab.build("traced", "-g0")
    assert "no traceable function has debug information" in trace(lab, program).summary
    recording = trace(lab, "--methods", "leaf,missing,nanosleep,memcpy", program)
    assert counts(recording, "leaf", "nanosleep") == [501, 2]
    assert "--methods missing named no function" in recording.summary
    assert "chosen at run time" in lab.sprof("report", "out.spr").stdout


@every_build
def test_longjmp(lab, build):
    recording = trace(lab, built(lab, build), "longjmp")
    assert counts(recording, "fall", "leaf") == [500, 100]
    assert paths(recording.facts["paths"])["main jumper leaf"]["calls"] == 100


@every_build
def test_exceptions(lab, build):
    program = built(lab, build, "throws.cpp")
    recording = trace(lab, "--methods", "game", "--trivial", program)
    names = ["game::catcher", "game::middle", "game::thrower", "game::release", "game::after"]
    assert counts(recording, *names) == [100, 100, 100, 100, 75]
    tree = paths(recording.facts["paths"])
    assert (
        tree["game::catcher game::after"]["calls"] == 75 and tree["game::catcher"]["calls"] == 100
    )
    trace(lab, program, "cancel")


@both_ways
@pytest.mark.parametrize("stack", [[], ["alternate"]])
def test_signal_handlers(lab, build, stack):
    recording = trace(lab, built(lab, build), "signals", *stack)
    told = recording.told
    assert counts(recording, "handler", "leaf") == [told["handled"], told["leaves"]]
    direct = paths(recording.facts["paths"])["main interrupted leaf"]
    assert direct["calls"] == told["leaves"] - told["handled"]


@both_ways
def test_threads(lab, build):
    recording = trace(lab, built(lab, build), "threads", mode="user")
    assert counts(recording, "worker", "leaf") == [100, 100_000]
    leaves = [row for row in recording.facts["thread_paths"] if row["name"] == "leaf"]
    assert [row["calls"] for row in leaves] == [1000] * 100
    (row,) = (
        r
        for r in recording.report("--thread", str(leaves[7]["tid"]))["calls"]
        if r["name"] == "leaf"
    )
    assert row["calls"] == 1000


@both_ways
def test_fork_and_exec(lab, build):
    recording = trace(lab, built(lab, build), "fork")
    assert counts(recording, "main", "forker", "worker", "leaf") == [2, 1, 3, 3001]
    assert paths(recording.facts["paths"])["main forker worker"]["calls"] == 2
    alone = trace(lab, "--no-children", "env", built(lab, build), "fork")
    assert counts(alone, "main", "forker", "worker", "leaf") == [1, 1, 1, 1001]


@both_ways
def test_coroutines(lab, build):
    recording = trace(lab, built(lab, build), "coroutines")
    assert counts(recording, "resume", "coroutine", "yield", "leaf") == [100, 1, 100, 99]


@both_ways
def test_dlopen(lab, build):
    for name in "alpha", "beta":
        plugin = built(lab, build, "traced_plugin", "-shared", "-fPIC", f"-DNAME={name}")
        shutil.copy(plugin, lab.folder / f"{name}.so")
    program = shutil.copy(built(lab, build, "traced", "-Wl,-rpath,$ORIGIN"), lab.folder)
    recording = trace(lab, program, "plugins", "alpha.so", "beta.so")
    assert counts(recording, "alpha", "beta", "enter") == [33, 33, 6]


@needs_patching
def test_a_plugin_with_a_cpp_runtime_of_its_own(lab):
    plugin = lab.build("throws.cpp", "-shared", "-fPIC")
    recording = trace(lab, "--events", "exceptions", lab.build("traced"), "plugins", plugin)
    assert counts(recording, "game::thrower") == [300]
    assert sum(row["count"] for row in recording.facts["exceptions"]) == 300


@both_ways
def test_a_crash(lab, build):
    recording = trace(lab, built(lab, build), "crash", status=137)
    assert counts(recording, "doomed", "leaf") == [1, 1000]
    assert paths(recording.facts["paths"])["main doomed"]["total_ns"] >= 20e6


@needs_patching
def test_counts_stay_exact_when_paths_run_out(lab):
    recording = trace(lab, "--silent", lab.build("traced"), "paths")
    text = lab.sprof("report", "out.spr", "--table", "calls", "--format", "csv").stdout
    assert (
        sum(
            int(row.split(",")[0])
            for row in text.splitlines()
            if ",left," in row or ",right," in row
        )
        == 2**20 - 1
    )
    assert "too many paths" in lab.sprof("report", "out.spr", "--table", "calls").stdout
    assert recording.summary == ""


@needs_patching
def test_an_entry_point_is_never_patched(lab):
    (lab.folder / "start.s").write_text(
        ".globl begin; .type begin, @function; begin: .cfi_startproc; endbr64; .cfi_undefined rip;"
        "nop; nop; nop; nop; nop; jmp _start; .cfi_endproc; .size begin, . - begin;"
        '.section .note.GNU-stack, "", @progbits\n'
    )
    program = lab.build("traced", lab.folder / "start.s", "-Wl,-e,begin")
    assert counts(trace(lab, "--methods", "all", "--trivial", program, "worker"), "worker") == [1]


@needs_patching
def test_entries(lab):
    recording = trace(lab, "--methods", "all", "--trivial", lab.build("entries"))
    moved = "compares branches calls jumps marked padded keeps_registers enters".split()
    assert counts(recording, "loads", "get_seven", *moved) == [30, 20] + [10] * len(moved)
    reasons = {row["name"]: row["reason"] for row in recording.facts["untraced"]}
    assert "back to its entry" in reasons["loops_at_entry"]
    assert "jumps into" in reasons["loops_inside"] and "jumps into" in reasons["is_entered"]
    assert "through a pointer" in reasons["calls_pointer"] and "switch" in reasons["switches"]
    assert "loops_inside" in lab.sprof("report", "out.spr").stdout


@modes(ALL_MODES)
@needs_patching
def test_sampled_stacks_stay_whole(lab, mode):
    recording = trace(lab, lab.build("traced"), "busy", mode=mode)
    recording.assert_stacks("busy", ["_start", "main", "busy"])
    assert not {"[jit]", "arch_stubs"} & {row["name"] for row in recording.facts["functions"]}
    assert any(row["function"] == "fibonacci" and row["self"] for row in recording.facts["lines"])
    assert os.path.getsize(lab.folder / "out.spr") < 100_000 < counts(recording, "fibonacci")[0]


@needs_patching
def test_snapshots_count_their_own_calls(lab):
    trace(lab, "--api", lab.build("snapshots", "-lsprof"))
    for path, expected in ("out-1.spr", [2, 0, 0, 0]), ("out-2.spr", [0, 1, 0, 0]):
        recording = Recording(lab, path=path)
        assert counts(recording, "first", "second", "between", "dropped") == expected


def test_cflags(lab):
    assert lab.sprof("cflags").stdout == "-g -finstrument-functions\n"
    flags = lab.sprof("cflags", "--no-inline").stdout.split()
    assert counts(trace(lab, lab.build("traced", *flags), "threads"), "threads") == [1]
    assert "its one option" in lab.sprof("cflags", "-x", status=2).stderr


@pytest.mark.parametrize(
    "compiler, flag, cause", [("gcc", "-static", "linked statically"), ("musl-gcc", "-w", "musl")]
)
def test_a_program_that_cannot_be_preloaded(lab, compiler, flag, cause):
    recording = trace(lab, "--silent", lab.build("chain", flag, compiler=compiler))
    assert "chain was only sampled" in recording.summary and cause in recording.summary
    assert recording.ms("spin") > 100 and "tracing" not in recording.facts


@modes(ALL_MODES)
@pytest.mark.parametrize(
    "compiler, flag, starter, cause",
    [
        ("gcc", "-static", "", "it is linked statically"),
        ("gcc", "-static-pie", "exec", "it is linked statically"),
        ("musl-gcc", "-w", "", "it uses musl"),
        ("gcc", "-w", "env -i", "it was started without sprof's LD_PRELOAD"),
    ],
)
def test_a_child_that_cannot_be_preloaded(lab, mode, compiler, flag, starter, cause):
    program = lab.build("chain", flag, compiler=compiler)
    recording = trace(lab, "sh", "-c", f'{starter} "$0" && :', program, mode=mode)
    (note,) = [note for note in recording.facts["notes"] if "only sampled" in note]
    assert note.startswith(f"chain was only sampled, with no calls counted: {cause}")
    assert recording.ms("spin") > 100


@needs_root
def test_set_user_id(lab):
    program = shutil.copy(lab.build("rights"), lab.folder)
    os.chmod(program, 0o4755)
    assert "set-user-ID" in trace(lab, program, mode="user", status=None).summary


def test_attach_samples_only(lab):
    target = lab.start_target(lab.build("chain"), "wait")
    for option in ["--mode", "trace"], ["--events", "heap"]:
        result = lab.sprof(*option, "-p", str(target.pid), status=125)
        assert "attach supports sampling only" in result.stderr


@needs_patching
def test_everything_in_real_programs(lab):
    """Every function that has a symbol is patched, and the output is the same."""
    script = (
        "import json, re; print(json.dumps(sorted(re.findall(r'\\w+', open(re.__file__).read()))))"
    )
    source = WORKLOADS / "stall.c"
    for command in ["/usr/bin/python3", "-c", script], ["g++", "-xc++", "-S", "-o-", source]:
        recording = trace(lab, "--methods", "all", "--trivial", "--events", "all", *command)
        assert recording.stdout == lab.run(*command).stdout
        assert "calls traced" in recording.summary and "\n0 calls traced" not in recording.summary
        assert "only sampled" not in str(recording.facts["notes"])


@modes(["auto", "user"])
@needs_patching
def test_an_ended_thread_keeps_its_calls_and_its_name(lab, mode):
    program = lab.build("work")
    recording = lab.record(mode, "--mode", "trace", program, "1", "1", "1", "30", "200")
    calls = recording.report("--thread", "<b>helper</b>")["calls"]
    assert {row["name"]: row["calls"] for row in calls}["helper"] == 1
