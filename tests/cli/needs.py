"""Skips a test, saying why, where the machine lacks what it needs."""

import ctypes
import functools
import os
import pathlib
import re
import shutil
import struct
import subprocess

import pytest

NODE_MODULES = pathlib.Path(__file__).resolve().parents[1] / "readers" / "node_modules"
IS_ARM64 = os.uname().machine == "aarch64"
PERF_EVENT_OPEN, BPF = (241, 280) if IS_ARM64 else (298, 321)
TOOLCHAIN_FLAGS = ("-m32", "-static", "-fuse-ld", "-fsanitize", "-flto")


def need(is_there, what):
    """Where every tool has been installed, one that is missing is a failure."""
    if is_there:
        return
    assert not os.environ.get("SPROF_TEST_NO_SKIPS"), f"{what} is missing"
    pytest.skip(f"it needs {what}")


def need_tool(name):
    need(shutil.which(name), name)


def need_command(words):
    """A program from PATH, or one of the readers that npm installs."""
    name = os.fsdecode(words[0])
    if any(str(NODE_MODULES.parent) in str(word) for word in words):
        need_tool("node")
        need(NODE_MODULES.is_dir(), "the modules in tests/readers, from npm")
    if "/" not in name:
        need_tool(name)


def need_library(name):
    try:
        ctypes.CDLL(name)
    except OSError:
        need(False, name)


def need_toolchain(compiler, flags):
    """For a build that has failed: whether an empty program fails in the same way."""
    chosen = [flag for flag in flags if str(flag).startswith(TOOLCHAIN_FLAGS)]
    command = [compiler, "-xc", "-", *chosen, "-o", os.devnull]
    result = subprocess.run(command, input=b"int main(void) {}", capture_output=True)
    need(result.returncode == 0, " ".join([compiler, *chosen]))


@functools.cache
def kernel_grants_perf_events(with_kernel, user):
    """The kernel itself is asked, so that a fault of sprof's cannot turn into a skip."""
    software, size, exclude_kernel = 1, 64, 1 << 5
    attributes = struct.pack("=II32xQ16x", software, size, 0 if with_kernel else exclude_kernel)
    libc = ctypes.CDLL(None)

    def try_to_open():
        os._exit(libc.syscall(PERF_EVENT_OPEN, attributes, 0, -1, -1, ctypes.c_long(0)) < 0)

    return subprocess.run(["true"], user=user, preexec_fn=try_to_open).returncode == 0


def need_perf_events(with_kernel=True, user=None):
    if not kernel_grants_perf_events(with_kernel, user):
        what = "perf events in the kernel" if with_kernel else "perf events"
        pytest.skip(f"it needs {what}, which this user may not have here")


@functools.cache
def kernel_grants_bpf():
    release = tuple(map(int, re.findall(r"\d+", os.uname().release)[:2]))
    create_map, array = 0, 2
    attributes = struct.pack("=IIII", array, 4, 4, 1)
    fd = ctypes.CDLL(None).syscall(BPF, create_map, attributes, len(attributes))
    if fd >= 0:
        os.close(fd)
    has_types = os.path.exists("/sys/kernel/btf/vmlinux")
    return os.geteuid() == 0 and fd >= 0 and has_types and release >= (5, 17)


@functools.cache
def is_built_with(binary, library):
    return library.encode() in binary.read_bytes()


def need_bpf(binary):
    need_perf_events()
    if not kernel_grants_bpf():
        pytest.skip("it needs root, and a kernel with BPF and BTF from 5.17 on")
    need(is_built_with(binary, "libbpf.so"), "a build with libbpf and clang")


def need_debug_file_of_libc():
    maps = pathlib.Path("/proc/self/maps").read_text().split()
    libc = next(word for word in maps if "/libc.so" in word or "/libc-" in word)
    notes = subprocess.check_output(["readelf", "-n", libc], text=True)
    build_id = notes.partition("Build ID: ")[2].partition("\n")[0]
    path = f"/usr/lib/debug/.build-id/{build_id[:2]}/{build_id[2:]}.debug"
    need(os.path.exists(path), "the debug package of libc")
