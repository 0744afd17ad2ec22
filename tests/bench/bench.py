"""Measures sprof at 1000 Hz. Rounds are interleaved, and figures are medians within one run."""

import argparse
import json
import os
import pathlib
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from typing import Any

HERE = pathlib.Path(__file__).resolve().parent
WORKLOADS = HERE / "workloads"
TARGETS = HERE.parent / "targets"
ENGINES = ["perf", "ptrace"]
PROGRAMS = {
    "python3": ["/usr/bin/python3", f"{WORKLOADS}/parse_stdlib.py", "3"],
    "g++": ["g++", "-O2", "-c", f"{WORKLOADS}/templates.cpp", "-o", "/dev/null"],
    "sqlite3": ["sqlite3", ":memory:", f".read '{WORKLOADS}/query.sql'"],
}
PERF_REPORT_LIMIT_S = 60


def run(*command: str) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def perf_record(stack_bytes: int) -> list[str]:
    graph = f"dwarf,{stack_bytes}"
    return ["perf", "record", "-q", "-N", "-F", "1000", "--call-graph", graph, "-o", "perf.data"]


def show(what: str, figure: str, goal: str = "", met: bool = True) -> None:
    verdict = f"  ({'met' if met else 'MISSED'}: {goal})" if goal else ""
    print(f"  {what:<46}{figure}{verdict}", flush=True)


def told(output: str, name: str) -> float:
    return float(re.findall(rf"^{name}[= ]([\d.]+)", output, re.M)[0])


class Bench:
    def __init__(self, binary: str, rounds: int) -> None:
        self.binary, self.rounds = binary, rounds
        sources = [WORKLOADS / "stall.c", HERE / "bare_ptrace.c"]
        for source in sources + [TARGETS / f"{name}.c" for name in ["shares", "waits", "crowd"]]:
            run("gcc", "-O2", "-g", "-D_GNU_SOURCE", "-pthread", str(source), "-o", source.stem)

    def sprof(self, engine: str) -> list[str]:
        return [self.binary, "-silent", "--engine", engine, "-o", "out.spr"]

    def facts(self) -> Any:
        return json.loads(run(self.binary, "report", "out.spr", "--format", "json"))

    def worst_share_error(self) -> float:
        shares = {row["name"]: float(row["total_percent"]) for row in self.facts()["functions"]}
        return max(abs(shares[n] - s) for n, s in [("sixty", 60), ("thirty", 30), ("ten", 10)])

    def shares(self) -> None:
        """Worst error on a 60/30/10 split"""
        for engine in ENGINES:
            run(*self.sprof(engine), "./shares", "2000")
            errors = {"launch": self.worst_share_error()}
            with subprocess.Popen(["./shares", "2500"], stdout=subprocess.DEVNULL) as target:
                run(*self.sprof(engine), "-p", str(target.pid), "--duration", "2")
            errors["attach"] = self.worst_share_error()
            for way, error in errors.items():
                show(f"{engine}, {way}", f"{error:.2f} points", "at most 3", error <= 3)

    def whole(self) -> None:
        """Stacks that reach their root"""
        for name, command in PROGRAMS.items():
            for engine in ["auto", *ENGINES]:
                run(*self.sprof(engine), "--no-trace", *command)
                samples = self.facts()["samples"]
                whole = 100 - 100 * samples["truncated"] / samples["cpu"]
                figure = f"{whole:.2f} % of {samples['cpu']}, {samples['discarded']} discarded"
                show(f"{name}, {engine}", figure, "at least 99.5", whole >= 99.5)

    def stall(self) -> None:
        """Time taken from `stall 1 30`, less that of an unprofiled run"""
        ways: dict[str, list[str]] = {
            "alone": [],
            "perf record, 64 KB": perf_record(65528),
            "sprof, perf events": self.sprof("perf"),
            **{f"bare ptrace, {at}": ["./bare_ptrace", at] for at in ["free", "same", "other"]},
            "sprof, ptrace": self.sprof("ptrace"),
        }
        lost: dict[str, list[float]] = {way: [] for way in ways}
        for _ in range(3 * self.rounds):
            for way, prefix in ways.items():
                lost[way].append(told(run(*prefix, "./stall", "1", "30"), "lost"))
        alone = statistics.median(lost.pop("alone"))
        taken = {way: statistics.median(values) - alone for way, values in lost.items()}
        for way, share in taken.items():
            show(way, f"{share:.2f} %")
        ratio = taken["sprof, perf events"] / taken["perf record, 64 KB"]
        show("perf events, to perf record", f"{ratio:.2f} x", "at most 1", ratio <= 1)
        ratio = taken["sprof, ptrace"] / min(v for way, v in taken.items() if "bare" in way)
        show("ptrace, to the best bare loop", f"{ratio:.2f} x", "at most 1.3", ratio <= 1.3)

    def seconds_after_exit(self, command: Sequence[str]) -> float:
        script = '"$@" > /dev/null; date +%s.%N'
        exited = float(run(*self.sprof("auto"), "sh", "-c", script, "sh", *command))
        return time.time() - exited

    def finish(self) -> None:
        """From the program's exit to finished files, and their size"""
        for name, command in PROGRAMS.items():
            ours = statistics.median(self.seconds_after_exit(command) for _ in range(3))
            run(*perf_record(8192), *command)
            started = time.monotonic()
            report = ["perf", "report", "--stdio", "--inline", "--no-children", "-s", "sym,srcline"]
            limit = ["timeout", "-s", "KILL", str(PERF_REPORT_LIMIT_S)]
            quiet = subprocess.DEVNULL
            status = subprocess.run([*limit, *report], stdout=quiet, stderr=quiet).returncode
            theirs = time.monotonic() - started
            over = "over " if status else ""
            figure = f"{ours:.3f} s to {over}{theirs:.1f} s: {ours / theirs:.4f} x"
            show(f"{name}, to perf report", figure, "at most 0.2", ours / theirs <= 0.2)
            size, samples = os.path.getsize("out.spr"), self.facts()["samples"]["cpu"]
            times = os.path.getsize("perf.data") / size
            figure = f"1/{times:.0f}; {size / samples:.0f} bytes a sample"
            show(f"{name}, .spr to perf.data", figure, "at most 1/50", times >= 50)

    def waits(self) -> None:
        """A program that waits 70 % of the time, and one busy thread among 1,000 idle ones"""
        for engine in ENGINES:
            output = run(*self.sprof(engine), "./waits", "300")
            truth = 100 / (1 + told(output, "running") / told(output, "waiting"))
            times = self.facts()["time_ns"]
            seen = 100 * times["wait"] / (times["wait"] + times["cpu"])
            figure = f"{seen:.1f} % where it measured {truth:.1f}"
            show(f"{engine}, waiting", figure, "within 5", abs(seen - truth) <= 5)
            output = run(*self.sprof(engine), "./crowd", "1", "1000", "5000")
            facts = self.facts()
            busy = max(facts["threads"], key=lambda row: float(row["self"]))
            report = run(
                self.binary, "report", "out.spr", "--format=json", f"--thread={busy['tid']}"
            )
            due = facts["time_ns"]["program_cpu"] / facts["period_ns"]
            due = min(due, told(output, "main") * 1e6 / facts["period_ns"])
            kept = 100 * json.loads(report)["samples"]["cpu"] / due
            show(f"{engine}, busy thread's samples", f"{kept:.1f} %", "at least 95", kept >= 95)
            cost = self.steady_core_percent(engine, "1000")
            show(f"{engine}, sprof's use of a core", f"{cost:.1f} %", "at most 10", cost <= 10)
        for idle in "10", "1000":
            cost = self.steady_core_percent("ptrace", idle, "--threads", "monte-carlo")
            show(f"ptrace, Monte-Carlo, {idle} idle threads", f"{cost:.1f} % of a core")

    def steady_core_percent(self, engine: str, idle: str, *options: str) -> float:
        command = [*self.sprof(engine), *options, "./crowd", "1", idle, "5000"]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as sprof:
            readings = []
            for pause in 1, 3:
                time.sleep(pause)
                counts = pathlib.Path(f"/proc/{sprof.pid}/task").glob("*/schedstat")
                readings.append(sum(int(path.read_text().split()[0]) for path in counts))
        return (readings[1] - readings[0]) / 3e7

    def attach(self) -> None:
        """The longest pause of a busy thread among 1,000, attached to under ulimit -n 1024"""
        source = HERE / "longest_pause.c"
        run("gcc", "-O2", "-pthread", str(source), "-o", source.stem)
        pauses: dict[bool, list[float]] = {False: [], True: []}
        for attaches in [False, True] * self.rounds:
            with subprocess.Popen("./longest_pause", stdout=subprocess.PIPE, text=True) as target:
                assert target.stdout and target.stdout.readline()
                if attaches:
                    limit = ["prlimit", "--nofile=1024"]
                    run(*limit, *self.sprof("auto"), "-p", str(target.pid), "--duration", "1")
                pauses[attaches].append(told(target.stdout.read(), "longest"))
        show("alone", f"{statistics.median(pauses[False]):.2f} ms")
        longest = statistics.median(pauses[True])
        show("attached", f"{longest:.2f} ms", "at most 10", longest <= 10)

    def scopes(self) -> None:
        """A scope of libsprof's, in ns, over nine million on each thread"""
        library = pathlib.Path(self.binary).parent / "src" / "runtime"
        flags = ["-O2", "-D_GNU_SOURCE", f"-I{HERE.parents[1]}/include", f"-L{library}"]
        run(
            "gcc",
            *flags,
            str(HERE / "scopes.c"),
            "-lsprof",
            f"-Wl,-rpath,{library}",
            "-o",
            "scopes",
        )

        def medians(*command: str) -> dict[str, float]:
            outputs = [run(*command) for _ in range(self.rounds)]
            names = re.findall(r"^(\w+)=", outputs[0], re.M)
            return {n: statistics.median(told(output, n) for output in outputs) for n in names}

        sprof = [*self.sprof("auto"), "--no-trace"]
        for what, prefix in [("no profiler", []), ("paused", [*sprof, "--api"])]:
            ns = medians(*prefix, "./scopes", "1")
            idle = max(ns["scope"] - ns["empty"], 0)
            show(f"idle, {what}", f"{idle:.2f}", "at most 2", idle <= 2)
        ways = {
            "under sprof, one thread": [*sprof, "./scopes", "1"],
            "under sprof, two threads": [*sprof, "./scopes", "2"],
            "own trace in memory, one thread": ["./scopes", "1", "memory"],
            "own trace in memory, two threads": ["./scopes", "2", "memory"],
            "own trace streamed, one thread": ["./scopes", "1", "stream"],
        }
        for what, command in ways.items():
            ns = medians(*command)
            print(f"  {what}")
            for clock, key in [("CPU", "cpu_"), ("elapsed", "")]:
                scope, reads, peer = (ns[key + name] for name in ["scope", "ticks", "fprintf"])
                figure = f"{scope:.1f}; two reads {reads:.1f}; fprintf {peer:.0f}"
                met = scope <= min(reads + 10, peer / 10)
                show(f"  {clock}", figure, "reads + 10, and a tenth of fprintf", met)
            if command[0] == self.binary:
                facts = self.facts()
                lost = facts["events"]["lost"]
                size = os.path.getsize("out.spr") / facts["scopes"][0]["count"]
                show("  lost; bytes a scope", f"{lost}; {size:.2f}", "none lost", not lost)

    def tracing(self) -> None:
        """Ten million traced calls: the ns that each adds, and the bytes, beside uftrace"""
        for way, flags, patching in [
            ("patched", [], ["-P", "."]),
            ("hooks", ["-finstrument-functions"], []),
        ]:
            run("gcc", "-O2", "-g", *flags, str(HERE / "calls.c"), "-o", "calls")
            commands = [
                [],
                [*self.sprof("auto"), "--mode", "trace", "--trivial"],
                ["uftrace", "record", "--no-libcall", "--no-event", *patching],
            ]
            rounds = [
                [told(run(*c, "./calls"), "call") for c in commands] for _ in range(self.rounds)
            ]
            alone, ours, theirs = (statistics.median(times) for times in zip(*rounds))
            ratio = (ours - alone) / (theirs - alone)
            figure = f"{ours - alone:.1f} to {theirs - alone:.1f}: {ratio:.2f} x"
            show(f"{way}, time", figure, "at most 0.5", ratio <= 0.5)
            size = os.path.getsize("out.spr") + os.path.getsize("out.trace.json")
            peer = sum(path.stat().st_size for path in pathlib.Path("uftrace.data").iterdir())
            figure = f"{size} to {peer}: 1/{peer / size:.0f}"
            show(f"{way}, bytes with the trace", figure, "at most 1/100", size * 100 <= peer)
            facts = self.facts()
            left = max(row["total_ns"] for row in facts["calls"]) / facts["tracing"]["calls"]
            show(
                f"{way}, left after taking the hooks off", f"{left:.1f}, against {alone:.1f} alone"
            )


def main() -> None:
    measures = ["shares", "whole", "stall", "finish", "waits", "attach", "scopes", "tracing"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("measures", nargs="*", help=f"of {', '.join(measures)}; all by default")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_intermixed_args()
    if unknown := set(options.measures) - set(measures):
        parser.error(f"there is no measure {unknown.pop()}")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        bench = Bench(options.binary, options.rounds)
        for name in options.measures or measures:
            measure: Callable[[], None] = getattr(bench, name)
            print(measure.__doc__)
            measure()


if __name__ == "__main__":
    main()
