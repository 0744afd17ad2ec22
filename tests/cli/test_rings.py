"""Events under strain: floods, signals, forks, crashes, and a sprof that stalls or dies."""

import json
import os
import re
import signal

import pytest
from harness import PROJECT, WHOLE_MODES, modes, task_status, until


@pytest.fixture
def rings(lab):
    return lab.build("rings", "-lsprof")


def counts(facts, table="scopes"):
    return {row["name"]: row["count"] for row in facts[table]}


def step(process):
    """Lets the target go on to the next place where it waits."""
    process.stdin.write("\n")
    process.stdin.flush()
    assert process.stdout.readline().startswith("pid=")


def peak_kb(lab, rings, rounds):
    recorder = lab.start_recording("auto", rings, "wait", rounds)
    recorder.stdout.readline()
    step(recorder)
    peak = int(task_status(recorder.pid, "VmHWM"))
    return peak, lab.finish(recorder, line="\n").facts


def test_ten_million_scopes_in_bounded_memory(lab, rings, monkeypatch):
    monkeypatch.setenv("ASAN_OPTIONS", "quarantine_size_mb=0")
    small, _ = peak_kb(lab, rings, "1e6")
    large, facts = peak_kb(lab, rings, "1e7")
    assert counts(facts) == {"around": 1, "tick": 10_000_000} and facts["events"]["lost"] == 0
    assert large < small + 40_000  # the ring's records alone are 160 MB
    result = lab.sprof("export", "out.spr", "-o", "out.json")
    assert "without the spans under" in result.stderr
    assert os.path.getsize(lab.folder / "out.json") < 100e6


@modes(WHOLE_MODES)
@pytest.mark.parametrize("rounds, threads", [(100_000, 12), (10, 2000)])
def test_many_threads(lab, rings, mode, rounds, threads):
    facts = lab.record(mode, rings, "flood", str(rounds), str(threads)).facts
    assert counts(facts) == {"tick": rounds * threads} and facts["events"]["lost"] == 0


def test_events_from_signal_handlers(lab, rings):
    recording = lab.record("auto", rings, "signals")
    ticks, handled = recording.told["ticks"], recording.told["handled"]
    assert counts(recording.facts) == {"tick": ticks, "handler": handled}
    assert counts(recording.facts, "signals") == {"SIGALRM": handled}


@modes(WHOLE_MODES)
def test_fork_and_exec(lab, rings, mode):
    recording = lab.record(mode, rings, "fork", "100")
    assert counts(recording.facts) == {"around fork": 1, "tick": 205, "before exec": 1}
    assert [row["name"] for row in recording.facts["scopes"] if row["unfinished"]] == [
        "before exec"
    ]
    alone = lab.record(mode, "--no-children", rings, "fork", "100")
    assert counts(alone.facts) == {"around fork": 1, "tick": 100}


def test_longjmp(lab, rings):
    scopes = lab.record("auto", rings, "longjmp").facts["scopes"]
    assert {row["name"]: row["unfinished"] for row in scopes} == {"outer": 0, "left": 0, "after": 0}


def test_handlers_that_jump_out_of_events(lab, rings):
    scopes = lab.record("auto", rings, "timeouts").facts["scopes"]
    assert [(row["count"], row["unfinished"]) for row in scopes if row["name"] == "attempt"] == [
        (50, 0)
    ]


def test_a_first_event_with_no_descriptor_is_the_only_one_lost(lab, rings):
    facts = lab.record("auto", "prlimit", "--nofile=64", rings, "crowded").facts
    assert counts(facts) == {"tick": 1000} and facts["events"]["lost"] == 1


@modes(WHOLE_MODES)
def test_the_last_events_before_a_crash_are_kept(lab, rings, mode):
    scopes = lab.record(mode, rings, "crash", "1000", status=134).facts["scopes"]
    rows = [(row["name"], row["count"], row["unfinished"]) for row in scopes]
    assert rows == [("doomed", 1, 1), ("tick", 1000, 0)]


@modes(WHOLE_MODES)
@pytest.mark.parametrize("library", ["-lsprof", "libsprof.a"])
def test_attach_wakes_the_library_each_time(lab, mode, library):
    link = library if library == "-lsprof" else lab.binary.parent / library
    program = lab.build("rings", link, "-s", "-Wl,--gc-sections")
    target = lab.start_target(program, "wait", "500", "4", mode=mode)
    for ending in signal.SIGTERM, signal.SIGKILL, signal.SIGTERM:
        recorder = lab.start_recording(mode, "-p", str(target.pid))
        step(target)
        recorder.send_signal(ending)
        recording = lab.finish(recorder, status=-ending if ending == signal.SIGKILL else 0)
        assert ending == signal.SIGKILL or counts(recording.facts) == {"around": 1, "tick": 500}
    step(target)


@pytest.mark.parametrize("ending", [signal.SIGCONT, signal.SIGKILL])
def test_a_stalled_sprof_holds_the_program_up_once(lab, rings, ending):
    recorder = lab.start_recording("perf", rings, "wait", "1e6", "2")
    recorder.stdout.readline()
    recorder.send_signal(signal.SIGSTOP if ending == signal.SIGCONT else ending)
    until(lambda: task_status(recorder.pid, "State") in "TZ")
    step(recorder)
    recorder.send_signal(ending)
    if ending == signal.SIGKILL:
        return step(recorder)
    lab.ctl(recorder.pid, "save", status=0)
    step(recorder)
    recording = lab.finish(recorder, line="\n")
    events, seen = recording.facts["events"], counts(recording.facts)
    # A scope is lost whole, or is unfinished; and the end of "around" is one more event.
    unfinished = sum(row["unfinished"] for row in recording.facts["scopes"])
    assert seen["around"] == 2 and seen["tick"] + events["lost"] - unfinished == 2_000_000
    assert events["lost"] > 500_000 and events["wait_ns"] >= 1e9
    assert re.search(r"\d+ events lost; threads waited", recording.summary)


@pytest.mark.parametrize("seed", range(1, 7))
def test_a_ring_full_of_nonsense(lab, rings, seed):
    recording = lab.record("auto", "--trace", rings, "scribble", str(seed))
    assert recording.facts["complete"] and "wrote over libsprof's memory" in recording.summary


def test_endless_names_are_cut_off_and_say_so(lab, rings):
    recording = lab.record("auto", "--silent", rings, "names", "260000")
    facts = recording.report("--table", "scopes", "--sort", "count", "--limit", "1")
    assert "over 250000 different names" in " ".join(facts["notes"])
    assert counts(facts) == {"[too many names]": 10001}


def streamed(path):
    text = path.read_text()
    return json.loads(text + "]") if text.startswith("[") else json.loads(text)["traceEvents"]


def test_a_crash_leaves_a_streamed_trace_that_loads(lab, rings, monkeypatch):
    monkeypatch.setenv("SPROF_TEST_TRACE", "own.json")
    path = lab.folder / "own.json"
    for rounds in range(100_000, 600_000, 100_000):
        lab.run(rings, "crash", str(rounds), status=-signal.SIGABRT)
        assert streamed(path)[1]["args"] == {"labels": "rings"}
    target = lab.start_target(rings, "crash", "1000", "wait")
    until(lambda: '"doomed"' in path.read_text() and path.read_text().count('"tick"') >= 1000)
    lab.finish(target, status=-signal.SIGABRT, line="\n")
    assert [event["ph"] for event in streamed(path) if event["name"] == "doomed"] == ["B"]


def test_own_trace_through_forks_floods_and_bad_files(lab, rings, monkeypatch):
    monkeypatch.setenv("SPROF_TEST_TRACE", "own.json")
    for arguments, ticks in [
        (["fork", "100"], 100),
        (["flood", "300000", "2"], 600_000),
        (["pthread_exit"], 1000),
    ]:
        lab.run(rings, *arguments)
        events = streamed(lab.folder / "own.json")
        assert sum(e["name"] == "tick" and e["ph"] in "XB" for e in events) == ticks
    lab.run(rings, "daemon")
    assert (lab.folder / "own.txt").read_text() == "mine"
    lab.run("prlimit", "--fsize=5000", rings, "flood", "1000")
    monkeypatch.setenv("SPROF_TEST_TRACE", "/dev/stdout")
    assert len(json.loads(lab.run(rings, "flood", "10").stdout)) > 10
    result = lab.run("sh", "-c", '{ "$0" flood 100000; echo "status $?" >&2; } | head -c 99', rings)
    assert result.stderr == "status 0\n"


def under_thread_sanitizer(lab, target):
    """The command for a target that has libsprof's sources built into it."""
    folders = [PROJECT / "src" / name for name in ["chrome", "wire", "runtime"]]
    sources = [source for folder in folders for source in folder.glob("*.c")]
    sources.remove(PROJECT / "src" / "runtime" / "find_fde.c")  # only for the shared libraries
    flags = ["-O1", "-fsanitize=thread", "-D_GNU_SOURCE", f"-I{PROJECT}/src", "-w"]
    program = lab.build(target, *flags, '-DSPROF_BINDIR=""', '-DSPROF_LIB_TO_BIN=""', *sources)
    # This ThreadSanitizer cannot place its shadow under the widest randomisation.
    return ["setarch", "-R", program]


def test_blocks_change_hands_by_the_rules_of_c11(lab):
    """A CPU may keep an order that the code does not ask for; the sanitizer does not."""
    command = under_thread_sanitizer(lab, "rings")
    environment = {"PATH": os.defpath, "SPROF_TEST_TRACE": "flood.json"}
    assert lab.run(*command, "flood", "300000", "1", env=environment).stderr == ""
    trace = (lab.folder / "flood.json").read_text()
    assert trace.count('"tick"') >= 300000 and '"lost_events":0,' in trace


def test_under_thread_sanitizer(lab):
    command = under_thread_sanitizer(lab, "races")
    assert lab.run(*command).stderr == ""
    assert lab.record("auto", "--api", "--silent", *command).summary == ""
