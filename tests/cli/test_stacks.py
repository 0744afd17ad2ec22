"""Whole stacks, with no invented frame, on code that is hard to unwind."""

import os
import pathlib
import re
import shutil

import pytest

from harness import ALL_MODES, ENGINES, SIGNAL_RETURN, TARGETS, WHOLE_MODES, WORKLOADS
from harness import modes, needs_arm64, needs_root, needs_x86_64

CHAIN = ["main", "outer", "inner", "inlined", "spin"]
needs_gold = pytest.mark.skipif(
    not shutil.which("ld.gold"), reason="it needs gold, which binutils has dropped"
)


def is_chain(stack, chain=CHAIN):
    start = stack.index("main") if "main" in stack else 0
    return stack[1] == "_start" and stack[start : start + len(chain)] == chain


@modes(WHOLE_MODES)
@pytest.mark.parametrize("shape", ["frames", "late"])
def test_deep_recursion(lab, mode, shape):
    recording = lab.record(mode, lab.build("deep"), shape)
    recording.assert_stacks("descend", lambda s: "main" in s and s.count("descend") <= 2000)
    recording.assert_stacks("spin", lambda s: s.count("descend") in (0, 2000))


@modes(WHOLE_MODES)
@pytest.mark.parametrize("shape", ["big", "untouched"])
def test_large_frame(lab, mode, shape):
    lab.record(mode, lab.build("deep"), shape).assert_stacks("spin", ["main", shape, "spin"])


@modes(WHOLE_MODES)
def test_large_frames_in_short_threads(lab, mode):
    lab.record(mode, lab.build("deep"), "threads").assert_stacks("spin", ["briefly_big", "spin"])


def test_forced_perf_marks_what_the_kernel_cuts(lab):
    recording = lab.record("perf", lab.build("deep"), "frames")
    assert {stack[1] for stack, _ in recording.stacks() if "spin" in stack} == {"[truncated]"}
    assert recording.facts["samples"]["truncated"] > 300


@modes(WHOLE_MODES)
def test_past_the_depth_limit_is_marked_and_counted(lab, mode):
    recording = lab.record(mode, lab.build("deep"), "frames", "100000")
    stacks = [stack for stack, _ in recording.stacks() if "spin" in stack]
    assert {stack[1] for stack in stacks} == {"[truncated]"}
    assert max(map(len, stacks)) >= 8192
    assert recording.facts["samples"]["truncated"] >= 10


@modes(WHOLE_MODES)
@pytest.mark.parametrize("shape", ["plain", "nested", "altstack"])
def test_signal_handler(lab, mode, shape):
    outer = [SIGNAL_RETURN, "outer_handler"] if shape == "nested" else []
    expected = ["_start", "main", "interrupted", *outer, SIGNAL_RETURN, "inner_handler", "spin"]
    lab.record(mode, lab.build("handler"), shape).assert_stacks("spin", expected)


@modes(ENGINES)
def test_vdso(lab, mode):
    recording = lab.record(mode, lab.build("stubs"), "vdso")
    recording.assert_stacks("read_clock", ["_start", "main", "read_clock"])
    hottest = recording.facts["functions"][0]
    assert (hottest["module"], "clock_gettime" in hottest["name"]) == ("[vdso]", True)


@modes(ENGINES)
@pytest.mark.parametrize(
    "flags",
    [
        "-Wl,-z,lazy",
        "-Wl,-z,now",
        pytest.param("-fcf-protection -Wl,-z,ibtplt", marks=needs_x86_64),
        # Stubs from -z pac-plt have only a unit test, as glibc does not sign the slots they read.
        pytest.param(
            f"-no-pie -mbranch-protection=standard -Wl,-z,force-bti,-T,{TARGETS}/unmarked.ld",
            marks=needs_arm64,
            id="force-bti",
        ),
        "-fuse-ld=lld",
        "-fuse-ld=mold",
    ],
)
def test_plt_stub(lab, mode, flags):
    recording = lab.record(mode, lab.build("stubs", "-fno-builtin", *flags.split()), "plt")
    recording.assert_stacks("abs@plt", ["_start", "main", "call_through_stub", "abs@plt"], least=3)


@modes(ENGINES)
@pytest.mark.parametrize(
    "flags",
    [
        "-fuse-ld=bfd",
        pytest.param("-fuse-ld=gold", marks=needs_gold),
        "-fuse-ld=lld",
        "-fuse-ld=mold",
        "-no-pie",
        "-static",
        "-static-pie",
        "-Wl,--no-eh-frame-hdr",
        "-fno-asynchronous-unwind-tables",
        "-fno-asynchronous-unwind-tables -gz",
    ],
)
def test_ways_of_linking(lab, mode, flags):
    lab.record(mode, lab.build("chain", *flags.split())).assert_stacks("spin", is_chain)


@modes(ENGINES)
@pytest.mark.parametrize("flags", [[], ["-static"]])
def test_musl(lab, mode, flags):
    program = lab.build("chain", *flags, compiler="musl-gcc")
    lab.record(mode, program).assert_stacks("spin", is_chain)


@modes(ENGINES)
@pytest.mark.parametrize("frames", ["-fno-omit-frame-pointer", "-fomit-frame-pointer"])
def test_no_cfi_at_all(lab, mode, frames):
    program = lab.build("chain", "-g0", "-fno-asynchronous-unwind-tables", frames)
    chain = ["main", "outer", "inner", "spin"]
    lab.record(mode, program).assert_stacks("spin", lambda stack: is_chain(stack, chain))


@modes(ALL_MODES)
def test_assembly(lab, mode):
    recording = lab.record(mode, lab.build("assembly", "-fno-omit-frame-pointer"))
    leaves = "in_scratch_register", "in_expression", "realigned", "realigned_by_slot", "wrong_cfi"
    for leaf in leaves:
        recording.assert_stacks(leaf, lambda stack: is_chain(stack, ["main", leaf]), least=50)


@modes(ENGINES)
def test_inside_musl_on_a_thread(lab, mode):
    recording = lab.record(mode, lab.build("libc_work", compiler="musl-gcc"))
    # The thread's entry is musl's clone and start, which have no symbols.
    recording.assert_stacks("format_and_sort", lambda stack: stack[3] == "format_and_sort")
    assert recording.share("format_and_sort") > 95


@modes(ENGINES)
@pytest.mark.parametrize("start", ["stub", "zero", "call"])
def test_a_fiber_is_whole_at_its_entry(lab, mode, start):
    chain = ([] if start == "zero" else [f"start_by_{start}"]) + ["fiber_entry", "spin"]
    recording = lab.record(mode, lab.build("fibers"), start)
    recording.assert_stacks("spin", lambda stack: stack[1 : 1 + len(chain)] == chain)


@modes(WHOLE_MODES)
def test_fibers_that_lead_to_their_parents(lab, mode):
    recording = lab.record(mode, lab.build("fibers"), "linked")
    chain = ["_start", "main"]
    for fiber in "outer_fiber", "middle_fiber", "inner_fiber":
        chain += ["run_linked", fiber]
    recording.assert_stacks("spin", chain)
    recording.assert_stacks("sleep_ms", chain, "--state", "wait", least=100)


def test_forced_perf_marks_a_stack_that_goes_on_elsewhere(lab):
    recording = lab.record("perf", lab.build("fibers"), "linked")
    starts = {tuple(stack[1:4]) for stack, _ in recording.stacks() if "spin" in stack}
    assert starts == {("[truncated]", "run_linked", "inner_fiber")}


@modes(ENGINES)
def test_coroutines(lab, mode):
    recording = lab.record(mode, lab.build("coroutine"))
    recording.assert_stacks("spin", lambda stack: stack[2:4] == ["coroutine_entry", "spin"])


@modes(WHOLE_MODES)
def test_sigaltstack_over_many_coroutines(lab, mode):
    recording = lab.record(mode, lab.build("coroutine"), "handler")
    recording.assert_stacks("handler", ["coroutine_entry", SIGNAL_RETURN, "handler"])
    assert recording.share("handler") == pytest.approx(50, abs=6)


@modes(WHOLE_MODES)
@pytest.mark.parametrize("flags", ["", "-s -w"])
def test_goroutines(lab, mode, flags):
    source = TARGETS / "goroutines.go"
    cache = {"PATH": os.defpath, "GOCACHE": str(lab.folder.parent / "go"), "HOME": str(lab.folder)}
    lab.run("go", "build", f"-ldflags={flags}", "-o", "app", source, env=cache)
    recording = lab.record(mode, "./app")
    recording.assert_stacks("main.spin", ["runtime.goexit", "main.work", "main.spin"], least=30)
    recording.assert_stacks("time.now", ["runtime.goexit", "main.work", "main.readClock"], least=30)
    assert recording.facts["samples"]["truncated"] < recording.facts["samples"]["cpu"] / 30


@modes(ENGINES)
def test_node(lab, mode):
    script = """function fib(n) { return n < 2 ? n : fib(n - 1) + fib(n - 2) }
        while (process.cpuUsage().user < 8e5) fib(25)"""
    recording = lab.record(mode, "node", "--perf-basic-prof", "-e", script)
    os.unlink(f"/tmp/perf-{recording.facts['processes'][0]['pid']}.map")
    hottest = recording.facts["functions"][0]["name"]
    assert "fib" in hottest
    recording.assert_stacks(hottest, ["_start", "node::Start"])


def record_jit(lab, mode, *arguments):
    recording = lab.record(mode, lab.build("jit"), *arguments)
    os.unlink(f"/tmp/perf-{recording.told['pid']:.0f}.map")
    return recording


@modes(ALL_MODES)
def test_jit_code(lab, mode):
    chain = ["main", "JS:*hot script.js:1", "callback", "spin"]
    record_jit(lab, mode).assert_stacks("spin", lambda stack: is_chain(stack, chain))


@modes(ALL_MODES)
def test_jit_code_with_no_frame_pointer(lab, mode):
    recording = lab.record(mode, "env", "FRAMELESS=1", lab.build("jit"))
    os.unlink(f"/tmp/perf-{recording.told['pid']:.0f}.map")
    chain = ["main", "JS:*hot script.js:1", "callback", "spin"]
    recording.assert_stacks("spin", lambda stack: is_chain(stack, chain))


@needs_root
def test_a_strangers_perf_map_is_not_read(lab):
    recording = record_jit(lab, "auto", "4242")
    recording.assert_stacks("spin", ["main", "[jit]", "callback"])
    assert "belongs neither to the program's user nor to root" in recording.summary


@modes(ALL_MODES)
@pytest.mark.parametrize("flags", ["-O0", "-fno-omit-frame-pointer"])
def test_waiting_in_code_with_frame_pointers(lab, mode, flags):
    recording = lab.record(mode, lab.build("waits", flags), "40")
    recording.assert_stacks("nap", ["_start", "main", "nap", "sleep_ms"], "--state", "wait")


@needs_x86_64
def test_32_bit_program_is_refused(lab):
    result = lab.sprof(lab.build("chain", "-m32"), status=125)
    assert "32-bit" in result.stderr


@modes(ENGINES)
@needs_x86_64
def test_32_bit_child_runs_and_is_named_in_a_note(lab, mode):
    """The child is sampled as a shell first, and must not keep that name."""
    script = '(i=0; while [ $i -lt 20000 ]; do i=$((i + 1)); done; exec "$0"); exit 3'
    recording = lab.record(mode, "sh", "-c", script, lab.build("chain", "-m32"), status=3)
    assert "chain is a 32-bit program" in recording.summary
    assert recording.facts["samples"]["truncated"] == 0


@modes(["auto", "bpf", "perf", "user"])
def test_python(lab, mode):
    python = pathlib.Path("/usr/bin/python3")
    recording = lab.record(mode, python, "-c", (WORKLOADS / "parse_stdlib.py").read_text(), "1")
    # The loader's entry has a symbol of no size, and so is shown as an address.
    root = r"_start|\[(exec|exit|kernel)\]|_dl_start_user|ld-.*\+0x\w+"
    recording.assert_stacks("python3", lambda stack: re.fullmatch(root, stack[1]))
    assert recording.share("Py_BytesMain") > 98
