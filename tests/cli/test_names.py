"""Functions, lines and inlined calls, wherever the debug information is."""

import csv
import io
import json
import random
import re
import shutil
import signal
import time

import pytest

from harness import ALL_MODES, ENGINES, TARGETS, WHOLE_MODES, Recording, modes, needs_root
from needs import need_debug_file_of_libc

CHAIN = ["main", "outer", "inner", "inlined", "spin"]
CALL_LINE = next(
    number
    for number, line in enumerate((TARGETS / "chain.c").read_text().splitlines(), 1)
    if "the inlined call" in line
)


def assert_lines_and_inlines(recording):
    recording.assert_stacks("spin", CHAIN)
    [call] = [row for row in recording.facts["lines"] if row["function"] == "inlined"][:1]
    assert (call["file"], call["line"]) == (str(TARGETS / "chain.c"), CALL_LINE)
    assert call["column"] > 0 and call["total_percent"] > 90


def build_id(lab, path):
    return re.search(r"Build ID: (\w+)", lab.run("readelf", "-n", path).stdout)[1]


def split_debug_file(lab, *flags):
    shutil.copy(lab.build("chain", *flags), lab.folder / "app")
    lab.run("objcopy", "--only-keep-debug", "app", "app.debug")
    lab.run("objcopy", "--strip-all", "--add-gnu-debuglink=app.debug", "app")


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("flags", ["-gdwarf-4", "-gdwarf-5", "-flto", "-gsplit-dwarf"])
def test_kinds_of_dwarf(lab, compiler, flags):
    linker = ["-fuse-ld=lld"] if compiler == "clang" else []
    program = lab.build("chain", flags, *linker, compiler=compiler)
    assert_lines_and_inlines(lab.record("auto", program))


def test_debuglink(lab):
    split_debug_file(lab)
    assert_lines_and_inlines(lab.record("auto", "./app"))


def test_dwz(lab):
    for name in "app", "twin":
        shutil.copy(lab.build("chain"), lab.folder / name)
    lab.run("dwz", "-m", lab.folder / "common.debug", "app", "twin")
    assert_lines_and_inlines(lab.record("auto", "./app"))


def test_build_id_folder(lab):
    """Debian's libc6-dbg keeps its files there."""
    need_debug_file_of_libc()
    functions = lab.record("auto", lab.build("chain")).facts["functions"]
    [caller] = [row for row in functions if row["name"] == "__libc_start_call_main"]
    assert caller["file"].endswith("libc_start_call_main.h")


def test_stale_debug_file_is_refused(lab):
    split_debug_file(lab)
    lab.run("objcopy", "--only-keep-debug", lab.build("chain", "-O1"), "app.debug")
    recording = lab.record("auto", "./app")
    assert "app.debug was not used: it is from another build" in recording.summary
    assert recording.ms("spin") == 0


def test_mini_debug_info(lab):
    shutil.copy(lab.build("chain"), lab.folder / "app")
    lab.run("objcopy", "--only-keep-debug", "app", "mini")
    lab.run("strip", "--strip-debug", "mini")
    lab.run("xz", "mini")
    lab.run("objcopy", "--strip-all", "--add-section", ".gnu_debugdata=mini.xz", "app")
    lab.record("auto", "./app").assert_stacks("spin", ["main", "outer", "inner", "spin"])


def assert_time_is_split(recording, first, second):
    rows = {row["name"]: row["self_percent"] for row in recording.facts["functions"]}
    assert (rows[first], rows[second]) == pytest.approx((47, 47), abs=10)


@modes(WHOLE_MODES)
@pytest.mark.parametrize("threads", ["single", "threaded"])
@pytest.mark.parametrize("flags", [[], ["-static"]])
def test_cancellable_calls_have_rows_of_their_own(lab, mode, threads, flags):
    recording = lab.record(mode, lab.build("two_calls", *flags), threads)
    assert_time_is_split(recording, "read", "pwrite")


def test_shared_ways_into_the_kernel_are_found_without_their_names(lab):
    lab.run("objcopy", "--strip-all", lab.build("gated_calls", "-rdynamic"), "app")
    assert_time_is_split(lab.record("auto", "./app"), "read", "write")
    lab.sprof("merge", "-o", "all.spr", "out.spr")
    assert_time_is_split(Recording(lab, path="all.spr"), "read", "write")


@modes(ENGINES)
def test_stripped_binary(lab, mode):
    lab.run("objcopy", "--strip-all", lab.build("chain"), "app")
    symbols = lab.run("nm", lab.build("chain")).stdout
    start = int(re.search(r"^(\w+) t spin\b", symbols, re.M)[1], 16)
    recording = lab.record(mode, "./app")
    hottest = recording.facts["functions"][0]
    assert hottest["name"] == f"app+{start:#x}" and hottest["self_percent"] > 90
    assert "app has no debug information" in recording.summary


@modes(ALL_MODES)
def test_libraries_at_one_address(lab, mode):
    first, second = (lab.build("plugin", "-shared", "-fPIC", f"-DNAME={n}") for n in ["aa", "bb"])
    recording = lab.record(mode, lab.build("plugins"), first, second)
    assert recording.told["same_address"] > 10
    recording.assert_stacks("aa", ["main", "use_first", "run"])
    recording.assert_stacks("bb", ["main", "use_second", "run"])


@modes(ALL_MODES)
def test_libraries_that_are_swapped_while_sprof_has_no_cpu(lab, mode):
    first, second = (lab.build("plugin", "-shared", "-fPIC", f"-DNAME={n}") for n in ["aa", "bb"])
    recorder = lab.start_recording(mode, lab.build("plugins", "-DTURNS=100"), first, second)
    lab.await_samples(recorder.pid, 100)
    while recorder.poll() is None:
        for pause, most_seconds in (signal.SIGSTOP, 0.025), (signal.SIGCONT, 0.003):
            recorder.send_signal(pause)
            time.sleep(random.uniform(0.2, 1) * most_seconds)
    pairs = {tuple(stack[5:9:3]) for stack, _ in lab.finish(recorder).stacks() if "run" in stack}
    assert {pair for pair in pairs if pair[-1] in ("aa", "bb")} == {
        ("use_first", "aa"),
        ("use_second", "bb"),
    }


def attach_and_release(lab, mode, target):
    recorder = lab.start_recording(mode, "-p", str(target.pid))
    lab.finish(target, line="go\n")
    return lab.finish(recorder)


@modes(ALL_MODES)
def test_replaced_binary(lab, mode):
    shutil.copy(lab.build("chain"), lab.folder / "app")
    target = lab.start_target("./app", "wait", mode=mode)
    (lab.folder / "app").unlink()
    shutil.copy(lab.build("shares"), lab.folder / "app")
    assert_lines_and_inlines(attach_and_release(lab, mode, target))


@modes(ALL_MODES)
def test_deleted_library(lab, mode):
    shutil.copy(lab.build("plugin", "-shared", "-fPIC"), lab.folder / "gone.so")
    target = lab.start_target(lab.build("plugins"), "./gone.so", "-", "unlink", mode=mode)
    attach_and_release(lab, mode, target).assert_stacks("plugin", ["main", "use", "run", "plugin"])


@needs_root
@modes(ENGINES)
def test_chroot_with_a_namesake_outside(lab, mode):
    inside = lab.folder / "root" / lab.folder.relative_to("/")
    inside.mkdir(parents=True)
    shutil.copy(lab.build("chain", "-static"), inside / "app")
    shutil.copy(lab.build("shares"), lab.folder / "app")
    assert_lines_and_inlines(lab.record(mode, "chroot", "root", lab.folder / "app"))


@needs_root
@modes(ENGINES)
def test_mount_namespace_with_a_namesake_outside(lab, mode):
    shutil.copy(lab.build("shares"), lab.folder / "app")
    script = f"mount --bind {lab.build('chain')} app && exec ./app"
    assert_lines_and_inlines(lab.record(mode, "unshare", "--mount", "sh", "-c", script))


def test_results_open_after_the_binary_is_gone(lab):
    shutil.copy(lab.build("chain"), lab.folder / "app")
    recording = lab.record("auto", "./app")
    (lab.folder / "app").unlink()
    assert_lines_and_inlines(recording)


def test_cpp_names_and_clones(lab):
    recording = lab.record("auto", lab.build("names.cpp"))
    for name in "shapes::Box<int>::fill", "shapes::private_inline", "split":
        recording.assert_stacks(name, ["main", name], least=50)
    names = [row["name"] for row in recording.report("--full-names")["functions"]]
    assert "shapes::Box<int>::fill(std::vector<int, std::allocator<int> > const&) const" in names


def line_of(name, text):
    return (TARGETS / name).read_text().split(text)[0].count("\n") + 1


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_code_with_no_name_and_a_shared_line(lab, compiler):
    flags = ["-Xclang", "-fopenmp"] if compiler == "clang++" else []
    recording = lab.record("auto", lab.build("nameless.cpp", *flags, compiler=compiler))
    for variable in "inlined", "called":
        name = "app::run::{lambda at line %d}" % line_of("nameless.cpp", f"auto {variable} =")
        recording.assert_stacks(name, ["main", "app::run", name], least=20)
    recording.assert_stacks("app::region", ["main", "app::region", "spin"], least=20)
    assert [row for row in recording.facts["functions"] if "omp_" in row["name"]] == []
    shared = line_of("nameless.cpp", "/* the shared line")
    rows = [row for row in recording.facts["lines"] if row["file"].endswith("nameless.cpp")]
    assert [row["function"] for row in rows if row["line"] == shared] == ["app::shared<2>"]


@pytest.mark.parametrize("debug", ["-g", "-g0"])
def test_folded_functions_have_all_their_names(lab, debug):
    flags = [debug, "-ffunction-sections", "-fuse-ld=lld", "-Wl,--icf=all"]
    recording = lab.record("auto", lab.build("twins", *flags, compiler="clang"))
    recording.assert_stacks("spin", ["main", "idle | working", "spin"], least=30)
    recording.assert_stacks("spin", ["idle | working"], "--focus", "working", least=30)


def test_hostile_names_stay_text(lab):
    name = b'=a"b;c,</script>\x1b[31m\xff\xc2\x9b\n'
    program = b'./=p;"\x1b\xff'
    lab.run("objcopy", b"--redefine-sym=hostile=x" + name, lab.build("names.cpp"), program)
    recording = lab.record("auto", program)
    decoded = "x" + name.decode(errors="replace")
    assert recording.ms(decoded) > 50
    assert decoded in [event["name"] for event in recording.events()]
    shown = 'x=a"b;c,</script>\\x1b[31m\ufffd\\x9b\\x0a'
    assert [s for s, _ in recording.stacks() if shown.replace(";", ":") in s]
    for by, cell in [("function", shown), ("process", "'=p;\"\\x1b\ufffd")]:
        table = lab.sprof("report", "out.spr", "--format", "csv", "--by", by, errors="strict")
        assert cell in [row["name"] for row in csv.DictReader(io.StringIO(table.stdout))]
    text = lab.sprof("report", "out.spr", "--tree", "top-down", errors="strict").stdout
    assert shown in text and not re.search("[\x1b\x9b]", text + recording.summary)
    assert json.loads(lab.sprof("report", "out.spr", "--format", "json", errors="strict").stdout)


@pytest.mark.parametrize("seed", range(4))
def test_damaged_elf_file(lab, seed):
    """Everything that the loader does not need is overwritten in places."""
    image = bytearray(lab.build("chain").read_bytes())
    sections = lab.run("readelf", "-SW", lab.build("chain")).stdout
    for offset, size in re.findall(r"\.(?:debug_|eh_|symtab)\S* +\S+ +\w+ (\w+) (\w+)", sections):
        for at in range(int(offset, 16) + seed, int(offset, 16) + int(size, 16), 23 + seed * 20):
            image[at] ^= 0xA5
    (lab.folder / "app").write_bytes(image)
    (lab.folder / "app").chmod(0o755)
    assert lab.record("auto", "./app").facts["samples"]["cpu"] > 150
