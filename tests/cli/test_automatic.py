"""--events: heap, I/O, waits, exceptions, signals and threads, in unmodified programs."""

import re

import pytest
from harness import IS_SPLIT_GLIBC, modes


@modes(["auto", "user"])
@pytest.mark.parametrize("how", ["sample", "trace"])
def test_known_totals(lab, mode, how):
    events = "heap,io,waits,signals,threads"
    options = ["--mode", how, "--events", events, "--min-wait", "50ms", "--min-size", "0"]
    recording = lab.record(mode, *options, lab.build("automatic", "-Wno-unused-result"))
    facts, told = recording.facts, recording.told
    keys = ["count", "bytes", "peak_bytes", "live_count", "live_bytes"]
    heap = {row["stack"].split(" < ")[0]: [row[key] for key in keys] for row in facts["heap"]}
    assert heap["churn"] == [1000, 300 * 10_000 + 700 * 4095, 3 * 10_000 + 7 * 4095, 0, 0]
    assert heap["leak"] == [5, 40_960, 40_960, 5, 40_960]
    assert heap["grow"] == [4, 1_111_000, 1_000_000, 1, 1_000_000]
    inner = [] if IS_SPLIT_GLIBC else ["__libc_start_call_main"]
    root = " < ".join(["main", *inner, "__libc_start_main", "_start"])
    assert all(row["stack"].endswith(root) for row in facts["heap"] if row["bytes"] > 10_000)

    io = {(row["name"], row["path"]): (row["count"], row["bytes"]) for row in facts["io"]}
    raw, buffered = str(lab.folder / "raw"), str(lab.folder / "buffered")
    assert [io[name, raw] for name in ["write", "read", "fsync"]] == [(7, 7000), (2, 800), (1, 0)]
    assert io["write", str(lab.folder / "copy")] == (1, 500)
    assert [io[name, buffered][1] for name in ["write", "read", "fflush"]] == [10_000, 10_000, 0]

    (wait,) = facts["locks"]
    assert f"lock {wait['resource']}\n" in recording.stdout and wait["stack"].startswith("contend")
    assert 100 <= wait["total_ns"] / 1e6 <= told["waited"]
    assert {row["name"]: row["count"] for row in facts["signals"]} == {"SIGUSR1": 3, "SIGUSR2": 1}
    (start,) = facts["thread_starts"]
    assert (start["tid"], start["parent"]) == (told["child"], told["pid"])

    trace = recording.events()
    names = {e["args"]["name"] for e in trace if e["name"] == "thread_name"}
    assert {"automatic: IO", "automatic: WAIT"} <= names
    assert {"live heap bytes", "SIGUSR1", "thread start"} <= {e["name"] for e in trace}
    text = lab.sprof("report", "out.spr").stdout
    assert re.search(r"automatic\.c:\d+ in leak < main", text) and "thread starts" in text


def test_only_what_is_asked_for(lab):
    options = ["--events", "waits, Heap", "--min-size", "4000", "--no-stacks"]
    facts = lab.record("auto", *options, lab.build("automatic", "-Wno-unused-result")).facts
    assert not facts["io"] and not facts["signals"] and not facts["thread_starts"]
    assert {row["name"] for row in facts["locks"]} == {"mutex", "condition"}
    (heap,) = facts["heap"]
    assert heap["count"] >= 1008 and heap["stack"] == ""
    assert "heap" in lab.sprof("--events", "io,heep", "true", status=125).stderr


def test_throws(lab):
    facts = lab.record("auto", "--events", "exceptions", lab.build("throws.cpp")).facts
    rows = [
        (row["name"], row["count"], row["stack"].split(" < ")[0]) for row in facts["exceptions"]
    ]
    assert rows == [
        ("std::runtime_error", 75, "game::thrower"),
        ("game::fault<int>", 25, "game::thrower"),
    ]


def test_harmless_on_sqlite3(lab):
    command = [
        "sqlite3",
        "test.db",
        "create table t(x); " + "insert into t values(zeroblob(9000));" * 20,
    ]
    facts = lab.record("user", "--events", "all", *command).facts
    assert lab.run("sqlite3", "test.db", "select sum(length(x)) from t").stdout == "180000\n"
    written = sum(
        r["bytes"] for r in facts["io"] if r["name"] == "write" and r["path"].endswith("db")
    )
    assert written >= (lab.folder / "test.db").stat().st_size and facts["heap"]


def test_a_sanitized_program_still_starts(lab):
    program = lab.build("chain", "-fsanitize=address")
    assert lab.record("perf", "--events", "all", program).ms("spin") > 100
