"""Snapshots that a program asks for, under --api and of itself."""

import json
import shutil

import pytest
from harness import ALL_MODES, WHOLE_MODES, Recording, modes, told, until
from needs import need_tool


def saved(lab, folder="."):
    return sorted(path.name for path in (lab.folder / folder).glob("*.spr"))


def check_snapshots(lab, paths, output):
    for path, name, scopes in zip(paths, ["first", "second"], [2, 1], strict=True):
        recording = Recording(lab, path=path)
        assert recording.facts["complete"]
        assert recording.ms(name) == pytest.approx(told(output)[name], rel=0.1)
        names = {row["name"] for row in recording.facts["functions"]}
        assert names & {"first", "second", "dropped", "between"} == {name}
        assert any(row["file"].endswith("snapshots.c") for row in recording.facts["lines"])
        assert [(row["name"], row["count"]) for row in recording.facts["scopes"]] == [
            ("one", scopes)
        ]
        cpu = recording.facts["time_ns"]
        assert cpu["program_cpu"] == pytest.approx(cpu["cpu"], rel=0.15)


@modes(ALL_MODES)
def test_each_snapshot_is_complete_by_itself(lab, mode):
    recording = lab.record(mode, "--api", "--trace", lab.build("snapshots", "-lsprof"))
    assert saved(lab) == ["out-1.spr", "out-2.spr"]
    check_snapshots(lab, saved(lab), recording.stdout)
    assert recording.summary.count("sprof: saved") == 2
    events = json.loads((lab.folder / "out-2.trace.json").read_text())["traceEvents"]
    assert {"second", "one"} <= {event["name"] for event in events}


def test_without_the_api_the_calls_do_nothing(lab):
    program = lab.build("snapshots", "-lsprof")
    lab.run(program, "alone")
    assert lab.record("auto", program, "alone").facts["complete"]
    assert saved(lab) == ["out.spr"]


def test_a_program_that_saves_nothing_leaves_nothing(lab):
    assert "saved no snapshot" in lab.record("auto", "--api", "true").summary
    assert list(lab.folder.iterdir()) == []
    recorder = lab.start_recording("auto", "--api", "cat")
    for command in "on", "save":
        assert "no snapshot is open" in lab.ctl(recorder.pid, command, status=1).stderr


@modes(WHOLE_MODES)
def test_detach_saves_and_the_program_runs_on(lab, mode):
    lab.record(mode, "--api", lab.build("snapshots", "-lsprof"), "detach", status=7)
    assert saved(lab) == ["out-1.spr"]
    assert Recording(lab, path="out-1.spr").ms("first") > 25


def test_a_snapshot_that_cannot_be_written_is_an_error_on_both_sides(lab):
    (lab.folder / "folder").mkdir()
    program = lab.build("snapshots", "-lsprof")
    result = lab.sprof("--api", "-o", "folder/x.spr", program, "unwritable", status=125)
    assert "cannot write folder/x-1.spr" in result.stderr and "failed:" not in result.stderr


def test_on_save_gets_each_path_and_is_not_profiled(lab):
    program = lab.build("snapshots", "-lsprof")
    recording = lab.record("auto", "--api", "--on-save", "cp -t copies", program)
    assert recording.summary.count("`cp -t copies` failed with status 1") == 2
    (lab.folder / "copies").mkdir()
    lab.record("auto", "--api", "--on-save", "cp -t copies", program)
    assert saved(lab, "copies") == ["out-1.spr", "out-2.spr"]
    processes = Recording(lab, path="copies/out-2.spr").facts["processes"]
    assert [row["name"] for row in processes] == ["snapshots"]


@modes(WHOLE_MODES)
def test_self_attach(lab, mode):
    script = lab.folder / "it's $saved"
    script.write_text('#!/bin/sh\necho "$1" >> log\n')
    script.chmod(0o755)
    program = lab.build("snapshots", "-lsprof")
    result = lab.run(program, "self", "new/folder", "", script, mode=mode)
    paths = [str(lab.folder / "new/folder" / name) for name in saved(lab, "new/folder")]
    check_snapshots(lab, paths, result.stdout)
    log = lab.folder / "log"
    until(lambda: log.exists() and sorted(log.read_text().splitlines()) == paths)
    assert result.stderr == ""


def test_self_attach_again_from_a_shipped_static_build(lab):
    program = shutil.copy(lab.build("snapshots", lab.binary.parent / "libsprof.a"), lab.folder)
    shutil.copy(lab.binary, lab.folder)
    lab.run(program, "again")
    assert len(saved(lab)) == 3
    for path in saved(lab):
        assert [row["count"] for row in Recording(lab, path=path).facts["instants"]] == [1]


@pytest.mark.parametrize(
    "folder, profiler, message",
    [
        (".", "/usr/bin/sprof", "another program, such as glibc's sprof"),
        (".", "missing", "cannot run missing: No such file"),
        ("/dev/null/below", "", "sprof could not attach: cannot make the folder /dev/null/below"),
    ],
)
def test_self_attach_says_why_it_failed(lab, folder, profiler, message):
    if profiler.startswith("/"):
        need_tool(profiler)
    result = lab.run(lab.build("snapshots", "-lsprof"), "self", folder, profiler)
    assert message in result.stdout and result.stderr == ""
