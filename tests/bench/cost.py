"""What sampling costs, beside perf, samply and the least that the kernel's means allow."""

import functools
import os
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable, Sequence

from rig import ENGINES, PROGRAMS, WORKLOADS, Rig
from rig import cost_of, perf_record, run, show, steady_cpu_share, told

PERF_REPORT_LIMIT_S = 60
SAMPLY = ["samply", "record", "--save-only", "--rate", "1000", "-o", "samply.json.gz"]


@functools.cache
def peers() -> dict[str, list[str]]:
    has_samply = bool(shutil.which("samply"))
    if has_samply and subprocess.run([*SAMPLY, "true"], capture_output=True).returncode == 0:
        return {"perf": perf_record(8192), "samply": SAMPLY}
    show("samply", "will not run here" if has_samply else "is not installed")
    return {"perf": perf_record(8192)}


def medians(
    rounds: int, ways: dict[str, list[str]], measure: Callable[[list[str]], float]
) -> dict[str, float]:
    figures = [[measure(prefix) for prefix in ways.values()] for _ in range(rounds)]
    return dict(zip(ways, map(statistics.median, zip(*figures))))


def compare(what: str, ours: float, theirs: float | None, most: float) -> None:
    if theirs is not None:
        show(what, f"{ours / theirs:.3f} x", f"at most {most}", ours <= most * theirs)


def stall(rig: Rig) -> None:
    """Time taken from `stall 1 30`, less that of an unprofiled run"""
    ways: dict[str, list[str]] = {
        "alone": [],
        "bare event": ["./bare_event"],
        **peers(),
        "perf, 64 KB": perf_record(65528),
        "sprof, BPF": rig.sprof("bpf"),
        "sprof, perf events": rig.sprof("perf"),
        **{f"bare ptrace, {at}": ["./bare_ptrace", at] for at in ["free", "same", "other"]},
        "sprof, ptrace": rig.sprof("ptrace"),
        "sprof, auto as a user": rig.sprof_as_user("auto"),
    }
    lost = medians(3 * rig.rounds, ways, lambda way: told(run(*way, "./stall", "1", "30"), "lost"))
    alone = lost.pop("alone")
    taken = {way: share - alone for way, share in lost.items()}
    for way, share in taken.items():
        show(way, f"{share:.2f} %")
    compare("BPF, to the bare event", taken["sprof, BPF"], taken["bare event"], 1.15)
    compare("perf events, to the bare event", taken["sprof, perf events"], taken["bare event"], 1.2)
    best = min(share for way, share in taken.items() if "bare ptrace" in way)
    compare("ptrace, to the best bare loop", taken["sprof, ptrace"], best, 1.1)
    compare("auto as a user, to that loop", taken["sprof, auto as a user"], best, 1.0)


def cpu(rig: Rig) -> None:
    """The profiler's own CPU time for each sample, in the steady state"""
    python = ["/usr/bin/python3", f"{WORKLOADS}/parse_stdlib.py", "4.2"]
    for name, command in {"stall": ["./stall", "4.2", "30"], "python3": python}.items():
        ways = {"sprof": rig.sprof("bpf"), "with perf events": rig.sprof("perf"), **peers()}
        us = medians(rig.rounds, ways, lambda way: 1000 * steady_cpu_share([*way, *command]))
        count = len(run("perf", "script", "-G", "-F", "tid").splitlines())
        unwinding = 1e6 * cost_of("perf", "script", "--no-inline", "-F", "ip,sym")[1] / count
        figures = ", ".join(f"{way} {value:.1f} us" for way, value in us.items())
        show(name, f"{figures}, and {unwinding:.0f} us for perf to unwind")
        compare("  to perf record", us["sprof"], us["perf"], 1)
        compare("  to perf's two steps", us["sprof"], us["perf"] + unwinding, 0.1)
        compare("  to samply", us["sprof"], us.get("samply"), 0.7)


def seconds_after_exit(rig: Rig, command: Sequence[str]) -> float:
    script = '"$@" > /dev/null; date +%s.%N'
    exited = float(run(*rig.sprof("auto"), "sh", "-c", script, "sh", *command))
    return time.time() - exited


def finish(rig: Rig) -> None:
    """From the program's exit to finished files, and their size"""
    for name, command in PROGRAMS.items():
        ours = statistics.median(seconds_after_exit(rig, command) for _ in range(3))
        for peer in peers().values():
            run(*peer, *command)
        started = time.monotonic()
        report = ["perf", "report", "--stdio", "--inline", "--no-children", "-s", "sym,srcline"]
        limit = ["timeout", "-s", "KILL", str(PERF_REPORT_LIMIT_S)]
        quiet = subprocess.DEVNULL
        status = subprocess.run([*limit, *report], stdout=quiet, stderr=quiet).returncode
        theirs = time.monotonic() - started
        show(name, f"{ours:.3f} s; perf report {'over ' if status else ''}{theirs:.1f} s")
        compare("  to perf report", ours, theirs, 0.05)
        size = os.path.getsize("out.spr")
        times = os.path.getsize("perf.data") / size
        figure = f"{rig.bytes_a_sample():.0f}; 1/{times:.0f} of perf.data"
        show("  bytes a sample", figure, "at most 1/50", times >= 50)
        if "samply" in peers():
            compare("  bytes, to samply", size, os.path.getsize(SAMPLY[-1]), 1)


def seconds_of(command: list[str]) -> float:
    started = time.monotonic()
    run(*command)
    return time.monotonic() - started


def footprint(rig: Rig) -> None:
    """Peak memory on `stall`, and the time to profile `true`"""
    ways = {"sprof": rig.sprof("auto"), **peers()}
    mib = medians(rig.rounds, ways, lambda way: cost_of(*way, "./stall", "2", "30")[2])
    show("peak memory", ", ".join(f"{way} {value:.1f} MiB" for way, value in mib.items()))
    compare("  to samply", mib["sprof"], mib.get("samply"), 1)
    ms = medians(3 * rig.rounds, ways, lambda way: 1000 * seconds_of([*way, "true"]))
    show("true", ", ".join(f"{way} {value:.1f} ms" for way, value in ms.items()))
    compare("  to perf", ms["sprof"], ms["perf"], 0.02)
    compare("  to samply", ms["sprof"], ms.get("samply"), 0.1)


def stress(rig: Rig) -> None:
    """Hard cases: the program's time against its time alone, and what the samples cover"""
    children = "s=$(date +%s%N); for i in $(seq 1000); do /bin/true; done; "
    children += "echo took $(($(date +%s%N) - s))"
    cases = {"100,000 switches a second": ["./switches"], "1,000 children": ["sh", "-c", children]}
    most = dict(zip(cases, [1.05, 1.10]))
    for name, command in cases.items():
        ours = {f"sprof, {e}": [*rig.sprof(e), "-o", f"{e}.spr"] for e in ENGINES}
        ours["sprof, auto"] = [*rig.sprof("auto"), "-o", "auto.spr"]
        ours["sprof, auto as a user"] = rig.sprof_as_user("auto")
        ways = {"alone": list[str](), **peers(), **ours}
        took = medians(rig.rounds, ways, lambda way: told(run(*way, *command), "took"))
        alone = took.pop("alone")
        print(f"  {name}")
        for way, value in took.items():
            figure = f"{value / alone:.2f} x"
            if way in ours:
                times = rig.facts(ours[way][-1])["time_ns"]
                figure += f"; {100 * times['covered_cpu'] / times['program_cpu']:.0f} % covered"
            show(f"  {way}", figure)
        compare("  auto, to the program alone", took["sprof, auto"], alone, most[name])
        compare("  auto, to perf", took["sprof, auto"], took["perf"], 1)
    for engine in ENGINES:
        taken = told(run(*rig.sprof(engine), "--rate", "10000", "./stall", "5", "30"), "lost")
        facts = rig.facts()
        lost, count = facts["samples"]["lost"], facts["samples"]["cpu"]
        due = facts["time_ns"]["program_cpu"] / facts["period_ns"]
        figure = f"{lost} lost; {100 * count / due:.1f} % of those due; {taken:.0f} % taken"
        show(f"10,000 Hz, {engine}", figure, "none lost", not lost)
