"""scripts/rows/portable runs these tests, and names the folders in the environment."""

import os
import pathlib
import subprocess
import sys
import tempfile

import pytest

sys.path.append(str(pathlib.Path(__file__).resolve().parents[2] / "cli"))
from harness import NOBODY, TARGETS, Lab  # noqa: E402

SHELF = pathlib.Path(os.environ["PORTABLE_SHELF"])
TOOLS = pathlib.Path(os.environ["PORTABLE_TOOLS"]) / "bin"


class Place(Lab):
    """A lab whose commands run under one root folder, as one user, with an empty environment."""

    def __init__(self, binary, builder, folder, root, user):
        super().__init__(binary, builder, folder)
        self.root, self.user = root, user

    def enter(self):
        os.chroot(self.root)
        os.chdir(self.folder)
        os.setgroups([])
        os.setgid(self.user)
        os.setuid(self.user)

    def popen_options(self, command, mode, options):
        options = {"env": {}, "preexec_fn": self.enter, **options}
        return super().popen_options(command, None, options)


@pytest.fixture(scope="session")
def tree():
    """The archive, as an ordinary user has unpacked it at a path with a space."""
    folder = SHELF / "any place"
    folder.mkdir()
    os.chown(folder, NOBODY, NOBODY)
    with open(os.environ["PORTABLE_ARCHIVE"], "rb") as archive:
        subprocess.run(["tar", "xz"], stdin=archive, cwd=folder, user=NOBODY, check=True)
    (top,) = folder.iterdir()
    return top


def build(name, *flags):
    program = pathlib.Path(tempfile.mkdtemp(dir=SHELF)) / name
    program.parent.chmod(0o755)
    source = TARGETS / f"{name}.c"
    subprocess.run(
        [TOOLS / "gcc", "-O2", "-g", "-pthread", source, *flags, "-o", program], check=True
    )
    return program


def make_place(tree, root, user):
    folder = pathlib.Path(tempfile.mkdtemp(dir=SHELF))
    os.chown(folder, user, user)
    place = Place(tree / "bin" / "sprof", build, folder, pathlib.Path(root), user)
    yield place
    place.clean_up()


@pytest.fixture(params=["bare-root", "bare-user", "host-root", "host-user"])
def place(request, tree):
    where, who = request.param.split("-")
    root = os.environ["PORTABLE_ROOT"] if where == "bare" else "/"
    yield from make_place(tree, root, 0 if who == "root" else NOBODY)


@pytest.fixture
def bare(tree):
    yield from make_place(tree, os.environ["PORTABLE_ROOT"], NOBODY)


@pytest.fixture
def add_to_bare(bare):
    """Gives the bare root a system file, for one test."""
    added = []

    def add(path, content):
        added.append(bare.root / path.lstrip("/"))
        added[-1].parent.mkdir(parents=True, exist_ok=True)
        added[-1].write_bytes(content)

    yield add
    for file in added:
        file.unlink()
