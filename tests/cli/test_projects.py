"""Project files, sprof's own and those of Delphi's SamplingProfiler."""

import re
import shutil

import pytest

from harness import PROJECT, Recording, needs_two_cpus

FIXTURES = PROJECT / "tests" / "fixtures"
SHOW = '#!/bin/sh\nprintf "[%s]" "$@" "$GREETING" "${PWD##*/}"\n'
CLEAN = (FIXTURES / "version-1.spp").read_text()


@pytest.fixture
def home(lab):
    """The project's folder, which is not the current one."""
    folder = lab.folder / "prøject folder"
    (folder / "work").mkdir(parents=True)
    (folder / "show").write_text(SHOW)
    (folder / "show").chmod(0o755)
    return folder


def run_project(lab, home, text, *flags, arguments=(), status=0):
    (home / "p.spp").write_bytes(text if isinstance(text, bytes) else text.encode())
    return lab.sprof(*flags, home / "p.spp", *arguments, status=status)


def meaning(lab, home, text):
    """The project as sprof saves it again."""
    run_project(lab, home, text, "--save-project", home / "again.spp")
    return dict(line.split(" = ") for line in (home / "again.spp").read_text().splitlines()[1:])


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "  \n\n\t").replace(" = ", "\t=   "),
        CLEAN.replace("[sprof]", "[ SProf ]").replace("rate", "RATE").replace("yes", "True"),
        CLEAN.replace("yes", "1").replace("= show", '= "show"').replace("= 500", "= '500'"),
        CLEAN.replace("trace = no", "no_trace: on").rstrip(),
    ],
)
def test_as_people_save_it(lab, home, text):
    result = run_project(lab, home, text)
    assert (result.stdout, result.stderr) == ("[a ;b][two words][$HOME][*][hi # there][work]", "")
    assert Recording(lab, path=home / "out.spr").facts["period_ns"] == pytest.approx(2e6, rel=0.02)
    assert not (home / "out.trace.json").exists()


def test_paths_among_arguments_count_from_where_they_were_written(lab, home):
    for folder in home, lab.folder:
        (folder / "data").write_text(folder.name)
    text = "[sprof]\nprogram = cat\nargs = data\n"
    assert run_project(lab, home, text).stdout == home.name
    assert run_project(lab, home, text, arguments=["data"]).stdout == lab.folder.name
    lab.sprof("--save-project", home / "saved.spp", "cat", "data")
    assert lab.sprof("saved.spp", cwd=home).stdout == lab.folder.name


def test_long_line(lab, home):
    text = f"[sprof]\nprogram = show\nargs = {'x' * 100000}\n"
    assert run_project(lab, home, text).stdout.startswith(f"[{'x' * 100000}]")


def test_flags_and_arguments_override(lab, home):
    result = run_project(
        lab, home, CLEAN, "--rate", "100", "-o", "here.spr", arguments=["-x", "y'"]
    )
    assert result.stdout == "[-x][y'][hi # there][work]"
    assert Recording(lab, path="here.spr").facts["period_ns"] == pytest.approx(1e7, rel=0.02)


def test_saved_project_does_the_same_from_elsewhere(lab, home):
    words = ["", " a ", "it's", '"q"', "\\", "; x", "é"]
    saving = ["--save-project", "p.spp", "-silent", "--hide-runtime", "-o", "r.spr"]
    assert lab.sprof(*saving, "./show", *words, cwd=home).stdout == ""
    moved = home.rename(lab.folder / "moved")
    assert lab.sprof("moved/p.spp").stdout.startswith("".join(f"[{word}]" for word in words))
    assert (moved / "r.spr").exists()


@pytest.mark.parametrize(
    "text, message",
    [
        ("[sprof]\n\nprogam = show\n", "p.spp:3: progam: unknown key; did you mean program?"),
        ("[sprof]\nthreads = montecarlo\n", "p.spp:2: threads: 'montecarlo' is not one of"),
        ("[sprof]\nrate = 1.000\n", "p.spp:2: rate: '1.000' is not a whole number"),
        ("[sprof]\ndelay = 1,5\n", "write it like 1.5"),
        ("[sprof]\nsilent = maybe\n", "write yes or no"),
        ("[sprof]\nrate = 1\nrate = 2\n", "p.spp:3: rate: an earlier line gives it another"),
        ("[sprof]\nchildren = 1\nno-children = 1\n", "p.spp:3: no-children: an earlier line"),
        ("[TMainForm]\nVersion=4\nVersion=6\n", "p.spp:2: Version: a later line"),
        ("[sprof]\nargs = 'open\n", "is never closed"),
        ("[sprof]\nenv = X\n", "write NAME=VALUE"),
        ("[sprof]\nprogram\n", "p.spp:2: this is neither KEY = VALUE"),
        ("program = show\n", "put a line [sprof] above it"),
        ("[sprof]\nrate = 5\n", "names no program"),
        ("[sprof]\nprogram = show\ndirectory = gone\n", "cannot enter"),
        ("[sprof]\nprogram = show\n".encode("utf-16"), "save it as UTF-8"),
        pytest.param("#" * 2000000, "larger than 1 MiB", id="huge"),
    ],
)
def test_errors(lab, home, text, message):
    assert message in run_project(lab, home, text, status=125).stderr


DELPHI = (FIXTURES / "delphi.spp").read_bytes()


@needs_two_cpus
def test_delphi_keys(lab, home):
    assert meaning(lab, home, DELPHI) == {
        "program": "./show",
        "args": "'C:\\My Data\\in.txt' -v",
        "rate": "250",
        "threads": "monte-carlo",
        "delay": "2",
        "duration": "30",
        "terminate": "yes",
        "min-process-load": "20",
        "affinity": "1",
        "hide-runtime": "yes",
        "monitor": "8800",
        "monitor-refresh": "3",
        "source-path": "C:\\Work\\Source;C:\\Work\\Lib",
    }


@pytest.mark.parametrize("quote", [b'"', b"'"])
def test_delphi_values_in_quotes(lab, home, quote):
    plain = DELPHI.replace(b"AppPath_Checked=False", b"AppPath_Checked=True")
    quoted = re.sub(rb"=([^\r\n]*)", b"=" + quote + rb"\1" + quote, plain)
    assert meaning(lab, home, quoted) == meaning(lab, home, plain)


def test_delphi_error_names_the_line_of_its_box(lab, home):
    text = DELPHI.replace(b"AppPath_Checked=False", b"AppPath_Checked=Perhaps")
    message = run_project(lab, home, text, status=125).stderr
    assert "p.spp:21: CBIncludeAppPath_Checked: 'Perhaps'" in message


def test_delphi_program_is_looked_for_beside_the_project(lab, home):
    shutil.move(home / "show", home / "Show.exe")
    assert run_project(lab, home, DELPHI).stdout.startswith("[C:\\My Data\\in.txt][-v]")
    (home / "Show.exe").unlink()
    message = run_project(lab, home, DELPHI, status=125).stderr
    assert "p.spp:3: FEProcess_FileName: there is no Show or Show.exe beside" in message
