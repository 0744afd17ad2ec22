"""Reports and exports of a counter, from made-up files."""

import csv
import json
import re

import pytest
from harness import Recording
from spr_writer import File, every_state, page_faults

TIME = r"\d (ns|us|ms|s)\b"


@pytest.fixture
def saved(lab):
    return page_faults().save(lab)


def rows_of(text):
    return list(csv.DictReader(text.splitlines()))


def test_json_and_csv(lab, saved):
    facts = saved.facts
    assert (facts["unit"], facts["period_ns"]) == ("page-faults", None)
    assert facts["counts"] == {"total": 25000, "user": 20000, "kernel": 5000}
    times = {key: ns for key, ns in facts["time_ns"].items() if ns is not None}
    assert times == {"elapsed": 500e6, "program_cpu": 500e6, "profiler_cpu": 0}
    assert [(row["name"], row["self"]) for row in facts["functions"]][0] == ("touch", 15000)
    assert saved.report("--from", "301ms", "--to", "311ms")["counts"]["total"] == 500
    row = rows_of(lab.sprof("report", "out.spr", "--format", "csv").stdout)[0]
    assert (row["self"], row["wait_self"], row["unit"]) == ("15000", "", "page-faults")
    assert every_state().save(lab).facts["unit"] == "nanoseconds"


@pytest.mark.parametrize(
    "command", [["report"], ["report", "--tree", "top-down"], ["annotate", "touch"]], ids=" ".join
)
def test_text_calls_no_count_a_time(lab, saved, command):
    heading, *lines = lab.sprof(command[0], "out.spr", *command[1:]).stdout.splitlines()
    assert heading == "app: 500 ms elapsed, 25000 page-faults (20000 user, 5000 kernel)"
    text = "\n".join(line for line in lines if "sprof used" not in line)
    assert " 15000 " in text and " count " in text
    assert not re.search(f"{TIME}|time|running|Hz", text)


def test_large_counts_are_short(lab):
    file = File("cycles")
    file.thread().count("main", 3, 411_111_111)
    file.save(lab)
    assert "1.23 G cycles" in lab.sprof("report", "out.spr").stdout


def test_what_needs_time_is_refused(lab, saved):
    for option in ["--state=wait", "--state=all", "--state=wall", "--by=rank"]:
        assert "counts page-faults" in lab.sprof("report", "out.spr", option, status=1).stderr


def test_diff(lab, saved):
    page_faults(touched=600).save(lab, "after.spr")
    text = lab.sprof("diff", "out.spr", "after.spr").stdout
    assert re.search(r"15000 +30000 +\+15000 \(\+100%\) +\d+ more ", text)
    assert len(re.findall(TIME, text)) == 2  # each side's elapsed time
    data = lab.sprof("diff", "out.spr", "after.spr", "--format", "json").stdout
    assert "_ns" not in data and json.loads(data)["unit"] == "page-faults"
    # Three deviations of 900 samples of 50, and a tenth for the machine.
    assert json.loads(data)["functions"][0]["noise_count"] == pytest.approx(4750, abs=20)


@pytest.mark.parametrize("other", ["time", "cycles"])
def test_units_are_not_mixed(lab, saved, other):
    (every_state() if other == "time" else page_faults(unit=other)).save(lab, "other.spr")
    for command in [["diff"], ["merge", "-o", "all.spr"]]:
        message = lab.sprof(*command, "out.spr", "other.spr", status=1).stderr
        assert "measures page-faults" in message and f"measures {other}" in message
    assert not (lab.folder / "all.spr").exists()


def test_merge(lab, saved):
    lab.sprof("merge", "-o", "twice.spr", "out.spr", "out.spr")
    assert (lab.folder / "twice.spr").read_bytes()[8] == 2
    facts = Recording(lab, path="twice.spr").facts
    assert (facts["unit"], facts["counts"]["total"]) == ("page-faults", 50000)


def test_a_file_of_version_2_needs_its_unit(lab):
    file = every_state()
    file.version = 2
    file.save(lab)
    assert "damaged" in lab.sprof("report", "out.spr", status=1).stderr


def test_exports(lab, saved):
    def export(format):
        return lab.sprof("export", "out.spr", "--format", format).stdout

    assert (["app", "main", "touch"], 15000) in saved.stacks()
    assert "events: page_faults kernel_page_faults\nsummary: 25000 5000\n" in export("callgrind")
    gecko = json.loads(export("gecko"))
    assert gecko["meta"]["product"] == "app (a sample is 50 page-faults)"
    assert len(gecko["threads"][0]["samples"]["data"]) == 500
    events = saved.events()
    marks = [event for event in events if event["cat"] == "sample"]
    assert {(event["ph"], event["args"]["unit"]) for event in marks} == {("i", "page-faults")}
    assert sum(event["args"]["count"] for event in marks if event["name"] == "touch") == 15000
    assert [*[event for event in events if event["ph"] == "C"][-1]["args"].values()] == [25000]


def test_pprof(lab, saved):
    lab.sprof("export", "out.spr", "-o", "out.pprof")
    text = lab.run("go", "tool", "pprof", "-raw", "out.pprof").stdout
    assert "samples/count page-faults/count[dflt] user/count kernel/count" in text


def test_a_units_name_stays_text(lab):
    page_faults(unit='1 "\x1b[2J\n').save(lab)
    for command in [["report"], ["diff", "out.spr"], ["export", "--format", "callgrind"]]:
        assert "\x1b" not in lab.sprof(command[0], "out.spr", *command[1:]).stdout
    assert "\x1b" not in lab.sprof("report", "out.spr", "--state", "wait", status=1).stderr
