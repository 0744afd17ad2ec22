"""Code is known by its content, wherever it lies, and sprof holds on to none of its files."""

import os
import pathlib
import re
import shutil

import pytest

from harness import ALL_MODES, ENGINES, modes, until

TOO_LARGE_TO_COPY = 20 << 20
# In a build with sanitizers, the leak check of a sprof that is itself sampled can fall on a stop.
NO_LEAK_CHECK = "ASAN_OPTIONS=detect_leaks=0"


def plugin(lab, name="plugin"):
    return lab.build("plugin", "-shared", "-fPIC", f"-DNAME={name}")


def place(lab, source, name, size=None):
    """A copy that any user may overwrite."""
    path = pathlib.Path(shutil.copy(source, lab.folder / name))
    path.chmod(0o777)
    if size:
        os.truncate(path, size)
    return path


def run_loader(lab, mode, attaches, *arguments):
    command = [lab.build("loader"), *arguments]
    if not attaches:
        return lab.record(mode, *command, input="\n")
    target = lab.start_target(*command, mode=mode)
    recorder = lab.start_recording(mode, "-p", str(target.pid))
    lab.finish(target, line="\n")
    return lab.finish(recorder)


def file_of(recording, function):
    (row,) = (row for row in recording.facts["functions"] if row["name"] == function)
    return row["file"]


def run_in_turn(lab, mode, step, size=None):
    """Runs four programs of one layout under one path. Gives each process's named spinners."""
    names = ["aa", "bb", "cc", "dd"]
    for name in names:
        place(lab, lab.build("named", f"-DNAME={name}"), name, size)
    # Once sprof has answered twice, it has read the kernel's records of the program's start.
    ask = f"{NO_LEAK_CHECK} {lab.binary} ctl $PPID status"
    script = f'set -e; for name in {" ".join(names)}; do {step}; ./app $name "{ask} && {ask}"; done'
    recording = lab.record(mode, "sh", "-c", script)
    # Each names its thread after its argument.
    found = {
        name: {frame for stack, _ in recording.stacks("--thread", name) for frame in stack[1:]}
        for name in names
    }
    return recording, {name: frames & set(names) for name, frames in found.items()}


@modes(["auto", "user"])
@pytest.mark.parametrize("step", ["cp $name app", "rm -f app; cp $name app"])
def test_programs_copied_in_turn_over_one_path(lab, mode, step):
    _, found = run_in_turn(lab, mode, step)
    assert found == {name: {name} for name in found}


@modes(ENGINES)
def test_a_large_program_that_is_overwritten_gets_no_wrong_names(lab, mode):
    recording, found = run_in_turn(lab, mode, "cp $name app", TOO_LARGE_TO_COPY)
    assert found["dd"] == {"dd"}
    for name, spinners in found.items():
        assert spinners == {name} or (not spinners and "was overwritten" in recording.summary)


def test_a_program_replaced_before_its_record_is_read_gets_no_wrong_names(lab):
    first, second = (lab.build("named", f"-DNAME={name}") for name in ["aa", "bb"])
    script = f"cp {first} app; kill -STOP $PPID; ./app aa; cp {second} app; kill -CONT $PPID"
    recording = lab.record("perf", "sh", "-c", script)
    assert recording.ms("bb") == 0 and "app could not be read" in recording.summary


@modes(ENGINES)
def test_library_overwritten_and_loaded_again(lab, mode):
    place(lab, plugin(lab, "aa"), "hot.so")
    recording = run_loader(lab, mode, False, "reloaded", "./hot.so", plugin(lab, "bb"))
    assert [recording.share("aa"), recording.share("bb")] == pytest.approx([50, 50], abs=20)


@modes(["auto", "user"])
@pytest.mark.parametrize("how", ["memfd", "unlinked", "reinstalled"])
def test_library_without_a_path_has_lines(lab, mode, how):
    place(lab, plugin(lab), "gone.so")
    recording = run_loader(lab, mode, True, how, "./gone.so")
    recording.assert_stacks("plugin", ["main", "run", "plugin"], least=100)
    assert file_of(recording, "plugin").endswith("plugin.c")


WAYS = pytest.mark.parametrize("mode, attaches", [("perf", False), ("user", True)])


@WAYS
@pytest.mark.parametrize("how", ["remapped", "shared"])
def test_text_moved_to_anonymous_memory(lab, mode, attaches, how):
    recording = run_loader(lab, mode, attaches, how)
    recording.assert_stacks("heavy", ["main", "heavy"], least=100)
    assert file_of(recording, "heavy").endswith("loader.c")


@WAYS
@pytest.mark.parametrize("how", ["archive", "anonymous"])
def test_image_inside_an_archive(lab, mode, attaches, how):
    """Another image comes first, as in a program that carries its libraries."""
    library = lab.build("bare_plugin", "-shared", "-fPIC", "-Wl,-Bsymbolic")
    entry = int(re.search(r"^(\w+) T run$", lab.run("nm", library).stdout, re.M)[1], 16)
    offset = 1 << 20
    with place(lab, plugin(lab), "archive", offset).open("ab") as archive:
        archive.write(library.read_bytes() + b"a directory")
    recording = run_loader(lab, mode, attaches, how, "archive", str(offset), str(entry))
    recording.assert_stacks("bare_spin", ["main", "run", "bare_spin"], least=50)
    if how == "archive":
        assert file_of(recording, "bare_spin").endswith("bare_plugin.c")
    else:
        assert "has no lines, because its file was out of reach" in recording.summary


def in_own_mounts(lab, mode):
    words = ["unshare", "--mount"] + ([] if mode == "bpf" else ["--map-root-user"])
    if lab.run(*words, "true", mode=mode, status=None).returncode:
        pytest.skip("it needs the right to unshare its mounts")
    (lab.folder / "disk").mkdir()
    return words


@modes(ALL_MODES)
def test_a_mount_is_free_once_its_program_has_ended(lab, mode):
    lab.run("objcopy", "--only-keep-debug", lab.build("chain"), "app.debug")
    lab.run("objcopy", "-S", "--add-gnu-debuglink=app.debug", lab.build("chain"), "app")
    # A save returns once the names have been read, which a busy machine can put off.
    script = "mount -t tmpfs none disk && cp app app.debug disk && disk/app"
    script += f" && {NO_LEAK_CHECK} {lab.binary} ctl $PPID save && umount disk"
    recording = lab.record(mode, "sh", "-c", script, under=in_own_mounts(lab, mode))
    recording.assert_stacks("spin", ["main", "outer", "inlined", "spin"])


@modes(ENGINES)
def test_a_mount_is_free_soon_after_a_large_library_is_unloaded(lab, mode):
    place(lab, plugin(lab), "large.so", TOO_LARGE_TO_COPY)
    script = f"""mount -t tmpfs none disk && cp large.so disk &&
        {{ until test -e unloaded && umount disk; do sleep 0.1; done; echo; }} |
        {lab.build("loader")} unloaded disk/large.so | {{ read pid; touch unloaded; }}"""
    recording = lab.record(mode, "sh", "-c", script, under=in_own_mounts(lab, mode))
    recording.assert_stacks("plugin", ["main", "run", "plugin"], least=100)


def test_a_large_deleted_library_is_let_go_while_its_program_runs(lab):
    library = place(lab, plugin(lab), "large.so", TOO_LARGE_TO_COPY)
    # New processes make sprof look sooner.
    loader = f"{lab.build('loader')} unloaded {library}"
    script = f"while test ! -e done; do sleep 0.1; done & {loader}; touch done"
    recorder = lab.start_recording("auto", "sh", "-c", script)
    assert recorder.stdout.readline().startswith("pid=")
    maps = pathlib.Path(f"/proc/{recorder.pid}/maps")
    until(lambda: "large.so" in maps.read_text())
    library.unlink()
    until(lambda: "large.so" not in maps.read_text())
    assert lab.finish(recorder, line="\n").ms("plugin") > 100
