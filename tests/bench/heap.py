"""--events heap, beside heaptrack."""

import pathlib
import statistics

from rig import PROGRAMS, TARGETS, Rig, cost_of, run, show, told

SITES = ["busy", "varied", "rare", "kept", "held", "other_thread"]


def worst_error(rig: Rig, output: str) -> float:
    """In percent, over the calls and bytes of each site of the target."""
    rows = {
        row["stack"].removeprefix("take < ").split(" < ")[0]: row for row in rig.facts()["heap"]
    }
    return 100 * max(
        abs(rows[site][key] / told(output, f"{site}_{name}") - 1)
        for site in SITES
        for key, name in [("count", "calls"), ("bytes", "bytes")]
    )


def heap(rig: Rig) -> None:
    """Allocations: the seconds that a whole run gains, beside heaptrack; and the error by site"""
    run("gcc", "-O2", "-g", "-pthread", str(TARGETS / "allocates.c"), "-o", "allocates")
    ours = [*rig.sprof("auto"), "--events", "heap"]
    programs = {
        "a loop, short": ["./allocates", "350000"],
        "a loop, long": ["./allocates", "5000000"],
        "sqlite3": PROGRAMS["sqlite3"],
        "python3 on malloc": PROGRAMS["python3"],
    }
    for name, program in programs.items():
        ways: list[list[str]] = [[], ours, ["heaptrack", "-o", "peer"]]
        commands = [["env", "PYTHONMALLOC=malloc", *way, *program] for way in ways]
        rounds = [[cost_of(*command)[0] for command in commands] for _ in range(rig.rounds)]
        alone, with_us, with_peer = (statistics.median(times) for times in zip(*rounds))
        ratio = (with_us - alone) / (with_peer - alone)
        calls = rig.facts()["allocations"]["calls"]
        figure = f"{alone:.2f} + {with_us - alone:.2f} to {with_peer - alone:.2f}: {ratio:.2f} x"
        show(f"{name}, {calls:,} allocations", figure, "at most 0.5", ratio <= 0.5)
        for path in pathlib.Path().glob("peer.*"):
            path.unlink()
    error = max(worst_error(rig, run(*ours, "./allocates", "350000")) for _ in range(rig.rounds))
    show("the worst site's calls or bytes", f"{error:.1f} % off", "at most 5", error <= 5)
