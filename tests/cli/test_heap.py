"""--events heap: small allocations, their tables, and allocations as the value of a view."""

import gzip
import json
import re

import pytest
from harness import modes

SITES = ["busy", "varied", "rare", "kept", "held", "other_thread"]


def by_site(rows):
    return {row["stack"].removeprefix("take < ").split(" < ")[0]: row for row in rows}


def record(lab, *arguments, options=(), mode="auto", **more):
    return lab.record(
        mode, "--events", "heap", *options, lab.build("allocates"), *arguments, **more
    )


@modes(["auto", "user"])
def test_small_allocations_are_counted_and_sampled(lab, mode):
    recording = record(lab, mode=mode)
    facts, told = recording.facts, recording.told
    rows = by_site(facts["heap"])
    for site in SITES:
        assert rows[site]["count"] == pytest.approx(told[f"{site}_calls"], rel=0.05), site
        assert rows[site]["bytes"] == pytest.approx(told[f"{site}_bytes"], rel=0.05), site
        assert rows[site]["estimated"]
        assert rows[site]["live_bytes"] == (rows[site]["bytes"] if site == "kept" else 0)
        at_peak = told["held_bytes"] if site == "held" else 0
        assert rows[site]["at_peak_bytes"] == pytest.approx(at_peak, rel=0.05)
    assert rows["busy"]["peak_bytes"] == 24
    assert not rows["nest"]["estimated"]
    calls = sum(told[f"{site}_calls"] for site in SITES)
    assert calls + 2 <= facts["allocations"]["calls"] <= calls + 10  # libc makes a few
    assert f"{facts['allocations']['calls']} allocations" in recording.summary
    left = {
        row["stack_lines"]: [row["live_count"], row["live_bytes"]]
        for row in facts["heap"]
        if row["live_count"]
    }
    assert {row["stack_lines"]: [row["count"], row["bytes"]] for row in facts["leaks"]} == left
    assert sum(event["name"] == "heap block" for event in recording.events()) < 10


def test_sites_that_share_a_stratum(lab):
    recording = lab.record("auto", "--events", "heap", lab.build("shared_new.cpp"))
    rows = {row["name"]: row["self"] for row in recording.report("--heap", "calls")["functions"]}
    assert rows["twice"] == pytest.approx(800_000, rel=0.05)
    assert rows["once"] == pytest.approx(400_000, rel=0.05)


def test_min_size_0_is_exact_and_a_killed_program_is_counted(lab):
    recording = record(lab, "2000", "kill", options=["--min-size", "0"], status=137)
    rows = by_site(recording.facts["heap"])
    for site in SITES:
        assert rows[site]["count"] == recording.told[f"{site}_calls"]
        assert rows[site]["bytes"] == recording.told[f"{site}_bytes"]
    totals = [sum(row[key] for row in recording.facts["heap"]) for key in ["count", "bytes"]]
    assert list(recording.facts["allocations"].values()) == totals


def test_allocations_are_a_value_like_time(lab):
    recording = record(lab, "20000")
    rows = by_site(recording.facts["heap"])
    keys = {"bytes": "bytes", "calls": "count", "peak": "at_peak_bytes", "left": "live_bytes"}
    for value, key in keys.items():
        stacks = recording.stacks("--heap", value)
        facts = recording.report("--heap", value, "--tree", "top-down")
        tree = {row["name"]: row["total"] for row in facts["tree"]}
        for site in "kept", "held", "varied":
            assert sum(weight for stack, weight in stacks if site in stack) == rows[site][key]
        assert tree["main"] == sum(weight for stack, weight in stacks if "main" in stack)
        assert facts["heap"][0][key] == max(row[key] for row in rows.values())
    lab.sprof("export", "out.spr", "--heap", "left", "-o", "left.pb.gz")
    assert b"bytes left" in gzip.decompress((lab.folder / "left.pb.gz").read_bytes())
    refused = lab.sprof("report", "out.spr", "--heap", "left", "--state", "wait", status=1)
    assert "leave out --state" in refused.stderr

    lab.sprof("merge", "out.spr", "out.spr", "-o", "two.spr")
    two = json.loads(lab.sprof("report", "two.spr", "--format", "json").stdout)
    assert two["allocations"]["calls"] == 2 * recording.facts["allocations"]["calls"]
    assert by_site(two["heap"])["kept"]["live_bytes"] == 2 * rows["kept"]["live_bytes"]
    assert by_site(two["heap"])["busy"]["live_bytes"] == 0

    (lab.folder / "out.spr").rename(lab.folder / "before.spr")
    record(lab, "60000")
    diff = ["diff", "before.spr", "out.spr", "--fail-above", "50", "--heap"]
    lab.sprof(*diff, "left")
    assert "above 50%" in lab.sprof(*diff, "calls", status=1).stderr

    lab.record("auto", "true")
    assert "--events heap" in lab.sprof("report", "out.spr", "--heap", "left", status=1).stderr


def test_rows_are_told_apart_and_filtered(lab):
    recording = record(lab, "20000")
    table = ["report", "out.spr", "--table", "heap"]
    text = lab.sprof(*table).stdout
    for way in "left_way", "right_way":
        assert re.search(rf"allocates\.c:\d+ in nest < nest < nest < \.\.\. < {way}\n", text)
    facts = recording.report("--focus", "kept")
    assert list(by_site(facts["heap"])) == list(by_site(facts["leaks"])) == ["kept"]
    (worker,) = recording.report("--focus", "other_thread", "--heap", "calls")["threads"][:1]
    assert list(by_site(recording.report("--thread", str(worker["tid"]))["heap"])) == [
        "other_thread"
    ]
    kept_from = f"{by_site(facts['leaks'])['kept']['created_ns'] // 1000 - 1}us"
    assert "held" not in by_site(recording.report("--from", kept_from)["heap"])
    assert "kept" not in by_site(recording.report("--to", kept_from)["heap"])
