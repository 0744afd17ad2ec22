"""Time for which a cgroup's quota holds the program back."""

import pathlib

import guest
import pytest
from harness import ALL_MODES, modes

ROOT = pathlib.Path("/sys/fs/cgroup")


@pytest.fixture(params=[1, 2], ids=["version_1", "version_2"])
def limited_group(request, lab):
    """The quota is on its parent, as it is for a container."""
    if request.param == 2:
        lab.run("mount", "-t", "cgroup2", "none", ROOT)
        (ROOT / "cgroup.subtree_control").write_text("+cpu")
        parent = ROOT / "limited"
    else:
        lab.run("mount", "-t", "tmpfs", "none", ROOT)
        (ROOT / "cpu").mkdir()
        lab.run("mount", "-t", "cgroup", "-o", "cpu", "none", ROOT / "cpu")
        parent = ROOT / "cpu" / "limited"
    (parent / "inner").mkdir(parents=True, exist_ok=True)
    (parent / ("cpu.max" if request.param == 2 else "cpu.cfs_quota_us")).write_text("25000")
    yield parent / "inner"
    (parent / "inner").rmdir()
    parent.rmdir()
    lab.run("umount", "--recursive", ROOT)


@modes(ALL_MODES)
def test_a_quota_is_named_as_the_cause(lab, mode, limited_group):
    guest.PARANOID.write_text("3")
    target = lab.start_target(lab.build("shares"), "1e9", mode=mode)
    (limited_group / "cgroup.procs").write_text(str(target.pid))
    recording = lab.record(mode, *guest.RATE, "-p", str(target.pid), "--duration", "4")
    target.kill()
    target.wait()
    times = recording.facts["time_ns"]
    assert times["cpu"] / times["elapsed"] == pytest.approx(0.25, abs=0.05)
    assert times["runnable"] / times["elapsed"] == pytest.approx(0.75, abs=0.08)
    assert f"a quota is the cause, not the program: its cgroup, {limited_group.parent}," in (
        recording.summary
    )
    assert "may use 0.25 CPUs" in recording.summary
