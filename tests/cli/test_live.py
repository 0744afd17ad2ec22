"""top, in tmux."""

import os
import pathlib
import re
import signal

import pytest
from harness import Recording, until


@pytest.fixture
def tmux(lab):
    def run(*words):
        return lab.run("tmux", "-S", "socket", "-f", "/dev/null", *words, status=None).stdout

    yield run
    run("kill-server")


def sees(tmux, pattern):
    return until(lambda: re.search(pattern, tmux("capture-pane", "-p")))


def test_top_of_a_launched_program(lab, tmux):
    line = f"{lab.binary} top {lab.build('work')} 300 100 1 1e9; echo status $?; cat"
    tmux("new-session", "-d", "-x", "110", "-y", "30", line)
    sees(tmux, r"hottest functions\n.*% .* helper  work")
    tmux("send-keys", "l")
    sees(tmux, r"hottest lines\n.* work\.c:\d+  helper")
    tmux("send-keys", "t")
    sees(tmux, r"threads\n.* <b>helper</b> \(\d+\)")
    tmux("send-keys", "Down", "Enter")
    assert (
        "helper" not in sees(tmux, r"(?s)thread \d+\n.*hottest functions\n[^\n]* parse .*").string
    )
    tmux("send-keys", "Down", "Enter")
    sees(tmux, r"callers of solve\n.* twice")
    tmux("send-keys", "a", "f", "p")
    paused = sees(tmux, r"(\d+) samples.*all threads; screen paused")[1]
    tmux("send-keys", "p")
    until(lambda: int(sees(tmux, r"(\d+) samples")[1]) > int(paused))
    tmux("send-keys", "s")
    saved = Recording(lab, path=sees(tmux, r"saved (\S+)")[1])
    assert saved.facts["complete"] and saved.ms("parse") == pytest.approx(300, rel=0.1)
    tmux("send-keys", "q")
    sees(tmux, "status 0")


def test_top_of_an_attached_program(lab, tmux):
    target = lab.start_target(lab.build("crowd"), "1", "1", "1e9")
    tmux(
        "new-session",
        "-d",
        f"{lab.binary} top -p {target.pid}; {lab.binary} top missing; echo status $?; cat",
    )
    sees(tmux, r"% .*  crowd")
    tmux("send-keys", "C-c")
    sees(tmux, r"(?s)cannot run missing.*status 1")
    assert target.poll() is None
    assert "needs a terminal" in lab.sprof("top", "true", status=1).stderr


def test_top_ends_a_program_that_ignores_it(lab, tmux):
    script = f"trap '' TERM; echo $$ > pid; echo kept; exec {lab.build('work')} 1e9"
    (lab.folder / "script").write_text(script)
    tmux("new-session", "-d", f"{lab.binary} top sh script; echo status $?; cat")
    sees(tmux, r"% .* parse")
    tmux("send-keys", "q")
    sees(tmux, r"kept\s+status 0")
    stat = pathlib.Path(f"/proc/{int((lab.folder / 'pid').read_text())}/stat")
    until(lambda: re.match(r"$|.*\) Z", lab.run("cat", stat, status=None).stdout))


def top_of_a_sleeper(lab, tmux, options=""):
    """Gives the PIDs of the recorder and of the program."""
    (lab.folder / "script").write_text("echo $PPID $$ > new; mv new pids; exec sleep 60")
    tmux("new-session", "-d", "-x", "110", f"{lab.binary} top {options} sh script")
    until((lab.folder / "pids").exists)
    return map(int, (lab.folder / "pids").read_text().split())


def test_top_tells_of_pauses_waits_and_the_end(lab, tmux):
    recorder, program = top_of_a_sleeper(lab, tmux, "--start command")
    sees(tmux, "sampling is paused: sampling off")
    lab.ctl(recorder, "on", status=0)
    sees(tmux, r"\nrecording\n.*\nwaits: \d+% of the working threads' time; \d+% \w*sleep in ")
    os.kill(program, signal.SIGTERM)
    sees(tmux, "the recording has ended; s saves these figures")
    tmux("send-keys", "s")
    assert Recording(lab, path=sees(tmux, r"saved (\S+)")[1]).facts["complete"]


def test_top_tells_of_a_recorder_that_was_killed(lab, tmux):
    recorder, _ = top_of_a_sleeper(lab, tmux)
    sees(tmux, r"sleep in ")
    os.kill(recorder, signal.SIGKILL)
    sees(tmux, r"the recording was cut off; s saves these figures\n.*\n.*sleep in ")
