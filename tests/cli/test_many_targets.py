"""Lists and names of processes, cgroups, and the whole machine."""

import os
import shutil
import signal

import pytest
from harness import ALL_MODES, TIMERS, Recording, modes, needs_root

# Nothing here may follow a process that the test has not started.
OWN_NAMESPACE = ["unshare", "--pid", "--fork", "--mount-proc", "--kill-child"]


def start_waiting(lab, mode, count, name="chain"):
    program = lab.folder / name
    if not program.exists():
        shutil.copy(lab.build("chain"), program)
    return [lab.start_target(program, "wait", mode=mode) for _ in range(count)]


def run_in_turn(lab, targets):
    for target in targets:
        lab.finish(target, line="go\n")


def busy_pids(recording):
    rows = recording.report("--by", "process", "--focus", "spin")["processes"]
    return {row["pid"] for row in rows if row["self"] > 250}


@modes(ALL_MODES)
def test_a_list_that_is_repeated(lab, mode):
    *followed, other = start_waiting(lab, mode, 4)
    first, second, third = (str(target.pid) for target in followed)
    recorder = lab.start_recording(mode, "-p", f"{first},{second}", "-p", third, "-p", first)
    assert f"sprof: {recorder.pid}" in lab.ctl(third, "status").stdout
    run_in_turn(lab, [other, *followed])
    recording = lab.finish(recorder)
    assert busy_pids(recording) == {target.pid for target in followed}
    assert "and 2 more processes" in recording.summary


@modes(ALL_MODES)
def test_a_programs_name(lab, mode):
    name = f"a long name of a program {os.getpid()}"
    followed = start_waiting(lab, mode, 2, name)
    recorder = lab.start_recording(mode, "-p", name)
    run_in_turn(lab, followed)
    assert busy_pids(lab.finish(recorder)) == {target.pid for target in followed}


@needs_root
def test_namesakes_of_another_user_are_left_out_with_a_note(lab):
    name = f"twin{os.getpid()}"
    (own,), (roots,) = (start_waiting(lab, mode, 1, name) for mode in ["user", "auto"])
    recorder = lab.start_recording("user", "-p", name)
    run_in_turn(lab, [roots, own])
    recording = lab.finish(recorder)
    assert busy_pids(recording) == {own.pid} and "1 of the 2 processes" in recording.summary


def test_what_pidof_and_pgrep_print(lab):
    first, second, third = start_waiting(lab, "auto", 3)
    pids = f"{first.pid} {second.pid}\n{third.pid}"
    recording = lab.record("auto", "-p", pids, "--duration", "0.1", "--terminate")
    assert "and 2 more processes" in recording.summary
    assert [target.wait() for target in [first, second, third]] == [-signal.SIGTERM] * 3


def test_a_saved_list_and_a_flag_that_replaces_it(lab):
    first, second, third = (str(target.pid) for target in start_waiting(lab, "auto", 3))
    lab.sprof("-p", first, "-p", second, "--duration", "0.1", "--save-project", "both.spp")
    assert "and 1 more process" in lab.record("auto", "both.spp").summary
    recording = lab.record("auto", "-p", third, "both.spp")
    assert [row["pid"] for row in recording.facts["processes"]] == [int(third)]


class Group:
    """A folder that looks like a cgroup. The guest of scripts/matrix tries real ones."""

    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()
        self.hold()

    def hold(self, *targets):
        draft = self.folder / "draft"
        draft.write_text("".join(f"{target.pid}\n" for target in targets))
        draft.replace(self.folder / "cgroup.procs")


@modes(ALL_MODES)
def test_members_of_a_cgroup_come_and_go(lab, mode):
    old, leaver, joiner, stranger = start_waiting(lab, mode, 4)
    group = Group(lab.folder / "service")
    below = Group(group.folder / "worker")
    group.hold(old, leaver)
    recorder = lab.start_recording(mode, "--cgroup", group.folder)
    below.hold(joiner)
    group.hold(old)
    run_in_turn(lab, [old, stranger, leaver, joiner])
    shutil.rmtree(group.folder)
    recording = lab.finish(recorder)
    assert busy_pids(recording) == {old.pid, joiner.pid}
    assert recording.ms("spin") == pytest.approx(2 * 300, rel=0.1)


@modes(ALL_MODES)
def test_a_cgroup_that_is_empty_at_first(lab, mode):
    joiner, stranger = start_waiting(lab, mode, 2)
    group = Group(lab.folder / "service")
    recorder = lab.start_recording(mode, "--cgroup", group.folder)
    group.hold(joiner)
    run_in_turn(lab, [stranger, joiner])
    recorder.send_signal(signal.SIGINT)
    recording = lab.finish(recorder)
    assert busy_pids(recording) == {joiner.pid}
    recording.assert_stacks("spin", ["main", "outer", "spin"])


def test_a_cgroups_own_count_shows_what_was_missed(lab):
    group = Group(lab.folder / "service")
    (group.folder / "cpu.stat").write_text("usage_usec 5000000\n")
    recorder = lab.start_recording("auto", "--cgroup", group.folder)
    (group.folder / "cpu.stat").write_text("usage_usec 5300000\n")
    for command in ["affinity", "0"], ["thread", "0"]:
        assert "does not go with" in lab.ctl(recorder.pid, *command, status=1).stderr
    recorder.send_signal(signal.SIGINT)
    assert "300 ms of CPU time (100%) was not sampled" in lab.finish(recorder).summary


@needs_root
@modes(TIMERS)
def test_every_process(lab, mode):
    recorder = " ".join(map(str, lab.recorder(mode)))
    brief = f"{lab.build('brief')} children 1000"
    script = f"{lab.build('shares')} 600 & {recorder} --all sh -c '{brief}; sleep 1'"
    recording = Recording(lab, lab.run(*OWN_NAMESPACE, "sh", "-c", script))
    programs = {row["name"] for row in recording.facts["programs"]}
    assert {"shares", "brief", "sleep", "sprof"} <= programs and "pytest" not in programs
    recording.assert_stacks("sixty", ["main", "sixty"], least=100)
    recording.assert_stacks("flash", ["main", "flash"], least=50)
    times = recording.facts["time_ns"]
    room_ns = times["elapsed"] * os.cpu_count()
    assert times["idle"] + times["cpu"] < 1.02 * room_ns
    assert times["idle"] + times["cpu"] > 0.9 * room_ns or "outside" in recording.summary


@needs_root
def test_every_process_is_refused_to_a_user(lab):
    user = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
    if int(open("/proc/sys/kernel/perf_event_paranoid").read()) < 1:
        pytest.skip("any user may sample this machine")
    result = lab.run(*OWN_NAMESPACE, *user, lab.binary, "--all", status=125)
    assert "cannot follow every process: that needs root" in result.stderr


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["-p", "no-such-program"], "no process has that name"),
        (["-p", ","], "the value is empty"),
        (["-p", "0"], "from 1 to"),
        (["--cgroup", "no/such/group"], "there is no cgroup no/such/group"),
        (["--cgroup", "group", "true"], "--cgroup attaches"),
        (["--cgroup", "group", "-p", "4194303"], "keep one of them"),
        (["--cgroup", "group", "--thread", "main"], "does not go with --thread"),
        (["--all", "--engine", "ptrace"], "stop every process"),
    ],
)
def test_bad_input(lab, arguments, message):
    assert message in lab.sprof(*arguments, status=125).stderr
    assert not list(lab.folder.iterdir())
