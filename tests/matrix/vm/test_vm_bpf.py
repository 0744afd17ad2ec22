"""The BPF program on a stock kernel; and real cgroups and a whole machine, under each engine."""

import os
import pathlib
import signal

import guest
import pytest
from harness import ALL_MODES, PROJECT, TIMERS, modes, until

CGROUPS = pathlib.Path("/sys/fs/cgroup")


def test_deep_stacks(lab):
    recording = lab.record("bpf", *guest.RATE, lab.build("deep"), "frames")
    recording.assert_stacks("spin", lambda stack: stack.count("descend") == 2000, least=8)


@pytest.mark.parametrize("kind, count", [("children", "300"), ("threads", "3000")])
def test_short_lives(lab, kind, count):
    recording = lab.record("bpf", "--rate", "200", lab.build("brief"), kind, count)
    times = recording.facts["time_ns"]
    assert times["covered_cpu"] > 0.8 * times["program_cpu"], recording.summary


def test_a_pid_namespace(lab):
    under = ["unshare", "--pid", "--fork", "--mount-proc"]
    guest.check_steady(guest.launch_steady(lab, "bpf", under=under), "bpf")


def test_the_capabilities_that_doctor_names_are_enough(lab):
    guest.PARANOID.write_text("2")
    assert "CAP_BPF and CAP_PERFMON" in guest.doctor(lab, mode="user")["BPF"]
    under = guest.user_with("bpf,+perfmon")
    guest.check_steady(guest.launch_steady(lab, None, under=under), "bpf")


def test_a_build_without_it_says_so(lab):
    lab.binary = PROJECT / "build-bare" / "sprof"
    assert "built without it" in guest.doctor(lab)["BPF"]
    guest.check_steady(guest.launch_steady(lab, "auto"), "perf")


@pytest.mark.parametrize(
    "way, waiter, waker",
    [
        ("lock", "take_from", "thread"),
        ("pipe", "consume", "thread"),
        ("socket", "consume", "thread"),
        ("timer", "sleep_ms", "timer"),
        ("disk", "write_through", "disk"),
    ],
)
def test_wakers(lab, way, waiter, waker):
    lab.run("ip", "link", "set", "lo", "up")
    recording = lab.record("bpf", "--rate", "200", lab.build("wakers"), way)
    rows = [row for row in recording.facts["wakers"] if waiter in row["stack"]]
    assert max(rows, key=lambda row: row["wait_ns"])["waker"] == waker, rows


@modes(TIMERS)
def test_kernel_frames_and_those_of_a_module(lab, mode):
    command = ["dd", "if=/dev/urandom", "of=noise", "bs=4k", "count=20000"]
    rows = lab.record(mode, "--rate", "200", *command).report("--kernel")["functions"]
    modules = {row["name"]: row["module"] for row in rows}
    assert modules["vfs_write"] == "[kernel]"
    assert modules["ext4_buffered_write_iter"] == "[kernel]/ext4"


@modes(TIMERS)
def test_page_faults(lab, mode):
    options = ["--counter", "page-faults", "--counter-period", "500"]
    rows = lab.record(mode, *options, lab.build("counted"), "faults").facts["functions"]
    (count,) = (row["total"] for row in rows if row["name"] == "touch_many")
    assert count == pytest.approx(150_000, rel=0.05)


@pytest.fixture(params=["cgroup", "cgroup2"])
def service(request, lab):
    options = ["-o", "none,name=test"] if request.param == "cgroup" else []
    lab.run("mount", "-t", request.param, *options, "none", CGROUPS)
    (CGROUPS / "service" / "worker").mkdir(parents=True, exist_ok=True)
    yield CGROUPS / "service"
    lab.run("umount", CGROUPS)


@modes(ALL_MODES)
def test_a_cgroup(lab, mode, service):
    program = lab.build("steady")
    script = f"echo pid=$$; read line; {program}"
    member, stranger = (lab.start_target("sh", "-c", script, mode=mode) for _ in range(2))
    recorder = lab.start_recording(mode, *guest.RATE, "--cgroup", "/service")
    (service / "worker" / "cgroup.procs").write_text(str(member.pid))
    for target in stranger, member:
        lab.finish(target, line="\n")
    until(lambda: not (service / "worker" / "cgroup.procs").read_text())
    (service / "worker").rmdir()
    service.rmdir()
    guest.check_steady(lab.finish(recorder), "ptrace" if mode == "user" else mode)


@modes(TIMERS)
def test_the_whole_machine(lab, mode):
    program = lab.build("steady")
    recorder = lab.start_recording(mode, *guest.RATE, "--all")
    lab.run(program)
    lab.run("dd", "if=/dev/zero", "of=zeros", "bs=1M", "count=200")
    lab.run("sync")
    recorder.send_signal(signal.SIGINT)
    recording = lab.finish(recorder)
    guest.check_steady(recording, mode)
    assert any(row["name"].startswith("kworker") for row in recording.facts["programs"])
    times = recording.facts["time_ns"]
    room_ns = times["elapsed"] * len(os.sched_getaffinity(0))
    assert times["idle"] > 1e9 and times["idle"] + times["cpu"] == pytest.approx(room_ns, rel=0.2)
    assert "outside" not in recording.summary
