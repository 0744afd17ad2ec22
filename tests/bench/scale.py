"""Long recordings, and files of millions of samples."""

import json
import pathlib
import statistics

from rig import HERE, WORKLOADS, Rig, cost_of, peak_mib, run, show


def python(seconds: int) -> list[str]:
    return ["/usr/bin/python3", f"{WORKLOADS}/parse_stdlib.py", str(seconds)]


def memory(rig: Rig) -> None:
    """Peak memory after 20, 40 and 60 s at 20,000 Hz: as many samples as 20 minutes give"""
    for name, command in {"stall": ["./stall", "61", "30"], "python3": python(62)}.items():
        peaks = peak_mib(
            [*rig.sprof("auto"), "--no-trace", "--rate", "20000", *command], [20, 40, 60]
        )
        figure = ", ".join(f"{peak:.1f}" for peak in peaks) + " MiB"
        show(name, figure, "flat, within 5 %", peaks[2] <= 1.05 * peaks[1])


def reading(rig: Rig) -> None:
    """One and ten million samples, made by repeating those of 10 s of python3 at 20,000 Hz"""
    run(*rig.sprof("auto"), "--no-trace", "--rate", "20000", *python(10))
    stretch = pathlib.Path(rig.binary).parent / "tests" / "stretch"
    for name, count in ("small", 10**6), ("large", 10**7):
        run(str(stretch), "out.spr", f"{name}.spr", str(count))
    commands = {"report": ["report"], "report, JSON": ["report", "--format", "json"]}
    for form in "folded", "pprof", "callgrind", "trace", "gecko", "html":
        commands[f"export, {form}"] = ["export", "--format", form]
    for what, words in commands.items():
        rounds = [
            [cost_of(rig.binary, *words, f"{n}.spr") for n in ("small", "large")] for _ in range(3)
        ]
        small, large = (statistics.median(cost[0] for cost in costs) for costs in zip(*rounds))
        megabytes = rounds[0][1][2] * 1.048576
        figure = f"{small:.2f} and {large:.2f} s: {large / small:.1f} x; {megabytes:.0f} MB"
        most_megabytes = {"report": 500, "html": 300}.get(
            words[0] if words[0] == "report" else words[-1]
        )
        met = large <= 11 * small and (
            not most_megabytes or (large < 3 and megabytes < most_megabytes)
        )
        show(what, figure, f"11 x; 3 s and {most_megabytes} MB" if most_megabytes else "11 x", met)
    script = HERE.parent / "readers" / "viewer_speed.mjs"
    for name, size, most_to_open in ("small", "a million", 2000), ("large", "ten million", 10000):
        run(rig.binary, "view", f"{name}.spr", "--no-open")
        for what, ms in json.loads(run("node", str(script), f"{name}.html")).items():
            most = most_to_open if what == "open" else 100
            show(f"viewer, {size}: {what}", f"{ms:.0f} ms", f"under {most}", ms < most)
