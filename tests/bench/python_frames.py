"""Python's frames: how right they are and what they cost, beside py-spy if that is on PATH."""

import shutil
import statistics
import subprocess

from cost import medians
from rig import WORKLOADS, Rig, run, show, told

PARTS = ["pure", "numpy", "json"]
PY_SPY = ["py-spy", "record", "--rate", "1000", "--format", "raw", "-o", "py-spy.txt"]


def mixed_program(depth: int) -> list[str]:
    shutil.copy(WORKLOADS / "mixed.py", ".")
    command = ["/usr/bin/python3", "mixed.py"]
    return [*command, str(depth), *run(*command).split()]


def ways_of(rig: Rig) -> dict[str, list[str]]:
    ways = {engine: rig.sprof(engine) for engine in ["bpf", "ptrace"]}
    return {**ways, "auto as a user": rig.sprof_as_user("auto")}


def python(rig: Rig) -> None:
    """A 60/30/10 split over pure Python, numpy and json: the worst line, and samples with frames"""
    command = mixed_program(0)
    source = (WORKLOADS / "mixed.py").read_text().splitlines()
    lines = {line.partition("# ")[2]: number for number, line in enumerate(source, 1)}
    for name, way in ways_of(rig).items():
        worst, framed = [], []
        for _ in range(rig.rounds):
            output = run(*way, *command)
            path = way[-1]
            rows = rig.facts(path, "--focus", "measure")["lines"]
            shares = {r["line"]: r["total_percent"] for r in rows if r["function"] == "measure"}
            worst.append(max(abs(shares[lines[part]] - told(output, part)) for part in PARTS))
            samples = rig.facts(path)["samples"]
            framed.append(100 - 100 * samples["python_missing"] / samples["python"])
        points, share = statistics.median(worst), statistics.median(framed)
        show(f"{name}: by line", f"{points:.1f} points", "at most 3", points <= 3)
        show(f"{name}: with their frames", f"{share:.1f} %", "at least 99", share >= 99)


def elapsed_under(way: list[str], command: list[str]) -> float:
    """py-spy at times fails after the program has ended, so only sprof's status counts."""
    is_peer = "py-spy" in way
    result = subprocess.run([*way, *command], check=not is_peer, capture_output=True, text=True)
    return told(result.stdout, "elapsed")


def python_cost(rig: Rig) -> None:
    """The time of that program, against its time alone"""
    ways: dict[str, list[str]] = {"alone": [], **ways_of(rig)}
    if shutil.which("py-spy"):
        ways["py-spy"] = [*PY_SPY, "--"]
        ways["py-spy, native frames"] = [*PY_SPY, "--native", "--"]
    for depth in 0, 100:
        command = mixed_program(depth)
        if depth:
            ways.pop("py-spy, native frames", None)  # each run would take minutes
        seconds = medians(rig.rounds, ways, lambda way: elapsed_under(way, command))
        alone = seconds.pop("alone")
        for name, taken in seconds.items():
            goal = "" if "py-spy" in name else "at most 1.10"
            label = f"{name}, under {depth} more frames" if depth else name
            show(label, f"{taken / alone:.2f} x", goal, taken <= 1.1 * alone)
