"""What only the BPF engine does. The other files try it on all that the engines share."""

import os
import pathlib
import re
import signal

import pytest
from harness import modes, needs_root, until
from needs import need_bpf


@pytest.fixture(autouse=True)
def with_bpf(lab):
    need_bpf(lab.binary)


def assert_covered(recording):
    counted_ms = recording.told["user"] + recording.told["system"]
    times = recording.facts["time_ns"]
    # The kernel's sums stop counting a thread during its exit, and a CPU's ticks do not.
    most_ms = 1.08 * (counted_ms + recording.ms("[exit]"))
    assert 0.92 * counted_ms < times["covered_cpu"] / 1e6 < most_ms, recording.summary
    assert times["covered_cpu"] > 0.95 * times["cpu"]


@modes(["bpf", "auto"])
def test_children_that_live_under_a_millisecond(lab, mode):
    recording = lab.record(mode, lab.build("brief"), "children", "3000")
    assert recording.facts["engine"] == "bpf"
    assert_covered(recording)
    recording.assert_stacks("flash", ["_start", "main", "flash"])
    leaves = {stack[-1] for stack, _ in recording.stacks()}
    assert {"[exec]", "[exit]"} <= leaves


def test_a_short_program_has_its_arguments(lab):
    recording = lab.record("bpf", lab.build("brief"), "children", "300")
    rows = recording.report("--by", "process", "--focus", "flash")["processes"]
    assert len(rows) > 10 and all(re.search(r"once number-\d+$", row["command"]) for row in rows)


def test_threads_of_a_tenth_of_a_millisecond(lab):
    recording = lab.record("bpf", lab.build("brief"), "threads", "12000")
    assert_covered(recording)
    recording.assert_stacks("flash", ["start_thread", "flash"], least=1000)


@pytest.mark.parametrize(
    "shape, chain",
    [
        ("frames", lambda stack: "main" in stack and stack.count("descend") == 2000),
        ("big", ["main", "big"]),
        ("untouched", ["main", "untouched"]),
        ("threads", ["start_thread", "briefly_big"]),
    ],
)
def test_large_stacks_need_no_ptrace(lab, shape, chain):
    lab.record("bpf", lab.build("deep"), shape).assert_stacks("spin", chain)


def test_auto_takes_it_for_an_attach(lab):
    target = lab.start_target(lab.build("chain"), "wait")
    recorder = lab.start_recording("auto", "-p", str(target.pid))
    assert "engine: bpf" in lab.ctl(recorder.pid, "status").stdout
    lab.finish(target, line="go\n")
    assert lab.finish(recorder).ms("spin") > 250


def test_no_time_is_lost_as_it_takes_over(lab):
    """The program must outlast BPF's loading, which can take half a second beside it."""
    recording = lab.record("auto", lab.build("chain", "-DSPIN_MS=1200"))
    notes = [note for note in recording.facts["notes"] if " for a CPU; " not in note]
    assert recording.facts["engine"] == "bpf" and notes == []
    assert 1200 - 9 < recording.ms("spin") < 1200 * 1.03


WITHOUT_RIGHTS = ["setpriv", "--bounding-set=-bpf,-sys_admin"]


@needs_root
def test_auto_falls_back_and_doctor_says_why(lab):
    recording = lab.record("auto", lab.build("chain"), under=WITHOUT_RIGHTS)
    assert recording.facts["engine"] == "perf" and "BPF" not in recording.summary
    assert "lacks CAP_BPF" in lab.run(*WITHOUT_RIGHTS, lab.binary, "doctor").stdout
    assert re.search(r"BPF +works\n(.*\n)*--engine auto +takes BPF", lab.sprof("doctor").stdout)
    assert "is not available: it needs root" in lab.sprof("doctor", mode="user").stdout


@needs_root
def test_a_user_who_asks_for_it_is_told_and_nothing_starts(lab):
    refusal = lab.sprof("--engine", "bpf", "touch", "ran", mode="user", status=125).stderr
    assert "cannot use BPF: it needs root" in refusal and not (lab.folder / "ran").exists()


def ids_of_programs(pid):
    text = "".join(path.read_text() for path in pathlib.Path(f"/proc/{pid}/fdinfo").iterdir())
    return set(re.findall(r"prog_id:\s*(\d+)", text))


def test_nothing_stays_behind_when_sprof_is_killed(lab):
    target = lab.start_target(lab.build("chain"), "wait")
    recorder = lab.start_recording("bpf", "-p", str(target.pid))
    ids = ids_of_programs(recorder.pid)

    def count_loaded():
        shown = (lab.run("bpftool", "prog", "show", "id", id, status=None) for id in ids)
        return sum(result.returncode == 0 for result in shown)

    assert count_loaded() == len(ids) > 0
    os.kill(recorder.pid, signal.SIGKILL)
    until(lambda: count_loaded() == 0)
    lab.finish(target, line="go\n")


def test_a_process_that_is_not_followed_leaves_no_trace(lab):
    lab.start(lab.build("shares"), "5000")
    recording = lab.record("bpf", "--no-children", "sh", "-c", f"{lab.build('chain')}; sleep 0.2")
    assert recording.facts["samples"]["cpu"] < 20 and not recording.facts["samples"]["lost"]
    assert {row["name"] for row in recording.facts["programs"]} <= {"sh", "sleep"}


def test_a_child_in_a_namespace_of_its_own(lab):
    nested = ["unshare", "--pid", "--fork", "--mount-proc"]
    recording = lab.record("bpf", *nested, lab.build("brief"), "children", "1500", under=nested)
    recording.assert_stacks("flash", ["_start", "main", "flash"], least=75)


def test_the_rate_is_lowered_evenly_when_sprof_falls_behind(lab):
    shares = lab.build("shares")
    script = f"kill -STOP $PPID; {shares} 1500; kill -CONT $PPID"
    recording = lab.record("bpf", "--rate", "2000", "sh", "-c", script)
    assert "lowered the rate evenly" in recording.summary
    assert recording.facts["samples"]["cpu"] < 2500 and not recording.facts["samples"]["lost"]
    assert recording.facts["time_ns"]["covered_cpu"] == pytest.approx(1.5e9, rel=0.15)


@modes(["bpf", "perf"])
def test_a_child_that_lives_while_sprof_is_stopped_counts_once(lab, mode):
    script = f"kill -STOP $PPID; {lab.build('shares')} 500; kill -CONT $PPID"
    recording = lab.record(mode, "--rate", "100", "sh", "-c", script)
    times = recording.facts["time_ns"]
    assert times["user"] + times["kernel"] == pytest.approx(0.5e9, rel=0.15)
    assert times["user"] + times["kernel"] + times["runnable"] < 1.2 * times["elapsed"], times


def test_a_sleep_that_sprof_missed_is_not_runnable(lab):
    busy = "i=0; while [ $i -lt 50000 ]; do i=$((i + 1)); done"
    script = f"kill -STOP $PPID; ({busy}; sleep 0.6; {busy}); kill -CONT $PPID"
    times = lab.record("bpf", "--rate", "200", "sh", "-c", script).facts["time_ns"]
    assert times["cpu"] > 0 and times["runnable"] < 0.3e9, times


def test_lost_records_of_mappings_are_no_lost_samples(lab):
    script = f"kill -STOP $PPID; {lab.build('flips')}; kill -CONT $PPID; sleep 0.1; sleep 0.1"
    recording = lab.record("bpf", "--rate", "200", "sh", "-c", script)
    assert recording.facts["samples"]["lost"] == 0
    assert "records of new threads and mappings too late" in recording.summary


def test_a_very_large_stack_is_copied_less_often_and_weighs_more(lab):
    recording = lab.record("bpf", lab.build("deep"), "big")
    assert recording.facts["samples"]["cpu"] < 120
    assert recording.ms("spin") == pytest.approx(400, rel=0.1)
