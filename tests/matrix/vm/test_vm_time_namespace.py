"""The kernel stamps perf's samples by the first time namespace's clock, whichever sprof is in."""

import guest
import pytest
from harness import ALL_MODES, ENGINES, NOBODY, modes

ENGINE = {"bpf": "bpf", "perf": "perf", "ptrace": "ptrace", "user": "ptrace"}


def shifted(seconds):
    return ["unshare", "--time", "--fork", f"--monotonic={seconds}", f"--boottime={seconds}"]


@pytest.mark.parametrize("seconds", [100000, -5])
@modes(ALL_MODES)
def test_sprof_is_in_one(lab, mode, seconds):
    under = shifted(seconds)
    if mode == "user":
        under += [f"--setuid={NOBODY}", f"--setgid={NOBODY}"]
    # Only root can make the namespace, so unshare changes the user.
    recording = guest.launch_steady(lab, "auto" if mode == "user" else mode, under=under)
    guest.check_steady(recording, ENGINE[mode])
    assert 1.5e9 < recording.facts["time_ns"]["elapsed"] < 4.5e9


@modes(ENGINES)
def test_only_the_program_is_in_one(lab, mode):
    recording = lab.record(mode, *guest.RATE, *shifted(100000), lab.build("steady"))
    guest.check_steady(recording, mode)
