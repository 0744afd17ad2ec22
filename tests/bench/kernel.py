"""What sprof sees as root: the kernel's functions, and processes that live for a moment."""

import collections
import re
import statistics

from rig import Rig, peak_mib, run, show

KERNEL_WORK = {
    "page faults": ["sh", "-c", "for i in 1 2 3 4 5 6; do ./states faults; done"],
    "dd": ["dd", "if=/dev/urandom", "of=/dev/null", "bs=1M", "count=2000"],
}


def shares_by_perf(command: list[str]) -> collections.Counter[str]:
    run("perf", "record", "-q", "-N", "-F", "1000", "-o", "perf.data", *command)
    lines = run("perf", "script", "-F", "ip,sym,dso").splitlines()
    shares = collections.Counter[str]()
    for found in (re.search(r"(\w+)\S* \(\[kernel", line) for line in lines):
        if found:
            shares[found[1]] += 1
    return collections.Counter({name: 10_000 * n // len(lines) for name, n in shares.items()})


def shares_by_sprof(rig: Rig, engine: str, command: list[str]) -> collections.Counter[str]:
    run(*rig.sprof(engine), *command)
    rows = rig.facts("out.spr", "--kernel")["functions"]
    kept = (row for row in rows if row["module"].startswith("[kernel]"))
    return collections.Counter({row["name"]: round(100 * row["self_percent"]) for row in kept})


def kernel(rig: Rig) -> None:
    """The worst difference from perf, in points, among the kernel's ten hottest functions"""
    for name, command in KERNEL_WORK.items():
        sums = collections.defaultdict[str, collections.Counter[str]](collections.Counter)
        for _ in range(rig.rounds):
            for way in "perf", "perf again":
                sums[way].update(shares_by_perf(command))
            for engine in "bpf", "perf":
                sums[f"sprof, {engine}"].update(shares_by_sprof(rig, engine, command))
        theirs = sums.pop("perf")
        for way, ours in sums.items():
            hottest = {function for s in [ours, theirs] for function, _ in s.most_common(10)}
            worst = max(hottest, key=lambda function: abs(ours[function] - theirs[function]))
            points = abs(ours[worst] - theirs[worst]) / 100 / rig.rounds
            show(f"{name}: {way}", f"{points:.1f}, in {worst}", "at most 3", points <= 3)


def brief(rig: Rig) -> None:
    """Short lives: the CPU time that samples cover, and the share of whole stacks"""
    cases = {
        "1,000 children": ["./brief", "children", "1000"],
        "threads of 100 us": ["./brief", "threads", "10000"],
        "a shell loop": ["sh", "-c", "for i in $(seq 600); do /bin/true; sed q < /dev/null; done"],
    }
    for name, command in cases.items():
        for engine in "bpf", "auto":
            covered, whole = [], []
            for _ in range(rig.rounds):
                run(*rig.sprof(engine), *command)
                times, samples = (rig.facts()[key] for key in ["time_ns", "samples"])
                covered.append(100 * times["covered_cpu"] / times["program_cpu"])
                whole.append(100 - 100 * samples["truncated"] / samples["cpu"])
            share = statistics.median(covered)
            figure = f"{share:.1f} % covered; {statistics.median(whole):.1f} % whole"
            show(f"{name}, {engine}", figure, "at least 95", share >= 95)


def churn(rig: Rig) -> None:
    """Peak memory after 20, 60 and 100 s of short processes, under --all in a PID namespace"""
    own = ["unshare", "--pid", "--fork", "--mount-proc", "--kill-child"]
    script = f"./brief children 1e9 & exec {' '.join(rig.sprof('bpf'))} --no-trace --all"
    command = [*own, "sh", "-c", f"{script} --duration 101"]
    peaks = peak_mib(command, [20, 60, 100], of_child=True)
    figure = ", ".join(f"{peak:.1f}" for peak in peaks) + " MiB"
    count = len(rig.facts()["processes"])
    show(f"{count} processes with samples", figure, "flat, within 5 %", peaks[2] <= 1.05 * peaks[1])
