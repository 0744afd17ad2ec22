"""Who woke whom, from made-up files."""

import csv

import pytest
import spr_writer
from harness import PROJECT, Recording
from spr_writer import TIMER, File, every_state

TAKE = "main;work;update;std::sync::Mutex::lock;libc!syscall"
DROP = "std::sync::Mutex::unlock;libc!syscall"


def contended():
    """Two workers wait 300 ms for one holder and 100 for another, and a reader for its writer."""
    file = File()
    holder = file.thread("holder").user("main;flush", 400)
    for _ in range(2):
        worker = file.thread("worker")
        for _ in range(3):
            worker.woken(TAKE, 50, holder, f"main;commit;step;step2;flush;{DROP}")
        worker.woken(TAKE, 50, holder, f"main;abort;step;step2;flush;{DROP}")
        worker.woken("main;nap;libc!nanosleep", 10, TIMER, syscall="nanosleep")
    reader = file.thread("cat", pid=200, program="cat")
    reader.woken("main;libc!poll", 390, holder, "main;say;libc!write", "poll")
    return file


@pytest.fixture
def saved(lab):
    return contended().save(lab)


def waits(recording, *options):
    return [(row["function"], row["wait_ns"] / 1e6) for row in recording.report(*options)["wakers"]]


def test_rows(saved):
    assert waits(saved) == [("update", 300), ("update", 100), ("nap", 20), ("main", 390)]
    first, _, nap, pipe = saved.facts["wakers"]
    assert (first["thread"], first["threads"], first["idle"]) == ("worker", 2, False)
    assert first["stack"] == " < ".join(reversed(TAKE.replace("libc!", "").split(";")))
    assert first["waker_stack"].endswith("unlock < flush < step2 < step < commit < main")
    assert (first["waker"], first["waker_thread"], first["waker_tid"]) == ("thread", "holder", 100)
    assert (nap["waker"], nap["waker_stack"]) == ("timer", "")
    assert (pipe["process"], pipe["waker_process"], pipe["idle"]) == ("cat", "app", True)


def test_text_and_csv(lab, saved):
    text = lab.sprof("report", "out.spr", "--table", "wakers").stdout
    assert "300 ms  app/worker (101 or 1 more) in update (app.c:" in text
    assert "< step2 < step < commit\n" in text and "< step2 < step < abort\n" in text
    assert "std::" not in text and "--engine" not in text
    lines = lab.sprof("report", "out.spr", "--table", "wakers", "--format", "csv").stdout
    wakers = [row["waker_function"] for row in csv.DictReader(lines.splitlines())]
    assert wakers == ["flush", "flush", "", "say"]


def test_wakers_that_are_no_threads(lab):
    file = File()
    thread = file.thread()
    kinds = ["OTHER_PROCESS", "DISK", "NETWORK", "KERNEL", "NOT_WOKEN", "UNSEEN"]
    for place, kind in enumerate(kinds):
        thread.woken("main", 100 - place, getattr(spr_writer, kind))
    thread.woken("main;later", 2, 99).woken("main;nobody", 1, spr_writer.FOLLOWED)
    wakers = [row["waker"] for row in file.save(lab).facts["wakers"]]
    names = ["another process", "disk", "network", "the kernel", "not woken"]
    assert wakers == names + ["not seen"] * 3


def test_a_waker_with_no_user_stack_is_named_by_its_marker(lab):
    file = File()
    child = file.thread("child", pid=101, tid=101, program="child")
    file.thread().woken("main;libc!wait4", 10, child, "[exit]", "wait4")
    assert file.save(lab).facts["wakers"][0]["ending"] == "woken by child (101) in [exit]"


def test_filters(saved):
    assert waits(saved, "--from", "140ms", "--to", "170ms") == [
        ("update", 40),
        ("update", 20),
        ("main", 30),
    ]
    assert waits(saved, "--process", "cat") == [("main", 390)]
    assert waits(saved, "--thread", "101") == [("update", 150), ("update", 50), ("nap", 10)]
    assert waits(saved, "--focus", "nap") == [("nap", 20)]
    assert waits(saved, "--ignore-idle") == waits(saved)[:3]


def test_merge(lab, saved):
    lab.sprof("merge", "-o", "twice.spr", "out.spr", "out.spr")
    twice = Recording(lab, path="twice.spr")
    assert waits(twice) == [(name, 2 * ms) for name, ms in waits(saved)]
    assert twice.facts["wakers"][0]["waker_stack"] == saved.facts["wakers"][0]["waker_stack"]
    assert not [event for event in twice.events() if event["cat"] == "wake"]


def test_flows(saved):
    events = [event for event in saved.events() if event["cat"] == "wake"]
    starts = {event["id"]: event for event in events if event["ph"] == "s"}
    ends = [event for event in events if event["ph"] == "f"]
    arrows = sorted((starts[end["id"]]["tid"], end["tid"], end["ts"]) for end in ends)
    to_workers = [(100, tid, 50_000 * turn) for tid in [101, 102] for turn in [1, 2, 3, 4]]
    assert arrows == [*to_workers, (100, 203, 390_000)]
    assert len([event for event in saved.events("--to", "60ms") if event["ph"] == "f"]) == 2


@pytest.mark.parametrize("reader", ["speedscope", "devtools"])
def test_other_tools_read_a_trace_with_flows(lab, saved, reader):
    lab.sprof("export", "out.spr", "-o", "out.json")
    script = PROJECT / "tests" / "readers" / f"{reader}.mjs"
    assert "flush" in lab.run("node", script, "out.json").stdout


def test_other_engines_have_none(lab):
    assert every_state().save(lab).facts["wakers"] == []
    assert "--engine bpf" in lab.sprof("report", "out.spr", "--table", "wakers").stdout
    assert "--engine bpf" in lab.sprof("report", "out.spr", "--table=wakers", "--format=csv").stderr
