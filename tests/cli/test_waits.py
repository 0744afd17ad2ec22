"""Waiting time, and the choice of threads."""

import pytest

from harness import ALL_MODES, ENGINES, modes
from needs import IS_ARM64


@modes(ALL_MODES)
@pytest.mark.parametrize("threads", ["all", "single"])
def test_share_of_waiting(lab, mode, threads):
    recording = lab.record(mode, "--threads", threads, lab.build("waits"))
    times, told = recording.facts["time_ns"], recording.told
    least_waiting = told["waiting"] - told["queued"]
    least = 100 * least_waiting / (least_waiting + told["running"])
    most = 100 * told["waiting"] / (told["waiting"] + told["running"])
    assert least - 5 < 100 * times["wait"] / (times["wait"] + times["cpu"]) < most + 5
    top = recording.facts["waits"][0]
    assert (top["syscall"], top["function"]) == ("clock_nanosleep", "sleep_ms")
    assert "clock_nanosleep in sleep_ms" in recording.summary


@modes(ALL_MODES)
def test_kinds_of_wait(lab, mode):
    recording = lab.record(mode, lab.build("wait_kinds"))
    waits = {row["function"]: (row["syscall"], row["idle"]) for row in recording.facts["waits"]}
    assert waits["on_lock"] == ("futex", False)
    assert waits["on_condition"] == ("futex", True)
    assert waits["on_poll"] == ("ppoll" if IS_ARM64 else "poll", True)
    assert recording.ms("on_lock", "wait_total") == pytest.approx(recording.told["held"], rel=0.15)
    kept = {row["function"] for row in recording.report("--ignore-idle")["waits"]}
    assert "on_lock" in kept and not kept & {"on_condition", "on_poll"}
    assert all(s[-1].startswith("[waiting") for s, _ in recording.stacks("--state", "wait"))
    assert not any(s[-1].startswith("[waiting") for s, _ in recording.stacks())


@modes(ALL_MODES)
def test_idle_threads_do_not_bury_the_busy_one(lab, mode):
    recording = lab.record(mode, lab.build("crowd"), "1", "1000", "1000")
    assert recording.ms("main_work") > 0.95 * recording.told["main"]
    assert "1000 threads hardly ran" in recording.summary
    assert "pause in idle" not in recording.summary


@modes(["auto", "user"])
def test_attach_to_more_threads_than_descriptors(lab, mode):
    target = lab.start_target(lab.build("crowd"), "1", "1000", "1e9", mode=mode)
    limit = ["prlimit", "--nofile=1024"]
    recording = lab.record(mode, "-p", str(target.pid), "--duration", "1", under=limit)
    assert recording.facts["engine"] == "ptrace" and recording.share("main_work") > 99


def test_forced_perf_refuses_an_attach_that_needs_too_many_descriptors(lab):
    target = lab.start_target(lab.build("crowd"), "1", "100", "1e9")
    limit = ["prlimit", "--nofile=100"]
    recording = lab.record("perf", "-p", str(target.pid), under=limit, status=125)
    assert "raise ulimit -n" in recording.summary


@modes(ENGINES)
@pytest.mark.parametrize(
    "choice, name, work",
    [(["--threads", "single"], "crowd", "main"), (["--thread", "busy-2"], "busy-2", "busy-2")],
)
def test_single_thread(lab, mode, choice, name, work):
    recording = lab.record(mode, *choice, lab.build("crowd"), "3", "2", "150")
    assert [row["name"] for row in recording.facts["threads"]] == [name]
    assert recording.facts["time_ns"]["cpu"] / 1e6 == pytest.approx(recording.told[work], rel=0.15)


@modes(ENGINES)
def test_single_thread_by_id_on_attach(lab, mode):
    target = lab.start_target(lab.build("crowd"), "1", "1", "1e9")
    idle = max(
        map(int, lab.run("ls", f"/proc/{target.pid}/task").stdout.split()), key=target.pid.__ne__
    )
    facts = lab.record(
        mode, "-p", str(target.pid), "--thread", str(idle), "--duration", "0.2"
    ).facts
    assert [row["tid"] for row in facts["threads"]] == [idle]
    assert facts["waits"][0]["syscall"] == "pause"


@modes(ENGINES)
def test_single_thread_that_gets_its_name_late(lab, mode):
    recording = lab.record(mode, "--thread", "late", lab.build("late_name"))
    assert recording.ms("sleep_ms", "wait_total") == pytest.approx(500, rel=0.1)


@modes(ENGINES)
def test_unknown_thread(lab, mode):
    recording = lab.record(mode, "--thread", "nobody", lab.build("chain"))
    assert recording.facts["threads"] == []
    assert "had no thread named nobody" in recording.summary


@modes(ENGINES)
def test_monte_carlo(lab, mode):
    """One draw in four finds the busy thread. Four standard deviations of that are 13 %."""
    recording = lab.record(mode, "--threads", "monte-carlo", lab.build("crowd"), "1", "3", "3000")
    samples = recording.facts["samples"]
    draws = samples["cpu"] + samples["discarded"]
    due = recording.facts["time_ns"]["elapsed"] / recording.facts["period_ns"]
    assert draws == pytest.approx(due, rel=0.13)
    assert samples["cpu"] == pytest.approx(recording.told["main"] / 4, rel=0.13)
    assert recording.ms("main_work") == pytest.approx(recording.told["main"], rel=0.13)
    assert samples["wait"] == 0 and recording.share("main_work") > 95
