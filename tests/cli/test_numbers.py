"""Shares of time are checked against what the program measured of itself."""

import re

import pytest

from harness import ALL_MODES, ENGINES, modes, need_perf_events_as_user


def assert_60_30_10(recording):
    for name, share in [("sixty", 60), ("thirty", 30), ("ten", 10)]:
        assert recording.share(name) == pytest.approx(share, abs=3)


@modes(ALL_MODES)
def test_shares_on_launch(lab, mode):
    recording = lab.record(mode, lab.build("shares"), "1500")
    assert_60_30_10(recording)
    assert recording.ms("sixty") == pytest.approx(recording.told["sixty"], rel=0.1)
    assert float(re.search(r"they cover ([\d.]+)%", recording.summary)[1]) > 90


@modes(ALL_MODES)
def test_shares_on_attach(lab, mode):
    target = lab.start_target(lab.build("shares"), "1e9", mode=mode)
    recorder = lab.start_recording(mode, "-p", str(target.pid))
    lab.await_samples(recorder.pid, 1500)
    recorder.terminate()
    assert_60_30_10(lab.finish(recorder))
    assert target.poll() is None


@modes(ENGINES)
def test_work_in_step_with_the_samples(lab, mode):
    recording = lab.record(mode, lab.build("halves"), "lockstep")
    first, second = recording.told["first"], recording.told["second"]
    assert recording.share("first") == pytest.approx(100 * first / (first + second), abs=5)


@modes(["auto", "user"])
def test_time_in_the_kernel(lab, mode):
    recording = lab.record(mode, lab.build("halves"), "kernel")
    assert recording.share("in_kernel") == pytest.approx(50, abs=4)


def test_unprivileged_perf_shows_what_it_misses(lab):
    need_perf_events_as_user()
    recording = lab.record("user", "--engine", "perf", lab.build("halves"), "kernel")
    if "time in the kernel was not sampled" not in recording.summary:
        assert recording.share("in_kernel") == pytest.approx(50, abs=4)
    else:
        missed = re.search(r"CPU time \((\d+)%\) was not sampled", recording.summary)
        assert int(missed[1]) == pytest.approx(50, abs=6)


@modes(ALL_MODES)
def test_more_busy_threads_than_cpus(lab, mode):
    recording = lab.record(mode, "--affinity", "0", lab.build("crowd"), "5", "0", "80")
    period_ms = recording.facts["period_ns"] / 1e6
    seen = {row["name"]: row["self"] * period_ms for row in recording.facts["threads"]}
    for name in "busy-2", "busy-3", "busy-4", "busy-5":
        assert seen[name] == pytest.approx(recording.told[name], rel=0.12)
    assert recording.ms("other_work", "wait_total") < 20
    assert recording.facts["samples"]["cpu"] < 1.4 * sum(seen.values()) / period_ms


def test_lost_samples_are_counted(lab):
    script = f"kill -STOP $PPID; {lab.build('shares')} 400; kill -CONT $PPID; {lab.build('chain')}"
    recording = lab.record("perf", "sh", "-c", script)
    assert recording.facts["samples"]["lost"] > 200
    assert re.search(r"[1-9]\d\d lost", recording.summary)
    assert "was not sampled" in recording.summary
    recording.assert_stacks("spin", ["main", "outer", "spin"])


def test_a_rate_that_is_not_reached_is_reported(lab):
    recording = lab.record("ptrace", "--rate", "20000", lab.build("deep"), "frames")
    assert "the rate was not reached" in recording.summary
    assert recording.ms("spin") == pytest.approx(400, rel=0.2)


@modes(ENGINES)
def test_rate(lab, mode):
    facts = lab.record(mode, "--rate", "200", lab.build("shares"), "500").facts
    assert facts["period_ns"] == pytest.approx(5e6, rel=0.02)
    assert facts["time_ns"]["cpu"] / facts["period_ns"] == pytest.approx(100, rel=0.1)


@modes(ALL_MODES)
def test_a_reaped_child_is_counted_once(lab, mode):
    script = f"for i in 1 2 3; do sh -c '{lab.build('shares')} 280; true'; done"
    times = lab.record(mode, "sh", "-c", script).facts["time_ns"]
    assert times["program_cpu"] == pytest.approx(times["covered_cpu"], rel=0.08)
    assert times["program_cpu"] == pytest.approx(times["cpu"], rel=0.05)
