"""Finding one slow scope, frame or call, and reading only the time inside it."""

import pytest
from harness import WHOLE_MODES, modes


def play(lab, mode, *options):
    return lab.record(mode, *options, lab.build("causes", "-lsprof"), "frames")


def slowest(recording, *options):
    return recording.report("--table", "slowest", *options)["slowest"]


@modes(WHOLE_MODES)
def test_each_has_its_start_and_its_hottest_function(lab, mode):
    recording = play(lab, mode)
    rows = slowest(recording)
    lengths = [row["duration_ns"] for row in rows]
    assert len(rows) == 24 and lengths == sorted(lengths, reverse=True)
    assert lengths[0] == max(row["max_ns"] for row in recording.facts["scopes"])
    frames = sorted((row for row in rows if row["name"] == "screen"), key=lambda r: r["start_ns"])
    assert [row["start_ns"] + row["duration_ns"] for row in frames[:-1]] == [
        row["start_ns"] for row in frames[1:]
    ]
    assert (frames[4]["hottest_function"], frames[8]["hottest_function"]) == (
        "load_level",
        "sleep_ms",
    )
    assert frames[8]["hottest_state"] == "waiting"
    assert frames[8]["hottest_ns"] == pytest.approx(150e6, rel=0.2)
    # The start is on the clock of --from.
    start, end = frames[4]["start_ns"], frames[5]["start_ns"]
    part = recording.report("--from", str(start / 1e9), "--to", str(end / 1e9))
    assert part["functions"][0]["name"] == "load_level"
    assert part["time_ns"]["cpu"] == pytest.approx(310e6, rel=0.1)


def test_a_range_that_cuts_a_frame_does_not_change_its_hottest_function(lab):
    recording = play(lab, "auto")
    longest = slowest(recording)[0]
    start, length = longest["start_ns"], longest["duration_ns"]
    assert slowest(recording, "--to", str((start + length // 10) / 1e9))[0] == longest


def test_json_has_the_table_only_when_asked(lab):
    recording = play(lab, "auto")
    assert "slowest" not in recording.facts and "slowest" not in recording.report("--from", "0.01")
    text = lab.sprof("report", "out.spr", "--table", "slowest", "--limit", "2").stdout
    assert text.count("in load_level") == 2


def test_a_scope_limits_every_report(lab):
    recording = play(lab, "auto")
    inside = recording.report("--scope", "upd*")
    assert inside["time_ns"]["cpu"] == pytest.approx(recording.told["loading"] * 1e6, rel=0.05)
    assert inside["time_ns"]["wait"] < 5e6 < 120e6 < recording.facts["time_ns"]["wait"]
    stacks = recording.stacks("--scope", "update")
    assert sum(weight for stack, weight in stacks if "load_level" in stack) >= 280
    assert sum(weight for stack, weight in stacks if "draw" in stack) <= 12


def test_traced_calls_are_scopes(lab):
    recording = play(lab, "auto", "--mode", "trace", "--methods", "draw,load_level")
    assert len([row for row in slowest(recording) if row["name"] == "draw"]) == 12
    inside = recording.report("--scope", "draw")
    assert inside["time_ns"]["cpu"] == pytest.approx(120e6, rel=0.15)
    assert inside["functions"][0]["name"] == "draw"


def test_a_scope_that_is_not_there_is_an_error(lab):
    play(lab, "auto")
    message = lab.sprof("report", "out.spr", "--scope", "updat", status=1).stderr
    assert "no scope, frame or timed call updat; `--table slowest`" in message
    lab.record("auto", "true")
    assert "has no scopes" in lab.sprof("report", "out.spr", "--scope", "x", status=1).stderr


def test_a_merged_file_has_no_times(lab):
    play(lab, "auto")
    lab.sprof("merge", "-o", "all.spr", "out.spr")
    for options in ["--scope", "update"], ["--table", "slowest"]:
        message = lab.sprof("report", "all.spr", *options, status=1).stderr
        assert f"no times; use {options[0]}" in message
