"""The cost of libsprof's scopes, and of traced calls."""

import os
import pathlib
import re
import statistics

from rig import HERE, Rig, run, show, told


def scopes(rig: Rig) -> None:
    """A scope of libsprof's, in ns, over nine million on each thread"""
    library = pathlib.Path(rig.binary).parent / "src" / "runtime"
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
        outputs = [run(*command) for _ in range(rig.rounds)]
        names = re.findall(r"^(\w+)=", outputs[0], re.M)
        return {n: statistics.median(told(output, n) for output in outputs) for n in names}

    sprof = [*rig.sprof("auto"), "--no-trace"]
    idle_ways: dict[str, list[str]] = {"no profiler": [], "paused": [*sprof, "--api"]}
    for what, prefix in idle_ways.items():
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
        if command[0] == rig.binary:
            facts = rig.facts()
            lost = facts["events"]["lost"]
            size = os.path.getsize("out.spr") / facts["scopes"][0]["count"]
            show("  lost; bytes a scope", f"{lost}; {size:.2f}", "none lost", not lost)


def tracing(rig: Rig) -> None:
    """Ten million traced calls: the ns that each adds, and the bytes, beside uftrace"""
    ways: list[tuple[str, list[str], list[str]]] = [
        ("patched", [], ["-P", "."]),
        ("hooks", ["-finstrument-functions"], []),
    ]
    for way, flags, patching in ways:
        run("gcc", "-O2", "-g", *flags, str(HERE / "calls.c"), "-o", "calls")
        commands: list[list[str]] = [
            [],
            [*rig.sprof("auto"), "--mode", "trace", "--trivial"],
            ["uftrace", "record", "--no-libcall", "--no-event", *patching],
        ]
        rounds = [[told(run(*c, "./calls"), "call") for c in commands] for _ in range(rig.rounds)]
        alone, ours, theirs = (statistics.median(times) for times in zip(*rounds))
        ratio = (ours - alone) / (theirs - alone)
        figure = f"{ours - alone:.1f} to {theirs - alone:.1f}: {ratio:.2f} x"
        show(f"{way}, time", figure, "at most 0.5", ratio <= 0.5)
        size = os.path.getsize("out.spr") + os.path.getsize("out.trace.json")
        peer = sum(path.stat().st_size for path in pathlib.Path("uftrace.data").iterdir())
        figure = f"{size} to {peer}: 1/{peer / size:.0f}"
        show(f"{way}, bytes with the trace", figure, "at most 1/100", size * 100 <= peer)
        facts = rig.facts()
        left = max(row["total_ns"] for row in facts["calls"]) / facts["tracing"]["calls"]
        show(f"{way}, left after taking the hooks off", f"{left:.1f}, against {alone:.1f} alone")
