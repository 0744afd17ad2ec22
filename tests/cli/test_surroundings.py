"""Namespaces and limits that sprof may be started under."""

import pytest

from harness import ENGINES, modes

NEW_USER = ["unshare", "--map-root-user"]


@pytest.fixture
def unshare(lab):
    """Gives the command for these namespaces, with a user namespace where that is needed."""

    def command(*options):
        for words in ["unshare", *options], [*NEW_USER, *options]:
            if lab.run(*words, "true", status=None).returncode == 0:
                return words
        pytest.skip(f"it needs the right to unshare {options[0]}")

    return command


@modes(ENGINES)
@pytest.mark.parametrize("seconds", ["100000", "-5"])
def test_sprof_in_a_time_namespace(lab, unshare, mode, seconds):
    under = unshare("--time", "--fork", f"--monotonic={seconds}")
    recording = lab.record(mode, lab.build("shares"), "500", under=under)
    assert recording.ms("sixty") == pytest.approx(recording.told["sixty"], rel=0.15)
    assert recording.facts["time_ns"]["elapsed"] < 60e9


def test_regions_of_a_program_in_a_time_namespace(lab, unshare):
    inside = unshare("--time", "--fork", "--monotonic=-5")
    program = lab.build("regions")
    recording = lab.record("auto", "--start", "command", *inside, program)
    assert recording.ms("inside") == pytest.approx(recording.told["inside"], rel=0.15)


@pytest.mark.parametrize("command, status", [(["true"], 125), (["doctor"], 1)])
def test_proc_of_another_pid_namespace(lab, unshare, command, status):
    under = [*unshare("--pid", "--fork"), "env", "ASAN_OPTIONS=detect_leaks=0"]
    result = lab.run(*under, lab.binary, *command, status=status)
    assert "/proc shows another PID namespace" in result.stderr


@modes(ENGINES)
def test_pid_namespace_with_its_own_proc(lab, unshare, mode):
    under = unshare("--pid", "--fork", "--mount-proc")
    lab.record(mode, lab.build("chain"), under=under).assert_stacks("spin", ["main", "spin"])


@modes(ENGINES)
def test_every_low_limit_of_descriptors_works_or_is_named(lab, mode):
    program, outcomes = lab.build("shares"), []
    for limit in range(6, 46, 2):
        under = ["prlimit", f"--nofile={limit}"]
        recording = lab.record(mode, program, "50", under=under, status=None)
        outcomes.append("raise ulimit -n" if "ten" not in recording.told else "samples")
        if outcomes[-1] == "samples":
            assert recording.share("sixty") > 30 and recording.facts["lines"]
        else:
            assert "raise ulimit -n" in recording.summary
    assert outcomes == sorted(outcomes) and outcomes[-1] == "samples"


def test_a_low_soft_limit_of_descriptors_is_no_obstacle(lab):
    recording = lab.record("auto", lab.build("chain"), under=["prlimit", "--nofile=8:1024"])
    recording.assert_stacks("spin", ["main", "spin"])
