"""Spends 60, 30 and 10 % of its time in pure Python, numpy and json, under so many distinct frames.
With no counts, it prints those that give that split here."""

import json
import sys
import time

import numpy

NUMBERS = numpy.random.default_rng(1).random(50000)
DOCUMENT = [{"id": number, "tags": ["a", "b"], "score": number / 7} for number in range(500)]


def collatz(count):
    steps = 0
    for _ in range(count):
        number = 27
        while number != 1:
            number = number // 2 if number % 2 == 0 else 3 * number + 1
            steps += 1
    return steps


def sort(count):
    for _ in range(count):
        numpy.sort(NUMBERS)


def round_trip(count):
    for _ in range(count):
        json.loads(json.dumps(DOCUMENT))


def measure(counts):
    used = [0.0, 0.0, 0.0]
    started = time.monotonic()
    for _ in range(10):
        times = [time.thread_time()]
        collatz(counts[0])  # pure
        times.append(time.thread_time())
        sort(counts[1])  # numpy
        times.append(time.thread_time())
        round_trip(counts[2])  # json
        times.append(time.thread_time())
        used = [sum_ + end - start for sum_, start, end in zip(used, times, times[1:])]
    return time.monotonic() - started, used


def under_frames(depth, work):
    for number in range(depth):
        names = {"inner": work}
        exec(compile(f"def layer_{number}(): return inner()", f"layer_{number}.py", "exec"), names)
        work = names[f"layer_{number}"]
    return work()


if len(sys.argv) == 1:
    TRIAL = [500, 2, 5]
    seconds = zip(TRIAL, [1.2, 0.6, 0.2], measure(TRIAL)[1])
    print(*(round(count * wanted / taken) for count, wanted, taken in seconds))
else:
    elapsed, parts = under_frames(int(sys.argv[1]), lambda: measure(list(map(int, sys.argv[2:]))))
    print(f"elapsed={elapsed:.4f}")
    for name, part in zip(["pure", "numpy", "json"], parts):
        print(f"{name}={100 * part / sum(parts):.2f}")
