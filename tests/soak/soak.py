"""Runs real programs alone and under sprof, and compares their output, status and peak memory."""

import argparse
import dataclasses
import json
import os
import pathlib
import shutil
import signal
import subprocess
import sys
import tempfile

PROGRAMS = pathlib.Path(__file__).resolve().parent / "programs"
WAYS: dict[str, list[str]] = {
    "auto": [],
    **({"bpf": ["--engine", "bpf"]} if os.geteuid() == 0 else {}),
    "perf": ["--engine", "perf"],
    "ptrace": ["--engine", "ptrace"],
    "tracing": ["--mode", "trace", "--methods", "all"],
    "events": ["--events", "all"],
}
# PostgreSQL refuses to run as root, and most users are not root. With BPF, sprof itself is root.
AS_USER = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
TIMEOUT_S = 300


@dataclasses.dataclass
class Outcome:
    status: int
    output: str
    peak_mib: float
    whole_percent: float = 0


def run_script(script: pathlib.Path, folder: pathlib.Path, prefix: list[str]) -> Outcome:
    """The peak is that of the largest process."""
    as_user = AS_USER if os.geteuid() == 0 else []
    prefix = [*prefix, *as_user] if "bpf" in prefix else [*as_user, *prefix]
    with subprocess.Popen(
        [*prefix, "time", "-q", "-o", "peak", "-f", "%M", "sh", "-e", str(script)],
        cwd=folder,
        env={"PATH": os.environ["PATH"], "HOME": str(folder), "LANG": "C.UTF-8"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        start_new_session=True,
    ) as process:
        try:
            output = process.communicate(timeout=TIMEOUT_S)[0]
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            output = f"it did not end within {TIMEOUT_S} s\n"
    peak = folder / "peak"
    peak_kib = peak.read_text() if peak.exists() else ""
    return Outcome(process.returncode, output, int(peak_kib or 0) / 1024)


def run_way(shelf: pathlib.Path, name: str, options: list[str] | None) -> Outcome:
    with tempfile.TemporaryDirectory(dir=shelf) as scratch:
        folder = pathlib.Path(scratch)
        folder.chmod(0o777)
        script = shelf / "programs" / f"{name}.sh"
        if options is None:
            return run_script(script, folder, [])
        sprof = str(shelf / "sprof")
        outcome = run_script(script, folder, [sprof, "-silent", "--no-trace", "-o=o.spr", *options])
        report = [sprof, "report", str(folder / "o.spr"), "--format=json", "--limit=1"]
        if (folder / "o.spr").exists():
            samples = json.loads(subprocess.run(report, capture_output=True).stdout)["samples"]
            outcome.whole_percent = 100 - 100 * samples["truncated"] / max(samples["cpu"], 1)
        return outcome


def soak(shelf: pathlib.Path, name: str, ways: list[str]) -> bool:
    alone = run_way(shelf, name, None)
    print(f"{name:<10}{'alone':<9}{f'status {alone.status}':<12}{alone.peak_mib:7.0f} MiB")
    if alone.status:
        print(alone.output)
        return False
    is_unharmed = True
    for way in ways:
        seen = run_way(shelf, name, WAYS[way])
        is_same = (seen.status, seen.output) == (alone.status, alone.output)
        verdict = "the same" if is_same else "DIFFERS"
        figures = f"{seen.peak_mib:7.0f} MiB{seen.whole_percent:8.2f} % whole stacks"
        print(f"{'':<10}{way:<9}{verdict:<12}{figures}", flush=True)
        if not is_same:
            print(f"status {seen.status}, and in place of\n{alone.output}it printed\n{seen.output}")
        is_unharmed &= is_same
    return is_unharmed


def main() -> int:
    names = sorted(path.stem for path in PROGRAMS.glob("*.sh"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=pathlib.Path)
    parser.add_argument("programs", nargs="*", help=f"of {', '.join(names)}; all by default")
    parser.add_argument("--way", action="append", choices=WAYS, help="all by default")
    options = parser.parse_intermixed_args()
    if unknown := set(options.programs) - set(names):
        parser.error(f"there is no program {unknown.pop()}")
    with tempfile.TemporaryDirectory(prefix="sprof-soak-") as scratch:
        shelf = pathlib.Path(scratch)
        shelf.chmod(0o755)
        shutil.copytree(PROGRAMS, shelf / "programs")
        for file in "sprof", "libsprof-preload.so", "libsprof-shim.so":
            shutil.copy(options.binary.parent / file, shelf)
        results = [soak(shelf, name, options.way or [*WAYS]) for name in options.programs or names]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
