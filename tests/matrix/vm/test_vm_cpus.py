"""Many CPUs, CPUs that are offline or merely possible, and CPUs that come and go."""

import pathlib

import guest
import pytest
from harness import ALL_MODES, TIMERS, modes, told, until


def ring_count(pid):
    return pathlib.Path(f"/proc/{pid}/maps").read_text().count("[perf_event]")


def start_moved(lab, mode, *arguments):
    recorder = lab.start_recording(mode, *guest.RATE, lab.build("moved"), *arguments)
    assert recorder.stdout.readline().startswith("pid=")
    return recorder


def spin_on(recorder, cpu):
    """Gives the milliseconds that the target used there."""
    print(cpu, file=recorder.stdin, flush=True)
    (used,) = told(recorder.stdout.readline()).values()
    return used


@pytest.mark.parametrize("cpus", [{0}, {0, 3, 15}], ids=["one", "three_with_gaps"])
@modes([*TIMERS, "user"])
def test_only_online_cpus_get_a_ring(lab, mode, cpus):
    assert (guest.CPUS / "possible").read_text() == "0-63\n"
    guest.set_online_cpus(cpus)
    guest.PARANOID.write_text("1")
    recorder = start_moved(lab, mode)
    assert ring_count(recorder.pid) == len(cpus)
    used = spin_on(recorder, max(cpus))
    recording = lab.finish(recorder)
    assert recording.facts["engine"] == ("perf" if mode == "user" else mode)
    assert recording.ms("before") == pytest.approx(used, rel=0.2)
    assert "buffers are small" not in recording.summary


@pytest.mark.parametrize("where", ["main", "thread"])
@modes(ALL_MODES)
def test_a_cpu_that_comes_online_is_sampled(lab, mode, where):
    guest.set_online_cpus({0})
    guest.PARANOID.write_text("1")
    recorder = start_moved(lab, mode, where)
    before = spin_on(recorder, 0)
    guest.set_online_cpus({0, 5})
    after = spin_on(recorder, 5)
    recording = lab.finish(recorder)
    assert recording.ms("before") == pytest.approx(before, rel=0.2)
    assert recording.ms("after") == pytest.approx(after, rel=0.2), recording.summary
    recording.assert_stacks("after", ["spin_after", "after"], least=40)


@modes(ALL_MODES)
def test_a_cpu_goes_offline_under_the_program(lab, mode):
    guest.PARANOID.write_text("1")
    recorder = start_moved(lab, mode)
    spin_on(recorder, 1)
    taken = lab.samples_so_far(recorder.pid)
    print(1, file=recorder.stdin, flush=True)
    until(lambda: lab.samples_so_far(recorder.pid) > taken + 10)
    guest.set_online_cpus({0})
    recording = lab.finish(recorder)
    assert recording.ms("after") == pytest.approx(recording.told["after"], rel=0.2)


@modes(ALL_MODES)
def test_a_cpu_goes_offline_and_comes_back(lab, mode):
    guest.PARANOID.write_text("1")
    recorder = start_moved(lab, mode)
    spin_on(recorder, 1)
    guest.set_online_cpus({0})
    guest.set_online_cpus({0, 1})
    after = spin_on(recorder, 1)
    assert lab.finish(recorder).ms("after") == pytest.approx(after, rel=0.2)


@modes(ALL_MODES)
def test_busy_threads_on_16_cpus(lab, mode):
    program = lab.build("steady")
    guest.set_online_cpus(guest.PRESENT_CPUS)
    guest.PARANOID.write_text("1")
    # The host may have few CPUs, and then each of the 16 waits long for its turn.
    recording = lab.record(mode, "--rate", "4", program, "cpus")
    assert recording.facts["engine"] == ("perf" if mode == "user" else mode)
    period_ms = recording.facts["period_ns"] / 1e6
    seen = {row["name"]: row["self"] * period_ms for row in recording.facts["threads"]}
    for name in (f"cpu-{number}" for number in guest.PRESENT_CPUS):
        assert seen[name] == pytest.approx(recording.told[name], rel=0.2)
    assert recording.facts["samples"]["lost"] == 0
