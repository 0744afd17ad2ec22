"""The manual against the product: the examples of sprof(3), and the lists in sprof(1)."""

import json
import os
import pathlib
import re
import shlex
import subprocess

import pytest
from harness import PROJECT, Recording

MANUAL = (PROJECT / "man" / "sprof.1.scd").read_text()
EXAMPLES = (PROJECT / "man" / "sprof.3.scd").read_text().split("```")[1::2]


@pytest.fixture(scope="module")
def installed(shelf):
    """The environment of an installation that has been moved from its prefix."""
    folder = pathlib.Path(os.environ.get("SPROF", PROJECT / "build" / "sprof")).parent
    root = shelf / "installed"
    command = ["meson", "install", "--quiet", "--no-rebuild", "-C", folder, "--destdir", root]
    subprocess.run(command, check=True)
    (description,) = root.glob("**/sprof.pc")
    (binary,) = root.glob("**/bin/sprof")
    return {
        "PATH": f"{binary.parent}:/usr/bin:/bin",
        "PKG_CONFIG_PATH": str(description.parent),
        "PKG_CONFIG_SYSROOT_DIR": str(root),
        "LD_LIBRARY_PATH": str(description.parents[1]),
    }


def run_example(lab, installed, holds):
    (example,) = (text for text in EXAMPLES if holds in text)
    source = "app.cpp" if ".hpp" in example else "app.c"
    (lab.folder / source).write_text(example)
    wanted = ["--cflags"] if holds == "sprof_debug_string" else ["--cflags", "--libs"]
    flags = shlex.split(lab.run("pkg-config", *wanted, "sprof", env=installed).stdout)
    compiler = "g++" if source == "app.cpp" else "gcc"
    lab.run(
        compiler, "-g", "-Wall", "-Wextra", "-Werror", source, *flags, "-o", "app", env=installed
    )
    lab.run("sh", "-c", re.search(r"/\* (.*) \*/", example)[1], env=installed)
    return [Recording(lab, path=path) for path in lab.folder.glob("**/*.spr")]


def test_every_example_is_run():
    assert len(EXAMPLES) == 5


def test_commands(lab, installed):
    (recording,) = run_example(lab, installed, "sprof_debug_string")
    assert recording.share("solve") > 90
    assert [e["name"] for e in recording.events() if e["cat"] == "marker"] == ["input is loaded"]


def test_snapshots(lab, installed):
    (recording,) = run_example(lab, installed, "sprof_end_drop")
    assert recording.share("handle_request") > 90 and recording.path.name.endswith("-1.spr")


def test_self_profiling(lab, installed):
    (recording,) = run_example(lab, installed, "sprof_self_attach")
    assert recording.share("main") > 90 and recording.path.parent.name == "profiles"


def test_events(lab, installed):
    (recording,) = run_example(lab, installed, "SPROF_TASK")
    assert [(row["path"], row["bytes"]) for row in recording.facts["io"]] == [("/dev/zero", 8192)]


def test_own_trace(lab, installed):
    run_example(lab, installed, "sprof::trace")
    trace = json.loads((lab.folder / "Profiling-Results.json").read_text())
    assert "read settings" in {event["name"] for event in trace["traceEvents"]}


def test_every_option_is_in_the_manual(lab):
    commands = [[], ["report"], ["export"], ["view"], ["annotate"], ["diff"], ["merge"]]
    helps = "".join(lab.sprof(*command, "--help").stdout for command in commands)
    flags = set(re.findall(r"^ {2}(?:-\w,| {3}) (--[\w-]+)", helps, re.M)) - {"--version"}
    assert len(flags) > 50
    assert [flag for flag in flags if not re.search(rf"{flag}[* ]", MANUAL)] == []


def test_troubleshooting_is_headed_by_the_messages():
    source = "".join(path.read_text() for path in (PROJECT / "src").glob("*/*.c"))
    source = re.sub(r'"\s*"', "", source).replace("%%", "%")
    section = MANUAL.split("# TROUBLESHOOTING")[1].split("\n# ")[0]
    lines = [line for line in section.splitlines() if line.startswith("*")]
    headings = re.findall(r"\*(.+?)\*", "".join(lines[1:]))  # the first is glibc's
    assert len(headings) > 10 and [text for text in headings if text not in source] == []
