"""What the measures share. They run in a scratch folder."""

import json
import os
import pathlib
import re
import shutil
import subprocess
import time
from collections.abc import Sequence
from typing import Any

HERE = pathlib.Path(__file__).resolve().parent
WORKLOADS = HERE / "workloads"
TARGETS = HERE.parent / "targets"
ENGINES = ["bpf", "perf", "ptrace"]
AS_USER = ["setpriv", "--reuid", "65534", "--regid", "65534", "--clear-groups"]
PROGRAMS = {
    "python3": ["/usr/bin/python3", f"{WORKLOADS}/parse_stdlib.py", "3"],
    "g++": ["g++", "-O2", "-c", f"{WORKLOADS}/templates.cpp", "-o", "/dev/null"],
    "sqlite3": ["sqlite3", ":memory:", f".read '{WORKLOADS}/query.sql'"],
}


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


def cost_of(*command: str) -> tuple[float, float, float]:
    """Elapsed seconds, CPU seconds and peak MiB."""
    started = time.monotonic()
    run(
        "/usr/bin/time",
        "-o",
        "cost.txt",
        "-f",
        "%U %S %M",
        "sh",
        "-c",
        '"$@" > /dev/null',
        "sh",
        *command,
    )
    user, system, peak = map(float, pathlib.Path("cost.txt").read_text().split())
    return time.monotonic() - started, user + system, peak / 1024


def steady_cpu_share(command: Sequence[str]) -> float:
    """The share of a core that a process uses, without its children, from 1.5 to 4 s."""
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        readings = []
        for pause in 1.5, 2.5:
            time.sleep(pause)
            counts = pathlib.Path(f"/proc/{process.pid}/task").glob("*/schedstat")
            readings.append(sum(int(path.read_text().split()[0]) for path in counts))
    return (readings[1] - readings[0]) / 2.5e9


def peak_mib(
    command: Sequence[str], moments: Sequence[float], of_child: bool = False
) -> list[float]:
    """The peak memory of a process alone, or of its one child, so many seconds after its start."""
    peaks = []
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        started = time.monotonic()
        for moment in moments:
            time.sleep(max(0, started + moment - time.monotonic()))
            children = pathlib.Path(f"/proc/{process.pid}/task/{process.pid}/children")
            pid = int(children.read_text()) if of_child else process.pid
            status = pathlib.Path(f"/proc/{pid}/status").read_text()
            peaks.append(int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) / 1024)
    return peaks


class Rig:
    def __init__(self, binary: str, rounds: int) -> None:
        self.binary, self.rounds = binary, rounds
        os.chmod(".", 0o777)
        shutil.copy(binary, "sprof")
        sources = [WORKLOADS / "stall.c"]
        sources += [HERE / f"{name}.c" for name in ["bare_event", "bare_ptrace", "switches"]]
        sources += [TARGETS / f"{name}.c" for name in ["shares", "waits", "crowd", "relay"]]
        sources += [TARGETS / f"{name}.c" for name in ["brief", "states"]]
        for source in sources:
            run("gcc", "-O2", "-g", "-D_GNU_SOURCE", "-pthread", str(source), "-o", source.stem)

    def sprof(self, engine: str) -> list[str]:
        return [self.binary, "-silent", "--engine", engine, "-o", "out.spr"]

    def sprof_as_user(self, engine: str) -> list[str]:
        return [*AS_USER, "./sprof", "-silent", "--engine", engine, "-o", "user.spr"]

    def facts(self, path: str = "out.spr", *options: str) -> Any:
        return json.loads(run(self.binary, "report", path, "--format", "json", *options))

    def bytes_a_sample(self) -> float:
        return os.path.getsize("out.spr") / int(self.facts()["samples"]["cpu"])
