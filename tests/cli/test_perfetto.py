"""Traces from sprof and from libsprof alone, as Perfetto's trace processor reads them."""

import pytest
from harness import TARGETS
from perfetto import Perfetto
from spr_writer import MS, File, every_state, page_faults
from test_events import HOSTILE
from test_reading_wakers import contended

WRITERS = ["sprof", "catapult", "libsprof"]


def exported(lab, *options):
    lab.sprof("export", "out.spr", "-o", "exported.json", *options)
    return Perfetto(lab, "exported.json")


def written_by(lab, writer, program):
    if writer == "libsprof":
        lab.run(program, "own.json")
        return Perfetto(lab, "own.json")
    lab.sprof("-o", "out.spr", program)
    if writer == "catapult":
        return exported(lab, "--dialect", "catapult")
    return Perfetto(lab, "out.trace.json")


def test_samples_and_states(lab):
    every_state().save(lab)
    trace = exported(lab)
    times = "select name, category, round(sum(dur) / 1e6) from slice group by 1, 2"
    assert set(trace.rows(times)) >= {
        ("main", "sample", 950),
        ("solve", "sample", 520),
        ("touch", "sample", 80),
        ("[kernel: read]", "kernel", 100),
        ("[kernel: page fault]", "kernel", 60),
        ("[runnable]", "runnable", 200),
        ("[waiting: nanosleep]", "wait", 250),
    }
    wait = "(select id from slice where category = 'wait')"
    callers = trace.column(f"select name from ancestor_slice({wait}) order by depth")
    assert callers == ["main", "nap", "nanosleep"]
    assert set(trace.column("select thread from placed")) == {"app", "short children"}


def test_names_and_wake_ups(lab):
    contended().save(lab)
    trace = exported(lab)
    names = "select pid, process.name, tid, thread.name from thread join process using (upid)"
    assert set(trace.rows(f"{names} where pid")) == {
        (100, "app", 100, "holder"),
        (100, "app", 101, "worker"),
        (100, "app", 102, "worker"),
        (200, "cat", 203, "cat"),
        (200, "cat", 200, None),  # Perfetto gives each process a main thread
    }
    arrows = trace.rows(
        """select waker.tid, woken.tid, woken.ts from flow join placed waker on waker.id = slice_out
        join placed woken on woken.id = slice_in order by 2, 3"""
    )
    to_workers = [(100, tid, 50 * MS * turn) for tid in [101, 102] for turn in [1, 2, 3, 4]]
    assert arrows == [*to_workers, (100, 203, 390 * MS)]


def test_a_thread_whose_samples_overlap_at_an_exec(lab):
    file = File()
    file.thread("sh", program="sh").user("main;run", 10)
    after = file.thread("cc", tid=100, program="cc")
    after.now = 9 * MS + MS // 2
    after.user("_start;load", 10)
    file.save(lab)
    roots = exported(lab).rows("select name, round(dur / 1e5) from slice where depth = 0")
    assert roots == [("main", 100), ("_start", 95)]


def test_samples_of_a_counter(lab):
    page_faults().save(lab)
    trace = exported(lab)
    counts = "select name, sum(extract_arg(arg_set_id, 'args.count')) from slice group by 1"
    assert dict(trace.rows(counts)) == {"touch": 15000, "parse": 5000, "read": 5000}
    assert trace.column("select max(value) from counter") == [25000]


@pytest.mark.parametrize("writer", WRITERS)
def test_events(lab, writer):
    trace = written_by(lab, writer, lab.build("events", "-lsprof"))
    assert trace.column("select name from process where pid") == ["renamed"]
    (thread,) = trace.column("select thread from placed where name = 'in worker'")
    assert thread.startswith("a worker with a long name")
    scopes = "select name, count(*), max(depth) from slice where category = 'function' group by 1"
    assert set(trace.rows(scopes)) >= {("inner", 4, 1), ("recurse", 10, 9), (HOSTILE, 1, 0)}
    assert trace.rows("select count(*), sum(dur) from slice where name = 'given'") == [
        (100, 5_050_000)
    ]
    marks = trace.column("select ts from placed where name = 'frame' and tid is null order by 1")
    frames = trace.rows("select ts, ts + dur from placed where name = 'frame' and dur order by 1")
    assert len(marks) == 4 and frames == [
        pair for pair in zip(marks, marks[1:]) if len(set(pair)) > 1
    ]
    values = "select value from counter join track on track.id = track_id where name = '{} value'"
    assert trace.column(values.format("level")) == [-1.5, 4]
    assert trace.column(values.format("live bytes")) == [10000, 15000, 19096, 15000, 5000]
    arguments = "select key, display_value from slice join args using (arg_set_id) where "
    assert set(trace.rows(arguments + "name = 'load'")) >= {
        ("args.path", "/data"),
        ("args.bytes", "10"),
    }
    unfinished = "select name from slice where extract_arg(arg_set_id, 'args.unfinished')"
    if writer == "catapult":  # its objects are for Catapult alone
        assert trace.column(unfinished) == ["request"]
        return
    assert sorted(trace.column(unfinished)) == ["Mesh", "request"]
    objects = """select name, extract_arg(arg_set_id, 'args.bytes') from slice
        where category = 'OBJECT' and dur order by ts"""
    assert trace.rows(objects) == [("Mesh", 10000), ("Mesh", 5000), ("Texture", 4096)]


@pytest.mark.parametrize("writer", WRITERS)
def test_spans_that_cross_or_touch(lab, writer):
    clock = [TARGETS / "coarse_clock.c"] if writer == "libsprof" else []
    trace = written_by(lab, writer, lab.build("crossing", *clock, "-lsprof"))
    depths = """select name, depth, count(*) from slice
        where name in ('outer', 'middle', 'inner') group by 1, 2 order by 2"""
    assert trace.rows(depths) == [("outer", 0, 500), ("middle", 1, 500), ("inner", 2, 500)]
    assert trace.column("select distinct depth from slice where name = 'frame' and dur") == [0]
    stages = "select track, dur from placed where name in ('download', 'decode') order by ts"
    (first, first_ns), (second, second_ns) = trace.rows(stages)
    assert (first, second) == ("download", "decode") and first_ns > 2 * MS and second_ns > 3 * MS
    # A program cannot afford to remember every id that it has finished with.
    if writer != "libsprof":
        assert trace.rows("select name, track from placed where name != track") == []


def test_equal_async_ids_of_two_processes_stay_apart(lab):
    trace = written_by(lab, "sprof", lab.build("async_fork", "-lsprof"))
    requests = "select count(distinct pid), count(*), max(depth) from placed where name = 'request'"
    assert trace.rows(requests) == [(3, 3, 0)]
