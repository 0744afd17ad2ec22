"""Who woke whom, as the BPF engine records it.

A kernel does not run the BPF program for every wake-up by an interrupt, and sprof then says that
the waker was not seen. So each test of a timer has many waits.
"""

import os
import pathlib
import socket
import time

import pytest
from harness import Recording, has_in_order


def wakes_of(recording, function):
    rows = [row for row in recording.facts["wakers"] if function in row["stack"].split(" < ")]
    return sorted(rows, key=lambda row: -row["wait_ns"])


def waited_ms(rows):
    return sum(row["wait_ns"] for row in rows) / 1e6


def assert_woken_by(recording, function, waker, least_ms=250):
    rows = wakes_of(recording, function)
    right = [row for row in rows if row["waker"] == waker]
    assert waited_ms(right) > max(least_ms, 0.9 * waited_ms(rows)), rows
    return right[0]


def test_the_holder_of_a_lock_that_keeps_no_owner(lab):
    recording = lab.record("bpf", lab.build("wakers"), "lock")
    for holder in "hold_long", "hold_briefly":
        rows = [
            row
            for row in wakes_of(recording, "take_from")
            if has_in_order(row["waker_stack"].split(" < "), ["release", holder])
        ]
        assert waited_ms(rows) == pytest.approx(recording.told[holder], rel=0.15)
    assert "hold_long" in recording.summary


def test_waiters_that_only_pass_a_lock_on_are_not_blamed(lab):
    rows = wakes_of(lab.record("bpf", lab.build("wakers"), "queue"), "queue_up")
    assert "hold_long" in rows[0]["waker_stack"] and waited_ms(rows[:1]) > 0.8 * waited_ms(rows)


def test_the_table_adds_up_to_the_waiting_time(lab):
    recording = lab.record("bpf", lab.build("wakers"), "lock")
    total_ms = recording.ms("take_from", "wait_total")
    assert total_ms > 400
    assert waited_ms(wakes_of(recording, "take_from")) == pytest.approx(total_ms, rel=0.01)


@pytest.mark.parametrize("way", ["pipe", "socket"])
def test_a_writer_in_another_followed_process(lab, way):
    recording = lab.record("bpf", lab.build("wakers"), way)
    row = assert_woken_by(recording, "consume", "thread")
    assert row["waker_pid"] != row["pid"] == recording.told["pid"]
    assert has_in_order(row["waker_stack"].split(" < "), ["produce", "main", "_start"])
    flows = [event for event in recording.events() if event["cat"] == "wake" and event["ph"] == "s"]
    assert sum(event["pid"] == row["waker_pid"] for event in flows) >= 10


def test_a_timer_is_not_blamed_on_the_thread_that_it_interrupts(lab):
    recording = lab.record("bpf", "--affinity", "0", lab.build("wakers"), "timer")
    assert_woken_by(recording, "sleep_ms", "timer")


def test_a_disk(lab):
    if not pathlib.Path(f"/sys/dev/block/{device_of(lab.folder)}").exists():
        pytest.skip("it needs TMPDIR on a disk")
    assert_woken_by(lab.record("bpf", lab.build("wakers"), "disk"), "write_through", "disk", 20)


def device_of(path):
    device = os.stat(path).st_dev
    return f"{os.major(device)}:{os.minor(device)}"


def loopback_pair():
    with socket.create_server(("127.0.0.1", 0)) as server:
        ours = socket.create_connection(server.getsockname())
        return ours, server.accept()[0]


@pytest.mark.parametrize(
    "connect, waker", [(socket.socketpair, "another process"), (loopback_pair, "network")]
)
def test_a_sender_that_is_not_followed(lab, connect, waker):
    ours, theirs = connect()
    with ours, theirs:
        recorder = lab.start_recording("bpf", lab.build("wakers"), "input", stdin=theirs)
        assert recorder.stdout.readline().startswith("pid=")
        for _ in range(12):
            time.sleep(0.03)
            ours.send(b"x")
    assert not assert_woken_by(lab.finish(recorder), "consume", waker)["waker_stack"]


def test_a_wait_that_outlasts_its_file(lab):
    lab.record("bpf", "--every", "0.5", lab.build("sleepers"), "1250")
    files = [Recording(lab, path=f"out-{number}.spr") for number in [1, 2, 3]]
    for recording, waker in zip(files, ["not woken", "not woken", "timer"]):
        assert_woken_by(recording, "doze", waker)


def test_a_wait_that_began_before_auto_took_bpf(lab):
    lab.recorder("bpf")
    recording = lab.record("auto", lab.build("sleepers"), "1500")
    assert_woken_by(recording, "doze", "timer")
    # The table starts where BPF took over.
    assert waited_ms(wakes_of(recording, "doze")) < 0.99 * recording.ms("doze", "wait_total")
