"""Each level of kernel.yama.ptrace_scope. A user here has no perf events, unless a test says so."""

import guest
import pytest


@pytest.mark.parametrize("scope", [0, 1])
def test_a_user_launches_and_self_attaches(lab, scope):
    guest.YAMA.write_text(str(scope))
    guest.check_steady(guest.launch_steady(lab, "user"), "ptrace")
    guest.check_self_attach(lab, "user", "ptrace")
    found = guest.doctor(lab, mode="user")
    assert found["ptrace"] == "works" and found["--engine auto"] == "takes ptrace"
    assert ("-p PID" in found) == (scope == 1)


@pytest.mark.parametrize("scope", [1, 2])
def test_a_user_cannot_attach_until_the_advice_is_followed(lab, scope):
    guest.YAMA.write_text(str(scope))
    refusal = guest.refused_attach(lab, "user")
    assert f"Yama limits ptrace (kernel.yama.ptrace_scope is {scope})" in refusal
    assert ("launch the program with sprof" in refusal) == (scope == 1)
    target = lab.start_target(lab.build("steady"), "wait", mode="user")
    found = guest.doctor(lab, str(target.pid), mode="user", status=1)
    assert found["ptrace"].startswith("is blocked: Yama limits ptrace")
    assert "set that to 0" in refusal
    guest.YAMA.write_text("0")
    guest.check_steady(guest.attach_steady(lab, "user"), "ptrace")


@pytest.mark.parametrize("scope", [0, 1, 2])
def test_root_may_ptrace(lab, scope):
    guest.YAMA.write_text(str(scope))
    guest.check_steady(guest.launch_steady(lab, "ptrace"), "ptrace")
    guest.check_steady(guest.attach_steady(lab, "ptrace"), "ptrace")
    assert guest.doctor(lab)["ptrace"] == "works"


@pytest.mark.parametrize("scope", [1, 2])
def test_a_user_attaches_with_perf_events(lab, scope):
    guest.YAMA.write_text(str(scope))
    guest.PARANOID.write_text("1")
    guest.check_steady(guest.attach_steady(lab, "user"), "perf")


def test_at_2_a_user_cannot_launch_or_self_attach(lab):
    guest.YAMA.write_text("2")
    assert "Yama limits ptrace" in guest.launch_steady(lab, "user", status=125).summary
    assert "Yama" in guest.self_attach(lab, "user", status=1).stdout
    found = guest.doctor(lab, mode="user", status=1)
    assert found["--engine auto"] == "has no engine"
    assert "only launching" not in str(found)


@pytest.mark.last
def test_at_3_nobody_may_ptrace(lab):
    guest.YAMA.write_text("3")
    assert "Yama forbids ptrace" in guest.launch_steady(lab, "user", status=125).summary
    assert "Yama forbids ptrace" in guest.refused_attach(lab, "ptrace")
    found = guest.doctor(lab, mode="user", status=1)
    assert found["ptrace"].startswith("is blocked: Yama forbids ptrace")
    # The setting can no longer be lowered.
    assert "to 0" not in str(found)


@pytest.mark.last
def test_at_3_root_has_bpf(lab):
    guest.YAMA.write_text("3")
    assert guest.doctor(lab)["--engine auto"] == "takes BPF"
    guest.check_steady(guest.launch_steady(lab, "auto"), "bpf")
    guest.check_steady(guest.attach_steady(lab, "auto"), "bpf")
    guest.check_self_attach(lab, "auto", "bpf")
