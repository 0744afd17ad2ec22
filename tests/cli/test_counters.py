"""Recording on a counter in place of the clock."""

import os
import re

import pytest
from harness import TIMERS, modes, need_perf_events_as_user, needs_root, told
from needs import is_built_with, need, need_library, need_perf_events, need_tool


def counts(recording):
    return {row["name"]: row["total"] for row in recording.facts["functions"]}


def record(lab, mode, *arguments):
    if mode == "user":
        need_perf_events_as_user()
    return lab.record(mode, *arguments)


@modes([*TIMERS, "user"])
def test_page_faults_at_the_usual_rate(lab, mode):
    recording = record(lab, mode, "--counter", "page-faults", lab.build("counted"), "faults")
    found = counts(recording)
    assert recording.facts["unit"] == "page-faults"
    assert found["touch_many"] + found["touch_few"] == pytest.approx(200_000, rel=0.1)
    assert found["touch_few"] == pytest.approx(50_000, rel=0.3)
    assert found.get("spin", 0) < 2000
    assert (lab.folder / "out.spr").read_bytes()[8:12] == bytes([2, 0, 0, 0])


@modes(["perf", "user"])
def test_a_fixed_period(lab, mode):
    options = ["--counter", "faults", "--counter-period", "250"]
    recording = record(lab, mode, *options, lab.build("counted"), "faults")
    assert counts(recording)["touch_many"] == pytest.approx(150_000, rel=0.03)
    assert recording.facts["samples"]["cpu"] == pytest.approx(800, abs=5)


@modes(TIMERS)
def test_context_switches(lab, mode):
    options = ["--counter", "context-switches", "--counter-period", "1"]
    recording = lab.record(mode, *options, lab.build("counted"), "switches")
    assert 300 <= counts(recording)["nap"] < 400
    recording.assert_stacks("nap", ["_start", "main", "nap"])


def test_a_trickle_between_bursts_has_its_share(lab):
    options = ["--counter", "faults", "--rate", "5000"]
    found = counts(lab.record("bpf", *options, lab.build("counted"), "bursts"))
    assert found["trickle"] == pytest.approx(6000, rel=0.3)


@modes(["bpf", "perf"])
def test_events_of_short_children_are_sampled_or_said_to_be_missing(lab, mode):
    options = ["--counter", "faults", "--counter-period", "200"]
    timed = ["time", "-f", "faults=%R.0", "-o", "count", lab.build("brief"), "children", "500"]
    need_tool("time")
    recording = lab.record(mode, *options, *timed)
    counted = told((lab.folder / "count").read_text())["faults"]
    said = re.search(r"the kernel counted (\d+) page-faults", recording.summary)
    seen = int(said[1]) if mode == "perf" else recording.facts["counts"]["total"]
    assert seen == pytest.approx(counted, rel=0.25)


def test_a_name_from_libpfm(lab):
    need_perf_events()
    need(is_built_with(lab.binary, "libpfm.so"), "a build with libpfm4")
    need_library("libpfm.so.4")
    name = "perf::PERF_COUNT_SW_PAGE_FAULTS_MIN:u"
    recording = lab.record("auto", "--counter", name, lab.build("counted"), "faults")
    assert recording.facts["unit"] == name
    assert counts(recording)["main"] == pytest.approx(200_000, rel=0.1)


def refusal(lab, *options, mode=None):
    result = lab.sprof(*options, "touch", "ran", mode=mode, status=125)
    assert not list(lab.folder.iterdir())
    return result.stderr


def test_a_counter_that_this_machine_lacks(lab):
    need_perf_events(with_kernel=False)
    if any(name.startswith("cpu") for name in os.listdir("/sys/bus/event_source/devices")):
        pytest.skip("this machine has hardware counters")
    assert "cycles: this machine has no such counter" in refusal(lab, "--counter", "cycles")


@needs_root
def test_one_that_only_the_kernel_counts_is_refused_to_a_user(lab):
    if int(open("/proc/sys/kernel/perf_event_paranoid").read()) < 2:
        pytest.skip("any user may count in this kernel")
    assert "perf_event_paranoid" in refusal(lab, "--counter", "context-switches", mode="user")


@pytest.mark.parametrize(
    "options, message",
    [
        (["--counter", "pagefaults"], "the nearest common name is page-faults"),
        (["--counter", "faults", "--engine", "ptrace"], "ptrace samples only time"),
        (["--counter-period", "5"], "add --counter"),
    ],
)
def test_bad_input(lab, options, message):
    assert message in refusal(lab, *options)
