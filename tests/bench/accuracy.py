"""How right the profile is, also among many threads."""

import json
import statistics
import subprocess

from rig import ENGINES, HERE, PROGRAMS, Rig, run, show, steady_cpu_share, told


def worst_share_error(rig: Rig) -> float:
    shares = {row["name"]: float(row["total_percent"]) for row in rig.facts()["functions"]}
    return max(abs(shares[n] - s) for n, s in [("sixty", 60), ("thirty", 30), ("ten", 10)])


def shares(rig: Rig) -> None:
    """Worst error on a 60/30/10 split"""
    for engine in ENGINES:
        run(*rig.sprof(engine), "./shares", "2000")
        errors = {"launch": worst_share_error(rig)}
        with subprocess.Popen(["./shares", "2500"], stdout=subprocess.DEVNULL) as target:
            run(*rig.sprof(engine), "-p", str(target.pid), "--duration", "2")
        errors["attach"] = worst_share_error(rig)
        for way, error in errors.items():
            show(f"{engine}, {way}", f"{error:.2f} points", "at most 3", error <= 3)


def whole(rig: Rig) -> None:
    """Stacks that reach their root"""
    for name, command in PROGRAMS.items():
        for engine in ["auto", *ENGINES]:
            run(*rig.sprof(engine), "--no-trace", *command)
            samples = rig.facts()["samples"]
            whole = 100 - 100 * samples["truncated"] / samples["cpu"]
            figure = f"{whole:.2f} % of {samples['cpu']}, {samples['discarded']} discarded"
            show(f"{name}, {engine}", figure, "at least 99.5", whole >= 99.5)


def core_percent(rig: Rig, engine: str, idle: str, *options: str) -> float:
    return 100 * steady_cpu_share([*rig.sprof(engine), *options, "./crowd", "1", idle, "5000"])


def waits(rig: Rig) -> None:
    """A program that waits 70 % of the time, and one busy thread among 1,000 idle ones"""
    for engine in ENGINES:
        output = run(*rig.sprof(engine), "./waits", "300")
        truth = 100 / (1 + told(output, "running") / told(output, "waiting"))
        times = rig.facts()["time_ns"]
        seen = 100 * times["wait"] / (times["wait"] + times["cpu"])
        figure = f"{seen:.1f} % where it measured {truth:.1f}"
        show(f"{engine}, waiting", figure, "within 5", abs(seen - truth) <= 5)
        output = run(*rig.sprof(engine), "./crowd", "1", "1000", "5000")
        facts = rig.facts()
        busy = max(facts["threads"], key=lambda row: float(row["self"]))
        report = run(rig.binary, "report", "out.spr", "--format=json", f"--thread={busy['tid']}")
        due = facts["time_ns"]["program_cpu"] / facts["period_ns"]
        due = min(due, told(output, "main") * 1e6 / facts["period_ns"])
        kept = 100 * json.loads(report)["samples"]["cpu"] / due
        show(f"{engine}, busy thread's samples", f"{kept:.1f} %", "at least 95", kept >= 95)
        cost = core_percent(rig, engine, "1000")
        show(f"{engine}, sprof's use of a core", f"{cost:.1f} %", "at most 10", cost <= 10)
    for idle in "10", "1000":
        cost = core_percent(rig, "ptrace", idle, "--threads", "monte-carlo")
        show(f"ptrace, Monte-Carlo, {idle} idle threads", f"{cost:.1f} % of a core")


def attach(rig: Rig) -> None:
    """The longest pause of a busy thread among 1,000, attached to under ulimit -n 1024"""
    source = HERE / "longest_pause.c"
    run("gcc", "-O2", "-pthread", str(source), "-o", source.stem)
    pauses: dict[bool, list[float]] = {False: [], True: []}
    for attaches in [False, True] * rig.rounds:
        with subprocess.Popen("./longest_pause", stdout=subprocess.PIPE, text=True) as target:
            assert target.stdout and target.stdout.readline()
            if attaches:
                limit = ["prlimit", "--nofile=1024"]
                run(*limit, *rig.sprof("auto"), "-p", str(target.pid), "--duration", "1")
            pauses[attaches].append(told(target.stdout.read(), "longest"))
    show("alone", f"{statistics.median(pauses[False]):.2f} ms")
    longest = statistics.median(pauses[True])
    show("attached", f"{longest:.2f} ms", "at most 10", longest <= 10)
