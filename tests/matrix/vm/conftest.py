"""These tests change the kernel's settings, so they run only in the guest of scripts/rows/vm."""

import os
import pathlib
import sys

import pytest

sys.path.append(str(pathlib.Path(__file__).resolve().parents[3]))
sys.path.append(str(pathlib.Path(__file__).resolve().parents[2] / "cli"))
from tests.cli.conftest import builder, default_signals, lab, shelf  # noqa: E402, F401

pytest.register_assert_rewrite("guest")
import guest  # noqa: E402


def pytest_configure(config):
    config.addinivalue_line("markers", "last: it changes the guest until the next boot")


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: item.get_closest_marker("last") is not None)


def pytest_runtest_logreport(report):
    """A run is long, so a failure is shown at once."""
    if report.failed:
        print(f"\n{report.longreprtext}", flush=True)


@pytest.fixture(autouse=True)
def stock_kernel():
    """Each test starts from the settings that the guest booted with."""
    if not os.environ.get("SPROF_TEST_GUEST"):
        pytest.skip("it changes the kernel's settings, so scripts/rows/vm runs it in a guest")
    settings = {path: path.read_text() for path in (guest.PARANOID, guest.YAMA, guest.MLOCK_KB)}
    cpus = guest.online_cpus()
    yield
    guest.set_online_cpus(cpus)
    if guest.YAMA.read_text() == "3\n":
        del settings[guest.YAMA]
    for path, text in settings.items():
        path.write_text(text)
