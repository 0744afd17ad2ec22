"""Each form of debug information gives lines and inlined calls, or else the true reason."""

import os
import re
import shutil
import struct

import pytest

from harness import TARGETS

SOURCE = TARGETS / "scattered.c"
CALL_LINE = SOURCE.read_text().split("/* the inlined call")[0].count("\n") + 1
MAIN = "int run(int); int main(int count, char **words) { return run(count); }"


def build(lab, *flags, compiler="gcc", main_flags=None):
    """Makes ./app of two units, whose objects are in objects/."""
    objects = lab.folder / "objects"
    objects.mkdir(exist_ok=True)
    (objects / "main.c").write_text(MAIN)
    flags = ["-O2", "-g", *flags]
    lab.run(compiler, "-c", "main.c", *(main_flags or flags), cwd=objects)
    lab.run(compiler, "-c", SOURCE, *flags, cwd=objects)
    lab.run(compiler, "-o", "../app", "main.o", "scattered.o", "-pthread", cwd=objects)


def doctor(lab):
    target = lab.start_target("./app", "wait")
    return re.search(r"^.*/app\b.*$", lab.sprof("doctor", str(target.pid)).stdout, re.M)[0]


def assert_whole(lab):
    recording = lab.record("auto", "./app")
    recording.assert_stacks("spin", ["host", "inlined", "spin"], least=30)
    [call] = [row for row in recording.facts["lines"] if row["function"] == "inlined"][:1]
    assert (call["file"], call["line"]) == (str(SOURCE), CALL_LINE)
    assert [note for note in recording.facts["notes"] if "app" in note] == []


def assert_reason(lab, reason):
    notes = [note for note in lab.record("auto", "./app").facts["notes"] if "app" in note]
    assert len(notes) == 1 and re.search(reason, notes[0]), notes
    assert doctor(lab).endswith(notes[0])
    return notes[0]


class Elf:
    """Rewrites sections, in ways that not every system's tools can."""

    def __init__(self, path):
        self.path, self.image = path, bytearray(path.read_bytes())
        (table,) = struct.unpack_from("Q", self.image, 40)
        count, names = struct.unpack_from("HH", self.image, 60)
        (names_at,) = struct.unpack_from("Q", self.image, table + 64 * names + 24)
        self.headers = {}
        for at in range(table, table + 64 * count, 64):
            start = names_at + struct.unpack_from("I", self.image, at)[0]
            self.headers[self.image[start : self.image.index(0, start)].decode()] = at

    def read(self, name):
        offset, size = struct.unpack_from("QQ", self.image, self.headers[name] + 24)
        return self.image[offset : offset + size]

    def write(self, name, contents, flags=0):
        self.image += bytes(-len(self.image) % 8)
        struct.pack_into("Q", self.image, self.headers[name] + 8, flags)
        struct.pack_into("QQ", self.image, self.headers[name] + 24, len(self.image), len(contents))
        self.image += contents
        self.path.write_bytes(self.image)


def compress(lab, path, method=2):
    elf = Elf(lab.folder / path)
    for name in filter(lambda name: name.startswith(".debug_"), elf.headers):
        (lab.folder / "section").write_bytes(elf.read(name))
        lab.run("zstd", "-qf", "section")
        header = struct.pack("IIQQ", method, 0, len(elf.read(name)), 1)
        elf.write(name, header + (lab.folder / "section.zst").read_bytes(), flags=0x800)


def separate(lab, strip="--strip-all"):
    lab.run("objcopy", "--only-keep-debug", "app", "app.debug")
    lab.run("objcopy", strip, "--add-gnu-debuglink=app.debug", "app")


def split_files(lab):
    return sorted((lab.folder / "objects").glob("*.dwo"))


def package(lab):
    """Writes app.dwp as the DWARF 5 standard has it, since binutils' dwp cannot."""
    units = [Elf(path) for path in split_files(lab)]
    kinds = {"info": 1, "abbrev": 3, "str_offsets": 6, "rnglists": 8}
    sections = {kind: bytearray() for kind in [*kinds, "str"]}
    ids, offsets, sizes = [], [], []
    for unit in units:
        ids.append(unit.read(".debug_info.dwo")[12:20])
        for kind in kinds:
            name = f".debug_{kind}.dwo"
            part = unit.read(name) if name in unit.headers else b""
            if kind == "str_offsets":
                moved = [at + len(sections["str"]) for at in memoryview(part[8:]).cast("I")]
                part[8:] = struct.pack(f"{len(moved)}I", *moved)
            offsets.append(len(sections[kind]))
            sizes.append(len(part))
            sections[kind] += part
        sections["str"] += unit.read(".debug_str.dwo")
    rows = [2, 1] if ids[0][0] % 2 else [1, 2]
    words = [*rows, *kinds.values(), *offsets, *sizes]
    index = struct.pack("4I", 5, len(kinds), 2, 2) + b"".join(ids[row - 1] for row in rows)
    files = {f".debug_{kind}.dwo": part for kind, part in sections.items()}
    files[".debug_cu_index"] = index + struct.pack(f"{len(words)}I", *words)
    for name, contents in files.items():
        (lab.folder / name).write_bytes(contents)
    added = [f"--add-section={name}={name}" for name in files]
    lab.run("objcopy", "--strip-all", *added, "objects/main.o", "app.dwp")


@pytest.mark.parametrize("strip", [None, "--strip-all", "--strip-debug"])
def test_zstd(lab, strip):
    build(lab)
    if strip:
        separate(lab, strip)
    compress(lab, "app.debug" if strip else "app")
    assert_whole(lab)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("version", [4, 5])
@pytest.mark.parametrize("form", ["moved", "packaged"])
def test_split_dwarf(lab, compiler, version, form):
    build(lab, f"-gdwarf-{version}", "-gsplit-dwarf", compiler=compiler)
    if form == "moved":
        for path in split_files(lab):
            shutil.copy(path, lab.folder)
    elif version == 4:
        lab.run("dwp", "-o", "app.dwp", *split_files(lab))
    else:
        package(lab)
    shutil.rmtree(lab.folder / "objects")
    assert_whole(lab)


def test_long_padding_in_a_line_program(lab):
    """Zig leaves room between functions."""
    build(lab, main_flags=["-g0"])
    elf = Elf(lab.folder / "app")
    table = elf.read(".debug_line") + b"\x00\xac\x02" + bytes(300)
    struct.pack_into("I", table, 0, len(table) - 4)
    elf.write(".debug_line", table)
    lines = lab.record("auto", "./app").facts["lines"]
    assert (str(SOURCE), CALL_LINE) in [(row["file"], row["line"]) for row in lines]


@pytest.mark.parametrize("fault", ["missing", "stale", "stale package", "damaged"])
def test_reason_for_split_dwarf(lab, fault):
    build(lab, "-gdwarf-5", "-gsplit-dwarf", "-O1")
    old = {path: path.read_bytes() for path in split_files(lab)}
    if fault == "stale package":
        package(lab)
    build(lab, "-gdwarf-5", "-gsplit-dwarf")
    path = lab.folder / "objects" / "scattered.dwo"
    path.unlink()
    if fault in ("stale", "damaged"):
        path.write_bytes(old[path] if fault == "stale" else b"text")
    if fault == "stale package":
        path = lab.folder / "app.dwp"
    reasons = {"missing": "was not found", "damaged": "is damaged, or in a form that libdw"}
    note = assert_reason(lab, reasons.get(fault, "from another build"))
    assert str(path) in note and "no inlined calls" in note and "-g" not in note.split()


def test_reason_for_a_missing_debug_file(lab):
    build(lab)
    separate(lab)
    (lab.folder / "app.debug").unlink()
    assert_reason(lab, "no lines, because its debug file app.debug was not found")


def test_reason_for_a_stale_debug_file(lab):
    build(lab, "-O1")
    lab.run("objcopy", "--only-keep-debug", "app", "old.debug")
    build(lab)
    separate(lab)
    (lab.folder / "old.debug").replace(lab.folder / "app.debug")
    assert_reason(lab, "app.debug was not used: it is from another build")


@pytest.mark.parametrize("fault", ["compression", ".debug_info", ".debug_line"])
def test_reason_for_an_unknown_form(lab, fault):
    build(lab, main_flags=["-g0"])
    if fault == "compression":
        compress(lab, "app", method=77)
    else:
        elf = Elf(lab.folder / "app")
        contents = elf.read(fault)
        struct.pack_into("H", contents, 4, 77)
        elf.write(fault, contents)
    notes = lab.record("auto", "./app").facts["notes"]
    assert [note for note in notes if re.search("app has no lines.*libdw .* cannot read", note)]


def test_reason_for_a_part_without_debug_information(lab):
    build(lab, main_flags=["-g0"])
    assert_reason(lab, "for only a part of its code")


@pytest.mark.parametrize(
    "comment, remedy",
    [("GCC", "build it with -g"), ("rustc version", "Cargo profile"), ("zig 0.15", "-fno-strip")],
)
def test_remedy_for_each_toolchain(lab, comment, remedy):
    build(lab, "-g0")
    Elf(lab.folder / "app").write(".comment", comment.encode())
    assert_reason(lab, f"app has no debug information, so no lines: .*{remedy}")


def test_unwind_tables_alone_are_no_debug_information(lab):
    build(lab, "-fno-asynchronous-unwind-tables")
    lab.run("objcopy", "-R", ".debug_*", "-R", "!.debug_frame", "app")
    assert_reason(lab, "app has no debug information")


def test_a_distributions_program_is_not_to_be_rebuilt(lab):
    shell = os.path.realpath("/bin/sh")
    target = lab.start_target(shell, "-c", "echo pid=; read line")
    found = lab.sprof("doctor", str(target.pid)).stdout
    [line] = [line for line in found.splitlines() if shell in line]
    assert line.startswith("has lines") or "debug package, or set DEBUGINFOD_URLS; " in line
    assert "-g" not in line.split()


@pytest.mark.parametrize("link", ["internal", "external"])
def test_stripped_go_has_lines_and_inlines(lab, link):
    source = TARGETS / "inlines.go"
    cache = {"PATH": os.defpath, "GOCACHE": str(lab.folder.parent / "go"), "HOME": str(lab.folder)}
    lab.run("go", "build", f"-ldflags=-s -w -linkmode={link}", "-o", "app", source, env=cache)
    recording = lab.record("auto", "./app")
    recording.assert_stacks("main.spin", ["main.main", "main.inlined", "main.spin"], least=10)
    line = source.read_text().split("// the inlined call")[0].count("\n") + 1
    places = [(row["function"], row["file"], row["line"]) for row in recording.facts["lines"]]
    assert ("main.inlined", str(source), line) in places
    notes = [note for note in recording.facts["notes"] if "without -s and -w" in note]
    assert len(notes) == (link == "external")
