"""The program must not notice that it is profiled."""

import os
import re
import shutil
import signal

import pytest

from harness import ALL_MODES, ENGINES, IS_EMULATED, TIMERS, modes, needs_root, task_status, until
from needs import need


@modes(ALL_MODES)
def test_no_eintr_and_timeouts_keep_their_length(lab, mode):
    # An emulated sprof takes few samples while it reads libc's debug information.
    rounds = "3000" if IS_EMULATED and os.cpu_count() > 1 else "500"
    recording = lab.record(mode, "--rate", "5000", lab.build("eintr"), rounds)
    # Were the wait restarted for each ignored signal, it would never end.
    assert 300 <= recording.told["waited"] < 350 + recording.told["queued"]
    assert recording.ms("spin") > 50


@pytest.mark.parametrize("stack", ["plain", "altstack"])
def test_a_handled_signal_still_ends_its_wait(lab, stack):
    recording = lab.record("ptrace", "--rate", "10000", lab.build("handled"), stack)
    assert recording.facts["samples"]["cpu"] > 0


@modes(ENGINES)
def test_queued_signals_all_arrive(lab, mode):
    recording = lab.record(mode, "--rate", "5000", lab.build("queued_signals"))
    assert recording.facts["samples"]["cpu"] > 50


@modes(ALL_MODES)
def test_inherited_state_is_unchanged(lab, mode):
    def odd_state():
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2])
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        signal.signal(signal.SIGHUP, signal.SIG_IGN)

    files = ["/proc/self/status", "/proc/self/limits", "/proc/self/timerslack_ns"]
    probes = [
        ["grep", "-hE", "^(Sig[BIC]|Cpus_|Max|Umask|[0-9])", *files],
        ["ls", "/proc/self/fd"],
        ["sh", "-c", "env | grep -v ^SPROF_CONTROL="],
    ]
    limit = ["prlimit", "--nofile=500:2000"]
    odd = {"preexec_fn": odd_state, "env": {"PATH": os.defpath, "ODD": "a\nb"}}
    for probe in probes:
        alone = lab.run(*limit, *probe, mode=mode, **odd).stdout
        assert lab.record(mode, *probe, under=limit, **odd).stdout == alone


@modes(ALL_MODES)
@pytest.mark.parametrize("shape", ["exec", "leader", "vfork"])
def test_odd_lives_of_threads(lab, mode, shape):
    recording = lab.record(mode, lab.build("lifecycle"), shape, status=7)
    recording.assert_stacks("survivor", ["outlive", "survivor"], least=250)


@modes(["auto", *ENGINES])
def test_short_threads_are_sampled_or_shown_as_unsampled(lab, mode):
    recording = lab.record(mode, lab.build("lifecycle"), "short", status=7)
    times = recording.facts["time_ns"]
    assert recording.ms("survivor") > 250
    # The process's clock stops counting a thread during its exit, and a CPU's ticks do not.
    # Their sum also varies by chance, with a standard deviation of 2 %.
    told = recording.told["cpu"]
    is_of_ticks = recording.facts["engine"] == "bpf"
    most = 1.08 * (told + recording.ms("[exit]")) if is_of_ticks else 1.05 * told
    assert 0.95 * told < times["program_cpu"] / 1e6 < most
    assert times["cpu"] == pytest.approx(times["program_cpu"], rel=0.05)
    missed_percent = 100 * (1 - times["covered_cpu"] / times["program_cpu"])
    said = re.search(r"CPU time \((\d+)%\) was not sampled", recording.summary)
    assert int(said[1]) == pytest.approx(missed_percent, abs=1) if said else missed_percent < 11
    # A perf event starts a new period in each thread, so it never catches these.
    least, most = {"bpf": (0.85, 1.15), "perf": (0, 0.05)}.get(mode, (0.05, 1.15))
    assert least <= recording.ms("brief") / recording.told["brief"] < most


@modes(ENGINES)
def test_sprof_returns_while_a_daemon_lives_on(lab, mode):
    reader, writer = os.pipe()
    with open(reader) as stdin, open(writer, "w"):
        recording = lab.record(mode, lab.build("lifecycle"), "daemon", status=7, stdin=stdin)
    assert recording.facts["complete"]


@modes(ENGINES)
def test_child_that_uses_ptrace(lab, mode):
    """A stop holds a child for some microseconds of each millisecond."""
    recording = lab.record(mode, lab.build("lifecycle"), "tracer", status=7)
    assert recording.told["refused"] <= (0 if mode in TIMERS else 5)
    assert ("lifecycle can use ptrace" in recording.summary) == (mode == "ptrace")


@modes(["auto", *ENGINES])
def test_program_that_asks_its_parent_to_trace_it(lab, mode):
    assert lab.record(mode, lab.build("lifecycle"), "tracee", status=7).ms("survivor") > 250
    lab.record(mode, "--duration", "1ms", lab.build("lifecycle"), "tracee", status=7)


@modes(ENGINES)
def test_leak_sanitizer_build(lab, mode):
    """Its check at exit fails if it falls on a stop, which it does in under one run of 400."""
    program = lab.build("chain", "-fsanitize=leak")
    failures = 0
    for _ in range(6):
        recording = lab.record(mode, program, status=None)
        recording.assert_stacks("spin", ["main", "spin"])
        assert ("can use ptrace" in recording.summary) == (mode == "ptrace")
        failures += "LeakSanitizer has encountered" in recording.summary
    assert failures <= (0 if mode in TIMERS else 1)


@needs_root
def test_set_user_id_child(lab):
    shutil.copy(lab.build("rights"), lab.folder / "rights")
    os.chown(lab.folder / "rights", 4242, -1)
    (lab.folder / "rights").chmod(0o4755)
    script = "for i in $(seq 300); do ./rights; done"
    if lab.run("./rights", mode="user").stdout != "euid=4242.000\n":
        pytest.skip("set-user-ID has no effect here")
    recording = lab.record("user", "sh", "-c", script)
    without_rights = 300 - recording.stdout.split().count("euid=4242.000")
    assert without_rights <= 3
    assert not without_rights or "rights is set-user-ID, and started without" in recording.summary


@modes(ALL_MODES)
def test_a_call_that_keeps_being_woken_still_times_out(lab, mode):
    """The first stop starts the 400 ms again, and is the last."""
    told = lab.record(mode, "--affinity", "0", lab.build("woken")).told
    timeouts = 1 if mode in TIMERS else 2
    assert 390 < told["waited"] < 400 * timeouts + 50 + told["queued"]


@modes(["ptrace", "user"])
def test_a_child_can_be_reaped_once_its_pidfd_is_ready(lab, mode):
    """A seize must fall in the first microsecond of an exit, as it does for one child in 2000."""
    told = lab.record(mode, "--engine", "ptrace", lab.build("reaper")).told
    need("missed" in told, "pidfd_open")
    assert told["missed"] <= 3


@modes(["ptrace", "user"])
@pytest.mark.parametrize("memory", ["anonymous", "memfd"])
def test_unused_jit_memory_stays_unused(lab, mode, memory):
    recording = lab.record(mode, "--engine", "ptrace", lab.build("jit_buffer"), memory)
    assert recording.told["pages"] == 1
    recording.assert_stacks("callback", ["main", "callback", "spin"], least=50)


def test_a_sanitizer_build_is_not_stopped_without_a_warning(lab):
    recording = lab.record("user", lab.build("deep", "-fsanitize=leak"), "frames", status=None)
    assert "deep can use ptrace" in recording.summary


def test_bpf_never_stops_a_sanitizer_build(lab):
    lab.recorder("bpf")
    recording = lab.record("auto", lab.build("deep", "-fsanitize=leak"), "frames")
    # The summary's tables can name LeakSanitizer's own internal_ptrace.
    assert not re.search(r"\bptrace", recording.summary) and recording.ms("spin") > 300


@modes(["ptrace", "user"])
def test_exec_while_other_threads_are_held(lab, mode):
    recording = lab.record(mode, "--rate", "5000", lab.build("lifecycle"), "exec", "200", status=7)
    assert recording.ms("survivor") > 250
    assert "could not be stopped" not in recording.summary


def test_a_signal_from_the_program_is_not_sent_back(lab):
    script = "kill -USR1 $PPID; sleep 0.2; echo alive"
    assert lab.record("auto", "sh", "-c", script).stdout == "alive\n"


@needs_root
@modes(ENGINES)
def test_root_samples_a_set_user_id_child(lab, mode):
    shutil.copy(lab.build("chain"), lab.folder / "app")
    os.chown(lab.folder / "app", 4242, -1)
    (lab.folder / "app").chmod(0o4755)
    lab.record(mode, "sh", "-c", "./app; true").assert_stacks("spin", ["app", "main", "spin"])


def is_stopped(pid):
    return task_status(pid, "State") == "T"


@modes(ENGINES)
def test_suspend_and_continue(lab, mode):
    # A group of its own in this session, as a shell makes for a job.
    job = {"start_new_session": False, "preexec_fn": os.setpgrp}
    recorder = lab.start_recording(mode, lab.build("shares"), "1e9", **job)
    pid = int(float(recorder.stdout.readline()[4:]))
    for _ in range(10):
        os.killpg(recorder.pid, signal.SIGTSTP)
        until(lambda: is_stopped(recorder.pid) and is_stopped(pid))
        assert task_status(pid, "TracerPid") == "0"
        os.killpg(recorder.pid, signal.SIGCONT)
        until(lambda: not is_stopped(pid) and not is_stopped(recorder.pid))
    lab.await_samples(pid, 100)
    recorder.terminate()
    assert lab.finish(recorder, 128 + signal.SIGTERM).facts["complete"]


@modes(ENGINES)
def test_stopped_process_stays_stopped(lab, mode):
    target = lab.start_target(lab.build("shares"), "1e9")
    target.send_signal(signal.SIGSTOP)
    until(lambda: is_stopped(target.pid))
    recording = lab.record(mode, "-p", str(target.pid), "--duration", "200ms")
    assert is_stopped(target.pid) and recording.facts["samples"]["cpu"] == 0
    target.send_signal(signal.SIGCONT)
    until(lambda: task_status(target.pid, "State") == "R")


@modes(ENGINES)
def test_many_attaches_never_leave_it_stopped(lab, mode):
    target = lab.start_target(lab.build("crowd"), "1", "2", "1e9")
    endings = [None, signal.SIGINT, signal.SIGTERM, signal.SIGKILL]
    for ending in endings * int(os.environ.get("SPROF_ATTACH_ROUNDS", 25)):
        limit = [] if ending else ["--duration", "5ms"]
        recorder = lab.start_recording(mode, "-p", str(target.pid), "--rate", "10000", *limit)
        if ending:
            recorder.send_signal(ending)
        lab.finish(recorder, -9 if ending == signal.SIGKILL else 0)
        assert (task_status(target.pid, "State"), task_status(target.pid, "TracerPid")) == (
            "R",
            "0",
        )
