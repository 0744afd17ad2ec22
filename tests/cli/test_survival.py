"""The recording survives whatever happens to the program, to sprof, or to the file."""

import os
import re
import shutil
import signal
import struct
import zlib

import pytest

from harness import (
    ENGINES,
    PROJECT,
    Recording,
    modes,
    need_perf_events_as_user,
    needs_root,
    task_status,
    until,
)


@modes(ENGINES)
def test_crash(lab, mode):
    recording = lab.record(mode, lab.build("lifecycle"), "crash", status=128 + signal.SIGSEGV)
    assert recording.facts["complete"] and recording.ms("survivor") > 250


@modes(ENGINES)
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_signals_to_sprof_twice(lab, mode, number):
    recorder = lab.start_recording(mode, "--trace", lab.build("shares"), "1e9")
    lab.await_samples(recorder.pid, 100)
    recorder.send_signal(number)
    recorder.send_signal(number)
    recording = lab.finish(recorder, 128 + number)
    assert recording.facts["complete"] and recording.ms("sixty") > 30
    assert (lab.folder / "out.trace.json").read_text().endswith("]}\n")


@modes(ENGINES)
def test_sprof_is_killed(lab, mode):
    recorder = lab.start_recording(mode, lab.build("shares"), "1e9")
    pid = int(float(recorder.stdout.readline()[4:]))
    lab.await_samples(pid, 300)
    named = lambda: "sixty" in lab.sprof("report", "out.spr", status=None).stdout  # noqa: E731
    until(named)
    until(lambda: Recording(lab).ms("sixty") > 100)
    recorder.kill()
    recorder.wait()
    assert task_status(pid, "State") == "R"
    assert "cut short" in lab.sprof("report", "out.spr").stderr
    assert not Recording(lab).facts["complete"] and Recording(lab).ms("sixty") > 100


@modes(ENGINES)
def test_full_disk(lab, mode):
    limit = ["prlimit", "--fsize=4000"]
    recording = lab.record(
        mode, "--rate", "4000", lab.build("shares"), "2500", under=limit, status=125
    )
    assert "cannot write out.spr: File too large" in recording.summary
    assert "ten" in recording.told
    opens = lab.sprof("report", "out.spr", status=None).returncode == 0
    assert ("still opens" in recording.summary) == opens


@pytest.mark.parametrize("room", [5, 40])
def test_disk_fills_before_the_first_sample(lab, room):
    recording = lab.record("auto", "true", under=["prlimit", f"--fsize={room}"], status=125)
    assert "nothing was saved" in recording.summary and not list(lab.folder.iterdir())


@pytest.mark.parametrize(
    "command, status",
    [
        ("-o new.spr --no-trace true", 125),
        ("merge -o new.spr old.spr", 1),
        ("report old.spr --format json -o new.json", 1),
        ("export old.spr -o new.html", 1),
    ],
)
def test_memory_runs_out(lab, command, status):
    """From some allocation on, every one fails."""
    if b"__asan_report_load" in lab.binary.read_bytes():
        pytest.skip("the sanitizer has an allocator of its own")
    shutil.copy(FIXTURE, lab.folder / "old.spr")
    library = lab.build("scarce_memory", "-shared", "-fPIC")
    failures = 0
    for allowed in (int(1.5**power) for power in range(40)):
        settings = {**os.environ, "LD_PRELOAD": str(library), "ALLOCATIONS": str(allowed)}
        result = lab.sprof(*command.split(), status=None, env=settings)
        if result.returncode == 0:
            break
        failures += 1
        assert result.returncode == status, result.stderr
        assert re.match("sprof: .*memory", result.stderr.splitlines()[-1])
        # A recording that has begun keeps its file, as when sprof is killed.
        kept = {"old.spr", "new.spr"} if status == 125 else {"old.spr"}
        assert {file.name for file in lab.folder.iterdir()} <= kept
    assert result.returncode == 0 and failures > 5


def test_perf_events_denied(lab):
    recording = lab.record("auto", lab.build("chain"), under=[lab.build("deny"), "perf_event_open"])
    assert "ptrace was used instead of perf events" in recording.summary
    recording.assert_stacks("spin", ["main", "spin"])


def test_process_vm_readv_denied(lab):
    recording = lab.record(
        "user", lab.build("chain"), under=[lab.build("deny"), "process_vm_readv"]
    )
    recording.assert_stacks("spin", ["main", "spin"])
    assert "process_vm_readv is denied" in recording.summary


def test_no_locked_memory(lab):
    need_perf_events_as_user()
    limit = ["prlimit", "--memlock=0"]
    recording = lab.record("user", "--engine", "perf", lab.build("chain"), under=limit)
    assert "raise ulimit -l" in recording.summary
    recording.assert_stacks("spin", ["main", "spin"])


@modes(ENGINES)
def test_few_descriptors_and_many_programs(lab, mode):
    image = lab.build("shares", "-g0").read_bytes()
    for number in range(300):
        (lab.folder / f"p{number}").write_bytes(image)
        (lab.folder / f"p{number}").chmod(0o755)
    script = "for p in p*; do ./$p 1 > /dev/null & sleep 0.002; kill $!; done 2> /dev/null; "
    limit = ["prlimit", "--nofile=64"]
    recording = lab.record(mode, "sh", "-c", script + f"{lab.build('chain')}", under=limit)
    recording.assert_stacks("spin", ["main", "outer", "inlined", "spin"])
    assert len(recording.facts["modules"]) > 100


@modes(ENGINES)
def test_library_overwritten_in_place_after_use(lab, mode):
    script = f"cp {lab.build('chain')} app; ./app; : > app; cp {lab.build('shares')} app; ./app 200"
    recording = lab.record(mode, "sh", "-c", script)
    recording.assert_stacks("sixty", ["main", "sixty"], least=80)


FIXTURE = PROJECT / "tests" / "fixtures" / "version-1.spr"


def chunk_ends(data):
    at = 12
    while at < len(data):
        at += 16 + struct.unpack_from("<I", data, at + 4)[0]
        yield at


@pytest.mark.parametrize(
    "change, message",
    [
        (lambda data: b"", "the file is empty"),
        (lambda data: b"PERFILE2" + data, "not a sprof results file"),
        (lambda data: data[:8] + b"\x03" + data[9:], "use a newer sprof"),
        (lambda data: data[:40], "cut off before its first sample"),
        (lambda data: data[:40] + b"?" + data[41:], "damaged before its first sample"),
    ],
)
def test_unreadable_file(lab, change, message):
    (lab.folder / "bad.spr").write_bytes(change(FIXTURE.read_bytes()))
    assert message in lab.sprof("report", "bad.spr", status=1).stderr


@pytest.mark.parametrize("junk, message", [(0, "cut off"), (9999, "damaged")])
def test_what_precedes_damage_is_read(lab, junk, message):
    data = FIXTURE.read_bytes()
    (lab.folder / "out.spr").write_bytes(data[: next(chunk_ends(data)) + 20] + b"?" * junk)
    assert message in lab.sprof("report", "out.spr").stderr
    whole = Recording(lab, path=FIXTURE).facts["samples"]["cpu"]
    assert 0 < Recording(lab).facts["samples"]["cpu"] < whole


def test_unknown_chunks_are_skipped(lab):
    data = FIXTURE.read_bytes()
    header = b"NEWS" + struct.pack("<II", 5, 0)
    unknown = header + struct.pack("<I", zlib.crc32(header + b"hello")) + b"hello"
    (lab.folder / "out.spr").write_bytes(data[:12] + unknown + data[12:])
    assert Recording(lab).facts == Recording(lab, path=FIXTURE).facts


def test_export_does_not_overwrite_its_input(lab):
    (lab.folder / "out.spr").write_bytes(FIXTURE.read_bytes())
    assert "being read" in lab.sprof("export", "out.spr", "-o", "./out.spr", status=1).stderr
    assert "No space left" in lab.sprof("export", "out.spr", "-o", "/dev/full", status=1).stderr
    assert os.path.getsize(lab.folder / "out.spr") == os.path.getsize(FIXTURE)


@needs_root
def test_export_does_not_follow_another_users_link(lab):
    lab.run("ln", "-s", "precious", "out.json", mode="user")
    assert "another user's link" in lab.sprof("export", FIXTURE, "-o", "out.json", status=1).stderr
    assert not (lab.folder / "precious").exists()
