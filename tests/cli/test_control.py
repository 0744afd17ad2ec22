"""Commands from the program and from outside, and CPU affinity."""

import os
import signal

import pytest

from harness import (
    ALL_MODES,
    ENGINES,
    PROJECT,
    Recording,
    modes,
    needs_root,
    needs_two_cpus,
)


def markers(recording):
    return [event["name"] for event in recording.events() if event["ph"] == "I"]


@modes(ALL_MODES)
def test_regions_are_exact(lab, mode):
    recording = lab.record(mode, "--start", "command", lab.build("regions"))
    assert recording.ms("outside") == 0
    assert recording.ms("inside") == pytest.approx(recording.told["inside"], abs=100)
    assert markers(recording) == ['a marker, "quoted"']


@modes(ENGINES)
def test_program_chooses_a_thread(lab, mode):
    recording = lab.record(mode, "--start", "command", lab.build("regions"), "thread")
    assert recording.ms("outside") == 0
    assert recording.ms("inside") == pytest.approx(300, rel=0.1)


def test_header_is_harmless_with_no_profiler(lab):
    assert "inside" in lab.run(lab.build("regions"), "thread").stdout


@pytest.mark.parametrize(
    "compiler", ["gcc -std=c89", "clang -std=c17", "g++ -xc++ -std=c++11", "gcc -DSPROF_DISABLE"]
)
def test_header_compiles_strictly(lab, compiler):
    source = '#include <sprof/sprof.h>\nint main(void) { sprof_debug_string("x"); return 0; }\n'
    (lab.folder / "use.c").write_text(source)
    strict = ["-Wall", "-Wextra", "-Wconversion", "-pedantic", "-Werror"]
    lab.run(*compiler.split(), *strict, f"-I{PROJECT}/include", "use.c")
    expected = [] if "DISABLE" in compiler else ["x"]
    assert markers(lab.record("auto", "./a.out")) == expected


@modes(ALL_MODES)
def test_lines_from_a_shell(lab, mode):
    script = f"""{lab.build('shares')} 300
        echo "SAMPLING ON" > "$SPROF_CONTROL"; {lab.build('chain')}
        printf 'sampling  off\\r\\n%03000d\\nafter\\n' 0 > "$SPROF_CONTROL"; sleep 0.1
        {lab.build('shares')} 100"""
    recording = lab.record(mode, "--start", "command", "sh", "-c", script)
    assert recording.ms("sixty") == 0 and recording.ms("spin") > 250
    assert markers(recording) == ["0" * 1024, "after"]


def test_a_flood_of_markers_is_limited(lab):
    recording = lab.record("auto", "sh", "-c", 'seq 20000 > "$SPROF_CONTROL"')
    assert 1000 <= len(markers(recording)) < 20000 and "markers were dropped" in recording.summary


def test_a_dead_sprof_neither_blocks_nor_kills_a_sender(lab):
    script = f"""exec 3> "$SPROF_CONTROL"; echo ready; read line
        echo x >&3 || echo held; echo x > "$SPROF_CONTROL" || echo opened
        {lab.build('regions')} thread"""
    recorder = lab.start_recording("auto", "sh", "-c", script)
    assert recorder.stdout.readline() == "ready\n"
    recorder.kill()
    os.waitid(os.P_PID, recorder.pid, os.WEXITED | os.WNOWAIT)
    assert lab.finish(recorder, -9, "go\n").stdout.startswith("held\nopened\ninside=")


@modes(ENGINES)
def test_ctl(lab, mode):
    target = lab.start_target(lab.build("crowd"), "2", "0", "1e9")
    recorder = lab.start_recording(mode, "-p", str(target.pid), "--start", "command")
    assert "state: sampling off" in lab.ctl(target.pid, "status").stdout
    lab.ctl(target.pid, "thread", "0", status=0)
    lab.ctl(recorder.pid, "on", status=0)
    lab.await_samples(target.pid, 100)
    lab.ctl(target.pid, "off", status=0)
    assert lab.ctl(target.pid, "save", status=0).stdout == f"{lab.folder}/out.spr\n"
    saved = Recording(lab)
    assert saved.share("main_work") > 99
    assert "has no thread 1" in lab.ctl(target.pid, "thread", "1", status=1).stderr
    recorder.send_signal(signal.SIGINT)
    assert lab.finish(recorder).facts["samples"]["cpu"] == saved.facts["samples"]["cpu"]


@pytest.mark.parametrize(
    "words, status, message",
    [
        (["on"], 1, "no recording is of process"),
        (["stats"], 2, "did you mean status?"),
        (["thread"], 2, "sprof ctl PID thread TID"),
        (["on", "now"], 2, "sprof ctl PID on"),
    ],
)
def test_ctl_errors(lab, words, status, message):
    target = lab.start_target(lab.build("chain"), "wait")
    assert message in lab.ctl(target.pid, *words, status=status).stderr


@needs_root
def test_only_the_same_user_and_root_may_command(lab):
    recorder = lab.start_recording("auto", "cat")
    assert "another user" in lab.ctl(recorder.pid, "off", mode="user", status=1).stderr
    assert "state: sampling on" in lab.ctl(recorder.pid, "status").stdout


@needs_two_cpus
@modes(ENGINES)
def test_affinity_on_launch(lab, mode):
    script = "grep -h Cpus_allowed_list /proc/self/status /proc/$PPID/status"
    recording = lab.record(mode, "--affinity", "1", "--profiler-affinity", "0", "sh", "-c", script)
    assert recording.stdout.split()[1::2] == ["1", "0"]


@needs_two_cpus
@modes(ENGINES)
def test_attached_program_gets_its_mask_back(lab, mode):
    target = lab.start_target(lab.build("crowd"), "1", "1", "1e9")
    threads = sorted(map(int, os.listdir(f"/proc/{target.pid}/task")))
    os.sched_setaffinity(threads[1], {1})
    own = [os.sched_getaffinity(tid) for tid in threads]
    recorder = lab.start_recording(mode, "-p", str(target.pid), "--affinity", "1")
    assert os.sched_getaffinity(target.pid) == {1}
    lab.ctl(target.pid, "affinity", "0", status=0)
    lab.ctl(target.pid, "profiler-affinity", "1", status=0)
    assert [os.sched_getaffinity(tid) for tid in [*threads, recorder.pid]] == [{0}, {0}, {1}]
    recorder.terminate()
    lab.finish(recorder)
    assert [os.sched_getaffinity(tid) for tid in threads] == own
