"""The manual against the product: the examples of sprof(3), its lists and its references."""

import json
import pathlib
import re
import shlex

import pytest
from harness import PROJECT, Recording
from manual import SOURCES, blocks, rendered
from needs import need_tool

EXAMPLES = blocks(SOURCES["sprof.3"])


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


@pytest.mark.parametrize("page", SOURCES)
def test_literal_blocks_are_shown_as_they_are_written(page):
    shown = {line.strip() for line in rendered(page).splitlines()}
    lines = [line.strip() for block in blocks(SOURCES[page]) for line in block.splitlines()]
    assert "SEE ALSO" in shown and [line for line in lines if line not in shown] == []


def test_every_page_is_installed_and_listed(installed):
    root = pathlib.Path(installed["PKG_CONFIG_SYSROOT_DIR"])
    need_tool("scdoc")
    assert {path.name for path in root.glob("**/man/man?/*")} == set(SOURCES)
    assert set(re.findall(r"man/(\S+)\.scd", (PROJECT / "README.md").read_text())) == set(SOURCES)


def test_references_lead_to_pages_and_sections():
    code = "".join(path.read_text() for path in (PROJECT / "src").glob("*/*.c"))
    text = re.sub(r'"\s*"', "", code) + " ".join("".join(SOURCES.values()).replace("*", "").split())
    references = re.findall(r"(?:([A-Z][A-Z ]+[A-Z]) in )?\b(sprof[\w-]*)\((\d)\)", text)
    assert len(references) > 50
    for section, name, number in references:
        assert f"# {section}" in SOURCES[f"{name}.{number}"]


def test_every_option_is_in_the_manual(lab):
    commands = ["record", "report", "export", "view", "annotate", "diff", "merge", "symbolize"]
    helps = "".join(lab.sprof(command, "--help").stdout for command in commands)
    flags = set(re.findall(r"^ {2}(?:-\w,| {3}) (--[\w-]+)", helps, re.M)) - {"--version"}
    assert len(flags) > 50
    manual = "".join(text for page, text in SOURCES.items() if "guide" not in page)
    assert [flag for flag in flags if not re.search(rf"{flag}[* ]", manual)] == []


def test_troubleshooting_is_headed_by_the_messages():
    source = "".join(path.read_text() for path in (PROJECT / "src").glob("*/*.c"))
    source = re.sub(r'"\s*"', "", source).replace("%%", "%")
    section = SOURCES["sprof.1"].split("# TROUBLESHOOTING")[1].split("\n# ")[0]
    lines = [line for line in section.splitlines() if line.startswith("*")]
    headings = re.findall(r"\*(.+?)\*", "".join(lines[1:]))  # the first is glibc's
    assert len(headings) > 10 and [text for text in headings if text not in source] == []
