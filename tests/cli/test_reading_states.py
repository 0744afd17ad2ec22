"""User, kernel, runnable and unsampled time in reports and exports, from made-up files."""

import collections
import csv
import fcntl
import io
import itertools
import os
import pty
import re
import struct
import termios

import pytest
from harness import PROJECT, Recording
from spr_writer import File, every_state

CHILDREN = "[not sampled: short children]"


@pytest.fixture
def saved(lab):
    return every_state().save(lab)


def nonzero(rows, key):
    return {row["name"]: row[key] for row in rows if row[key]}


def text_of(lab, *options):
    return lab.sprof("report", "out.spr", *options).stdout


def test_json_and_csv(lab, saved):
    times = {key: ns / 1e6 for key, ns in saved.facts["time_ns"].items()}
    expected = {"cpu": 550, "user": 360, "kernel": 190, "runnable": 200, "wait": 250}
    assert {key: times[key] for key in expected} == expected
    rows = saved.facts["functions"]
    assert nonzero(rows, "kernel_self") == {"read": 100, "touch": 60, "solve": 20, CHILDREN: 10}
    assert nonzero(rows, "kernel_total")["main"] == 180
    assert nonzero(rows, "runnable_self") == {"solve": 200}
    assert nonzero(rows, "runnable_total") == {"solve": 200, "main": 200}
    assert text_of(lab, "--format", "csv").splitlines()[0].split(",")[8:] == [
        f"{kind}_{part}" for kind in ["wait", "kernel", "runnable"] for part in ["self", "total"]
    ]


@pytest.mark.parametrize(
    "state, ms", [("cpu", 550), ("wait", 250), ("all", 800), ("runnable", 200), ("wall", 1000)]
)
def test_states(saved, state, ms):
    assert sum(row["self"] for row in saved.report("--state", state)["functions"]) == ms
    stacks = saved.stacks("--state", state)
    assert sum(weight for _, weight in stacks) == ms
    is_runnable = (["app", "main", "solve", "[runnable]"], 200) in stacks
    assert is_runnable == (state in ["runnable", "wall"])


def test_text(lab, saved):
    text = text_of(lab)
    assert text.splitlines()[0] == (
        "app: 960 ms elapsed, 550 ms running (360 ms user, 190 ms kernel), 200 ms runnable, "
        "250 ms waiting"
    )
    assert re.search(r"80.0 ms +75% .* touch", text)
    assert re.search(r"functions, runnable\n.* 200 ms .* solve", text)
    assert re.search(r" 100 ms +100% .* load", text_of(lab, "--tree", "top-down"))
    assert "no line" in text_of(lab, "--by", "line", "--focus", "read")
    assert "no line" not in text_of(lab, "--by", "line", "--kernel", "--state", "cpu")
    assert "[75% kernel]" in lab.sprof("annotate", "out.spr", "touch").stdout


def test_rows_fit_80_columns(lab):
    file = File()
    long_name = "a_function_with_a_name_that_goes_on_and_on"
    thread = file.thread().kernel(f"main;libsomething-long.so.1!{long_name}", 50)
    thread.wait("main;LockAcquireExtended;ProcSleep;WaitEventSetWait", 50, "epoll_wait")
    file.save(lab)
    master, slave = pty.openpty()
    fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
    environment = {**os.environ, "NO_COLOR": "1"}
    lab.start(lab.binary, "report", "out.spr", stdout=slave, env=environment).wait()
    os.close(slave)
    with os.fdopen(master) as terminal:
        lines = list(itertools.takewhile(lambda line: "samples taken" not in line, terminal))
    # A command must stay whole, to be copied.
    rows = [line.rstrip() for line in lines if line.startswith(" ") and " sprof " not in line]
    assert max(map(len, rows)) == 80 and rows[-1].endswith("  < ... < LockAcquireExtended")


def test_kernel_frames(lab, saved):
    stacks = {";".join(stack[1:]): ms for stack, ms in saved.stacks("--kernel")}
    assert stacks == {
        "main;solve": 300,
        "main;solve;[kernel]": 20,
        "main;load;read;[kernel: read]": 100,
        "main;touch": 20,
        "main;touch;[kernel: page fault]": 60,
        "[not sampled]": 10,
        CHILDREN: 30,
        f"{CHILDREN};[kernel]": 10,
    }
    facts = saved.report("--kernel", "--hide-runtime", "--callers", "[kernel: read]")
    assert nonzero(facts["callers"], "total") == {"load": 100}
    assert nonzero(facts["modules"], "self")["[kernel]"] == 190
    assert saved.report("--kernel", "--focus", "*page fault*")["time_ns"]["cpu"] == 60e6
    for format in "callgrind", "gecko", "trace":
        text = lab.sprof("export", "out.spr", "--kernel", "--format", format).stdout
        assert text.count("[kernel: page fault]") == 1
    assert "[kernel: read]" in lab.sprof("diff", "out.spr", "out.spr", "--kernel").stdout


def test_a_thread_with_no_user_stack_has_one_kernel_frame(lab):
    file = File()
    file.thread().kernel("[kernel]", 5)
    assert file.save(lab).stacks("--kernel") == [(["app", "[kernel]"], 5)]


def test_unsampled_time_is_no_sample(saved):
    assert (saved.facts["samples"]["cpu"], saved.facts["samples"]["truncated"]) == (500, 0)
    for options in ["--methods", "solve"], ["--modules", "libc"], ["--hide-runtime"]:
        rows = nonzero(saved.report(*options)["functions"], "self")
        assert (rows["[not sampled]"], rows[CHILDREN]) == (10, 40)
    assert sum(event["ph"] == "P" for event in saved.events("--dialect", "catapult")) == 500


def test_trace(saved):
    events = saved.events()
    marks = collections.Counter()
    for event in events:
        if event["cat"] in ["kernel", "runnable", "wait"]:
            marks[event["cat"], event["name"]] += round(event["dur"] / 1000)
    assert marks == {
        ("kernel", "[kernel: read]"): 100,
        ("kernel", "[kernel: page fault]"): 60,
        ("kernel", "[kernel]"): 30,
        ("runnable", "[runnable]"): 200,
        ("wait", "[waiting: nanosleep]"): 250,
    }
    names = {e["tid"]: e["args"]["name"] for e in events if e["name"] == "thread_name"}
    (tid,) = {event["tid"] for event in events if event["name"] == CHILDREN}
    assert tid and names[tid] == "short children"


def test_pprof_and_callgrind(lab, saved):
    lab.sprof("export", "out.spr", "--state", "runnable", "-o", "runnable.pb.gz")
    lab.sprof("export", "out.spr", "-o", "out.pb.gz")
    raw = lab.run("go", "tool", "pprof", "-raw", "out.pb.gz").stdout
    types = re.findall(r"(\w+)/(?:count|nanoseconds)", raw.split("Samples:")[1])
    assert types == ["samples", "cpu", "wait", "wall", "user", "kernel", "runnable", "lifetime"]
    rows = [map(int, row.split()) for row in re.findall(r"^((?: +\d+){8}):", raw, re.M)]
    count, *sums = map(sum, zip(*rows))
    assert (count, [ns / 1e6 for ns in sums]) == (500, [550, 250, 800, 360, 190, 200, 1000])
    assert "Type: runnable" in lab.run("go", "tool", "pprof", "-top", "runnable.pb.gz").stdout
    text = lab.sprof("export", "out.spr", "--format", "callgrind").stdout
    assert "events: Running_ns Waiting_ns Runnable_ns Kernel_ns\n" in text
    assert "summary: 550000000 250000000 200000000 190000000\n" in text


def test_merge(lab, saved):
    lab.sprof("merge", "-o", "two.spr", "out.spr", "out.spr")
    two = Recording(lab, path="two.spr")
    options = ["--kernel", "--state", "wall"]
    doubled = [(stack, 2 * ms) for stack, ms in saved.stacks(*options)]
    assert sorted(two.stacks(*options)) == sorted(doubled)
    assert two.facts["samples"]["cpu"] == 1000
    assert [row["tid"] for row in two.facts["threads"]] == [1, 0]
    every_state().save(lab, "old.spr", has_all_states=False)
    lab.sprof("merge", "-o", "mixed.spr", "out.spr", "old.spr", "out.spr")
    assert Recording(lab, path="mixed.spr").facts["time_ns"]["kernel"] is None


def test_an_old_file_claims_no_split(lab):
    path = PROJECT / "tests" / "fixtures" / "version-1.spr"
    facts = Recording(lab, path=path).facts
    assert [facts["time_ns"][key] for key in ["user", "kernel", "runnable"]] == [None] * 3
    assert facts["functions"][0]["kernel_self"] is None
    assert not re.search("kernel|runnable|user", lab.sprof("report", path).stdout)
    table = lab.sprof("report", path, "--format", "csv").stdout
    assert {row["runnable_self"] for row in csv.DictReader(io.StringIO(table))} == {""}
    assert "does not tell kernel" in lab.sprof("report", path, "--kernel").stderr


def test_programs(lab):
    file = File()
    file.thread(pid=1, program="sh").user("main", 30)
    for pid in range(2, 22):
        file.thread(pid=pid, program="sed").user("main", 2).kernel("main", 1)
    file.thread(pid=21, program="sed").user("main", 5)
    rows = file.save(lab).facts["programs"]
    assert [(row["name"], row["processes"], row["self"], row["kernel_self"]) for row in rows] == [
        ("sed", 20, 65, 20),
        ("sh", 1, 30, 0),
    ]
    assert re.search(r"65.0 ms .* sed +20 processes", text_of(lab, "--by", "program"))


def test_the_summary_adds_up_many_processes(lab):
    shares = lab.build("shares")
    script = f"for i in 1 2 3 4 5 6 7; do {shares} 20; done; {lab.build('work')} 20 1 1 1"
    recording = lab.record("auto", "sh", "-c", script)
    assert re.search(r"busiest programs\n.* shares +7 processes", recording.summary)
    assert recording.facts["programs"][0]["name"] == "shares"
