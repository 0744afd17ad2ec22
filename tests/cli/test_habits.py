"""What users of perf type first, the help, and the suggestions."""

import os
import re

import pytest
from harness import PROJECT, Recording, modes
from spr_writer import every_state

COMMANDS = "record report export view annotate diff merge symbolize top cflags ctl doctor help"


def saved(lab, *arguments):
    """The options that a command line stands for."""
    lab.sprof("record", "--save-project", "p.spp", *arguments)
    lines = (lab.folder / "p.spp").read_text().splitlines()[1:]
    return dict(line.split(" = ") for line in lines)


def with_programs(lab, *names):
    """An environment whose PATH has programs that print their command line."""
    (lab.folder / "bin").mkdir()
    for name in names:
        (lab.folder / "bin" / name).write_text(f'#!/bin/sh\necho program {name} "$@"\n')
        (lab.folder / "bin" / name).chmod(0o755)
    return {**os.environ, "PATH": f"{lab.folder}/bin:/usr/bin:/bin"}


@pytest.mark.parametrize(
    "line, meaning",
    [
        ("-F 99 -g true", {"rate": "99"}),
        ("-F99 true", {"rate": "99"}),
        ("-agF 99 -- true", {"rate": "99", "all": "yes"}),
        ("-e cpu-clock true", {}),
        ("-e page-faults true", {"counter": "page-faults"}),
        ("-e heap,locks -e faults -e io true", {"counter": "faults", "events": "heap,locks,io"}),
        ("true -F 99", {"args": "-F 99"}),
    ],
)
def test_perfs_options(lab, line, meaning):
    assert saved(lab, *line.split()) == {"program": "true", **meaning}


def test_record(lab):
    lab.sprof("record", "-F", "2k", "-g", "-o", "out.spr", lab.build("work"), "20", "40", "20")
    recording = Recording(lab)
    assert (
        recording.facts["period_ns"] == pytest.approx(5e5, rel=0.02) and recording.ms("solve") > 0
    )


@modes(["auto", "user"])
def test_a_thread_by_its_id_alone(lab, mode):
    script = """import threading
def spin():
    print(threading.get_native_id(), flush=True)
    while True: pass
threading.Thread(target=spin).start()"""
    tid = lab.start("/usr/bin/python3", "-c", script, mode=mode).stdout.readline().strip()
    recording = lab.record(mode, "-t", tid, "--duration", "200ms")
    assert [row["tid"] for row in recording.facts["threads"]] == [int(tid)]
    assert recording.report("-t", tid)["threads"] == recording.facts["threads"]
    assert "--duration 5 " in lab.sprof("-t", tid, "--", "sleep", "5", status=125).stderr


@pytest.mark.parametrize(
    "line, message",
    [
        ("-p 4194303 -- sleep 5", "write --duration 5 instead"),
        ("-p 4194303 ./bench", "--duration says how long"),
        ("-t 4194304", "there is no thread 4194304"),
        ("-t 1,2", "it takes one thread"),
        ("-e cycles,instructions true", "record cycles and instructions in turn"),
        ("-d 5 true", "unknown option -d; did you mean --duration?"),
        ("--freq 5 true", "did you mean --rate?"),
        ("--no-inherit true", "did you mean --no-children?"),
        ("-outptu x true", "did you mean --output?"),
        ("--call-graph dwarf true", "always takes whole stacks"),
        ("-x true", "unknown option -x; --help lists them all\n"),
        ("--banana true", "unknown option --banana; --help lists them all\n"),
        ("--engine kernel true", "is not one of auto|perf|ptrace|bpf\n"),
        ("--min-size 1x true", "like 512, 4k or 1.5M"),
    ],
)
def test_errors_suggest_by_meaning_or_not_at_all(lab, line, message):
    assert message in lab.sprof(*line.split(), status=125).stderr
    assert os.listdir(lab.folder) == []


@pytest.mark.parametrize(
    "line, ours",
    [
        ("script out.spr", "sprof export"),
        ("-silent script -i out.spr", "sprof export"),
        ("script --input=out.spr", "sprof export"),
        ("lock report -iout.spr", "sprof report --table locks"),
        ("stat out.spr", "sprof report"),
    ],
)
def test_perfs_commands_never_run_on_a_recording(lab, line, ours):
    every_state().save(lab)
    path = with_programs(lab, "script", "lock", "stat")
    result = lab.sprof(*line.split(), env=path, status=125)
    assert f"`{ours}" in result.stderr and "put -- before" in result.stderr
    assert result.stdout == ""


def test_programs_with_those_names_still_run(lab):
    every_state().save(lab)
    path = with_programs(lab, "script", "record", "help")
    for line in ["-- script out.spr", "script missing.spr", "record true", "help report"]:
        result = lab.sprof(*line.split(), env=path)
        assert result.stdout == f"program {line.removeprefix('-- ')}\n"
    assert lab.sprof("--record", "echo", "ours", env=path).stdout == "ours\n"


def test_waits_and_locks_are_one_word(lab):
    recording = lab.record(
        "auto", "--events", "locks", lab.build("automatic", "-Wno-unused-result")
    )
    tables = [lab.sprof("report", "out.spr", "--table", name).stdout for name in ("waits", "locks")]
    assert recording.facts["locks"] and tables[0] == tables[1]


def test_help(lab):
    text = lab.sprof("help").stdout
    assert text == lab.sprof("--help").stdout
    examples = text.split("\n\n")[0].splitlines()[1:]
    assert len(examples) == 5 and all(line.startswith("  sprof ") for line in examples)
    for command in COMMANDS.split():
        assert re.search(rf"^  {command} ", text, re.M)
        own = lab.sprof("help", command).stdout
        assert own == lab.sprof(command, "--help").stdout and command in own.split("Usage: ")[1]
        groups = [group for group in own.split("\n\n") if re.search(r"^ +--?\w", group, re.M)]
        assert all(re.match(r"[A-Z][a-z ]+:\n +-", group) for group in groups), command
    assert "did you mean report?" in lab.sprof("help", "reprot", status=2).stderr


def test_a_report_names_sources_where_they_are_now(lab):
    (lab.folder / "old").mkdir()
    (lab.folder / "old" / "work.c").write_text((PROJECT / "tests/targets/work.c").read_text())
    lab.run("gcc", "-g", "-O1", "-D_GNU_SOURCE", f"-I{PROJECT}/tests/targets", "old/work.c")
    recording = lab.record("auto", "./a.out", "20", "40", "20")
    (lab.folder / "old").rename(lab.folder / "new")

    def files(*options):
        rows = recording.report(*options)["functions"]
        return {row["file"] for row in rows if row["name"] == "main"}

    assert files() == {f"{lab.folder}/old/work.c"}
    assert files("--source-path", "new") == {"new/work.c"}
    assert files("--source-path", f"{lab.folder}/old=new") == {"new/work.c"}
    report = ["report", "out.spr", "--source-path"]
    assert lab.sprof(*report, "new").stderr == ""
    assert "leads to no source" in lab.sprof(*report, "nowhere").stderr
    (lab.folder / "new" / "work.c").write_text("edited")
    assert "new/work.c: it has changed" in lab.sprof(*report, "new").stderr
