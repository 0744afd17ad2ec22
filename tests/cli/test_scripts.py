"""How the scripts get packages on each kind of system, and how scripts/matrix runs its rows."""

import os
import pathlib
import re
import shlex
import shutil

import pytest
from mock_system import MockSystem

LIBRARIES = f"usr/lib/{os.uname().machine}-linux-gnu"
needs_dpkg = pytest.mark.skipif(not shutil.which("dpkg-deb"), reason="it needs Debian's dpkg-deb")


@pytest.fixture
def system(lab):
    return MockSystem(lab)


def installations(system):
    calls = system.calls("apt-get")
    return [call for call in calls if " install " in call and "--simulate" not in call]


def offer_libunwind(system, with_library=False):
    """Without the library, the package's link leads to a file that only the system has."""
    system.add_real("dpkg-deb")
    files = {f"{LIBRARIES}/pkgconfig/libunwind.pc": "prefix=/usr\nLibs: -L/usr/lib -lunwind\n"}
    if with_library:
        files[f"{LIBRARIES}/libunwind.so.8"] = ""
    target = "libunwind.so.8" if with_library else "libc.so.6"
    system.offer("libunwind-dev", files, {f"{LIBRARIES}/libunwind.so": target})


@pytest.mark.parametrize("manager", ["apt-get", "dnf", "pacman", "zypper", "none"])
def test_nothing_is_said_when_nothing_is_missing(system, manager):
    if manager == "apt-get":
        system.add_apt()
    else:
        system.add(manager)
    system.add("sudo")
    assert system.run("run", "app").stderr == "Building sprof\n"
    assert system.run("run", "app").stderr == ""
    assert system.calls(manager) == system.calls("sudo") == []


@pytest.mark.parametrize(
    "manager, advice",
    [
        ("dnf", "run: dnf install cjson-devel elfutils-devel elfutils-libelf-devel\n"),
        ("dnf", "cjson-devel needs EPEL"),
        ("pacman", "run: pacman -S --needed cjson libelf\n"),
        ("zypper", "run: zypper install cJSON-devel libdw-devel libelf-devel\n"),
        ("none", ": libcjson libdw libelf\n"),
    ],
)
def test_other_systems_get_their_own_command_and_a_build(system, manager, advice):
    system.add(manager)
    result = system.run("run", "app", absent="libcjson libdw libelf")
    assert advice in result.stderr and "sprof ran" in result.stdout
    assert system.calls(manager) == []


def test_an_apt_get_that_does_not_manage_the_system_is_not_used(system):
    system.add("apt-get")
    system.add("zypper")
    assert "zypper install libdw-devel" in system.run("run", "app", absent="libdw").stderr
    assert system.calls("apt-get") == []


def test_the_build_is_set_up_again_once_a_library_has_come(system):
    for absent in "capstone", "capstone", "", "":
        system.run("run", "app", absent=absent)
    assert ["--wipe" in call for call in system.calls("meson")] == [False, True]


def test_only_what_is_missing_is_installed(system):
    system.add_apt(missing=["libdw-dev"])
    system.add("sudo", 'exec "$@"')
    assert "sprof ran" in system.run("run", "app", absent="libdw").stdout
    (call,) = installations(system)
    assert "--no-remove" in call and call.endswith(" install libdw-dev")
    assert not (system.project / "build-unpacked").exists()


@needs_dpkg
def test_a_package_that_conflicts_is_unpacked(system):
    system.add_apt(missing=["libdw-dev"], conflicting=["libunwind-dev"])
    system.add("sudo", 'exec "$@"')
    offer_libunwind(system)
    system.run("run", "app", absent="libdw libunwind-generic")
    (call,) = installations(system)
    assert "--no-remove" in call and call.endswith(" install libdw-dev")
    root = system.project / "build-unpacked" / "root"
    assert (root / LIBRARIES / "libunwind.so").samefile(f"/{LIBRARIES}/libc.so.6")
    environment = system.meson_environment()
    module = pathlib.Path(environment["PKG_CONFIG_PATH"].split(":")[0], "libunwind.pc")
    assert {f"prefix={root}/usr", f"-L{root}/usr/lib"} <= set(shlex.split(module.read_text()))
    assert shlex.split(environment["LDFLAGS"]) == [f"-L{root}/{LIBRARIES}"]
    assert system.run("run", "app", absent="libunwind-generic").stderr == ""


@needs_dpkg
@pytest.mark.parametrize("sudo", ["absent", "refuses"])
def test_without_root_packages_are_unpacked(system, sudo):
    system.add_apt(missing=["libunwind-dev", "scdoc"])
    if sudo == "refuses":
        system.add("sudo", "exit 1")
    (system.folder / "bin" / "scdoc").unlink()
    system.offer("scdoc", {"usr/bin/scdoc": '#!/bin/sh\necho "scdoc got $1"\n'}, {})
    offer_libunwind(system, with_library=True)
    result = system.run("run", "app", absent="libunwind-generic")
    assert installations(system) == []
    assert len(system.calls("sudo")) == (sudo == "refuses")
    unpacked = system.project / "build-unpacked"
    flags = shlex.split(system.meson_environment()["LDFLAGS"])
    assert f"-Wl,-rpath,{unpacked}/root/{LIBRARIES}" in flags
    assert system.lab.run(unpacked / "bin" / "scdoc", "a b").stdout == "scdoc got a b\n"
    # The program that is profiled gets none of this in its environment.
    assert "sprof ran" in result.stdout and "build-unpacked" not in result.stdout


def test_a_failed_download_ends_in_advice_and_a_build(system):
    system.add_apt(missing=["libcapstone-dev"])
    result = system.run("run", "app", absent="capstone")
    assert "apt-get --no-remove install libcapstone-dev" in result.stderr
    assert "sprof ran" in result.stdout


SUITE = """import os, pytest
@pytest.mark.quick
def test_quick(): print("ran quick")
def test_slow(): print("ran slow, no skips:", os.environ.get("SPROF_TEST_NO_SKIPS"))
"""


@pytest.mark.parametrize(
    "arguments, missing, npm, printed",
    [
        (["--quick"], ["valgrind"], "exit 1", []),
        ([], [], "", ["ran slow, no skips: 1"]),
        ([], ["valgrind"], "", ["ran slow, no skips: None"]),
        ([], [], "exit 1", ["ran slow, no skips: None"]),
    ],
)
def test_tests_may_skip_only_if_a_tool_is_missing(system, arguments, missing, npm, printed):
    if system.lab.run("/usr/bin/python3", "-Ic", "import pytest", status=None).returncode:
        pytest.skip("it needs pytest to be installed for every user")
    system.add_apt(missing=missing)
    system.add("npm", npm)
    (system.project / "tests" / "cli").mkdir(parents=True)
    (system.project / "tests" / "cli" / "test_suite.py").write_text(SUITE)
    result = system.run("test", *arguments, "-s")
    assert re.findall("ran .*", result.stdout) == ["ran quick", *printed]
    assert ("will be skipped" in result.stderr) == ("None" in str(printed))
    assert bool(system.calls("npm")) == bool(printed)


def test_matrix_runs_every_row_and_keeps_the_logs(system):
    rows = system.project / "scripts" / "rows"
    shutil.rmtree(rows)
    rows.mkdir()
    for name, body in ("bad", "echo broken; exit 3"), ("good", "echo quick=$SPROF_MATRIX_QUICK"):
        (rows / name).write_text(f"#!/bin/sh\n{body}\n")
        (rows / name).chmod(0o755)
    (rows / "helper.sh").touch()
    result = system.run("matrix", status=1)
    results = [line.split()[:2] for line in result.stdout.splitlines()]
    assert results == [["bad", "FAILED"], ["good", "passed"]]
    assert "broken" in result.stderr
    system.run("matrix", "--quick", "good")
    assert (system.project / "build-matrix" / "good.log").read_text() == "quick=1\n"
    result = system.run("matrix", "good", "helper.sh", status=2)
    assert "no row 'helper.sh'. The rows are: bad good" in result.stderr and result.stdout == ""
