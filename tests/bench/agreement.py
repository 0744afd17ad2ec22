"""Whether an ordinary user sees what root sees."""

import collections
import contextlib
import time
from collections.abc import Iterator, Sequence
from typing import Any

import servers
from rig import AS_USER, Rig, run, show

LOOPS = [servers.relay, servers.redis, servers.nginx, servers.postgres]
PLACES = {"two CPUs": ("0,1", 0), "one CPU": ("0", 0), "beside two loops": ("0,1", 2)}
WAYS: dict[str, tuple[list[str], str]] = {
    "root": ([], "perf"),
    "root again": ([], "perf"),
    "auto": (AS_USER, "auto"),
    "ptrace": (AS_USER, "ptrace"),
}
ROUND_S = "2"


class Sum:
    """The running time of several recordings."""

    def __init__(self) -> None:
        self.ns: dict[tuple[str, str], float] = collections.defaultdict(float)
        self.whole_ns = self.covered_ns = self.program_ns = 0

    def add(self, facts: Any) -> None:
        for row in facts["functions"]:
            for key in "self", "total":
                self.ns[row["name"], key] += row[key] * facts["period_ns"]
        self.whole_ns += facts["time_ns"]["cpu"]
        self.covered_ns += facts["time_ns"]["covered_cpu"]
        self.program_ns += facts["time_ns"]["program_cpu"]

    def share(self, key: tuple[str, str]) -> float:
        return 100 * self.ns.get(key, 0) / self.whole_ns


@contextlib.contextmanager
def busy_loops(placed: Sequence[str], count: int) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        for _ in range(count):
            stack.enter_context(servers.running(*placed, "./shares", "1e9"))
        yield


def record_each_way(rig: Rig, placed: Sequence[str], pid: int) -> dict[str, Sum]:
    sums = {way: Sum() for way in WAYS}
    time.sleep(0.5)
    for _ in range(rig.rounds):
        for way, (prefix, engine) in WAYS.items():
            options = ["-silent", "--no-trace", "--engine", engine, "-o", f"{way}.spr"]
            run(*placed, *prefix, "./sprof", *options, "-p", str(pid), "--duration", ROUND_S)
            sums[way].add(rig.facts(f"{way}.spr"))
    return sums


def compare(what: str, sums: dict[str, Sum]) -> None:
    truth = sums.pop("root")
    for way, seen in sums.items():
        worst = max({*truth.ns, *seen.ns}, key=lambda key: abs(seen.share(key) - truth.share(key)))
        error = seen.share(worst) - truth.share(worst)
        covered = 100 * seen.covered_ns / seen.program_ns
        figure = f"{error:+5.1f} points ({' '.join(worst)}); covers {covered:.1f} %"
        goal = "" if way == "root again" else "within 3; at least 95"
        show(f"{what}, {way}", figure, goal, abs(error) <= 3 and covered >= 95)


def agreement(rig: Rig) -> None:
    """The worst difference in a function's share, from perf events as root"""
    for loop in LOOPS:
        for place, (cpus, loop_count) in PLACES.items():
            placed = ["taskset", "-c", cpus]
            with loop(placed) as pid, busy_loops(placed, loop_count):
                compare(f"{loop.__name__}, {place}", record_each_way(rig, placed, pid))
