"""JIT code: jitdump files, and the command that gets names from node and the JVM."""

import collections
import os
import pathlib
import re
import shlex
import signal

import pytest
import spr_writer
from harness import ALL_MODES, ENGINES, Recording, modes, needs_root, until
from needs import need_tool
from spr_writer import MS

LINES = {"first": 12, "second": 22, "third": 32}
SITE_CHANGE = 38

SCRIPT = """function hot(n) {
  let sum = 0;
  for (let i = 0; i < n; i++) sum = (sum * 31 + i) % 1000003;
  return sum;
}
console.log(JSON.stringify(process.argv.slice(2)));
while (process.cpuUsage().user < 600000) hot(300000);
"""

JAVA = """public class App {
    static long hot(int n) {
        long sum = 0;
        for (int i = 0; i < n; i++) sum = (sum * 31 + i) % 1000003;
        return sum;
    }
    public static void main(String[] arguments) {
        long total = 0;
        for (int round = 0; round < 1000 || arguments.length > 0; round++) {
            total += hot(100000);
            if (round == 200) System.out.println("pid=" + total);
        }
    }
}
"""


def assert_named(files, told):
    """Each function has its own time, and all of it on its own line."""
    by_line = collections.Counter()
    for file in files:
        for row in file.facts["lines"]:
            if row["function"] in LINES and row["self"]:
                assert (row["file"], row["line"]) == ("script.txt", LINES[row["function"]])
                by_line[row["function"]] += row["self"]
    shares = {name: count / sum(by_line.values()) for name, count in by_line.items()}
    total = sum(told[name] for name in LINES)
    assert shares == pytest.approx({name: told[name] / total for name in LINES}, abs=0.05)
    named_ms = sum(file.ms(name) for file in files for name in LINES)
    assert named_ms == pytest.approx(total, rel=0.15)


def record_reuse(lab, mode, *words, inside=()):
    return lab.record(mode, *inside, lab.build("jit_reuse"), *words)


def test_symbolize_keeps_the_names_of_each_time(lab):
    lab.run("strip", lab.build("jit_reuse"), "-o", "app")
    told = lab.record("auto", "./app", "late").told
    said = lab.sprof("symbolize", "out.spr", "--debug-path", lab.build("jit_reuse")).stdout
    assert re.search(r"^named +\S+/app:", said, re.M)
    assert_named([Recording(lab)], told)


@modes(ALL_MODES)
@pytest.mark.parametrize("words", [["late"], ["buffered", "shifted"]])
def test_a_reused_address_has_the_name_and_line_of_its_time(lab, mode, words):
    recording = record_reuse(lab, mode, *words)
    assert_named([recording], recording.told)
    assert all(name in recording.summary for name in LINES)
    assert "JIT code" not in recording.summary and ".dump" not in recording.summary


@modes(ALL_MODES)
def test_attach_to_a_process_whose_file_is_deleted(lab, mode):
    target = lab.start_target(lab.build("jit_reuse"), "wait", "deleted", mode=mode)
    recorder = lab.start_recording(mode, "--pid", str(target.pid))
    told = lab.finish(target, line="\n\n").told
    assert_named([lab.finish(recorder)], told)


@modes(["auto", "user"])
def test_rolling_files_and_their_merge(lab, mode):
    told = lab.record(mode, "--every", "170ms", lab.build("jit_reuse")).told
    names = [path.name for path in lab.folder.glob("out-*.spr")]
    assert len(names) >= 4
    assert_named([Recording(lab, path=name) for name in names], told)
    lab.sprof("merge", *names, "-o", "merged.spr")
    assert_named([Recording(lab, path="merged.spr")], told)


@needs_root
@modes(ENGINES)
def test_other_namespaces_of_mounts_pids_and_time(lab, mode):
    unshare = ["unshare", "--mount", "--pid", "--time", "--monotonic=100000", "--fork"]
    if lab.run(*unshare, "true", status=None).returncode:
        pytest.skip("it needs the right to make namespaces")
    (lab.folder / "own").mkdir()
    script = 'mount -t tmpfs none own && cd own && exec "$0"'
    recording = record_reuse(lab, mode, inside=[*unshare, "sh", "-c", script])
    assert recording.told["pid"] == 1 and not os.listdir(lab.folder / "own")
    assert_named([recording], recording.told)


@pytest.mark.parametrize(
    "word, note",
    [
        ("ticks", "has no times of CLOCK_MONOTONIC"),
        pytest.param("stranger", "belongs neither to the program's user", marks=needs_root),
    ],
)
def test_no_name_is_better_than_a_doubtful_one(lab, word, note):
    recording = record_reuse(lab, "auto", word)
    assert recording.share("[jit]") > 90 and note in recording.summary


def test_names_end_where_the_file_is_damaged(lab):
    recording = record_reuse(lab, "auto", "damaged")
    assert recording.ms("first") == pytest.approx(recording.told["first"] / 5, rel=0.3)
    assert recording.ms("third") == 0 and recording.share("[jit]") > 70
    assert "is damaged" in recording.summary


def test_an_unfinished_file_is_noted(lab):
    recording = record_reuse(lab, "auto", "cut")
    assert_named([recording], recording.told)
    assert "was not written to its end" in recording.summary


def test_site_changes_apply_to_callers_and_waits(lab):
    file = spr_writer.File()
    main = file.thread().user("main;[jit]!old;leaf", 30).wait("main;[jit]!old;nap", 40)
    main.user("main;[jit]!old;leaf", 30)
    old = file.frame("[jit]!old")
    for from_ms, name in (90, "old"), (20, "replaced"), (20, "new"):
        function = file.once(spr_writer.FUNCTION, 2, file.text(name), 0, 0)
        file.add(SITE_CHANGE, old, from_ms * MS + 1, file.add(spr_writer.SITE, 0, function))
    recording = file.save(lab)
    stacks = {";".join(stack[1:]): weight for stack, weight in recording.stacks()}
    assert stacks == {"main;old;leaf": 30, "main;new;leaf": 30}
    [(stack, _)] = recording.stacks("--state", "wait")
    assert stack[1:4] == ["main", "new", "nap"]


def test_patterns_match_the_names_that_the_source_has(lab):
    file = spr_writer.File()
    names = ["JS:*fib /app.js:1:2", "JS:^fib /app.js:1:2", "long App.work(int, long)", "JS:*fibs"]
    thread = file.thread()
    for name in names:
        thread.user(f"main;[jit]!{name}", 10)
    recording = file.save(lab)
    for pattern, wanted in ("fib", names[:2]), ("App.work", names[2:3]), ("App", names[2:3]):
        assert sorted(stack[-1] for stack, _ in recording.stacks("--focus", pattern)) == wanted


def advised_command(summary):
    return re.search(r"JIT code has no names; .*?: (.*)", summary)[1]


def follow_advice(lab, recording, mode=None):
    (lab.folder / "out.spr").unlink()
    again = Recording(lab, lab.run("sh", "-c", advised_command(recording.summary), mode=mode))
    assert "JIT code has no names" not in again.summary
    return again


@pytest.fixture
def own_perf_maps(lab):
    """Removes the map of each process in the last recording."""
    yield
    for row in Recording(lab).report("--by", "process")["processes"]:
        pathlib.Path(f"/tmp/perf-{row['pid']}.map").unlink(missing_ok=True)


@pytest.mark.parametrize("mode, program", [("auto", "node"), ("user", "./wrapper")])
def test_the_advice_for_node_gives_names_and_lines(lab, own_perf_maps, mode, program):
    need_tool("node")
    script = lab.folder / "my app.js"
    script.write_text(SCRIPT)
    arguments = ["it's $(touch x)", "", "node"]
    (lab.folder / "wrapper").write_text('#!/bin/sh\nexec node "$@"\n')
    (lab.folder / "wrapper").chmod(0o755)
    recording = lab.record(mode, program, script.name, *arguments)
    words = shlex.split(advised_command(recording.summary))
    assert words[-4:] == [script.name, *arguments]
    assert words[0].startswith("NODE_OPTIONS=") == (program != "node")
    again = follow_advice(lab, recording, mode)
    assert again.stdout == recording.stdout and not (lab.folder / "x").exists()
    hottest = again.facts["lines"][0]
    assert "*hot" in hottest["function"]
    assert (hottest["file"], hottest["line"]) == (str(script), 3)


def test_code_inlined_from_another_script_gets_no_line_of_its_caller(lab):
    (lab.folder / "mix.js").write_text("\n" * 40 + "exports.mix = (a, b) => (a * 31 + b) % 1000003")
    script = SCRIPT.replace("(sum * 31 + i) % 1000003", "mix(sum, i)")
    (lab.folder / "app.js").write_text('const {mix} = require("./mix.js");' + script)
    flags = ["--perf-prof", "--no-baseline-batch-compilation"]
    recording = lab.record("auto", "node", *flags, "app.js")
    assert "*hot" in recording.facts["functions"][0]["name"]
    lines = {row["line"] for row in recording.facts["lines"] if row["file"].endswith("app.js")}
    assert 3 in lines and 41 not in lines


def test_a_command_that_cannot_be_shown_is_not_given(lab):
    (lab.folder / "app.js").write_text(SCRIPT)
    summary = lab.record("auto", "node", "app.js", "two\nlines").summary
    assert advised_command(summary) == "--perf-prof --perf-basic-prof"


@pytest.fixture
def java(lab):
    (lab.folder / "App.java").write_text(JAVA)
    lab.run("javac", "App.java")


def test_the_advice_for_a_launched_jvm(lab, java, own_perf_maps):
    again = follow_advice(lab, lab.record("auto", "java", "-cp", ".", "App"))
    assert " App." in again.facts["functions"][0]["name"]


def test_the_advice_for_a_running_jvm(lab, java, own_perf_maps):
    target = lab.start_target("java", "App", "forever")

    def record():
        recorder = lab.start_recording("auto", "--pid", str(target.pid))
        until(lambda: lab.samples_so_far(recorder.pid) >= 300)
        recorder.send_signal(signal.SIGINT)
        return lab.finish(recorder)

    command = advised_command(record().summary)
    assert command == f"jcmd {target.pid} Compiler.perfmap"
    lab.run(*command.split())
    assert " App." in record().facts["functions"][0]["name"]
