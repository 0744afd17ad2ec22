"""Names afterwards: `sprof symbolize`, and --debug-path."""

import collections
import os
import re
import shutil
import signal
import struct

import pytest
import spr_writer
from harness import PROJECT, TARGETS, Recording, until
from spr_writer import END, FRAME, FRAME_SITE, FUNCTION, MODULE, SITE, STRING, File, chunk, varint
from test_debug_forms import build, package, split_files
from test_debuginfod import server  # noqa: F401
from test_names import assert_time_is_split, build_id

FIXTURES = sorted((PROJECT / "tests" / "fixtures").glob("version-*.spr"))
NOTE, SOURCE = 15, 28
CHAIN = ["run", "host", "inlined", "spin"]


def numbers(data):
    """Each number, and where the next starts."""
    value = shift = 0
    for at, byte in enumerate(data, 1):
        value, shift = value | (byte & 127) << shift, shift + 7
        if byte < 128:
            yield value, at
            value = shift = 0


def records(lab, name):
    data, frames = (lab.folder / name).read_bytes()[12:], b""
    while data:
        (size,) = struct.unpack_from("<I", data, 4)
        frames, data = frames + data[16 : 16 + size], data[16 + size :]
    (lab.folder / "records.zst").write_bytes(frames)
    lab.run("zstd", "-dqf", "records.zst")
    data, found = memoryview((lab.folder / "records").read_bytes()), []
    while data:
        head = numbers(data)
        (kind, _), (size, at) = next(head), next(head)
        found.append((kind, bytes(data[at : at + size])))
        data = data[at + size :]
    return found


def names(lab, name="out.spr"):
    """For each frame of ./app, by address, all that is said of it; and the source files."""
    table = collections.defaultdict(lambda: [None])
    for kind, body in records(lab, name):
        fields = [value for value, _ in numbers(body)] + [0] * 6
        table[kind].append(body.decode() if kind == STRING else fields)
    text = table[STRING]

    def chain(site):
        back, function, file, line, column = table[SITE][site][:5]
        _, brief, full, home, first_line, flags = table[FUNCTION][function][:6]
        link = (text[brief], text[full], text[home], first_line, flags, text[file], line, column)
        return [link] + (chain(site - back) if back else [])

    found = {}
    for frame, site, *_ in table[FRAME_SITE][1:]:
        module, address = table[FRAME][frame][:2]
        if module and text[table[MODULE][module][0]].endswith("/app"):
            found[address] = chain(site)
    return found, {text[row[0]]: row[1:4] for row in table[SOURCE][1:]}


def rewrite(lab, kept, name="out.spr"):
    body = b"".join(varint(kind) + varint(len(part)) + part for kind, part in kept)
    (lab.folder / name).write_bytes(b"\x89SPROF\r\n\1\0\0\0" + chunk(body))


def put_away(lab, whole=False):
    """Strips ./app. Its debug file gets a name that says nothing, deep in store/."""
    (lab.folder / "store" / "deep").mkdir(parents=True, exist_ok=True)
    lab.run("objcopy", *([] if whole else ["--only-keep-debug"]), "app", "store/deep/1234")
    lab.run("objcopy", "--strip-all", "app")


def record_stripped(lab, *arguments, whole=False):
    put_away(lab, whole)
    return lab.record("auto", "./app", *arguments)


def symbolize(lab, *options, path="store", **run_options):
    folders = ["--debug-path", path] if path else []
    return lab.sprof("symbolize", "out.spr", *folders, *options, **run_options).stdout


def assert_named(lab, path="out.spr"):
    recording = Recording(lab, path=path)
    recording.assert_stacks("spin", CHAIN, least=30)
    assert [note for note in recording.facts["notes"] if "app" in note] == []


def contents(lab):
    assert list(lab.folder.glob(".sprof-*")) == []
    return (lab.folder / "out.spr").read_bytes()


@pytest.mark.parametrize("binary", ["in place", "gone", "rebuilt"])
@pytest.mark.parametrize("whole", [False, True])
def test_it_equals_a_recording_with_the_debug_file(lab, binary, whole):
    build(lab)
    lab.record("auto", "./app")
    wanted, wanted_sources = names(lab)
    summary = record_stripped(lab, whole=whole).summary
    assert re.search("no debug information.*--debug-path.*`sprof symbolize`", summary)
    totals = Recording(lab).facts["time_ns"]
    if binary == "gone":
        (lab.folder / "app").unlink()
    if binary == "rebuilt":
        build(lab, "-O1")
    said = symbolize(lab)
    assert re.search(r"^named +\S+/app: from store/deep/1234$", said, re.M), said
    assert_named(lab)
    found, sources = names(lab)
    shared = found.keys() & wanted.keys()
    assert len(shared) >= 4 and all(found[at] == wanted[at] for at in shared)
    for path in map(str, [TARGETS / "scattered.c", TARGETS / "target.h"]):
        assert sources[path] == wanted_sources[path]
    assert Recording(lab).facts["time_ns"] == totals


@pytest.mark.parametrize("target", [["names.cpp"], ["chain", "-static"], ["chain", "-no-pie"]])
def test_every_frame_gets_the_name_that_the_recorder_gave(lab, target):
    shutil.copy(lab.build(*target), lab.folder / "app")
    lab.record("auto", "./app")
    wanted = names(lab)[0]
    rewrite(lab, [pair for pair in records(lab, "out.spr") if pair[0] != FRAME_SITE])
    put_away(lab)
    symbolize(lab)
    assert names(lab)[0] == wanted and len(wanted) > 3


@pytest.mark.parametrize("mode", ["auto", "user"])
def test_debug_path_for_a_recording(lab, mode):
    build(lab)
    put_away(lab)
    (lab.folder / "other").mkdir()
    (lab.folder / "other" / "loop").symlink_to(".")
    os.mkfifo(lab.folder / "other" / "pipe")
    (lab.folder / "other" / "cut").write_bytes((lab.folder / "app").read_bytes()[:100])
    lab.record(mode, "--debug-path", "other:store", "./app")
    assert_named(lab)
    lab.record(mode, "./app")
    symbolize(lab, path="other:store", mode=mode)
    assert_named(lab)


def test_debug_path_for_projects_tracing_doctor_and_asm(lab):
    build(lab)
    put_away(lab)
    lab.sprof("--save-project", "app.spp", "--debug-path", "store:/usr", "./app")
    assert "debug-path = ./store:/usr\n" in (lab.folder / "app.spp").read_text()
    lab.sprof("--save-project", "app.spp", "--debug-path", "store", "./app")
    lab.sprof("-o", "../out.spr", "../app.spp", cwd=lab.folder / "objects")
    assert_named(lab)
    listing = lab.sprof("annotate", "out.spr", "spin", "--asm", "--debug-path=store", status=None)
    assert "Capstone" in listing.stderr or "app+0x" not in listing.stdout and not listing.returncode
    target = lab.start_target("./app", "wait")
    found = lab.sprof("doctor", "--debug-path", "store", str(target.pid)).stdout
    assert re.search(r"^has lines +\S+/app$", found, re.M)
    traced = lab.record("auto", "--mode", "trace", "--debug-path", "store", "./app")
    assert "host" in lab.sprof("report", traced.path, "--table", "calls").stdout


@pytest.mark.parametrize("form", ["dwo", "dwp", "dwz"])
def test_dwarf_in_several_files(lab, form):
    build(lab, *([] if form == "dwz" else ["-gdwarf-5", "-gsplit-dwarf"]))
    parts = split_files(lab)
    if form == "dwp":
        package(lab)
        parts = [lab.folder / "app.dwp"]
    if form == "dwz":
        parts = [lab.folder / "common"]
        shutil.copy(lab.folder / "app", lab.folder / "twin")
        lab.run("dwz", "-m", parts[0], "app", "twin")
    (lab.folder / "parts").mkdir()
    for number, part in enumerate(parts):
        part.rename(lab.folder / "parts" / str(number))
    shutil.rmtree(lab.folder / "objects")
    record_stripped(lab)
    (lab.folder / "app").unlink()
    assert re.search(r"^incomplete +\S+/app: .*was not found", symbolize(lab), re.M)
    symbolize(lab, path="store:parts")
    assert_named(lab)
    whole = names(lab)
    symbolize(lab)
    assert names(lab) == whole
    assert_named(lab)


def test_dwz_file_from_another_build(lab):
    for level in "-O2", "-O1":
        build(lab, level)
        shutil.copy(lab.folder / "app", lab.folder / "twin")
        lab.run("dwz", "-m", lab.folder / "common", "app", "twin")
        if level == "-O2":
            record_stripped(lab)
    assert re.search(r"^refused +\S+/common: it is from another build", symbolize(lab), re.M)
    assert "inlined" not in [row["name"] for row in Recording(lab).facts["functions"]]


@pytest.mark.parametrize("place", ["app.debug", ".debug/app.debug", "server"])
@pytest.mark.parametrize("has_binary", [True, False])
def test_usual_places_and_servers(lab, request, place, has_binary):
    build(lab)
    lab.run("objcopy", "--only-keep-debug", "app", "app.debug")
    lab.run("objcopy", "--strip-all", "--add-gnu-debuglink=app.debug", "app")
    (lab.folder / "app.debug").rename(lab.folder / "away")
    assert "`sprof symbolize`" in lab.record("auto", "./app").summary
    environment = None
    if place == "server":
        served = request.getfixturevalue("server")
        served.take("away")
        served.released.set()
        environment = served.environment
    else:
        os.renames(lab.folder / "away", lab.folder / place)
    if not has_binary:
        (lab.folder / "app").unlink()
    symbolize(lab, path=None, env=environment)
    assert_named(lab)


def test_another_build_is_refused(lab):
    build(lab, "-O1")
    os.renames(lab.folder / "app", lab.folder / "old" / "app.debug")
    build(lab)
    put_away(lab)
    summary = lab.record("auto", "--debug-path", "old", "./app").summary
    assert "old/app.debug was not used: it is from another build" in summary
    before = contents(lab)
    said = symbolize(lab, path="old", status=1)
    assert re.search(rf"^still lacks +\S+/app: .*build ID {build_id(lab, 'app')}", said, re.M)
    assert re.search(r"^refused +old/app.debug: it is from another build of app$", said, re.M)
    assert contents(lab) == before
    assert "refused" not in symbolize(lab, path="old:store")
    assert_named(lab)


def test_no_build_id_matches_nothing(lab):
    shutil.copy(lab.build("scattered", "-Drun=main", "-Wl,--build-id=none"), lab.folder / "app")
    assert "symbolize" not in record_stripped(lab).summary
    assert re.search(r"^still lacks +\S+/app: it has no build ID", symbolize(lab), re.M)
    assert Recording(lab).ms("spin") == 0


@pytest.mark.parametrize("left", ["--strip-all", "--strip-debug", None])
def test_names_are_not_lost(lab, left):
    build(lab)
    before = lab.record("auto", "./app").facts
    lab.run(*(["strip", left] if left else ["rm"]), "app")
    said = symbolize(lab, "-o", "new.spr", path=None)
    assert re.search(r"^already named +\S+/app$", said, re.M)
    assert not re.search("^named", said, re.M)
    assert names(lab, "new.spr") == names(lab)
    assert sorted(Recording(lab, path="new.spr").facts["notes"]) == sorted(before["notes"])


def test_stubs_and_gates_outlive_the_binary(lab):
    shutil.copy(lab.build("gated_calls", "-rdynamic"), lab.folder / "app")
    record_stripped(lab)
    shutil.copy(lab.build("stubs", "-fno-builtin"), lab.folder / "app")
    assert "named" in symbolize(lab)
    assert_time_is_split(Recording(lab), "read", "write")
    in_stub = record_stripped(lab, "plt").ms("abs@plt")
    (lab.folder / "app").unlink()
    symbolize(lab)
    assert Recording(lab).ms("abs@plt") == in_stub > 0
    assert Recording(lab).ms("call_through_stub") > 100


def test_lock_names(lab):
    shutil.copy(lab.build("locks"), lab.folder / "app")
    record_stripped(lab, "member")
    assert "table+0x40" not in {row["lock"] for row in Recording(lab).facts["holders"]}
    (lab.folder / "app").unlink()
    symbolize(lab)
    held = [row for row in Recording(lab).facts["holders"] if row["holder"] == "flush"]
    assert {row["lock"] for row in held} == {"table+0x40"}


@pytest.mark.parametrize("path", FIXTURES, ids=lambda path: path.stem)
def test_the_releases_files_keep_all_else(lab, path):
    shutil.copy(path, lab.folder / "out.spr")
    symbolize(lab, "-o", "new.spr", path=None)
    renumbered = {STRING, FUNCTION, SITE, FRAME_SITE, NOTE, SOURCE}
    old, new = (
        [pair for pair in records(lab, name) if pair[0] not in renumbered | {END}]
        for name in ("out.spr", "new.spr")
    )
    assert new == old and contents(lab) == path.read_bytes()
    old, new = Recording(lab), Recording(lab, path="new.spr")
    assert new.facts["complete"] and new.facts["time_ns"] == old.facts["time_ns"]
    assert new.ms("main") == old.ms("main") > 0


def made_up(lab, function):
    """A file with one nameless frame in ./app, among others that are not native."""
    symbols = lab.run("nm", "app").stdout
    file = File()
    module = file.add(MODULE, file.text("/far/app"), file.text(build_id(lab, "app")))
    frame = file.add(FRAME, module, int(re.search(rf"^(\w+) T {function}$", symbols, re.M)[1], 16))
    file.ids[function] = file.add(spr_writer.STACK, 0, frame)
    file.thread().kernel(f"{function};[python]!work;[jit]!hot|k!vfs_read;ext4!ext4_read", 5)
    return file, module


def test_notes_of_the_release_go_and_other_frames_stay(lab):
    build(lab)
    file, module = made_up(lab, "host")
    file.add(NOTE, file.text("/far/app.debug was not used: it is from another build of app"))
    file.add(NOTE, file.text("app has no debug information, so no lines: build it"), module)
    file.add(NOTE, file.text("3 markers were dropped"))
    file.save(lab)
    symbolize(lab, path="app")
    [(stack, _)] = Recording(lab).stacks("--kernel", "--fold-inlines")
    assert stack[1:4] == ["host", "work", "hot"] and "ext4_read" in stack[-1]
    assert Recording(lab).facts["notes"] == ["3 markers were dropped"]


@pytest.mark.parametrize("cpu", ["aarch64", "x86_64"])
def test_any_cpu(lab, cpu):
    (lab.folder / "far.c").write_text("\nint _start(int count) { return 3 * count; }\n")
    flags = [f"--target={cpu}-linux-gnu", "-g", "-nostdlib", "-static", "-fuse-ld=lld"]
    if lab.run("clang", *flags, "-Wl,--build-id", "far.c", "-o", "app", status=None).returncode:
        pytest.skip(f"clang and lld cannot build for {cpu}")
    made_up(lab, "_start")[0].save(lab)
    symbolize(lab, path=".")
    [[link]] = names(lab)[0].values()
    assert (link[0], link[5], link[6]) == ("_start", str(lab.folder / "far.c"), 2)


def test_killed_recording(lab):
    shutil.copy(lab.build("chain"), lab.folder / "app")
    put_away(lab)
    target = lab.start_target("./app", "wait")
    recorder = lab.start_recording("auto", "-p", str(target.pid))
    until(lambda: "app+0x" in lab.sprof("report", "out.spr", "--state=all", status=None).stdout)
    refusal = lab.sprof("symbolize", "out.spr", "--debug-path", "store", status=1).stderr
    assert "still being recorded" in refusal
    recorder.kill()
    recorder.wait()
    with open(lab.folder / "out.spr", "ab") as file:
        file.write(b"RECS\x40")
    symbolize(lab)
    facts = Recording(lab).report("--state=all")
    assert not facts["complete"] and "main" in [row["name"] for row in facts["functions"]]


@pytest.mark.parametrize("fault", ["record", "field", "damage"])
def test_what_cannot_be_carried_is_refused(lab, fault):
    build(lab)
    file, _ = made_up(lab, "host")
    file.add(*{"record": [999, 1], "field": [MODULE, 0, 0, 7], "damage": [FRAME_SITE, 99]}[fault])
    file.save(lab)
    before = contents(lab)
    said = lab.sprof("symbolize", "out.spr", "--debug-path", "app", status=1).stderr
    assert ("damaged" if fault == "damage" else "newer sprof") in said and contents(lab) == before


def test_the_file_is_replaced_only_when_whole(lab):
    build(lab)
    record_stripped(lab)
    before = contents(lab)
    command = [lab.binary, "symbolize", "out.spr", "--debug-path", "store"]
    assert "cannot write" in lab.run("prlimit", "--fsize=200", *command, status=1).stderr
    symbolize(lab, "-o", "new.spr")
    assert contents(lab) == before
    assert_named(lab, "new.spr")
    (lab.folder / "out.spr").rename(lab.folder / "results")
    (lab.folder / "results").chmod(0o600)
    (lab.folder / "out.spr").symlink_to("results")
    symbolize(lab)
    assert_named(lab, "results")
    assert (lab.folder / "results").stat().st_mode & 0o777 == 0o600


def test_interrupt(lab, server):  # noqa: F811
    build(lab)
    record_stripped(lab)
    before, server.is_silent = contents(lab), True
    environment = {**server.environment, "DEBUGINFOD_TIMEOUT": "60"}
    process = lab.start(lab.binary, "symbolize", "out.spr", env=environment)
    until(lambda: server.asked)
    process.send_signal(signal.SIGINT)
    assert process.wait() == 130 and contents(lab) == before


@pytest.mark.parametrize(
    "words, status, message",
    [
        (["symbolize"], 2, "reads one results file"),
        (["symbolize", "a.spr", "-o", "-"], 2, "does not write to stdout"),
        (["symbolize", "a.spr"], 1, "cannot read a.spr"),
        (["symbolize", "a.spr", "--debug-path", ".:nowhere"], 2, "cannot read nowhere"),
        (["--debug-path", "nowhere", "true"], 125, "cannot read nowhere"),
    ],
)
def test_misuse(lab, words, status, message):
    assert message in lab.sprof(*words, status=status).stderr


def test_a_new_commands_word_yields_to_a_program(lab):
    for name in "symbolize", "report":
        (lab.folder / name).write_text('#!/bin/sh\necho "program $1"\n')
        (lab.folder / name).chmod(0o755)
    assert "--debug-path" in lab.sprof("symbolize", "--help").stdout
    path = {"PATH": f"{lab.folder}:{os.environ['PATH']}"}
    assert lab.sprof("symbolize", "--help", env=path).stdout == "program --help\n"
    assert "Usage: sprof symbolize" in lab.sprof("--symbolize", "--help", env=path).stdout
    assert "Usage: sprof report" in lab.sprof("report", "--help", env=path).stdout
