"""Runs the real sprof binary on small programs, and reads back what it wrote."""

import contextlib
import functools
import json
import os
import pathlib
import re
import subprocess
import time

import pytest
from needs import IS_ARM64, need_bpf, need_command, need_perf_events, need_tool

PROJECT = pathlib.Path(__file__).resolve().parents[2]
TARGETS = PROJECT / "tests" / "targets"
WORKLOADS = PROJECT / "tests" / "bench" / "workloads"
NOBODY = 65534
IS_ROOT = os.geteuid() == 0
IS_EMULATED = bool(os.environ.get("SPROF_TEST_EMULATED"))
TIMEOUT = 600 if IS_EMULATED else 60

# glibc 2.34 took libpthread and libdl into libc, and added a frame between _start and main.
IS_SPLIT_GLIBC = int(os.confstr("CS_GNU_LIBC_VERSION").split(".")[1]) < 34
MAIN_CALLER = "__libc_start_main" if IS_SPLIT_GLIBC else "__libc_start_call_main"
SIGNAL_RETURN = "__kernel_rt_sigreturn" if IS_ARM64 else "__restore_rt"

# "user" is --engine auto for an ordinary user, and "auto" is the same for whoever runs the tests.
TIMERS = ["bpf", "perf"]
ENGINES = [*TIMERS, "ptrace"]
ALL_MODES = [*ENGINES, "user"]
WHOLE_MODES = ["auto", "user"]

needs_root = pytest.mark.skipif(not IS_ROOT, reason="it acts as two users, which needs root")
needs_x86_64 = pytest.mark.skipif(IS_ARM64, reason="it needs an x86-64 CPU")
needs_arm64 = pytest.mark.skipif(not IS_ARM64, reason="it needs an arm64 CPU")
needs_patching = pytest.mark.skipif(IS_ARM64, reason="no function is patched on this CPU")
needs_two_cpus = pytest.mark.skipif(
    not {0, 1} <= os.sched_getaffinity(0), reason="it needs CPUs 0 and 1"
)


def need_perf_events_as_user():
    need_perf_events(with_kernel=False, user=NOBODY if IS_ROOT else None)


def modes(names):
    return pytest.mark.parametrize("mode", names)


def until(condition):
    """Waits for something that another process is about to do."""
    deadline = time.monotonic() + TIMEOUT / 2
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.005)
    return result


def told(output):
    """The NAME=VALUE lines of a target."""
    return {name: float(value) for name, value in re.findall(r"^(\S+)=(\d+\.\d+)$", output, re.M)}


def task_status(pid, key):
    text = pathlib.Path(f"/proc/{pid}/status").read_text()
    return re.search(rf"^{key}:\s*(\S+)", text, re.M)[1]


def has_in_order(stack, names):
    frames = iter(stack)
    return all(name in frames for name in names)


class Recording:
    def __init__(self, lab, result=None, path="out.spr"):
        self.lab, self.path = lab, path
        self.stdout = result.stdout if result else ""
        self.summary = result.stderr if result else ""
        self.told = told(self.stdout)

    def report(self, *options):
        return json.loads(self.lab.sprof("report", self.path, "--format", "json", *options).stdout)

    @functools.cached_property
    def facts(self):
        return self.report()

    def stacks(self, *options):
        """Pairs of frames (the process first) and weight."""
        text = self.lab.sprof("export", self.path, "--format", "folded", *options).stdout
        pairs = (line.rsplit(" ", 1) for line in text.splitlines())
        return [(frames.split(";"), int(weight)) for frames, weight in pairs]

    def events(self, *options):
        text = self.lab.sprof("export", self.path, "--format", "trace", *options).stdout
        return json.loads(text)["traceEvents"]

    def ms(self, function, key="total"):
        rows = (row[key] for row in self.facts["functions"] if row["name"] == function)
        return sum(rows) * self.facts["period_ns"] / 1e6

    def share(self, function):
        return 100 * self.ms(function) * 1e6 / self.facts["time_ns"]["cpu"]

    def assert_stacks(self, leaf, expected, *options, least=150):
        """At least 99 % of the stacks that hold `leaf` are whole, and every one that claims to be
        is right. `expected` is names in order, or a test."""
        is_right = expected if callable(expected) else lambda stack: has_in_order(stack, expected)
        stacks = [pair for pair in self.stacks(*options) if leaf in pair[0]]
        whole = [pair for pair in stacks if pair[0][1] not in ("[truncated]", "[not sampled]")]
        assert [stack for stack, _ in whole if not is_right(stack)] == []
        total = sum(weight for _, weight in stacks)
        assert total >= least, self.summary
        assert sum(weight for _, weight in whole) >= 0.99 * total, stacks[:5]


class Lab:
    """A folder that any user can write to, and the processes started in it."""

    def __init__(self, binary, builder, folder):
        self.binary, self.build, self.folder = binary, builder, folder
        self.started = []

    def popen_options(self, command, mode, options):
        need_command(command)
        options = {"cwd": self.folder, "text": True, "errors": "replace", **options}
        if mode == "user" and IS_ROOT:
            options.update(user=NOBODY, group=NOBODY, extra_groups=[])
        return options

    def run(self, *command, mode=None, status=0, **options):
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        result = subprocess.run(
            command,
            capture_output=True,
            timeout=TIMEOUT,
            **self.popen_options(command, mode, options),
        )
        missing = re.search("cannot run (.*): there is no such program on PATH", result.stderr)
        if missing and status == 0:
            need_tool(missing[1])
        assert status is None or result.returncode == status, result.stderr
        assert not re.search(r"ERROR: \w+Sanitizer|runtime error:", result.stderr), result.stderr
        return result

    def start(self, *command, mode=None, **options):
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        options = {**pipes, "start_new_session": True, **options}
        options = self.popen_options(command, mode, options)
        self.started.append(subprocess.Popen(command, **options))
        return self.started[-1]

    def sprof(self, *arguments, **options):
        return self.run(self.binary, *arguments, **options)

    def recorder(self, mode):
        if mode == "perf":
            need_perf_events()
        if mode == "bpf":
            need_bpf(self.binary)
        engine = ["--engine", mode] if mode in ENGINES else []
        return [self.binary, "-o", "out.spr", "--no-trace", *engine]

    def record(self, mode, *arguments, under=(), **options):
        command = [*under, *self.recorder(mode), *arguments]
        return Recording(self, self.run(*command, mode=mode, **options))

    def start_recording(self, mode, *arguments, **options):
        """Returns once sprof answers commands, so once it is sampling."""
        process = self.start(*self.recorder(mode), *arguments, mode=mode, **options)
        until(lambda: process.poll() is not None or self.ctl(process.pid, "status").stdout)
        return process

    def start_target(self, *command, mode=None):
        """Returns once the target has told its PID."""
        process = self.start(*command, mode=mode)
        assert process.stdout.readline().startswith("pid=")
        return process

    def finish(self, process, status=0, line=None):
        stdout, stderr = process.communicate(line, timeout=TIMEOUT)
        assert process.returncode == status, stderr
        return Recording(self, subprocess.CompletedProcess([], status, stdout, stderr))

    def ctl(self, pid, *command, status=None, **options):
        return self.sprof("ctl", str(pid), *command, status=status, **options)

    def samples_so_far(self, pid):
        return int(re.search(r"samples: (\d+)", self.ctl(pid, "status", status=0).stdout)[1])

    def await_samples(self, pid, count):
        until(lambda: self.samples_so_far(pid) >= count)

    def clean_up(self):
        for process in self.started:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, 9)
            with process:
                pass
