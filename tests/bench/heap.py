"""--events heap, beside heaptrack."""

import statistics
from collections.abc import Callable

from rig import PROGRAMS, TARGETS, Rig, cost_of, run, show, told

SITES = ["busy", "varied", "rare", "kept", "held", "other_thread"]
PARSING = """import ast, inspect
source = inspect.getsource(inspect)
for _ in range(50):
    ast.parse(source)
"""


def recorder(rig: Rig) -> list[str]:
    return [*rig.sprof("auto"), "--events", "heap"]


def worst_error(rig: Rig, output: str) -> float:
    """In percent, over the calls and bytes of each site of the target."""
    rows = {
        row["stack"].removeprefix("take < ").split(" < ")[0]: row for row in rig.facts()["heap"]
    }
    errors: list[float] = [
        abs(rows[site][key] / told(output, f"{site}_{name}") - 1)
        for site in SITES
        for key, name in [("count", "calls"), ("bytes", "bytes")]
    ]
    return 100 * max(errors)


def compare(rig: Rig, what: str, program: list[str], seconds_of: Callable[..., float]) -> None:
    ways: list[list[str]] = [[], recorder(rig), ["heaptrack", "-o", "peer"]]
    commands = [["env", "PYTHONMALLOC=malloc", *way, *program] for way in ways]
    rounds = [[seconds_of(*command) for command in commands] for _ in range(rig.rounds)]
    alone, ours, theirs = (statistics.median(times) for times in zip(*rounds))
    ratio = (ours - alone) / (theirs - alone)
    calls = rig.facts()["allocations"]["calls"]
    figure = f"{alone:.2f} + {ours - alone:.2f} to {theirs - alone:.2f}: {ratio:.2f} x"
    show(f"{what}, {calls / 1e6:.1f} M calls", figure, "at most 0.5", ratio <= 0.5)


def whole_run(*command: str) -> float:
    return cost_of(*command)[0]


def inside_main(*command: str) -> float:
    return told(run(*command), "elapsed_ms") / 1000


def heap(rig: Rig) -> None:
    """Allocations: the seconds alone, and those gained beside heaptrack's; and the error by site"""
    run("gcc", "-O2", "-g", "-pthread", str(TARGETS / "allocates.c"), "-o", "allocates")
    short = ["./allocates", "350000"]
    compare(rig, "a short loop, inside main", short, inside_main)
    compare(rig, "a short loop, whole run", short, whole_run)
    compare(rig, "a long loop, whole run", ["./allocates", "5000000"], whole_run)
    compare(rig, "sqlite3, whole run", PROGRAMS["sqlite3"], whole_run)
    compare(rig, "python3, whole run", ["/usr/bin/python3", "-c", PARSING], whole_run)
    error = max(worst_error(rig, run(*recorder(rig), *short)) for _ in range(rig.rounds))
    show("the worst site's calls or bytes", f"{error:.1f} % off", "at most 5", error <= 5)
