"""The sentences that open the summary, on programs that are slow for one known cause."""

import os
import re
import shlex

from harness import PROJECT, TARGETS, WHOLE_MODES, modes
from spr_writer import DISK, File, page_faults


def answers(text):
    """Pairs of a sentence and its command."""
    return re.findall(r"^(\d+% of .*)\.\n    (sprof .*)$", text, re.M)


def first_answer(lab, recording):
    """Gives its share, the rest of its sentence, and what its command prints."""
    found = answers(recording.summary)
    assert 1 <= len(found) <= 3, recording.summary
    assert found == answers(lab.sprof("report", "out.spr").stdout)
    outputs = [lab.sprof(*shlex.split(command)[1:]).stdout for _, command in found]
    share, sentence = found[0][0].split("% ", 1)
    return int(share), sentence, outputs[0]


def said(lab, file, name="out.spr"):
    file.save(lab, name)
    return answers(lab.sprof("report", name).stdout)


def own_answer(lab, recording, start):
    """Gives the share of the sentence, which a busy machine may have put second."""
    first_answer(lab, recording)
    shares = [re.match(rf"(\d+)% {start}", text) for text, _ in answers(recording.summary)]
    assert any(shares), recording.summary
    return int(next(filter(None, shares))[1])


@modes(WHOLE_MODES)
def test_a_hot_loop(lab, mode):
    recording = lab.record(mode, lab.build("causes", "-lsprof"), "loop")
    line = (TARGETS / "causes.c").read_text().split("/* the hot line")[0].count("\n") + 1
    sentence = f"of the running time is in solve, at causes.c:{line}$"
    assert own_answer(lab, recording, sentence) >= 90
    path = recording.summary.split("hot path")[1].split("\n\n")[0]
    assert re.search(r" main\b.*\n.* solve\b", path) and "_start" not in path


@modes(WHOLE_MODES)
def test_a_lock(lab, mode):
    recording = lab.record(mode, lab.build(str(PROJECT / "examples" / "cache.c")))
    share, sentence, more = first_answer(lab, recording)
    assert sentence == "of the time, 3 threads wait for cache_mutex, held by flush (cache.c:26)"
    assert 50 <= share <= 95 and "held by flush" in more


@modes(WHOLE_MODES)
def test_page_faults(lab, mode):
    recording = lab.record(mode, lab.build("states"), "faults")
    sentence = r"of the running time is in page faults, in touch \(states.c:\d+\)"
    assert 50 <= own_answer(lab, recording, sentence) <= 100


@modes(WHOLE_MODES)
def test_allocation(lab, mode):
    recording = lab.record(mode, lab.build("causes", "-lsprof"), "allocation")
    sentence = "of the running time is in allocating and freeing memory, .*from build_list"
    assert 60 <= own_answer(lab, recording, sentence) <= 100


@modes(WHOLE_MODES)
def test_short_processes(lab, mode):
    recording = lab.record(mode, "sh", "-c", "for i in $(seq 600); do /bin/true; done")
    sentence = "of the running time is in starting and ending processes"
    assert 60 <= own_answer(lab, recording, sentence) <= 100


@modes(WHOLE_MODES)
def test_an_overloaded_machine(lab, mode):
    pinned = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
    # The scheduler may share a CPU out by session, so they stay in the tests' own.
    job = {"start_new_session": False, "preexec_fn": os.setpgrp}
    for _ in range(3):
        lab.start(*pinned, "sh", "-c", "while :; do :; done", **job)
    recording = lab.record(mode, *pinned, lab.build("causes", "-lsprof"), "loop")
    share, sentence, more = first_answer(lab, recording)
    assert sentence.startswith(
        "of the time, the program is ready to run and has no CPU; the machine "
    )
    assert 60 <= share < 100 and "runnable" in more


def test_a_slow_disk(lab):
    file = File()
    file.thread().user("main;encode", 200).wait("main;save;libc!fsync", 800, "fsync")
    assert said(lab, file) == [
        (
            "80% of the time, the program waits for a disk in fsync, called from save (app.c:30)",
            "sprof report out.spr --by wait",
        ),
        ("100% of the running time is in encode, at app.c:20", "sprof annotate out.spr encode"),
    ]


def test_a_write_is_for_a_disk_only_if_one_ended_it(lab):
    file = File()
    thread = file.thread().user("main;encode", 100)
    thread.woken("main;save;libc!write", 600, DISK, syscall="write")
    thread.wait("main;send;libc!write", 300, "write")
    assert [text.split(" (")[0] for text, _ in said(lab, file)[:2]] == [
        "60% of the time, the program waits for a disk in write, called from save",
        "30% of the time, the program waits in write, called from send",
    ]


def test_only_those_that_wait_are_counted(lab):
    file = File()
    for _ in range(2):
        file.thread().user("work;job", 100).wait("work;fetch;libc!read", 900, "read")
    file.thread().user("main;plan", 200).wait("main;nap;libc!nanosleep", 800, "nanosleep")
    assert [text.split(",")[:2] for text, _ in said(lab, file)[:2]] == [
        ["90% of the time", " 2 threads wait in read"],
        ["80% of the time", " a thread waits in nanosleep"],
    ]


def test_waiting_for_busy_workers_is_no_answer(lab):
    file = File()
    file.thread().user("main;plan", 100).wait("main;collect;libc!read", 900, "read")
    file.thread("worker").user("work;solve", 1000)
    assert [text for text, _ in said(lab, file) if "wait" in text] == []


def test_a_placeholder_is_no_answer(lab):
    file = File()
    file.thread().user("main;[jit]![jit]", 100)
    assert said(lab, file) == []


def test_a_thread_that_only_waits_is_no_answer(lab):
    file = File()
    file.thread().user("main;solve", 500)
    file.thread("timer").wait("tick;libc!nanosleep", 500, "nanosleep")
    assert [text for text, _ in said(lab, file)] == [
        "100% of the running time is in solve, at app.c:20"
    ]


def test_idle_waits_are_an_answer_only_if_no_thread_is_busy(lab):
    file = File()
    for _ in range(3):
        file.thread("pool").user("work;job", 60).wait("work;libc!poll", 940, "poll")
    assert "wait for input or work in poll, called from work" in said(lab, file)[0][0]
    file = File()
    file.thread().user("main;solve", 1000)
    for _ in range(3):
        file.thread("pool").user("work;job", 60).wait("work;libc!poll", 940, "poll")
    assert [text for text, _ in said(lab, file) if "poll" in text] == []


def test_a_flat_profile_is_called_flat(lab):
    file = File()
    thread = file.thread()
    for number in range(40):
        thread.user(f"main;step_{number}", 10)
    ((text, command),) = said(lab, file)
    assert text.startswith("50% of the running time is spread over 20 functions")
    assert command == "sprof report out.spr --tree top-down"


def test_a_few_samples_give_no_answer(lab):
    file = File()
    file.thread().user("main;solve", 19)
    assert said(lab, file) == []


def test_a_counter_has_answers_in_its_unit(lab):
    assert said(lab, page_faults())[0][0] == "60% of the page-faults are in touch, at app.c:20"


def test_names_stay_text_in_the_command(lab):
    file = File()
    file.thread().user("main;it's $(touch x)", 100)
    ((_, command),) = said(lab, file, "my file.spr")
    assert shlex.split(command) == ["sprof", "annotate", "my file.spr", "it's $(touch x)"]


def test_no_hottest_lines_from_libc_alone(lab):
    with_lines = lab.record("auto", lab.build("causes", "-lsprof"), "allocation")
    without = lab.record("auto", lab.build("causes", "-lsprof", "-g0"), "allocation")
    assert "hottest lines" in with_lines.summary and "hottest lines" not in without.summary
