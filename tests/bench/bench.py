"""Measures sprof at 1000 Hz. Rounds are interleaved, and figures are medians within one run."""

import argparse
import os
import tempfile

import accuracy
import agreement
import cost
import heap
import kernel
import library
import python_frames
import replay
import scale
from rig import Rig

MEASURES = {
    measure.__name__: measure
    for measure in [
        *[accuracy.shares, accuracy.whole, accuracy.waits, accuracy.attach, agreement.agreement],
        *[cost.stall, cost.cpu, cost.finish, cost.footprint, cost.stress],
        *[kernel.kernel, kernel.brief, kernel.churn],
        *[python_frames.python, python_frames.python_cost],
        *[scale.memory, scale.reading, library.scopes, library.tracing, replay.replay],
        heap.heap,
    ]
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("measures", nargs="*", help=f"of {', '.join(MEASURES)}; all by default")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_intermixed_args()
    if unknown := set(options.measures) - set(MEASURES):
        parser.error(f"there is no measure {unknown.pop()}")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        rig = Rig(options.binary, options.rounds)
        for name in options.measures or MEASURES:
            print(MEASURES[name].__doc__)
            MEASURES[name](rig)


if __name__ == "__main__":
    main()
