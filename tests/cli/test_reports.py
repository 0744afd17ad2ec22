"""Reports, filters and exports, on the file that every later version must open."""

import collections
import csv
import io
import json

import pytest

from harness import ENGINES, MAIN_CALLER, PROJECT, Recording, modes

FIXTURE = PROJECT / "tests" / "fixtures" / "version-1.spr"


@pytest.fixture
def saved(lab):
    return Recording(lab, path=FIXTURE)


def by_name(rows, key="total"):
    return {row["name"]: row[key] for row in rows}


@pytest.mark.parametrize("name, ranks", [("traced", [1]), ("merged", [0, 1])])
def test_version_1_calls_and_events_open_whole(lab, name, ranks):
    """Recordings of tests/targets/automatic.c."""
    facts = Recording(lab, path=FIXTURE.with_stem(f"version-1-{name}")).facts
    runs = len(ranks)
    assert facts["complete"] and facts["samples"]["cpu"] == {"traced": 4, "merged": 7}[name]
    assert [(row["rank"], row["host"]) for row in facts["ranks"]] == [(r, "node") for r in ranks]
    names = ["main", "contend", "churn", "files", "grow", "signals", "leak"]
    assert by_name(facts["calls"], "calls") == dict.fromkeys(names, runs)
    assert by_name(facts["signals"], "count") == {"SIGUSR1": 3 * runs, "SIGUSR2": runs}
    (leak,) = (row for row in facts["heap"] if row["stack"].startswith("leak"))
    assert leak["live_bytes"] == 40_960 * runs
    assert len(facts["io"]) == 9 and len(facts["locks"]) == len(facts["thread_starts"]) == runs


def test_version_1_opens_whole(saved):
    assert saved.facts["complete"] and saved.facts["command"] == "./fixture"
    assert saved.facts["samples"] == {
        "cpu": 609,
        "wait": 410,
        "discarded": 0,
        "lost": 0,
        "truncated": 0,
        "python": 0,
        "python_missing": 0,
    }
    assert by_name(saved.facts["threads"], "self") == {"fixture": 305, "worker": 304}
    assert [row["syscall"] for row in saved.facts["waits"][:2]] == ["futex", "clock_nanosleep"]
    hottest = saved.facts["lines"][0]
    assert (hottest["file"], hottest["line"]) == ("/srv/tests/targets/target.h", 62)
    names = {event["name"] for event in saved.events()}
    assert {"halfway", "sampling off", "process load %", "inlined"} <= names


def test_totals_agree_with_folded_stacks_and_count_recursion_once(saved):
    totals, selves = collections.Counter(), collections.Counter()
    for stack, weight in saved.stacks():
        totals.update(dict.fromkeys(stack[1:], weight))
        selves[stack[-1]] += weight
    for name in "main", "recurse", "inlined", "spin", "worker":
        assert by_name(saved.facts["functions"])[name] == totals[name]
        assert by_name(saved.facts["functions"], "self")[name] == selves[name]


@pytest.mark.parametrize("by", "function line file module thread process wait program".split())
def test_csv_and_text_have_the_rows_of_json(lab, saved, by):
    rows = saved.facts["processes" if by == "process" else by + "s"]
    table = lab.sprof("report", FIXTURE, "--by", by, "--format", "csv").stdout
    assert [float(row["self"]) for row in csv.DictReader(io.StringIO(table))] == [
        row["self"] for row in rows
    ]
    text = lab.sprof("report", "--by", by, FIXTURE).stdout
    assert rows[0].get("name", rows[0].get("function")) in text
    assert f"{rows[0]['self_percent']:.1f}%" in text


def test_trees(saved):
    down = [(r["depth"], r["name"]) for r in saved.report("--tree", "top-down")["tree"]]
    start = down.index((3, "main"))
    assert [name for _, name in down[start : start + 6]] == [
        "main",
        *["recurse"] * 3,
        "inlined",
        "spin",
    ]
    assert [depth for depth, _ in down[start : start + 6]] == [3, 4, 5, 6, 7, 8]
    up = saved.report("--tree", "bottom-up")["tree"]
    assert (up[0]["name"], up[0]["total"]) == ("spin", saved.facts["functions"][0]["self"])
    callers = [row for row in up if row["depth"] == 1][:3]
    assert [row["name"] for row in callers] == ["worker", "inlined", "main"]
    assert sum(row["total"] for row in callers) == up[0]["total"]


def test_callers_and_callees(saved):
    totals = by_name(saved.facts["functions"])
    report = saved.report("--callers", "spin", "--callees", "recurse")
    assert list(by_name(report["callers"])) == ["worker", "inlined", "main"]
    assert sum(by_name(report["callers"]).values()) == totals["spin"]
    assert by_name(report["callees"]) == {
        "recurse": totals["recurse"],
        "inlined": totals["inlined"],
    }


@pytest.mark.parametrize(
    "options, present, absent",
    [
        (["--hide-runtime"], "main;spin", "clone3"),
        (["--fold-inlines"], "recurse;spin", "inlined"),
        (["--methods", "main,sp*"], "fixture;main;spin", "recurse"),
        (["--methods", "!recurse"], "main;inlined;spin", "recurse"),
        (["--methods", "with-source"], "main;spin", "_start;"),
        (["--methods", "worker"], "[filtered out]", "spin"),
        (["--modules", "libc*"], "clone3;start_thread", "spin"),
        (["--focus", "inlined"], "main;recurse", "worker"),
        (["--thread", "work*"], "worker;spin", "main"),
        (["--process", "fixture", "--to", "150ms"], "inlined;spin", "worker"),
        (["--from", "0.3"], "worker;spin", "inlined"),
        (["--state", "wait"], "[waiting: futex]", "spin"),
    ],
)
def test_filters(saved, options, present, absent):
    text = "\n".join(
        ";".join(stack).replace("libc_start", "") for stack, _ in saved.stacks(*options)
    )
    assert present in text and absent not in text


def test_hiding_keeps_the_time(saved):
    rows = saved.report("--hide-runtime", "--methods", "!spin")["functions"]
    assert sum(row["self"] for row in rows) == saved.facts["samples"]["cpu"]


def test_a_range_clips_waits(saved):
    assert saved.report("--from", "300ms", "--to", "350ms")["time_ns"]["wait"] == 50e6


def test_saved_filter_is_the_default_view_and_costs_no_data(saved):
    assert {row["column"] for row in saved.facts["lines"]} == {0}
    assert saved.report("--level", "statement")["lines"][0]["column"] > 0
    assert saved.report("--level", "function")["lines"] == []


@pytest.mark.parametrize(
    "arguments, status, message",
    [
        (["report"], 2, "needs a results file"),
        (["report", FIXTURE, "--by", "lines"], 2, "did you mean line?"),
        (["report", FIXTURE, "--from", "2", "--to", "1"], 2, "--to must be later"),
        (["export", FIXTURE, "--format", "json"], 2, "not one of trace|folded"),
        (["report", "missing.spr"], 1, "No such file"),
        (["report", "."], 1, "Is a directory"),
        (["report", FIXTURE, "--callers", "nothing"], 1, "no sample has a function nothing"),
        (["report", FIXTURE, "--thread", "1"], 1, "has no thread 1"),
    ],
)
def test_errors(lab, arguments, status, message):
    result = lab.sprof(*arguments, status=status)
    assert message in result.stderr and result.stdout == ""


@modes(ENGINES)
def test_trace_follows_the_rules_of_every_viewer(lab, mode):
    lab.record(mode, "--trace", lab.build("fixture"))
    events = json.loads((lab.folder / "out.trace.json").read_text())["traceEvents"]
    assert all({"name", "cat", "ph", "pid", "tid", "ts"} <= set(event) for event in events)
    open_slices = collections.defaultdict(list)
    for event in (event for event in events if event["ph"] == "X"):
        assert "args" not in event and isinstance(event["ts"], int) and event["dur"] > 0
        ends = open_slices[event["tid"]]
        while ends and ends[-1] < event["ts"]:
            ends.pop()
        assert not ends or event["ts"] + event["dur"] <= ends[-1]
        ends.append(event["ts"] + event["dur"])
    assert len(open_slices) == 2
    off, on = (event["ts"] for event in events if event["name"] == "sampling off")
    spans = [(e["ts"], e["ts"] + e["dur"]) for e in events if e["ph"] == "X"]
    assert not [span for span in spans if span[0] < (off + on) / 2 < span[1]]


@modes(ENGINES)
def test_chrome_devtools_reads_the_trace(lab, mode):
    recording = lab.record(mode, "--trace", lab.build("shares"), "500")
    reader = PROJECT / "tests" / "readers" / "devtools.mjs"
    [thread] = json.loads(lab.run("node", reader, "out.trace.json").stdout)
    assert thread["name"] == "shares"
    for name in "sixty", "thirty", "ten":
        calls = [call for call in thread["calls"] if call["name"] == name]
        assert {tuple(call["callers"][:2]) for call in calls} == {("main", MAIN_CALLER)}
        assert {call["depth"] for call in calls} == {4}
        assert sum(call["dur"] for call in calls) / 1000 == pytest.approx(
            recording.ms(name) + recording.ms(name, "runnable_total"), rel=0.25
        )


def test_a_line_in_several_functions_is_not_given_to_one(lab):
    assert "and others" not in lab.sprof("report", FIXTURE, "--by", "line", "--limit", "1").stdout
    source = """volatile int i;
        template <int N> __attribute__((noipa)) void f() { for (i = 0; i < N;) i = i + 1; }
        int main() { f<50000000>(); f<50000001>(); }"""
    (lab.folder / "app.cpp").write_text(source)
    lab.run("g++", "-O1", "-g", "app.cpp")
    assert "> and others" in lab.record("auto", "./a.out").summary


def test_filters_that_leave_nothing_say_so(lab):
    for options in ["--methods", "nothing"], ["--from", "50"]:
        assert "leave nothing to show" in lab.sprof("report", FIXTURE, *options).stdout
    text = lab.sprof("report", FIXTURE, "--modules", "libc", "--to", "0.3").stdout
    assert "leave nothing" not in text and "unfiltered, they cover" in text
