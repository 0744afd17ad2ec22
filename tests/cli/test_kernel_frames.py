"""The kernel's own frames, as they are recorded."""

import collections
import pathlib
import re

import pytest
from harness import TIMERS, Recording, modes, needs_root

pytestmark = needs_root


def kernel_functions(recording, *options):
    rows = recording.report("--kernel", *options)["functions"]
    return {row["name"]: row for row in rows if row["module"].startswith("[kernel]")}


@modes(TIMERS)
def test_they_lie_below_the_programs(lab, mode):
    recording = lab.record(mode, lab.build("states"), "faults")
    weights = collections.Counter()
    for stack, weight in recording.stacks("--kernel"):
        if "[kernel: page fault]" in stack and "touch" in stack:
            inside = stack[stack.index("[kernel: page fault]") + 1 :]
            weights["handle_mm_fault" in inside] += weight
            assert stack[1] == "_start" and "touch" not in inside
    assert weights[True] > 100 and weights[True] > 0.3 * sum(weights.values())
    assert "hottest kernel functions" in recording.summary
    assert not any("handle_mm_fault" in stack for stack, _ in recording.stacks())


@modes(TIMERS)
def test_they_have_the_kernels_names(lab, mode):
    recording = lab.record(mode, "dd", "if=/dev/urandom", "of=/dev/null", "bs=1M", "count=150")
    lines = pathlib.Path("/proc/kallsyms").read_text().splitlines()
    names = {line.split()[2].partition(".")[0] for line in lines}
    functions = kernel_functions(recording)
    assert set(functions) - {"[BPF program]"} <= names
    in_call = recording.ms("read") * 1e6 / recording.facts["period_ns"]
    assert functions["vfs_read"]["total"] == pytest.approx(in_call, rel=0.1)


@modes(TIMERS)
def test_a_waiting_thread_has_them(lab, mode):
    recording = lab.record(mode, "sleep", "0.3")
    stack, _ = max(recording.stacks("--kernel", "--state", "wait"), key=lambda pair: pair[1])
    assert "hrtimer_nanosleep" in stack[stack.index("clock_nanosleep") :]


def test_a_long_wait_has_them_in_each_file(lab):
    lab.record("bpf", "--every", "0.2", "sleep", "0.7")
    stacks = Recording(lab, path="out-3.spr").stacks("--kernel", "--state", "wait")
    assert stacks and all("hrtimer_nanosleep" in stack for stack, _ in stacks)


def numbers_in(data):
    """Every LEB128 number that starts anywhere, and every word of hexadecimal digits."""
    for start in range(len(data)):
        digits = re.match(rb"[\x80-\xff]{0,9}[\x00-\x7f]", data[start : start + 10])
        if digits:
            yield sum((byte & 0x7F) << 7 * place for place, byte in enumerate(digits[0]))
    yield from (int(word, 16) for word in re.findall(rb"[0-9a-f]{16}", data))


def records_of(lab, path):
    data = (lab.folder / path).read_bytes()[12:]
    while data:
        size = int.from_bytes(data[4:8], "little")
        (lab.folder / "chunk.zst").write_bytes(data[16 : 16 + size])
        lab.run("zstd", "-qdf", "chunk.zst")
        yield (lab.folder / "chunk").read_bytes()
        data = data[16 + size :]


@modes(TIMERS)
def test_the_file_does_not_tell_where_the_kernel_is(lab, mode):
    script = f"{lab.build('states')} faults; sleep 0.1"
    assert len(kernel_functions(lab.record(mode, "sh", "-c", script))) > 10
    numbers = list(numbers_in(b"".join(records_of(lab, "out.spr"))))
    assert len(numbers) > 1000 and not [number for number in numbers if number >> 48 == 0xFFFF]


def test_hidden_addresses_are_explained(lab):
    under = ["setpriv", "--bounding-set=-syslog"]
    first = lab.run(*under, "head", "-c", "100000", "/proc/kallsyms").stdout.splitlines()[-2]
    if int(first.split()[0], 16):
        pytest.skip("this kernel shows its addresses to anyone")
    recording = lab.record("perf", lab.build("states"), "faults", under=under)
    assert "needs CAP_SYSLOG" in recording.summary and not kernel_functions(recording)
