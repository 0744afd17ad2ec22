"""Each message under TROUBLESHOOTING in sprof(1), from its real cause."""

import re
import shutil

import guest
import pytest
from harness import PROJECT, TARGETS, WHOLE_MODES, modes, until

CAUSES = {}


def causes(*messages):
    """Marks a function that brings the messages about, and gives what was printed."""
    return lambda function: CAUSES.setdefault(messages, function)


@causes("failed to load shared object", "invalid option -- 's'")
def glibcs_sprof(lab, mode):
    commands = ["./missing"], ["-silent", "true"]
    return "".join(lab.run("/usr/bin/sprof", *w, mode=mode, status=None).stderr for w in commands)


@causes("Yama limits ptrace")
def yama(lab, mode):
    guest.YAMA.write_text("2")
    under = [] if mode == "user" else ["setpriv", "--bounding-set=-sys_ptrace"]
    return guest.launch_steady(lab, mode, "--engine", "ptrace", under=under, status=125).summary


@causes("ptrace is denied", "a seccomp filter or security module denies them")
def seccomp(lab, mode):
    guest.PARANOID.write_text("1")
    under = [lab.build("deny"), "ptrace,perf_event_open"]
    ptrace = guest.refused_attach(lab, mode, "--engine", "ptrace", under=under)
    return ptrace + guest.refused_attach(lab, mode, "--engine", "perf", under=under)


@causes("is already tracing it")
def another_tracer(lab, mode):
    guest.PARANOID.write_text("1")
    tracer = lab.start("strace", "-o", "/dev/null", lab.build("steady"), "wait", mode=mode)
    pid = tracer.stdout.readline()[4:].split(".")[0]
    refusal = lab.record(mode, "--engine", "ptrace", "-p", pid, status=125).summary
    recorder = lab.start_recording(mode, *guest.RATE, "--engine", "perf", "-p", pid)
    lab.finish(tracer, line="\n")
    guest.check_steady(lab.finish(recorder), "perf")
    return refusal


@causes("has no debug information, so no lines")
def no_debug_information(lab, mode):
    return lab.record(mode, *guest.RATE, lab.build("steady", "-g0")).summary


@causes("was not sampled")
def stopped_profiler(lab, mode):
    guest.PARANOID.write_text("1")
    script = f"kill -STOP $PPID; {lab.build('shares')} 1000; kill -CONT $PPID"
    return lab.record(mode, "sh", "-c", script).summary


@causes("the rate was not reached")
def high_rate(lab, mode):
    return lab.record(mode, "--engine", "ptrace", "--rate", "20000", lab.build("chain")).summary


@causes("the sample buffers are small")
def little_locked_memory(lab, mode):
    guest.PARANOID.write_text("1")
    under = [] if mode == "user" else ["setpriv", "--bounding-set=-ipc_lock"]
    return lab.record(mode, "true", under=[*under, "prlimit", "--memlock=0"]).summary


@causes("the recording was cut short or still runs")
def killed_profiler(lab, mode):
    recorder = lab.start_recording(mode, *guest.RATE, lab.build("shares"), "1e9")
    until(lambda: "sixty" in lab.sprof("report", "out.spr", status=None).stdout)
    recorder.kill()
    recorder.wait()
    return lab.sprof("report", "out.spr", mode=mode).stderr


@causes("the file is cut off")
def incomplete_copy(lab, mode):
    lab.record(mode, *guest.RATE, lab.build("shares"), "2500")
    (lab.folder / "copy.spr").write_bytes((lab.folder / "out.spr").read_bytes()[:-5])
    return lab.sprof("report", "copy.spr", mode=mode).stderr


@causes("it has changed since the recording")
def changed_source(lab, mode):
    source = lab.folder / "steady.c"
    shutil.copy(TARGETS / "steady.c", source)
    lab.run("gcc", "-O1", "-g", f"-I{TARGETS}", f"-I{PROJECT}/include", source, "-o", "app")
    lab.record(mode, *guest.RATE, "./app")
    source.write_text("/* new */\n" + source.read_text())
    result = lab.sprof("annotate", "out.spr", "work", mode=mode)
    return result.stdout + result.stderr


@causes("no rank for the %r")
def no_launcher(lab, mode):
    return lab.sprof("-o", "%r.spr", "true", mode=mode, status=125).stderr


@causes("this sprof was built without")
def no_optional_library(lab, mode):
    bare = PROJECT / "build-bare" / "sprof"
    return lab.run(bare, "--monitor", "true", mode=mode, status=125).stderr


@modes(WHOLE_MODES)
@pytest.mark.parametrize("messages", CAUSES, ids=lambda messages: CAUSES[messages].__name__)
def test_message(lab, messages, mode):
    printed = " ".join(CAUSES[messages](lab, mode).split())
    assert [message for message in messages if message not in printed] == [], printed


def test_every_message_of_the_manual_has_a_cause():
    manual = (PROJECT / "man" / "sprof.1.scd").read_text()
    section = manual.split("\n# TROUBLESHOOTING\n")[1].split("\n# ")[0]
    headings = "\n".join(re.findall(r"^\*.*", section, re.M))
    assert set(re.findall(r"\*(.+?)\*", headings)) == {text for key in CAUSES for text in key}
