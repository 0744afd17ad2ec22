"""A stop must not change what a system call returns."""

import pytest

from harness import modes, needs_two_cpus
from needs import need

REPEATABLE = ["zero", "urandom", "preadv2", "getrandom"]
UNREPEATABLE = [
    *["write", "writev", "terminal", "sendmsg", "sendmmsg", "recvfrom", "recvmmsg"],
    *["sendfile", "copy_file_range"],
]
CUT = "returned early during a sample"


def by_ptrace(lab, *arguments, mode="user"):
    return lab.record(mode, "--engine", "ptrace", *arguments)


def best_of_three(record, most_short):
    """sprof can lose its CPU in the microsecond between its last look and the stop. That costs
    one more call, in about one run of 20."""
    for _ in range(3):
        recording = record()
        short = recording.told.get("short", 0)
        if short <= most_short:
            break
        assert short == most_short + 1
        assert not most_short or "a thread was no longer stopped" in recording.summary
    return recording


def assert_both_parts_are_seen(recording):
    """The kernel tells user from system time by its tick, which is coarse in so short a run."""
    told = recording.told
    transfer, compute = recording.ms("transfer"), recording.ms("compute")
    true_share = told["transfer"] / (told["transfer"] + told["compute"])
    assert transfer + compute > 0, recording.summary
    assert transfer / (transfer + compute) == pytest.approx(true_share, abs=0.3), recording.summary
    assert 0.3 < (transfer + compute) / (told["transfer"] + told["compute"]) < 1.3
    recording.assert_stacks("compute", ["main", "compute"], least=10)
    recording.assert_stacks("transfer", ["main", "transfer"], least=told["transfer"] // 50)


@pytest.mark.parametrize("kind", REPEATABLE)
def test_calls_without_effect_are_never_short(lab, kind):
    recording = by_ptrace(lab, lab.build("transfers"), kind)
    assert recording.told["short"] == 0 and CUT not in recording.summary
    assert_both_parts_are_seen(recording)


@pytest.mark.parametrize("kind", UNREPEATABLE)
def test_other_calls_are_cut_once_at_most(lab, kind):
    """The kernel's count of system time, which weighs these samples, may lag by 25 ms."""
    command = [lab.build("transfers"), kind, "1500"]
    recording = best_of_three(lambda: by_ptrace(lab, *command), most_short=1)
    note = f"in transfers, {'write' if kind == 'terminal' else kind} {CUT}"
    assert recording.told["short"] <= (note in recording.summary)
    assert_both_parts_are_seen(recording)


@modes(["ptrace", "user"])
def test_dd_copies_every_byte(lab, mode):
    lab.record(mode, "dd", "if=/dev/urandom", "of=copy", "bs=1M", "count=50")
    assert (lab.folder / "copy").stat().st_size == 50 << 20


@pytest.mark.parametrize("kind", ["impatient", "past_end"])
def test_a_call_that_is_short_by_itself_gets_no_note(lab, kind):
    recording = by_ptrace(lab, lab.build("transfers"), kind, "20000", "0")
    assert recording.told["short"] > 1000 and CUT not in recording.summary


def test_a_thread_with_too_many_call_sites_is_left_alone(lab):
    recording = by_ptrace(lab, lab.build("transfers"), "copy_file_range", "12000", "0", "200")
    need(recording.told["short"], "a file system that copies through a pipe")
    assert recording.told["short"] == 25
    assert "a thread was no longer stopped" in recording.summary


@needs_two_cpus
def test_sprof_keeps_to_its_own_cpus_and_says_what_that_costs(lab):
    apart = ["--affinity", "0", "--profiler-affinity", "1"]
    recording = by_ptrace(lab, *apart, lab.build("transfers"), "copy_file_range", "2000", "50")
    need(recording.told["short"], "a file system that copies through a pipe")
    assert recording.told["short"] == 1
    assert "--profiler-affinity, a cpuset or its real-time priority forbade" in recording.summary


def test_a_huge_repeated_call_ends_and_the_code_after_it_is_sampled(lab):
    recording = by_ptrace(lab, lab.build("leaf_after_call"), "getrandom")
    assert recording.told["short"] == 0
    assert 400 < recording.ms("call_and_compute", "self") < 750


def test_code_that_cannot_be_told_from_a_write_is_noted(lab):
    recording = by_ptrace(lab, lab.build("leaf_after_call"), "write")
    assert "code that calls nothing after a large write was not sampled" in recording.summary


@modes(["ptrace", "user"])
@pytest.mark.parametrize("way", ["inline", "crowded", "worker", "unused"])
def test_io_uring_reads_are_never_short(lab, mode, way):
    recording = best_of_three(lambda: by_ptrace(lab, lab.build("uring"), way, mode=mode), 0)
    need("short" in recording.told, "io_uring")
    assert recording.told["short"] == 0
    assert 0.3 < recording.ms("compute") / recording.told["compute"] < 1.6, recording.summary
    assert way != "unused" or "io_uring_enter has no stack" not in recording.summary


def test_time_in_a_submission_goes_to_no_threads_code(lab):
    """procfs does not tell which of the threads submits."""
    recording = by_ptrace(lab, lab.build("uring"), "threaded", "2500")
    need("short" in recording.told, "io_uring")
    assert 0.3 < recording.ms("compute") / recording.told["compute"] < 1.6, recording.summary
    assert recording.ms("bystander") == pytest.approx(recording.told["bystander"], rel=0.2)
