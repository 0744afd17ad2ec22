"""Exit statuses, file names, children, and bad input."""

import os
import re
import shutil

import pytest

from harness import ALL_MODES, ENGINES, modes, needs_root
from needs import need_debug_file_of_libc


def results(folder):
    return sorted(
        path.name for path in folder.iterdir() if path.suffix in (".spr", ".json", ".new")
    )


@modes(ENGINES)
@pytest.mark.parametrize("script, status", [("exit 0", 0), ("exit 42", 42), ("kill -9 $$", 137)])
def test_exit_status_is_the_programs(lab, mode, script, status):
    assert lab.record(mode, "sh", "-c", script, status=status).facts["complete"]


def test_silent_leaves_the_streams_to_the_program(lab):
    result = lab.sprof("-silent", "sh", "-c", "cat; echo oops >&2", input="text\n")
    assert (result.stdout, result.stderr) == ("text\n", "oops\n")
    assert re.fullmatch(r"(sh-\d{8}-\d{6})\.spr \1\.trace\.json", " ".join(results(lab.folder)))


def test_options_end_at_the_program(lab):
    assert lab.sprof("-silent", "echo", "--rate", "-o", "report").stdout == "--rate -o report\n"


def test_a_command_is_known_only_as_the_first_argument(lab):
    assert "cannot run report" in lab.sprof("-silent", "report", "a.spr", status=127).stderr


def test_files_go_beside_the_program_and_never_overwrite(lab):
    (lab.folder / "bin").mkdir()
    shutil.copy("/bin/true", lab.folder / "bin" / "app")
    for _ in range(3):
        lab.sprof("--no-trace", "bin/app")
    assert len(results(lab.folder / "bin")) == 3 and results(lab.folder) == []


def test_files_go_here_for_system_and_unwritable_folders(lab):
    lab.sprof("--no-trace", "/bin/true")
    (lab.folder / "bin").mkdir()
    shutil.copy("/bin/true", lab.folder / "bin" / "app")
    (lab.folder / "bin").chmod(0o555)
    lab.sprof("--no-trace", "bin/app", mode="user")
    (lab.folder / "bin").chmod(0o755)
    assert [name.split("-")[0] for name in results(lab.folder)] == ["app", "true"]


def test_output_names_both_files(lab):
    lab.sprof("-o", "a.b.spr", "true")
    lab.sprof("--output=plain", "true")
    assert results(lab.folder) == ["a.b.spr", "a.b.trace.json", "plain.spr", "plain.trace.json"]


def test_links_are_replaced_and_not_followed(lab):
    (lab.folder / "precious").write_text("keep")
    (lab.folder / "out.spr").symlink_to("precious")
    os.link(lab.folder / "precious", lab.folder / "hard.spr")
    lab.sprof("-o", "out.spr", "ln", "-s", "precious", "out.trace.json.link")
    lab.sprof("-o", "hard.spr", "sh", "-c", "sleep 0.1; ln -s precious hard.trace.json")
    assert (lab.folder / "precious").read_text() == "keep"
    assert not (lab.folder / "hard.trace.json").is_symlink()


@modes(ALL_MODES)
def test_children_are_followed_with_their_command_lines(lab, mode):
    shares, chain = lab.build("shares"), lab.build("chain")
    recording = lab.record(mode, "sh", "-c", f"({shares} 200 'a b' &) | cat; exec {chain}")
    commands = {row["name"]: row["command"] for row in recording.facts["processes"]}
    assert (commands["shares"], commands["chain"]) == (f"{shares} 200 'a b'", str(chain))
    recording.assert_stacks("sixty", ["shares", "main", "sixty"], least=80)
    recording.assert_stacks("spin", ["chain", "main", "spin"])


@modes(ENGINES)
def test_no_children(lab, mode):
    script = f"{lab.build('shares')} 200; exec {lab.build('chain')}"
    recording = lab.record(mode, "--no-children", "sh", "-c", script)
    assert recording.ms("sixty") == 0 and recording.ms("spin") > 250


@modes(ENGINES)
def test_attach_follows_old_and_new_children(lab, mode):
    script = f"exec 3<&0; {lab.build('chain')} wait <&3; {lab.build('shares')} 200"
    target = lab.start_target("sh", "-c", script)
    recorder = lab.start_recording(mode, "-p", str(target.pid))
    lab.finish(target, line="go\n")
    recording = lab.finish(recorder)
    assert recording.ms("spin") > 250 and recording.ms("sixty") > 80


@pytest.mark.parametrize(
    "arguments, status, message",
    [
        ([], 125, "name a program"),
        (["no-such-program"], 127, "no such program on PATH"),
        (["./missing"], 127, "No such file"),
        (["./plain"], 126, "chmod +x"),
        (["/tmp"], 126, "Is a directory"),
        (["-o", "old.spr", "./orphan"], 127, "interpreter or loader"),
        (["orphan"], 127, "type ./orphan"),
        (["-p", "4194303"], 125, "no such process"),
        (["-p", "1.5"], 125, "'1.5' is not a whole number"),
        (["-p", "1", "touch", "ran"], 125, "leave out one of the two"),
        (["--rate", "0", "touch", "ran"], 125, "from 1 to 20000"),
        (["--rate"], 125, "needs a value"),
        (["--dur", "1", "touch", "ran"], 125, "did you mean --duration?"),
        (["--duration", "soon", "touch", "ran"], 125, "like 1.5, 500ms or 2m"),
        (["--engine", "pref", "touch", "ran"], 125, "did you mean perf?"),
        (["--affinity", "999", "touch", "ran"], 125, "has no CPU 999"),
        (["--min-process-load", "101", "touch", "ran"], 125, "from 0 to 100"),
        (["--threads", "all", "--thread", "1", "touch", "ran"], 125, "leave out one"),
        (["--focus", "f", "touch", "ran"], 125, "an option of `sprof report`"),
        (["-o", "nowhere/a.spr", "touch", "ran"], 125, "choose another place with -o"),
        (["-o", "/dev/null", "touch", "ran"], 125, "not a regular file"),
    ],
)
def test_bad_input_starts_nothing_and_loses_nothing(lab, arguments, status, message):
    for name, text in [("plain", "text"), ("orphan", "#!/no/shell\n"), ("old.spr", "earlier")]:
        (lab.folder / name).write_text(text)
    (lab.folder / "orphan").chmod(0o755)
    assert message in lab.sprof(*arguments, status=status).stderr
    assert sorted(os.listdir(lab.folder)) == ["old.spr", "orphan", "plain"]
    assert (lab.folder / "old.spr").read_text() == "earlier"


def test_unwritable_output(lab):
    lab.folder.chmod(0o555)
    result = lab.sprof("echo", "ran", mode="user", status=125)
    lab.folder.chmod(0o755)
    assert "Permission denied" in result.stderr and result.stdout == ""


@needs_root
def test_another_owner(lab):
    target = lab.start_target(lab.build("chain"), "wait")
    result = lab.sprof("-p", str(target.pid), mode="user", status=125)
    assert "belongs to user 0; run sprof as that user or as root" in result.stderr


def test_another_tracer(lab):
    tracer = lab.start("strace", "-o", "/dev/null", lab.build("chain"), "wait")
    pid = tracer.stdout.readline()[4:].split(".")[0]
    result = lab.sprof("--engine", "ptrace", "-p", pid, status=125)
    assert f"strace (pid {tracer.pid}) is already tracing it" in result.stderr


def test_ptrace_denied(lab):
    target = lab.start_target(lab.build("chain"), "wait", mode="user")
    under = ["env", "ASAN_OPTIONS=detect_leaks=0", lab.build("deny"), "ptrace,perf_event_open"]
    recording = lab.record("user", "-p", str(target.pid), under=under, status=125)
    assert "Yama" in recording.summary and "root" in recording.summary


def test_doctor_finds_a_debug_file(lab):
    need_debug_file_of_libc()
    target = lab.start_target(lab.build("chain"), "wait")
    assert re.search(r"has lines .*libc[.-]", lab.sprof("doctor", str(target.pid)).stdout)


def test_doctor(lab):
    lab.run("objcopy", "--strip-all", lab.build("chain"), "app")
    target = lab.start_target("./app", "wait")
    found = lab.sprof("doctor", str(target.pid)).stdout
    assert re.search(r"ptrace +works", found) and re.search(r"no debug info .*/app", found)
    blocked = lab.run(lab.build("deny"), "perf_event_open", lab.binary, "doctor").stdout
    assert re.search(r"perf events +are blocked", blocked) and "takes ptrace" in blocked
    assert "a seccomp filter or security module denies them; in a container add CAP_" in blocked
