"""Installations, run from outside the checkout."""

import os
import re
import shutil
import subprocess

import pytest
from harness import PROJECT, Recording


def check_main_jobs(lab, binary, program):
    lab.binary = binary
    recording = lab.record("user", "--mode", "trace", program, "30", "60", "10", "10")
    assert {row["name"]: row["calls"] for row in recording.facts["calls"]}["twice"] == 3
    assert recording.ms("solve") > 30
    lab.sprof("view", "out.spr", "--no-open")
    assert 'id="data"' in (lab.folder / "out.html").read_text()


@pytest.mark.skipif(not shutil.which("dpkg-deb"), reason="it needs Debian's tools")
def test_debian_package(lab):
    package = subprocess.check_output(PROJECT / "scripts" / "package", text=True).strip()
    listed = re.findall(r" \./(\S*[^/])$", lab.run("dpkg-deb", "-c", package).stdout, re.M)
    assert [path for path in listed if not path.startswith("opt/sprof/")] == []
    assert {"sprof.1", "_sprof", "sprof.h", "sprof.pc"} <= set(map(os.path.basename, listed))
    assert re.search("libcapstone.*libdw", lab.run("dpkg-deb", "-f", package, "Depends").stdout)
    lab.run("dpkg-deb", "-x", package, "root")
    check_main_jobs(lab, lab.folder / "root/opt/sprof/bin/sprof", lab.build("work"))


def test_source_archive_with_clang_and_no_optional_library(lab):
    """The archive is of a new repository, so that changes which are not committed count."""
    source, prefix = lab.folder / "source", lab.folder / "any prefix: here"
    source.mkdir()
    for name in "include", "man", "src", "meson.build", "meson_options.txt":
        lab.run("cp", "-r", PROJECT / name, source)
    git = ["git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for words in ["init"], ["add", "."], ["commit", "-m", "Test"]:
        lab.run(*git, *words)
    lab.run("meson", "setup", "first", source, "-Dauto_features=disabled")
    lab.run("meson", "dist", "-C", "first", "--no-tests", "--formats", "gztar")
    lab.run("tar", "xf", *lab.folder.glob("first/meson-dist/*.tar.gz"))
    (unpacked,) = lab.folder.glob("sprof-*")
    options = [f"--prefix={prefix}", "--werror", "--optimization=0", "-Dauto_features=disabled"]
    lab.run("meson", "setup", "second", unpacked, *options, env={**os.environ, "CC": "clang"})
    subprocess.run(["meson", "install", "--quiet", "-C", lab.folder / "second"], check=True)
    for folder in source, unpacked, lab.folder / "first", lab.folder / "second":
        shutil.rmtree(folder)
    check_main_jobs(lab, prefix / "bin" / "sprof", lab.build("work", "-finstrument-functions"))
    for words, library in [
        (["--monitor", "true"], "libmicrohttpd"),
        (["top", "true"], "ncurses"),
        (["annotate", "out.spr", "solve", "--asm"], "Capstone"),
    ]:
        result = lab.sprof(*words, status=None)
        assert result.returncode and f"built without {library}" in result.stderr
    lab.sprof("--mode", "trace", "-o", "out.spr", "--no-trace", lab.build("work"), "1", "1", "1")
    assert "without Capstone" in str(Recording(lab).facts["untraced"])


def test_glibcs_sprof_is_never_replaced(lab):
    result = lab.run("meson", "setup", "build", PROJECT, "--prefix=/usr", status=1)
    assert "glibc" in result.stdout
