"""How many recorded raw samples a second sprof can unwind and write."""

import pathlib
import re
import statistics

from rig import PROGRAMS, Rig, run, show, told

# A thread's samples stay with one worker, so it takes several threads to keep several busy.
FOUR_AT_ONCE = ["sh", "-c", '"$@" & "$@" & "$@" & "$@"; wait', "sh"]


def rate(output: str, name: str) -> float:
    return statistics.median(map(float, re.findall(rf"^{name} (\d+)", output, re.M)))


def show_rates(output: str) -> None:
    def figure(name: str) -> str:
        afresh = rate(output, f"{name}_afresh")
        return f"{rate(output, name):,.0f} a second; {afresh:,.0f} with no reuse"

    one_core, workers = rate(output, "one_core"), rate(output, "workers")
    show("  one core", figure("one_core"), "200,000", one_core >= 200_000)
    cpus = told(output, "cpus")
    if cpus > 1:
        show(f"  workers on {cpus:.0f} CPUs", figure("workers"), "more", workers > one_core)
        show("  their serial part alone", f"{rate(output, 'serial_part'):,.0f} a second")
    show("  first pass, making every rule and frame", f"{rate(output, 'first_pass'):,.0f} a second")
    differing = told(output, "differing")
    show("  stacks that differ between these", f"{differing:.0f}", "none", differing == 0)


def replay(rig: Rig) -> None:
    """Raw samples played from memory through unwinding, interning and the writer"""
    player = pathlib.Path(rig.binary).parent / "tests" / "replay"
    for name in "python3", "g++":
        output = run(str(player), str(4 * rig.rounds), *FOUR_AT_ONCE, *PROGRAMS[name])
        count, frames, whole, size = (
            told(output, word) for word in ("samples", "frames", "whole", "bytes")
        )
        figure = f"{count:.0f} samples of {frames / count:.0f} frames, {size / 2**20:.0f} MiB"
        show(name, f"{figure}; {100 * whole / count:.1f} % whole")
        show_rates(output)
