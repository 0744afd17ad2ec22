"""Who holds the locks that threads wait for, and deadlocks."""

import csv
import os
import re

import pytest
from harness import ALL_MODES, TARGETS, Recording, has_in_order, modes, until
from needs import need_tool


def waited_ms(rows, **wanted):
    return sum(row["wait_ns"] for row in rows if wanted.items() <= row.items()) / 1e6


def line_of(text):
    lines = (TARGETS / "locks.c").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if text in line)


def assert_total(recording):
    """Each of the 24 waits has two ends, and a poll places each to within a few periods."""
    assert not [row for row in recording.facts["holders"] if re.search("sem_|join", row["stack"])]
    rows = [row for row in recording.facts["holders"] if "take < client" in row["stack"]]
    assert waited_ms(rows) == pytest.approx(recording.told["waited"], rel=0.15), recording.summary
    stacks = recording.stacks("--state", "wait")
    periods = sum(weight for stack, weight in stacks if has_in_order(stack, ["client", "take"]))
    assert waited_ms(rows) == pytest.approx(periods * recording.facts["period_ns"] / 1e6, rel=0.02)
    return rows


def assert_held(recording, lock, kind="mutex"):
    rows = assert_total(recording)
    told = recording.told
    by_keeper = [row for row in rows if row["holder_thread"] == "keeper"]
    assert all(re.fullmatch(lock, row["lock"]) and row["kind"] == kind for row in by_keeper)
    assert waited_ms(by_keeper) >= 0.8 * waited_ms(rows), rows
    asleep = waited_ms(by_keeper, holder="flush", holder_state="waiting")
    busy = sum(waited_ms(by_keeper, holder_state=state) for state in ("running", "runnable"))
    share = told["flush"] / (told["flush"] + told["compact"])
    assert asleep / (asleep + busy) == pytest.approx(share, abs=0.15), rows
    assert waited_ms(by_keeper, holder="compact") >= 0.7 * busy, rows
    # A stop for a sample is no wait.
    assert waited_ms(by_keeper, holder_state="waiting", holder_syscall="") <= 0.01 * busy, rows
    # The holder sleeps again as soon as it has let go.
    assert waited_ms(rows, holder="rest", holder_state="waiting") <= 0.03 * waited_ms(rows), rows
    assert recording.facts["deadlocks"] == []
    return rows


@modes(ALL_MODES)
def test_mutex(lab, mode):
    recording = lab.record(mode, lab.build("locks"), "plain")
    rows = assert_held(recording, "cache_mutex")
    row = next(row for row in rows if row["holder"] == "flush")
    assert row["holder_line"] == line_of("usleep((useconds_t)")
    assert row["holder_estimated_ns"] < 0.2 * row["wait_ns"]
    assert "nanosleep" in row["holder_syscall"] and "keeper" in row["holder_stack"]
    assert row["waiters"] == 3 == row["waiter_threads"].count("locks (")
    line = r"^3 threads waited \S+ m?s for cache_mutex, held .*by (flush|compact) \(locks.c:\d+\) "
    assert re.search(line + r"while it .*, in thread keeper", recording.summary, re.M)


@modes(["auto", "user"])
def test_attach(lab, mode):
    target = lab.start_target(lab.build("locks"), "member", "later", mode=mode)
    recorder = lab.start_recording(mode, "--pid", str(target.pid))
    told = lab.finish(target, line="\n").told
    recording = lab.finish(recorder)
    recording.told = told
    assert_held(recording, r"table\+0x40")


@pytest.mark.parametrize("kind", ["recursive", "robust", "inherit", "timed"])
def test_kinds_of_mutex(lab, kind):
    assert_held(lab.record("user", lab.build("locks"), kind), "cache_mutex")


def test_write_lock(lab):
    """One client writes, and the others read."""
    rows = assert_held(lab.record("user", lab.build("locks"), "write"), "index_lock", "rwlock")
    assert max(row["waiters"] for row in rows) == 3


def test_holder_in_another_process(lab):
    rows = assert_held(lab.record("user", lab.build("locks"), "shared"), "mutex 0x[0-9a-f]+")
    assert rows[0]["holder_tid"] != rows[0]["pid"]


def test_static_program(lab):
    assert_held(lab.record("user", lab.build("locks", "-static"), "plain"), "cache_mutex")


def test_pid_namespace(lab):
    need_tool("unshare")
    unshare = ["unshare", "--pid", "--fork"]
    if lab.run(*unshare, "true", status=None).returncode:
        pytest.skip("it may not make a PID namespace")
    assert_held(lab.record("auto", *unshare, lab.build("locks"), "plain"), "cache_mutex")


@pytest.mark.parametrize("kind", ["own", "stdio", "read"])
def test_unknown_holder(lab, kind):
    """The program's own lock has a live thread's id where a mutex has its owner's."""
    recording = lab.record("user", lab.build("locks"), kind)
    rows = assert_total(recording)
    assert waited_ms(rows, holder="unknown") >= 0.8 * waited_ms(rows), rows
    assert not [row for row in rows if row["holder_thread"] == "keeper"]
    assert not [row for row in rows if row["holder_tid"] == row["pid"]]
    assert len({row["address"] for row in rows if row["wait_ns"] > 20e6}) == 1
    line = r"3 threads waited .*, (whose holder is unknown|held for \d%)"
    assert re.search(line, recording.summary)


def test_filters_csv_and_merge(lab):
    recording = lab.record("auto", lab.build("locks"), "plain")
    rows = recording.facts["holders"]
    whole = waited_ms(rows)
    middle = f"{recording.facts['time_ns']['elapsed'] // 2000000}ms"
    halves = [waited_ms(recording.report(flag, middle)["holders"]) for flag in ("--from", "--to")]
    assert sum(halves) == pytest.approx(whole, rel=0.001) and min(halves) > 0.1 * whole
    tids = re.findall(r"\((\d+)\)", rows[0]["waiter_threads"])
    parts = [waited_ms(recording.report("--thread", tid)["holders"]) for tid in tids]
    assert sum(parts) == pytest.approx(whole, rel=0.02) and min(parts) > 0.2 * whole
    text = lab.sprof("report", "out.spr", "--table", "holders", "--format", "csv").stdout
    assert [int(row["wait_ns"]) for row in csv.DictReader(text.splitlines())] == [
        row["wait_ns"] for row in rows
    ]
    assert "cache_mutex  held by" in lab.sprof("report", "out.spr", "--table", "holders").stdout
    os.link(lab.folder / "out.spr", lab.folder / "twin.spr")
    lab.sprof("merge", "out.spr", "twin.spr", "-o", "both.spr")
    merged = Recording(lab, path="both.spr").facts["holders"]
    flushed = waited_ms(rows, holder="flush")
    assert waited_ms(merged, lock="cache_mutex", holder="flush") == pytest.approx(2 * flushed)


def test_hooked_waits_get_the_name(lab):
    recording = lab.record("auto", "--events", "waits", lab.build("locks"), "plain")
    rows = [row for row in recording.facts["locks"] if row["name"] == "mutex"]
    assert {row["symbol"] for row in rows} == {"cache_mutex"}
    assert_held(recording, "cache_mutex")


def watch(lab, mode, case, *options):
    target = lab.start_target(lab.build("deadlock"), case, mode=mode)
    return target, lab.start_recording(mode, "--pid", str(target.pid), *options)


def await_report(lab, key, path="out.spr"):
    def rows():
        result = lab.sprof("report", path, "--table", key, "--format", "csv", status=None)
        return len(result.stdout.splitlines()) > 1

    until(rows)


def stop(lab, recorder):
    recorder.terminate()
    return lab.finish(recorder)


def assert_cycle(rows):
    found = {
        (row["holds"], re.search("transfer|audit|reload", row["stack"])[0], row["waits_for"])
        for row in rows
    }
    assert len(rows) == 3 and {row["cycle"] for row in rows} == {1}
    assert found == {
        ("accounts", "transfer", "journal"),
        ("journal", "audit", "settings"),
        ("settings", "reload", "accounts"),
    }


@modes(ALL_MODES)
def test_deadlock_on_attach(lab, mode):
    _, recorder = watch(lab, mode, "cycle")
    await_report(lab, "deadlocks")
    recording = stop(lab, recorder)
    assert_cycle(recording.facts["deadlocks"])
    assert recording.summary.count("deadlock: ") == 1
    member = r"holds journal and waits for settings\n +audit \(deadlock.c:"
    assert re.search(member, recording.summary)


def test_deadlock_in_each_file_of_a_series(lab):
    _, recorder = watch(lab, "auto", "cycle", "--every", "1s")
    await_report(lab, "deadlocks", "out-2.spr")
    stop(lab, recorder)
    lab.sprof("merge", "out-1.spr", "out-2.spr", "-o", "both.spr")
    for path in "out-1.spr", "out-2.spr", "both.spr":
        facts = Recording(lab, path=path).facts
        assert_cycle(facts["deadlocks"])
        assert {row["lock"] for row in facts["holders"]} == {"accounts", "journal", "settings"}


def test_own_mutex_until_it_is_released(lab):
    target, recorder = watch(lab, "user", "self")
    await_report(lab, "deadlocks")
    # Names are found on another thread, and so can reach the file after the deadlock.
    for name in "accounts", "relock":
        until(lambda: name in str(Recording(lab).facts["deadlocks"]))
    (row,) = Recording(lab).facts["deadlocks"]
    assert row["holds"] == row["waits_for"] == "accounts" and "relock" in row["stack"]
    target.stdin.write("\n")
    target.stdin.flush()
    until(lambda: any("sleep" in row["syscall"] for row in Recording(lab).facts["waits"]))
    assert stop(lab, recorder).facts["deadlocks"] == []


@pytest.mark.parametrize("case", ["timed", "contention"])
def test_no_deadlock(lab, case):
    _, recorder = watch(lab, "user", case)
    await_report(lab, "holders")
    recording = stop(lab, recorder)
    assert {"accounts", "journal"} <= {row["lock"] for row in recording.facts["holders"]}
    assert not [row for row in recording.facts["holders"] if "barrier" in row["stack"]]
    assert recording.facts["deadlocks"] == [] and "deadlock: " not in recording.summary
