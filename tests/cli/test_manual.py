"""The examples in sprof(3), built against an installed library and run as they say."""

import json
import os
import pathlib
import re
import shlex
import subprocess

import pytest
from harness import PROJECT, Recording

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
