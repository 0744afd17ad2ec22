"""--sort, and the filters, on every table."""

import csv
import io
import json
import re
import shutil

import pytest
from harness import PROJECT


@pytest.fixture
def recording(lab):
    options = ["--mode", "trace", "--events", "all"]
    return lab.record("auto", *options, lab.build("automatic", "-Wno-unused-result"))


def tables(lab):
    error = lab.sprof("report", "out.spr", "--table", "?", status=2).stderr
    return re.findall(r"[a-z-]+", error[error.index("calls") : error.index("slowest")]) + [
        "slowest"
    ]


def test_every_table_sorts(lab, recording):
    def rows(*options):
        text = lab.sprof("report", "out.spr", "--format", "csv", *options).stdout
        return list(csv.DictReader(io.StringIO(text)))

    for table in tables(lab):
        error = lab.sprof("report", "out.spr", "--table", table, "--sort", "x", status=1).stderr
        assert re.search("no column x to sort by; it has [a-z]", error), table
    for options, word, key in [
        (["--table", "heap"], "calls", "count"),
        (["--table", "heap"], "left", "live_bytes"),
        (["--table", "heap"], "bytes", "bytes"),
        (["--table", "io"], "bytes", "bytes"),
        (["--table", "calls"], "max", "max_ns"),
        (["--heap", "bytes"], "total", "total"),
    ]:
        usual = [float(row[key]) for row in rows(*options)]
        expected = sorted(usual, reverse=True)
        assert len(set(usual)) > 1
        assert [float(row[key]) for row in rows(*options, "--sort", word)] == expected
        assert float(rows(*options, "--sort", word, "--limit", "1")[0][key]) == expected[0]

    def paths(tree):
        path = []
        for row in tree:
            path[int(row["depth"]) :] = [row["name"]]
            yield tuple(path)

    tree = ["--heap", "bytes", "--tree", "top-down", "--min-percent", "0"]
    usual, by_name = (list(paths(rows(*tree, *more))) for more in [[], ["--sort", "name"]])
    assert usual != by_name and by_name == sorted(usual)


def test_a_filter_acts_or_is_refused(lab, recording):
    """None of these filters admits any row but those of the heap's one site."""
    for table in tables(lab):
        for option in ["--from", "1000"], ["--focus", "grow"]:
            result = lab.sprof(
                "report", "out.spr", "--table", table, "--format", "csv", *option, status=None
            )
            if result.returncode:
                assert f"{option[0]} cannot act on --table {table}" in result.stderr
            else:
                rows = result.stdout.splitlines()[1:]
                assert all(
                    option[0] == "--focus" and re.search("grow|main", row) for row in rows
                ), table
                assert len(rows) <= 2, table


def test_a_report_of_many_tables_names_those_that_are_not_filtered(lab):
    shutil.copy(PROJECT / "tests" / "fixtures" / "version-1-traced.spr", lab.folder / "out.spr")
    report = ["report", "out.spr", "--to", "1000"]
    assert "--to does not act on this table" in lab.sprof(*report).stdout
    facts = json.loads(lab.sprof(*report, "--format", "json").stdout)
    assert facts["unfiltered"]["calls"] == "--to" and "heap" not in facts["unfiltered"]
