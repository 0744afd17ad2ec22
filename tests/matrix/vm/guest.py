"""The guest's kernel settings, and the checks that its tests share."""

import pathlib

import pytest
from harness import NOBODY, Recording

PARANOID = pathlib.Path("/proc/sys/kernel/perf_event_paranoid")
MLOCK_KB = pathlib.Path("/proc/sys/kernel/perf_event_mlock_kb")
YAMA = pathlib.Path("/proc/sys/kernel/yama/ptrace_scope")
CPUS = pathlib.Path("/sys/devices/system/cpu")
PRESENT_CPUS = range(16)

# The guest's clock runs on while the host gives an emulated CPU no time, and timers that fall due
# meanwhile fire as one. So the period must be longer than the host's time slices.
RATE = ["--rate", "40"]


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


def check_steady(recording, engine):
    """The target `steady` spins for 1500 ms."""
    assert recording.facts["engine"] == engine, recording.summary
    assert recording.ms("spin") == pytest.approx(1500, rel=0.25), recording.summary
    recording.assert_stacks("spin", ["main", "work", "spin"], least=40)
    assert any(row["file"].endswith("target.h") for row in recording.facts["lines"])


def launch_steady(lab, mode, *options, **more):
    return lab.record(mode, *RATE, *options, lab.build("steady"), **more)


def attach_steady(lab, mode, *options, program=None):
    target = lab.start_target(program or lab.build("steady"), "wait", mode=mode)
    recorder = lab.start_recording(mode, *RATE, *options, "-p", str(target.pid))
    lab.finish(target, line="\n")
    return lab.finish(recorder)


def refused_attach(lab, mode, *options, under=()):
    """What sprof says when it cannot attach."""
    target = lab.start_target(lab.build("steady"), "wait", mode=mode)
    return lab.record(mode, *options, "-p", str(target.pid), under=under, status=125).summary


def self_attach(lab, mode, **options):
    return lab.run(lab.build("steady", "-DSELF", "-lsprof"), mode=mode, **options)


def check_self_attach(lab, mode, engine):
    self_attach(lab, mode)
    (path,) = lab.folder.glob("self/*.spr")
    check_steady(Recording(lab, path=path), engine)
