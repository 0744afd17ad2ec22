"""--every and --keep: a series of complete files, with nothing lost between them."""

import os
import pathlib
import resource

import pytest
from harness import ENGINES, ALL_MODES, Recording, modes, until


def series(lab):
    paths = sorted(lab.folder.glob("out-*.spr"), key=lambda path: int(path.stem[4:]))
    return [Recording(lab, path=path.name) for path in paths]


@modes(ALL_MODES)
def test_files_add_up_to_the_run(lab, mode):
    lab.record(mode, "--every", "200ms", lab.build("work"), "300", "400", "100", "50")
    files = series(lab)
    assert [file.path for file in files] == [f"out-{n + 1}.spr" for n in range(len(files))]
    assert len(files) >= 4 and all(file.facts["complete"] for file in files)
    for name, ms in ("parse", 300), ("solve", 400), ("render", 100):
        assert sum(file.ms(name) for file in files) == pytest.approx(ms, abs=25)
    names = {row["name"] for file in files for row in file.facts["functions"]}
    assert not [name for name in names if name.startswith("work+")]
    cpu, covered = (
        sum(f.facts["time_ns"][k] for f in files) for k in ["program_cpu", "covered_cpu"]
    )
    assert covered == pytest.approx(cpu, rel=0.05)


@modes(ENGINES)
def test_a_wait_goes_on_in_each_file(lab, mode):
    lab.record(mode, "--every", "200ms", "sleep", "1")
    for file in series(lab)[1:-1]:
        times = file.facts["time_ns"]
        assert times["wait"] == pytest.approx(times["elapsed"], rel=0.1)


def test_counts_stay_exact(lab):
    options = ["--mode", "trace", "--trivial", "--methods", "leaf"]
    source = lab.folder / "many.c"
    source.write_text(
        "__attribute__((noinline)) void leaf(volatile long *n) { *n += 1; *n += 1; }\n"
        "int main(void) { volatile long n = 0; while (n < 30000000) leaf(&n); }\n"
    )
    lab.run("gcc", "-O1", "-g", source, "-o", "many")
    lab.record("auto", *options, "--every", "100ms", "./many")
    counts = [sum(row["calls"] for row in file.facts["calls"]) for file in series(lab)]
    assert len(counts) >= 3 and sum(counts) == 15000000


def test_keep_and_hand_on(lab):
    target = lab.start_target(lab.build("shares"), "1e9")
    (lab.folder / "out-900.spr").write_text("an earlier run's")
    options = ["--every", "100ms", "--keep", "2", "--on-save", "echo >> handed", "--trace"]
    recorder = lab.start_recording("auto", *options, "-p", str(target.pid))
    handed = lab.folder / "handed"
    until(lambda: handed.exists() and len(handed.read_text().splitlines()) >= 4)
    recorder.terminate()
    lab.finish(recorder)
    paths = handed.read_text().splitlines()
    last = 900 + len(paths)
    assert set(paths) == {f"{lab.folder}/out-{n + 1}.spr" for n in range(900, last)}
    kept = {f"out-{n}.{kind}" for n in (last - 1, last) for kind in ("spr", "trace.json")}
    assert set(os.listdir(lab.folder)) == kept | {"handed", "out-900.spr"}


def test_a_pause_lasts_across_files(lab):
    target = lab.start_target(lab.build("shares"), "1e9")
    recorder = lab.start_recording(
        "auto", "--every", "100ms", "--start", "command", "-p", str(target.pid)
    )
    until((lab.folder / "out-3.spr").exists)
    lab.ctl(recorder.pid, "on", status=0)
    after = len(list(lab.folder.glob("out-*.spr"))) + 1
    until((lab.folder / f"out-{after + 1}.spr").exists)
    recorder.terminate()
    lab.finish(recorder)
    counts = [file.facts["samples"]["cpu"] for file in series(lab)]
    assert counts[:2] == [0, 0] and counts[after - 1] > 0


def test_a_name_that_cannot_be_written(lab):
    script = f"mkdir out-2.spr; {lab.build('work')} 600 0 0 0"
    result = lab.record("auto", "--every", "400ms", "sh", "-c", script, status=125)
    assert "cannot write out-2.spr" in result.summary
    assert Recording(lab, path="out-1.spr").ms("parse") == pytest.approx(600, rel=0.1)


def test_a_full_disk_costs_no_finished_file(lab):
    target = lab.start_target(lab.build("shares"), "1e9")
    recorder = lab.start_recording("auto", "--every", "100ms", "--keep", "2", "-p", str(target.pid))
    until((lab.folder / "out-4.spr").exists)
    resource.prlimit(recorder.pid, resource.RLIMIT_FSIZE, (0, 0))
    for _ in range(5):
        until(lambda: "cannot write" in recorder.stderr.readline())
    recorder.terminate()
    lab.finish(recorder, status=125)
    texts = [lab.sprof("report", file.path, status=None) for file in series(lab)]
    assert len([text for text in texts if not text.stderr]) == 2 and len(texts) <= 4


def test_a_traced_call_keeps_its_whole_time(lab):
    lab.record("auto", "--mode", "trace", "--every", "100ms", lab.build("work"), "350", "0", "0")
    lab.sprof("merge", "-o", "all.spr", *(file.path for file in series(lab)))
    calls = {row["name"]: row for row in Recording(lab, path="all.spr").facts["calls"]}
    assert calls["parse"]["calls"] == 1
    assert calls["main"]["total_ns"] > calls["parse"]["total_ns"] > 345e6


def test_a_refusal_is_told(lab):
    program = lab.build("shares", "-static")
    assert (
        "only sampled"
        in lab.record("auto", "--every", "1", "--events", "heap", program, "1").summary
    )


@modes(["auto", "user"])
def test_deleted_programs_are_let_go(lab, mode):
    script = f"cp {lab.build('shares')} job; ./job 30; rm job; echo gone; read line"
    recorder = lab.start_recording(mode, "sh", "-c", script)
    until(lambda: recorder.stdout.readline() == "gone\n")
    until(lambda: "/job" not in pathlib.Path(f"/proc/{recorder.pid}/maps").read_text())
    assert lab.finish(recorder, line="\n").ms("sixty") > 5


def test_a_hung_command_does_not_hold_sprof(lab):
    command = "echo started; read line < gate; :"
    os.mkfifo(lab.folder / "gate")
    recorder = lab.start(*lab.recorder("auto"), "-silent", "--on-save", command, "true")
    assert recorder.stderr.readline() == "started\n"
    until(lambda: recorder.terminate() or recorder.poll())
    assert Recording(lab).facts["complete"]


@pytest.mark.parametrize(
    "options, message",
    [
        (["--keep", "2"], "add --every"),
        (["--every", "1", "--api"], "does not go with --api"),
        (["--every", "1ms"], "--every"),
        (["--every", "1", "--keep", "0"], "--keep"),
    ],
)
def test_misuse(lab, options, message):
    assert message in lab.sprof(*options, "true", status=125).stderr
