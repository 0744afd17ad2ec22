"""Scopes and events: under sprof, and in the trace that a program writes itself."""

import collections
import json
import re
import subprocess

import pytest
from harness import IS_SPLIT_GLIBC, ALL_MODES, PROJECT, modes, told

HOSTILE = 'q"\\ </script>\n\x1b[31m=\ufffd\u00e9\U0001f600'
CATEGORIES = set(
    "COMPUTE WAIT IO IOREAD IOWRITE IOFLUSH NET RESOURCE RENDERER SECURITY UI MEMORY OBJECT "
    "EXCEPTION SIGNAL DEBUG function".split()
)


def by_name(rows):
    return {row["name"]: row for row in rows}


def named(events, name, phases="XBIbCN"):
    return [event for event in events if event["name"] == name and event["ph"] in phases]


def spans(events):
    """X events, and B/E pairs joined into such."""
    stacks = collections.defaultdict(list)
    for event in events:
        if event["ph"] == "X":
            yield event
        elif event["ph"] == "B":
            stacks[event["tid"]].append(event)
        elif event["ph"] == "E":
            begin = stacks[event["tid"]].pop()
            assert begin["name"] == event["name"]
            arguments = {**begin.get("args", {}), **event.get("args", {})}
            yield {**begin, "dur": event["ts"] - begin["ts"], "args": arguments}
    assert not any(stacks.values())


def check_trace(events, output):
    """What both writers must agree on."""
    assert all({"name", "cat", "ph", "pid", "tid", "ts"} <= set(event) for event in events)
    assert CATEGORIES <= {event["cat"] for event in events}
    text = json.dumps(events)
    assert "unrecorded" not in text and "SECRET" not in text and "Tiny" not in text
    whole = [span for span in spans(events) if span["cat"] != "sample"]
    counts = collections.Counter(span["name"] for span in whole)
    expected = {"inner": 4, "recurse": 10, "buffer 0": 3, "buffer 1": 3, HOSTILE: 1, "short": 0}
    assert {name: counts[name] for name in expected} == expected
    assert counts["given"] + len(named(events, "given", "b")) == 100
    first = by_name(whole)
    assert first["outer"]["dur"] / 1e3 == pytest.approx(told(output)["outer"], rel=0.05)
    assert first["load"]["args"] == {"path": "/data", "bytes": 10, "content": 'a\\x00"b'}
    assert first["store key"]["args"] == {"path": "/key", "bytes": 6}
    assert first["long"]["args"] == {"resource": "lock b"}
    keys = {key for span in whole if span["name"] == "task" for key in span["args"]}
    assert keys == {"detail", "resource", "path", "address", "url", "severity"}
    assert first["around"]["ts"] + first["around"]["dur"] >= named(events, "still inside")[0]["ts"]
    assert named(events, "Error")[0]["args"] == {"message": "it broke"}
    assert named(events, "SIGUSR1")[0]["args"] == {"number": 10}
    pid = first["outer"]["pid"]
    assert named(events, "thread start")[0]["args"] == {"parent": pid}
    values = {
        name: [e["args"]["value"] for e in named(events, name)]
        for name in {e["name"] for e in events if e["ph"] == "C"}
    }
    assert values["level"] == [-1.5, 4] and values["live objects"] == [4]
    assert values["live bytes"] == [10000, 15000, 19096, 15000, 5000]
    assert values["descriptors"][0] >= 3 and values["CPU time ms"][0] > 0 and "heap bytes" in values
    begin, end = (e for e in named(events, "request", "be") if e["id"] == "0x7")
    assert begin["tid"] == pid != end["tid"]
    names = {event["args"].get("name") for event in events if event["ph"] == "M"}
    assert {"renamed", "a worker with a long name"} <= names
    marks = sorted(event["ts"] for event in named(events, "frame", "I"))
    frames = sorted((event["ts"], event["dur"]) for event in named(events, "frame", "X"))
    assert len(marks) == 4 and [start for start, _ in frames] == marks[:-1]
    assert [start + length for start, length in frames] == pytest.approx(marks[1:], abs=0.002)


def test_with_nothing_listening(lab):
    lab.run(lab.build("events", "-lsprof"))
    assert list(lab.folder.iterdir()) == []


@modes(ALL_MODES)
def test_tables_and_trace(lab, mode):
    recording = lab.record(mode, lab.build("events", "-lsprof"))
    facts, scopes = recording.facts, by_name(recording.facts["scopes"])
    outer, inner, recurse = scopes["outer"], scopes["inner"], scopes["recurse"]
    assert inner["total_ns"] / 1e6 == pytest.approx(recording.told["inner"], rel=0.05)
    assert outer["self_ns"] == outer["total_ns"] - inner["total_ns"] >= 10e6
    assert recurse["count"] == 10 and recurse["total_ns"] == recurse["max_ns"] == recurse["self_ns"]
    given = [scopes["given"][f"{key}_ns"] for key in "total mean median p99 max min".split()]
    assert given == pytest.approx([5050000, 50500, 50000, 99000, 100000, 1000], rel=0.004)
    assert [scopes["request"][key] for key in ["count", "unfinished", "kind"]] == [2, 1, "async"]
    assert scopes["frame"]["count"] == 3 and "short" not in scopes
    assert by_name(facts["io"])["load"]["bytes"] == 10
    assert by_name(facts["locks"])["long"]["resource"] == "lock b"
    assert by_name(facts["counters"])["live bytes"]["max"] == 19096
    (leak,) = facts["leaks"]
    assert (leak["name"], leak["id"], leak["bytes"]) == ("Mesh", "0x2", 5000)
    assert leak["stack"].startswith("allocate < main < ") and leak["stack"].endswith("_start")
    in_libc = by_name(facts["instants"])["in libc"]["stack"].split(" < ")
    assert in_libc and all(name.startswith("__libc_start") for name in in_libc)
    assert facts["events"]["lost"] == 0 and "0 events lost" in recording.summary
    worker = recording.report("--thread", "a worker with a long name")["scopes"]
    assert [row["name"] for row in worker] == ["in worker"]

    events = recording.events()
    check_trace(events, recording.stdout)
    assert {event["ph"] for event in events if event.get("cat") != "wake"} <= set("XMICbe")
    # The scopes are on the samples' clock, and on a track of their own.
    (scope,), sampled = named(events, "outer"), named(events, "spin")
    assert scope["tid"] != sampled[0]["tid"]
    assert all(scope["ts"] <= e["ts"] + e["dur"] + 1 <= scope["ts"] + scope["dur"] for e in sampled)


def test_text_and_csv(lab):
    recording = lab.record("auto", lab.build("events", "-lsprof"))
    text = lab.sprof("report", "out.spr").stdout
    assert "count total self mean median p99 max scopes" in " ".join(text.split())
    assert "never destroyed" in text and "\x1b" not in text + recording.summary
    table = lab.sprof("report", "out.spr", "--table", "leaks", "--format", "csv").stdout
    assert (
        table.splitlines()[0]
        == "bytes,created_ns,tid,pid,name,id,stack,count,stack_lines,estimated"
    )
    piped = lab.run("sh", "-c", 'cat out.spr | "$0" report /dev/stdin', lab.binary).stdout
    assert piped == text.replace("out.spr", "/dev/stdin")
    assert recording.report("--from", "100")["scopes"] == []


def test_catapult_dialect(lab):
    recording = lab.record("auto", lab.build("events", "-lsprof"))
    trace = json.loads(lab.sprof("export", "out.spr", "--dialect", "catapult").stdout)
    events, frames = trace["traceEvents"], trace["stackFrames"]
    check_trace(events, recording.stdout)
    samples = [frames[str(event["sf"])] for event in events if event["ph"] == "P"]
    assert len(samples) == recording.facts["samples"]["cpu"]
    assert {frames[frame["parent"]]["name"] for frame in samples if frame["name"] == "spin"} == {
        "scopes"
    }
    times = [
        event["ts"] for event in events if event["ph"] in "BE" and event["name"] != "in worker"
    ]
    assert len(times) > 50 and times == sorted(times)
    assert [(e["ph"], e["id"]) for e in named(events, "Mesh", "ND")] == [
        ("N", "0x1"),
        ("D", "0x1"),
        ("N", "0x2"),
    ]
    dumps = [event["args"]["dumps"]["allocators"] for event in events if event["ph"] == "v"]
    assert int(dumps[-1]["objects/Mesh"]["attrs"]["size"]["value"], 16) == 5000


@pytest.mark.parametrize("arguments", [["own.json"], ["", "in memory"]])
def test_own_trace(lab, arguments):
    output = lab.run(lab.build("events", "-lsprof"), *arguments).stdout
    path = arguments[0] or "Profiling-Results.json"
    assert output.splitlines()[-1] == path
    trace = json.loads((lab.folder / path).read_text(encoding="utf-8"))
    check_trace(trace["traceEvents"], output)
    assert trace["otherData"]["name"] == HOSTILE and trace["otherData"]["lost_events"] == 0
    (leak,) = named(trace["traceEvents"], "never destroyed")
    assert leak["args"]["bytes"] == 5000 and leak["args"]["stack"].startswith("events+0x")
    assert named(trace["traceEvents"], "memory dump")[0]["args"] == {"bytes": 19096}
    reader = PROJECT / "tests" / "readers" / "devtools.mjs"
    assert "inner" in lab.run("node", reader, path).stdout


def comparable(events):
    """The program's events by what they say, each with its start and end, in order of time.

    Either writer may show a span as a slice or as a pair, and puts a pair's arguments on either
    end. Only sprof has the names for a stack, and the types for a dump."""
    begun, pairs = {}, []
    for event in events:
        if event["ph"] == "b":
            begun[event["name"], event["id"]] = event
        elif event["ph"] == "e":
            begin = begun.pop((event["name"], event["id"]))
            arguments = {**begin.get("args", {}), **event.get("args", {})}
            pairs.append({**begin, "dur": event["ts"] - begin["ts"], "args": arguments})
    assert not begun
    points = [event for event in events if event["ph"] in "IC"]
    found = collections.defaultdict(list)
    for event in sorted([*spans(events), *pairs, *points], key=lambda event: event["ts"]):
        arguments = dict(event.get("args", {}))
        arguments.pop("types", None)
        arguments["stack"] = "stack" in arguments
        kind = "span" if "dur" in event else event["ph"] + event.get("s", "")
        key = (event["name"], event["cat"], kind, event["pid"], *sorted(arguments.items()))
        length = 0 if arguments.get("unfinished") else event.get("dur", 0)
        if event["cat"] in CATEGORIES:
            found[key].append((event["ts"], event["ts"] + length))
    return found


def test_own_trace_and_sprof_agree(lab):
    recording = lab.record("auto", lab.build("events", "-lsprof"), "own.json")
    own = comparable(json.loads((lab.folder / "own.json").read_text())["traceEvents"])
    exported = comparable(recording.events())
    assert [key[0] for key in own.keys() - exported.keys()] == ["never destroyed"]
    assert {key[0] for key in exported.keys() - own.keys()} == {"memory dump"}  # automatic ones
    both = own.keys() & exported.keys()
    assert len(both) > 40 and "memory dump" in {key[0] for key in both}
    assert {key: len(own[key]) for key in both} == {key: len(exported[key]) for key in both}
    # Each has its own origin. The thread reads the clock for one and then for the other, and may
    # lose the CPU in between.
    offsets = sorted(
        ours - theirs
        for key in both
        for same in zip(own[key], exported[key])
        for ours, theirs in zip(*same)
    )
    assert offsets[len(offsets) * 9 // 10] - offsets[len(offsets) // 10] < 1000


def test_own_trace_and_sprof_both_get_everything(lab):
    recording = lab.record("auto", lab.build("events", "-lsprof"), "own.json")
    check_trace(recording.events(), recording.stdout)
    check_trace(json.loads((lab.folder / "own.json").read_text())["traceEvents"], recording.stdout)


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_cpp_header(lab, compiler):
    strict = ["-std=c++11", "-Wall", "-Wextra", "-Wpedantic", "-Werror", "-lsprof"]
    lab.record("auto", "--api", lab.build("raii.cpp", *strict, compiler=compiler))
    report = json.loads(lab.sprof("report", "out-1.spr", "--format", "json").stdout)
    own = json.loads((lab.folder / "raii.json").read_text())["traceEvents"]
    expected = {"whole", "void shapes::fail(int)", "fetch", "after"}
    assert {row["name"] for row in report["scopes"] if not row["unfinished"]} == expected
    assert {span["name"] for span in spans(own)} == expected


@pytest.mark.parametrize("source", ["events.c", "raii.cpp"])
def test_disabled_leaves_nothing_in_the_program(lab, source):
    program = lab.build(source, "-O0", "-Wall", "-Werror", "-DSPROF_DISABLE")
    symbols = subprocess.check_output(["nm", program], text=True)
    assert " main\n" in symbols and "sprof" not in symbols


def test_the_libraries_export_only_the_interface(lab):
    def run(*command):
        return lab.run(*command, cwd=lab.binary.parent).stdout

    shared = run("nm", "-D", "--defined-only", "-j", "libsprof.so").split()
    static = run("nm", "-g", "--defined-only", "-j", "libsprof.a").split()
    assert sorted(shared) == sorted(["SPROF_1", *(f"{name}@@SPROF_1" for name in static)])
    assert "sprof_begin" in static and all(name.startswith("sprof_") for name in static)
    needed = re.findall(r"NEEDED.*\[(.*)\]", run("readelf", "-d", "libsprof.so"))
    parts = ["libdl.so.2", "libpthread.so.0"] if IS_SPLIT_GLIBC else []
    assert needed == [*parts, "libc.so.6", "ld-linux-x86-64.so.2"]
