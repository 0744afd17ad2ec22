"""When samples are taken: starts, delays, durations and load gates."""

import os
import signal

import pytest

from harness import ENGINES, Recording, modes, needs_two_cpus, until


def gaps(recording, name):
    edges = [event["ts"] for event in recording.events() if event["name"].startswith(name)]
    return list(zip(edges[::2], edges[1::2]))


@modes(ENGINES)
@pytest.mark.parametrize("start, expected_ms", [("exec", 150), ("main", 0)])
def test_loading_counts_only_from_exec(lab, mode, start, expected_ms):
    library = lab.build("constructor", "-shared", "-fPIC")
    recording = lab.record(
        mode, "--start", start, lab.build("chain", "-Wl,--no-as-needed", library)
    )
    assert recording.ms("while_loading") == pytest.approx(expected_ms, rel=0.15)
    assert recording.ms("spin") == pytest.approx(300, rel=0.1)
    assert recording.facts["samples"]["truncated"] <= 1 and "not sampled" not in recording.summary


@modes(ENGINES)
def test_start_on_a_command_that_never_comes(lab, mode):
    recording = lab.record(mode, "--start", "command", lab.build("chain"))
    assert recording.facts["threads"] == [] and "never switched on" in recording.summary


@modes(ENGINES)
def test_delay_and_duration_write_at_once_and_the_program_runs_on(lab, mode):
    script = f"{lab.build('shares')} 1e9 & read line; kill $!; exit 5"
    limits = ["--delay", "300ms", "--duration", "0.4", "--trace"]
    recorder = lab.start_recording(mode, *limits, "sh", "-c", script)
    until(lambda: recorder.stderr.readline().startswith("trace "))
    recording = Recording(lab)
    slices = [event for event in recording.events() if event["cat"] == "sample"]
    [(_, resumed)] = gaps(recording, "delay")
    assert resumed >= 300000 and min(event["ts"] for event in slices) > resumed - 2000
    assert recording.facts["time_ns"]["elapsed"] >= 700e6 and recording.ms("sixty") > 50
    assert recorder.poll() is None
    lab.finish(recorder, 5, "go\n")


@modes(ENGINES)
def test_terminate(lab, mode):
    arguments = ["--duration", "200ms", "--terminate", lab.build("shares"), "1e9"]
    assert lab.record(mode, *arguments, status=128 + signal.SIGTERM).facts["complete"]


def test_terminate_kills_a_program_that_will_not_end(lab):
    script = "trap '' TERM; echo SAMPLING ON > $SPROF_CONTROL; while :; do :; done"
    arguments = ["--start", "command", "--duration", "50ms", "--terminate", "sh", "-c", script]
    lab.record("auto", *arguments, status=128 + signal.SIGKILL)


@modes(ENGINES)
def test_process_load_gate(lab, mode):
    recording = lab.record(mode, "--affinity", "0", "--min-process-load", "30", lab.build("spike"))
    assert recording.ms("during") > recording.told["during"] - 250
    assert recording.ms("before") < 30 and recording.ms("after") < 30
    assert len(gaps(recording, "gated")) >= 2
    assert recording.facts["time_ns"]["wait"] < 500e6


@needs_two_cpus
@pytest.mark.parametrize(
    "options",
    [
        ["--affinity", "0,1", "--min-process-load", "60"],
        ["--affinity", "0,1", "--min-process-load", "60", "--min-system-load", "1"],
    ],
)
def test_one_thread_is_half_of_two_cpus(lab, options):
    recording = lab.record("auto", *options, lab.build("shares"), "600")
    assert recording.facts["samples"]["cpu"] == 0 and "never passed the gate" in recording.summary


def test_system_load_gate_and_counters(lab):
    least = 50 / os.cpu_count()
    recording = lab.record("auto", "--min-system-load", str(least), lab.build("shares"), "800")
    assert recording.ms("sixty") > 300
    peaks = {}
    for event in recording.events():
        if event["ph"] == "C":
            peaks[event["name"]] = max(peaks.get(event["name"], 0), event["args"]["value"])
    assert least < peaks["system load %"] <= 100 and 0 < peaks["process load %"] <= 100
    assert 0.1 < peaks["resident memory MB"] < 20
