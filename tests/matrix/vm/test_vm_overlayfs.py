"""On overlayfs, /proc/PID/maps, perf's records and stat can each give a file another identity."""

import shutil

import guest
import pytest
from harness import ALL_MODES, ENGINES, modes

ENGINE = {**{name: name for name in ENGINES}, "user": "ptrace", "perf_user": "perf"}
every_mode = modes([*ALL_MODES, "perf_user"])


@pytest.fixture(params=["chmod", "xino", "two_file_systems"])
def overlay(request, lab):
    """A folder with two programs and a library, all from the lower layer."""
    case = request.param
    lower, top, merged = (lab.folder / name for name in ("lower", "top", "merged"))
    for folder in lower, top, merged:
        folder.mkdir()
    shutil.copy(lab.build("steady"), lower)
    library = lab.build("plugin", "-shared", "-fPIC", "-Wl,-soname,plugin.so")
    shutil.copy(library, lower / "plugin.so")
    shutil.copy(lab.build("host", library, "-Wl,-rpath,$ORIGIN"), lower)
    if case != "chmod":
        lab.run("mount", "-t", "tmpfs", "tmpfs", top)
    for name in "upper", "work":
        (top / name).mkdir()
    xino = "on" if case == "xino" else "off"
    options = f"lowerdir={lower},upperdir={top}/upper,workdir={top}/work,xino={xino}"
    lab.run("mount", "-t", "overlay", "-o", options, "overlay", merged)
    if case == "chmod":
        lab.run("chmod", "+x", *merged.iterdir())
        assert (top / "upper" / "steady").exists()
    yield merged
    lab.run("umount", "--lazy", merged)
    if case != "chmod":
        lab.run("umount", "--lazy", top)


def prepare(mode):
    """Gives the harness's mode."""
    if mode != "perf_user":
        return mode
    guest.PARANOID.write_text("1")
    return "user"


@every_mode
def test_launch_a_program(lab, overlay, mode):
    guest.check_steady(lab.record(prepare(mode), *guest.RATE, overlay / "steady"), ENGINE[mode])


@every_mode
def test_attach_to_a_program(lab, overlay, mode):
    recording = guest.attach_steady(lab, prepare(mode), program=overlay / "steady")
    guest.check_steady(recording, ENGINE[mode])


@every_mode
def test_a_shared_library(lab, overlay, mode):
    recording = lab.record(prepare(mode), *guest.RATE, overlay / "host")
    assert recording.facts["engine"] == ENGINE[mode]
    assert recording.ms("plugin") == pytest.approx(1500, rel=0.25), recording.summary
    recording.assert_stacks("plugin", ["main", "run", "plugin"], least=40)
    assert any(row["file"].endswith("plugin.c") for row in recording.facts["lines"])
