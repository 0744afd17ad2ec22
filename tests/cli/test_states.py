"""Every second has a place: user, kernel, runnable or waiting."""

import pytest

from harness import ALL_MODES, modes, need_perf_events_as_user, needs_two_cpus

ONE_CPU = ["taskset", "-c", "0"]


def user_percent(told):
    return 100 * told["user"] / (told["user"] + told["system"])


def rows_by_name(rows):
    return {row["name"]: row for row in rows}


@modes(ALL_MODES)
@pytest.mark.parametrize("cpus", ["0", pytest.param("0,1", marks=needs_two_cpus)])
def test_code_between_frequent_calls_gets_its_share(lab, mode, cpus):
    """The kernel's own split is from 300 ticks or more: three standard deviations are 7 points."""
    recording = lab.record(mode, lab.build("relay"), "4000", under=["taskset", "-c", cpus])
    times = recording.facts["time_ns"]
    assert recording.share("work") == pytest.approx(user_percent(recording.told), abs=14)
    assert times["covered_cpu"] > 0.95 * times["program_cpu"]
    assert "too often" not in recording.summary


@needs_two_cpus
def test_stops_from_another_cpu_are_held_to_the_system_time(lab):
    apart = ["--affinity", "0", "--profiler-affinity", "1"]
    recording = lab.record("ptrace", *apart, lab.build("relay"), "2000", "5")
    times = recording.facts["time_ns"]
    assert 100 * times["user"] / times["cpu"] == pytest.approx(user_percent(recording.told), abs=8)


@modes(ALL_MODES)
def test_page_faults_are_kernel_time(lab, mode):
    recording = lab.record(mode, lab.build("states"), "faults")
    times = recording.facts["time_ns"]
    assert 100 * times["user"] / times["cpu"] == pytest.approx(user_percent(recording.told), abs=20)
    assert recording.share("touch") > 50
    assert recording.ms("touch", "kernel_self") > 0.6 * recording.ms("touch")
    stacks = [pair for pair in recording.stacks("--kernel") if "touch" in pair[0]]
    in_faults = [w for s, w in stacks if s[s.index("touch") + 1 :][:1] == ["[kernel: page fault]"]]
    assert sum(in_faults) > 0.5 * sum(weight for _, weight in stacks)


@modes(ALL_MODES)
def test_a_long_fill_is_user_time(lab, mode):
    times = lab.record(mode, lab.build("states"), "copies").facts["time_ns"]
    assert times["kernel"] < 0.1 * times["cpu"]


@modes(ALL_MODES)
def test_kernel_time_names_its_call(lab, mode):
    recording = lab.record(mode, lab.build("relay"), "500")
    writes = [stack for stack, _ in recording.stacks("--kernel") if "write" in stack]
    causes = {frame for stack in writes for frame in stack if frame.startswith("[kernel")}
    # Since glibc 2.41 the code does not show the number of such a call, and only a stop does.
    assert causes & {"[kernel: write]", "[kernel]" if mode == "perf" else None}
    assert "[kernel: read]" not in causes


def test_user_mode_events_spare_a_loop_the_stops(lab):
    need_perf_events_as_user()
    recording = lab.record("user", lab.build("states"), "loop")
    assert recording.facts["engine"] == "perf"
    assert recording.ms("spin") == pytest.approx(recording.told["cpu"], rel=0.05)
    assert recording.told["sleeps"] < 100


def test_user_mode_events_give_way_where_threads_switch_very_often(lab):
    need_perf_events_as_user()
    script = f"{lab.build('relay')} 600; exec {lab.build('shares')} 400"
    recording = lab.record("user", "sh", "-c", script)
    assert "ptrace took over from perf events" in recording.summary
    assert recording.ms("sixty") == pytest.approx(recording.told["sixty"], rel=0.15)
    recording.assert_stacks("sixty", ["shares", "main", "sixty"])


@modes(ALL_MODES)
def test_a_loop_that_shares_its_cpu_is_runnable(lab, mode):
    for _ in range(2):
        lab.start_target(*ONE_CPU, lab.build("shares"), "1e9")
    recording = lab.record(mode, "--affinity", "0", lab.build("states"), "loop")
    times, told = recording.facts["time_ns"], recording.told
    assert told["queued"] > told["cpu"]
    assert times["cpu"] / 1e6 == pytest.approx(told["cpu"], rel=0.05)
    whole_ms = (times["cpu"] + times["runnable"]) / 1e6
    assert whole_ms == pytest.approx(times["elapsed"] / 1e6, rel=0.05)
    assert recording.ms("spin", "runnable_total") > 0.9 * told["queued"]
    assert "the machine is the cause, not the program" in recording.summary


@modes(ALL_MODES)
@pytest.mark.parametrize("under", [[], ONE_CPU])
def test_the_four_add_up_to_each_life(lab, mode, under):
    recording = lab.record(mode, lab.build("states"), "mixed", under=under)
    threads, told = rows_by_name(recording.facts["threads"]), recording.told
    period_ms = recording.facts["period_ns"] / 1e6
    for name in "compute", "doze", "alternate":
        running, runnable, waiting = (
            threads[name][key] * period_ms for key in ["self", "runnable_self", "wait_self"]
        )
        margin = 0.05 * told[name]
        assert running + runnable + waiting == pytest.approx(told[name], abs=margin), name
        assert running == pytest.approx(told[f"{name}.cpu"], abs=margin), name
        assert runnable > told[f"{name}.queued"] - margin, name
    assert threads["compute"]["wait_self"] * period_ms < 0.05 * told["compute"]


@modes(ALL_MODES)
def test_time_of_short_children_is_their_parents(lab, mode):
    script = "i=0; while [ $i -lt 400 ]; do i=$((i + 1)); /bin/true; done"
    recording = lab.record(mode, "sh", "-c", script)
    times = recording.facts["time_ns"]
    assert times["cpu"] == pytest.approx(times["program_cpu"], rel=0.05, abs=30e6)
    unseen = [s for s, _ in recording.stacks() if s[-1] == "[not sampled: short children]"]
    assert unseen == ([] if mode == "bpf" else [["sh", "[not sampled: short children]"]])
