"""diff and merge."""

import json
import os
import shutil
import subprocess

import pytest
from harness import Recording
from spr_writer import FRAME, FRAME_SITE, FUNCTION, MODULE, SITE, SOURCE, STACK, File


def run_work(lab, name, *times, options=(), flags=()):
    lab.record("auto", "-o", name, *options, lab.build("work", *flags), *times)
    return Recording(lab, path=name)


def test_diff(lab):
    run_work(lab, "a.spr", "200", "400", "200")
    run_work(lab, "again.spr", "200", "400", "200")
    run_work(lab, "fast.spr", "200", "200", "200", options=["--rate", "1700"], flags=["-O1"])
    # Runnable time is the machine's doing, and may differ by any amount.
    diff = ["diff", "--state", "cpu"]
    same = lab.sprof(*diff, "a.spr", "again.spr", "--fail-above", "1").stdout
    assert "no function changed" in same and "slower" not in same and "faster" not in same

    rows = json.loads(lab.sprof("diff", "a.spr", "fast.spr", "--format", "json").stdout)[
        "functions"
    ]
    assert [row["name"] for row in rows if row["flagged"]] == [rows[0]["name"]] == ["solve"]
    assert rows[0]["change_ns"] == pytest.approx(-200e6, rel=0.1)
    assert all(abs(row["change_ns"]) < 20e6 for row in rows[1:])
    text = lab.sprof(*diff, "a.spr", "fast.spr", "--fail-above", "5").stdout
    assert " faster " in text.splitlines()[4] and "%) " in text.splitlines()[4]
    failed = lab.sprof("diff", "fast.spr", "a.spr", "--fail-above", "50", status=1)
    assert "solve changed by +" in failed.stderr and " slower " in failed.stdout
    lab.sprof("diff", "fast.spr", "a.spr", "--fail-above", "150")
    assert lab.sprof("diff", "a.spr", "fast.spr", "--format=csv").stdout.startswith("name,module,")
    assert "sprof diff FILE.spr AFTER.spr" in lab.sprof("diff", "a.spr", status=2).stderr


def two_loops(lab, name, first, second, above=0, inside=0):
    """A function with two hot lines. Blank lines move it, or move those within it."""
    file = File()
    source, start = file.text("/src/app.c"), 10 + above
    module = file.add(MODULE, file.text("/bin/app"))
    function = file.add(FUNCTION, module, file.text("solve"), 0, source, start)
    file.add(SOURCE, source, 100, above + inside)
    thread = file.thread()
    for line, ms in [(start + inside + 2, first), (start + inside + 5, second)]:
        frame = file.add(FRAME, module, line)
        file.add(FRAME_SITE, frame, file.add(SITE, 0, function, source, line))
        file.ids[f"line {line}"] = file.add(STACK, 0, frame)
        thread.user(f"line {line}", ms)
    file.save(lab, name)


def test_diff_by_line(lab):
    two_loops(lab, "a.spr", 300, 100)
    two_loops(lab, "b.spr", 300, 400, above=3)
    diff = ["diff", "--by", "line", "a.spr"]
    rows = json.loads(lab.sprof(*diff, "b.spr", "--format", "json").stdout)["lines"]
    keys = ["file", "line_before", "line_after", "change_ns", "flagged"]
    assert [[row[key] for key in keys] for row in rows] == [
        ["app.c", 15, 18, 300e6, True],
        ["app.c", 12, 15, 0, False],
    ]
    text = lab.sprof(*diff, "b.spr").stdout
    assert "solve (app.c:18, was 15)" in text.splitlines()[4] and "1 line changed" in text
    assert "app.c:18, was 15" in lab.sprof(*diff, "b.spr", "--format", "svg").stdout
    assert "line_after" in lab.sprof(*diff, "b.spr", "--format", "csv").stdout

    two_loops(lab, "moved.spr", 300, 100, inside=3)
    assert "app.c was edited" in lab.sprof(*diff, "moved.spr", "--fail-above", "5").stderr
    two_loops(lab, "same.spr", 300, 400)
    assert lab.sprof(*diff, "same.spr").stderr == ""
    assert "leave out --by line" in lab.sprof(*diff, "b.spr", "-o", "x.html", status=1).stderr
    assert "no lines" in lab.sprof(*diff, "b.spr", "--level", "function", status=1).stderr


def contention(lab, name, work=300, locked=0, runnable=0, idle=1000, **options):
    file = File()
    thread = file.thread().user("worker;compute", work)
    if locked:
        thread.kernel("worker;update;libc!pthread_mutex_lock;libc!syscall", 36, "futex")
        thread.wait("worker;update;libc!pthread_mutex_lock;libc!syscall", locked)
    if runnable:
        thread.runnable("worker;compute", runnable)
    file.thread().wait("pool;libc!pthread_cond_wait", idle)
    file.thread().wait("main;libc!pthread_join", idle)
    file.save(lab, name, **options)
    return name


@pytest.mark.parametrize(
    "after, leading, title, name",
    [
        ({"runnable": 300}, "wait", "waiting", "update"),
        ({"locked": 900, "runnable": 400}, "runnable", "runnable", "compute"),
        ({"work": 900, "locked": 600, "idle": 9000}, "cpu", "running", "compute"),
    ],
)
def test_diff_leads_with_what_changed_most(lab, after, leading, title, name):
    files = contention(lab, "a.spr", locked=900), contention(lab, "b.spr", **after)
    lines = lab.sprof("diff", *files).stdout.splitlines()
    assert lines[3].endswith(f"functions, {title}") and lines[4].endswith(f"  {name}")
    assert sum(line.endswith("functions, running") for line in lines) == 1
    assert any(line.startswith("idle waits and joins") for line in lines) == ("idle" in after)
    assert json.loads(lab.sprof("diff", *files, "--format", "json").stdout)["leading"] == leading


def test_what_scripts_read_of_a_diff_is_running_time(lab):
    files = contention(lab, "a.spr", has_all_states=False), contention(lab, "b.spr", locked=900)
    facts = json.loads(lab.sprof("diff", *files, "--format", "json", "--fail-above", "20").stdout)
    assert (facts["whole"]["change_ns"], facts["functions"][0]["name"]) == (36e6, "syscall")
    top = facts["wait"]["functions"][0]
    assert (top["name"], top["change_ns"]) == ("update", 900e6) and "runnable" not in facts
    waits = ["diff", *files, "--state", "wait"]
    assert lab.sprof(*waits).stdout.splitlines()[4].endswith("  update")
    assert lab.sprof(*waits, "--format", "csv").stdout.splitlines()[1].startswith("syscall,")
    lab.sprof(*waits, "--fail-above", "20", status=1)


def test_merge_of_other_rates_and_builds(lab):
    parts = [
        run_work(lab, "a.spr", "50", "100", "20", "20"),
        run_work(lab, "b.spr", "100", "30", "20", "20", options=["--rate", "4000"], flags=["-O1"]),
    ]
    lab.sprof("merge", "-o", "all.spr", "a.spr", "b.spr")
    lab.sprof("merge", "all.spr", "a.spr", "-o", "more.spr")
    for path, held in ("all.spr", parts), ("more.spr", [*parts, parts[0]]):
        merged = Recording(lab, path=path)
        for name, key in [("parse", "self"), ("twice", "total"), ("main", "wait_total")]:
            assert merged.ms(name, key) == pytest.approx(
                sum(p.ms(name, key) for p in held), abs=0.1
            )
        assert merged.facts["samples"]["cpu"] == sum(p.facts["samples"]["cpu"] for p in held)
        assert merged.facts["complete"] and len(merged.facts["threads"]) == 2
    assert "(3 merged)" in lab.sprof("report", "more.spr").stdout
    assert "sums and no times" in lab.sprof("report", "all.spr", "--to", "1", status=1).stderr


def test_merge_of_calls_and_events(lab):
    one = lab.record("auto", "--mode", "trace", lab.build("events", "-lsprof")).facts
    lab.sprof("merge", "-o", "all.spr", "out.spr", "out.spr")
    both = Recording(lab, path="all.spr").facts
    for table, key in ("calls", "calls"), ("scopes", "count"), ("io", "bytes"), ("leaks", "bytes"):
        assert sum(row[key] for row in both[table]) == 2 * sum(row[key] for row in one[table]) > 0


def test_an_unfinished_span_ends_with_its_own_file(lab):
    code = '#include <sprof/sprof.h>\nint main(void) { sprof_async_begin("open", 1); }\n'
    (lab.folder / "open.c").write_text(code)
    (one,) = lab.record("auto", lab.build(str(lab.folder / "open.c"), "-lsprof")).facts["scopes"]
    lab.sprof("merge", "-o", "two.spr", "out.spr", "out.spr")
    lab.sprof("merge", "-o", "all.spr", "two.spr", "out.spr")
    (three,) = Recording(lab, path="all.spr").facts["scopes"]
    assert (three["count"], three["max_ns"]) == (3, one["max_ns"])


def test_merge_loses_nothing_to_a_mistake(lab):
    run_work(lab, "a.spr", "5", "5", "5", "5")
    before = shutil.copy(lab.folder / "a.spr", lab.folder / "all.spr").read_bytes()
    assert "count twice" in lab.sprof("merge", "-o", "all.spr", "a.spr", "all.spr", status=1).stderr
    assert (
        "missing.spr"
        in lab.sprof("merge", "-o", "all.spr", "a.spr", "missing.spr", status=1).stderr
    )
    assert (lab.folder / "all.spr").read_bytes() == before and len(os.listdir(lab.folder)) == 2
    assert "-o ALL.spr" in lab.sprof("merge", "a.spr", status=2).stderr


def test_merge_memory_does_not_grow_with_files(lab):
    run_work(lab, "a.spr", "100", "100", "20", "20")

    def peak_kb(count):
        environment = {**os.environ, "ASAN_OPTIONS": "quarantine_size_mb=0"}
        command = ["time", "-f", "%M", lab.binary, "merge", "-o", "all.spr", *["a.spr"] * count]
        return int(
            subprocess.run(command, cwd=lab.folder, env=environment, capture_output=True).stderr
        )

    assert peak_kb(2000) < peak_kb(200) + 2000
    assert os.path.getsize(lab.folder / "all.spr") < 2 * os.path.getsize(lab.folder / "a.spr")


def test_what_fails_a_build(lab):
    run_work(lab, "a.spr", "100", "200", "0", "0")
    run_work(lab, "renamed.spr", "100", "200", "0", "0", "300", flags=["-Dsolve=resolve"])
    text = lab.sprof("diff", "a.spr", "renamed.spr", "--fail-above", "20").stdout
    assert "(new)" in text and "waiting changed by +" in text
    lab.sprof("diff", "a.spr", "renamed.spr", "--fail-above", "20", "--state", "all", status=1)
    lab.record("auto", "--start", "command", "true")
    assert "no time" in lab.sprof("diff", "a.spr", "out.spr", "--fail-above", "9", status=1).stderr


def test_the_default_view_is_kept(lab):
    run_work(lab, "a.spr", "20", "20", "0", "0", options=["--methods", "main,solve"])
    lab.sprof("merge", "-o", "all.spr", "a.spr")
    for words in ["report", "all.spr"], ["diff", "a.spr", "a.spr"]:
        text = lab.sprof(*words).stdout
        assert " solve" in text and " parse" not in text


def test_other_builds_are_not_taken_for_the_recorded_one(lab):
    code = "int main(void) {\nfor (volatile long i = 0; i < 50000000; i++) continue;\n}\n"
    for name, text in ("old.spr", code), ("new.spr", "\n\n" + code):
        (lab.folder / "p.c").write_text(text)
        lab.run("gcc", "-g", "-Wl,--build-id=none", "p.c", "-o", "p")
        lab.record("auto", "-o", name, "./p")
    lab.sprof("merge", "-o", "all.spr", "new.spr", "old.spr")
    assert "different versions" in lab.sprof("annotate", "all.spr", "main").stdout
    assert " cmp " in lab.sprof("annotate", "new.spr", "main", "--asm").stdout
    assert "been rebuilt" in lab.sprof("annotate", "old.spr", "main", "--asm", status=1).stderr
