import hashlib
import os
import pathlib
import re
import shutil
import signal
import subprocess
import tempfile

import pytest

pytest.register_assert_rewrite("harness", "perfetto")
from harness import PROJECT, TARGETS, Lab  # noqa: E402
from needs import need_tool, need_toolchain  # noqa: E402

# What `scripts/test --quick` runs: the main jobs, in tests that need only a C compiler.
QUICK_TESTS = re.compile(
    r"test_(launch|numbers|projects|snapshots|survival)\.py"
    r"|test_names\.py::test_(debuglink|stripped|cancellable|libraries_at)"
    r"|test_stacks\.py::test_(signal|vdso|deep|coroutine)"
    r"|test_waits\.py::test_kinds"
    r"|test_states\.py::test_(page|a_loop|the_four)"
)


def pytest_configure(config):
    config.addinivalue_line("markers", "quick: part of scripts/test --quick")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if QUICK_TESTS.search(item.nodeid):
            item.add_marker("quick")


@pytest.fixture(scope="session", autouse=True)
def default_signals():
    """A shell ignores these in a background job, and targets would inherit that."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)


@pytest.fixture(scope="session")
def shelf():
    """Holds sprof and the built targets where an ordinary user can run them."""
    with tempfile.TemporaryDirectory(prefix="sprof-test-") as name:
        os.chmod(name, 0o755)
        binary = pathlib.Path(os.environ.get("SPROF", PROJECT / "build" / "sprof"))
        shutil.copy(binary, name)
        for library in "libsprof-preload.so", "libsprof-shim.so":
            shutil.copy(binary.parent / library, name)
        for library in "libsprof.so", "libsprof.so.1", "libsprof.a":
            shutil.copy(binary.parent / "src" / "runtime" / library, name)
        yield pathlib.Path(name)


@pytest.fixture(scope="session")
def builder(shelf):
    def build(source, *flags, compiler=None):
        path = TARGETS / (source if "." in source else source + ".c")
        compiler = compiler or ("g++" if path.suffix == ".cpp" else "gcc")
        folder = shelf / hashlib.sha1(repr((source, flags, compiler)).encode()).hexdigest()[:10]
        if (folder / path.stem).exists():
            return folder / path.stem
        need_tool(compiler)
        folder.mkdir(exist_ok=True)
        command = [compiler, "-O2", "-g", "-pthread", f"-I{PROJECT}/include", path, *flags, "-ldl"]
        command += [f"-L{shelf}", f"-Wl,-rpath,{shelf}"] if "-lsprof" in flags else []
        result = subprocess.run([*command, "-o", folder / path.stem], cwd=folder)
        if result.returncode:
            need_toolchain(compiler, flags)
        result.check_returncode()
        return folder / path.stem

    return build


@pytest.fixture
def lab(shelf, builder):
    folder = pathlib.Path(tempfile.mkdtemp(dir=shelf))
    folder.chmod(0o777)
    lab = Lab(shelf / "sprof", builder, folder)
    yield lab
    lab.clean_up()
    # sprof's downloader may outlive it by a moment, and remove a file of its own meanwhile.
    shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture(scope="session")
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
