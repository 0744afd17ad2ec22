"""Each level of kernel.perf_event_paranoid, and whether sprof's advice about it works."""

import re
import shutil

import guest
import pytest
from harness import NOBODY, PROJECT, WHOLE_MODES, Recording, modes

levels = pytest.mark.parametrize("level", [3, 2, 1])


def expected_engine(mode, level):
    if mode != "user":
        return "bpf"
    return "ptrace" if level > 2 else "perf"


def engine_with(capability):
    return "bpf" if capability.endswith("SYS_ADMIN") else "perf"


def test_the_stock_level_is_3():
    assert guest.PARANOID.read_text() == "3\n"


@modes(WHOLE_MODES)
def test_scripts_run(lab, mode):
    lab.run("chown", "-R", str(NOBODY if mode == "user" else 0), PROJECT / "build")
    (PROJECT / "build" / "demo.spr").unlink(missing_ok=True)
    result = lab.run(PROJECT / "scripts" / "run", mode=mode)
    assert "count_primes" in result.stderr
    recording = Recording(lab, path=PROJECT / "build" / "demo.spr")
    assert recording.facts["engine"] == expected_engine(mode, 3)


@levels
@modes(WHOLE_MODES)
def test_launch(lab, mode, level):
    guest.PARANOID.write_text(str(level))
    guest.check_steady(guest.launch_steady(lab, mode), expected_engine(mode, level))


@levels
@modes(WHOLE_MODES)
def test_attach(lab, mode, level):
    guest.PARANOID.write_text(str(level))
    guest.check_steady(guest.attach_steady(lab, mode), expected_engine(mode, level))


@levels
@modes(WHOLE_MODES)
def test_self_attach(lab, mode, level):
    guest.PARANOID.write_text(str(level))
    guest.check_self_attach(lab, mode, expected_engine(mode, level))


def test_level_2_leaves_perf_events_without_the_kernel(lab):
    guest.PARANOID.write_text("2")
    recording = guest.launch_steady(lab, "user", "--engine", "perf")
    guest.check_steady(recording, "perf")
    assert "time in the kernel was not sampled" in recording.summary


@pytest.mark.parametrize(
    "level, capability, lifts",
    [
        (3, "CAP_PERFMON", False),
        (3, "CAP_SYS_ADMIN", True),
        (2, "CAP_PERFMON", True),
        (2, "CAP_SYS_ADMIN", True),
    ],
)
def test_which_capability_lifts_a_level(lab, level, capability, lifts):
    guest.PARANOID.write_text(str(level))
    found = guest.doctor(lab, under=guest.user_with(capability))["perf events"]
    assert (found == "work") == lifts, found


@pytest.mark.parametrize("level, verdict", [(3, "are blocked"), (2, "work, but miss time")])
def test_all_advice_to_a_user_works(lab, level, verdict):
    guest.PARANOID.write_text(str(level))
    advice = guest.doctor(lab, mode="user")["perf events"]
    assert advice.startswith(verdict) and f"perf_event_paranoid is {level}" in advice
    if level == 3:
        refusal = guest.launch_steady(lab, "user", "--engine", "perf", status=125).summary
        assert advice.split(": ", 1)[1] in " ".join(refusal.split())

    assert "as root" in advice
    guest.check_steady(guest.launch_steady(lab, "auto"), "bpf")
    for capability in re.findall(r"CAP_\w+", advice):
        (lab.folder / "out.spr").unlink()
        recording = guest.launch_steady(lab, None, under=guest.user_with(capability))
        guest.check_steady(recording, engine_with(capability))
    (lab.folder / "out.spr").unlink()
    guest.PARANOID.write_text(re.search(r"set it to (\d)", advice)[1])
    guest.check_steady(guest.launch_steady(lab, "user"), "perf")


def test_cap_perfmon_on_the_file_works_at_level_2(lab):
    guest.PARANOID.write_text("2")
    lab.binary = shutil.copy(lab.binary, lab.folder)
    lab.run("setcap", "cap_perfmon=ep", lab.binary)
    guest.check_steady(guest.launch_steady(lab, "user"), "perf")


@pytest.mark.parametrize("level", [3, 2])
def test_advice_to_root_in_a_container_works(lab, level):
    guest.PARANOID.write_text(str(level))
    advice = guest.doctor(lab, under=["setpriv", "--bounding-set=-all"])["perf events"]
    (capability,) = re.findall(r"CAP_(\w+)", advice)
    under = ["setpriv", f"--bounding-set=-all,+{capability.lower()}"]
    guest.check_steady(guest.launch_steady(lab, None, under=under), engine_with(capability))
