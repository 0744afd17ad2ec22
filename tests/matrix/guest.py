"""The guest's kernel settings, and the checks that its tests share."""

import pathlib

import pytest
from harness import NOBODY, Recording, told

PARANOID = pathlib.Path("/proc/sys/kernel/perf_event_paranoid")
MLOCK_KB = pathlib.Path("/proc/sys/kernel/perf_event_mlock_kb")
YAMA = pathlib.Path("/proc/sys/kernel/yama/ptrace_scope")
CPUS = pathlib.Path("/sys/devices/system/cpu")
PRESENT_CPUS = range(16)

# An emulated CPU would spend much of its time on the interrupts of the default rate.
RATE = ["--rate", "200"]


def online_cpus():
    """CPU 0 cannot be taken offline."""
    return {0} | {cpu for cpu in PRESENT_CPUS[1:] if cpu_switch(cpu).read_text() == "1\n"}


def cpu_switch(cpu):
    return CPUS / f"cpu{cpu}" / "online"


def set_online_cpus(cpus):
    for cpu in online_cpus() ^ set(cpus):
        cpu_switch(cpu).write_text("1" if cpu in cpus else "0")


def user_with(capability):
    """The start of a command that runs as an ordinary user with one capability."""
    name = capability.lower().removeprefix("cap_")
    user = [f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
    return ["setpriv", *user, f"--inh-caps=+{name}", f"--ambient-caps=+{name}"]


def doctor(lab, *arguments, under=(), **options):
    """Each subject of `sprof doctor`, with its finding."""
    text = lab.run(*under, lab.binary, "doctor", *arguments, **options).stdout
    return {line[:14].strip(): line[15:] for line in text.splitlines() if line}


def check_chain(recording, engine):
    """The target `chain` spins for 300 ms."""
    assert recording.facts["engine"] == engine, recording.summary
    assert recording.ms("spin") == pytest.approx(300, rel=0.25), recording.summary
    recording.assert_stacks("spin", ["main", "outer", "inner", "spin"], least=20)
    assert any(row["file"].endswith("target.h") for row in recording.facts["lines"])


def launch_chain(lab, mode, *options, **more):
    return lab.record(mode, *RATE, *options, lab.build("chain"), **more)


def attach_chain(lab, mode, *options, program=None):
    target = lab.start_target(program or lab.build("chain"), "wait", mode=mode)
    recorder = lab.start_recording(mode, *RATE, *options, "-p", str(target.pid))
    lab.finish(target, line="\n")
    return lab.finish(recorder)


def refused_attach(lab, mode, *options, under=()):
    """What sprof says when it cannot attach."""
    target = lab.start_target(lab.build("chain"), "wait", mode=mode)
    return lab.record(mode, *options, "-p", str(target.pid), under=under, status=125).summary


def check_self_attach(lab, mode, engine):
    """The target `snapshots` saves one snapshot in `first`, and one in `second`."""
    output = lab.run(lab.build("snapshots", "-lsprof"), "self", "self", mode=mode).stdout
    paths = sorted(lab.folder.glob("self/*.spr"))
    assert len(paths) == 2, output
    for path, name in zip(paths, ["first", "second"]):
        recording = Recording(lab, path=path)
        assert recording.facts["engine"] == engine
        assert recording.ms(name) == pytest.approx(told(output)[name], rel=0.25)
