"""Stacks where a return address may be in a register, or be signed."""

import pytest

from harness import ALL_MODES, ENGINES, SIGNAL_RETURN, modes, needs_arm64

SIGNED = "-mbranch-protection=standard"
pytestmark = needs_arm64


def from_main(stack):
    return stack[stack.index("main") :] if "main" in stack else []


@modes(ENGINES)
@pytest.mark.parametrize(
    "flags",
    [
        "",
        SIGNED,
        "-mbranch-protection=pac-ret+leaf+b-key",
        "-g0 -fno-asynchronous-unwind-tables -fno-unwind-tables",
    ],
)
def test_leaves_prologues_and_epilogues(lab, mode, flags):
    recording = lab.record(mode, lab.build("leaves", *flags.split()), "calls")
    chain = ["main", "far", "near", "leaf"]
    recording.assert_stacks("near", lambda stack: from_main(stack) in (chain, chain[:3]))
    recording.assert_stacks("leaf", lambda stack: from_main(stack) == chain, least=5)


@modes(["auto", "user"])
def test_signed_frames_around_a_signal(lab, mode):
    recording = lab.record(mode, lab.build("handler", SIGNED), "nested")
    expected = ["_start", "interrupted", SIGNAL_RETURN, "outer_handler", SIGNAL_RETURN, "spin"]
    recording.assert_stacks("spin", expected)


@modes(ALL_MODES)
@pytest.mark.parametrize("flags", [SIGNED, "-static", "-fno-plt"])
def test_waiting_in_a_leaf(lab, mode, flags):
    program = lab.build("leaves", flags)
    chain = ["main", "wait_in_syscall", "syscall", "[waiting: futex]"]
    recording = lab.record(mode, program, "syscall")
    recording.assert_stacks("syscall", lambda s: from_main(s) == chain, "--state", "wait")
    recording = lab.record(mode, program, "lock")
    recording.assert_stacks("wait_for_lock", ["start_thread", "wait_for_lock"], "--state", "wait")


def test_a_waiting_leaf_whose_caller_nothing_names_is_marked(lab):
    recording = lab.record("auto", lab.build("leaves"), "pointer")
    waits = [stack[1:] for stack, _ in recording.stacks("--state", "wait") if "syscall" in stack]
    assert waits == [["[truncated]", "syscall", "[waiting: futex]"]]


@modes(ENGINES)
def test_veneers(lab, mode):
    """The linker puts one between code that lies too far apart for a call."""
    flags = ["-no-pie", "-Wl,--section-start=far_text=0x20000000"]
    recording = lab.record(mode, lab.build("leaves", *flags), "calls")
    chain = ["main", "far", "near", "__leaf_veneer"]
    recording.assert_stacks("__leaf_veneer", lambda stack: from_main(stack) == chain, least=3)


def test_patching_is_refused_and_the_way_out_is_named(lab):
    recording = lab.record("auto", "--mode", "trace", lab.build("chain"))
    assert "not available on this CPU" in recording.summary and "sprof cflags" in recording.summary
    recording.assert_stacks("spin", ["main", "spin"])
