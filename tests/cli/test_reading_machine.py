"""Idle CPUs and kernel threads, from made-up files."""

import pytest
from harness import Recording
from spr_writer import CPU_IDLE, File, every_state


@pytest.fixture
def saved(lab):
    file = File(pid=0)
    file.thread().user("main", 100).wait("main", 50).kernel("[kernel]|k!do_fork", 10)
    file.thread("kswapd0", pid=40, program="kswapd0").kernel("[kernel]|k!kthread;k!shrink", 30)
    for cpu in range(2):
        idle = file.thread(f"CPU {cpu}", pid=0, tid=cpu + 1, program="[idle]")
        idle.add("[idle]|k!do_idle", 100 * (cpu + 1), CPU_IDLE)
    return file.save(lab)


def own(rows):
    return {row["name"]: row["self"] for row in rows if row["self"]}


def test_idle_time_is_no_threads_time(lab, saved):
    times = saved.facts["time_ns"]
    assert (times["cpu"], times["wait"], times["idle"]) == (140e6, 50e6, 300e6)
    wall = saved.report("--state", "wall")
    assert sum(own(wall["processes"]).values()) == 190
    assert "[idle]" not in str(wall) + str(saved.events())
    assert "50.0 ms waiting, 300 ms of idle CPUs\n" in lab.sprof("report", "out.spr").stdout
    assert saved.report("--from", "50ms", "--to", "120ms")["time_ns"]["idle"] == 120e6


def test_the_idle_state(lab, saved):
    assert own(saved.report("--state", "idle")["threads"]) == {"CPU 0": 100, "CPU 1": 200}
    assert saved.stacks("--state", "idle") == [(["[idle]", "[idle]"], 300)]
    assert saved.stacks("--state", "idle", "--kernel") == [(["[idle]", "[idle]", "do_idle"], 300)]
    slices = [event["name"] for event in saved.events("--state", "idle") if event["ph"] == "X"]
    assert slices == ["[idle]", "[idle]"]
    callgrind = lab.sprof("export", "out.spr", "--state", "idle", "--format", "callgrind").stdout
    assert "events: Idle_ns\nsummary: 300000000\n" in callgrind


def test_a_kernel_thread_always_has_its_frames(saved):
    assert own(saved.facts["functions"]) == {"main": 100, "shrink": 30, "[kernel]": 10}
    assert own(saved.report("--kernel")["functions"]) == {"main": 100, "shrink": 30, "do_fork": 10}


def test_merge(lab, saved):
    lab.sprof("merge", "-o", "twice.spr", "out.spr", "out.spr")
    facts = Recording(lab, path="twice.spr").facts
    assert (facts["time_ns"]["idle"], own(facts["functions"])["shrink"]) == (600e6, 60)


def test_other_files_do_not_tell(lab):
    assert "idle" not in every_state().save(lab).facts["time_ns"]
    assert "--all" in lab.sprof("report", "out.spr", "--state", "idle", status=1).stderr
