"""What a person at a terminal sees."""

import fcntl
import os
import pty
import select
import socket
import termios

import pytest

from harness import TIMEOUT, Recording, until


class Terminal:
    def __init__(self, lab, *arguments, **variables):
        self.master, self.slave = pty.openpty()
        self.seen = ""
        environment = {**os.environ, "TERM": "xterm", "LC_ALL": "C.UTF-8", "NO_COLOR": ""}
        self.process = lab.start(
            *lab.recorder("auto"),
            *arguments,
            **dict.fromkeys(["stdin", "stdout", "stderr"], self.slave),
            env={**environment, **variables},
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )

    def read(self):
        while select.select([self.master], [], [], 0)[0]:
            self.seen += os.read(self.master, 65536).decode(errors="replace")
        return self.seen

    def expect(self, text):
        until(lambda: text in self.read())

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        os.close(self.master)
        os.close(self.slave)


@pytest.mark.parametrize("no_color", ["", "1"])
def test_status_line_and_colour(lab, no_color):
    with Terminal(lab, lab.build("shares"), "1e9", NO_COLOR=no_color) as terminal:
        terminal.expect("sprof: recording")
        os.write(terminal.master, b"\x03")
        terminal.expect("results out.spr")
        assert terminal.process.wait(TIMEOUT) == 130
    assert "█" in terminal.seen and ("\x1b[1m" in terminal.seen) == (not no_color)
    assert "\x1b[r" in terminal.seen


def test_ctrl_s_does_not_stall_the_recording(lab):
    target = lab.start_target(lab.build("shares"), "1e9")
    with Terminal(lab, "-p", str(target.pid)) as terminal:
        terminal.expect("sprof: recording")
        os.write(terminal.master, b"\x13")
        lab.await_samples(target.pid, lab.samples_so_far(target.pid) + 700)


def test_progress_while_debug_information_is_slow(lab):
    lab.run("objcopy", "--strip-all", lab.build("chain"), "app")
    with socket.create_server(("127.0.0.1", 0)) as silent_server:
        variables = {
            "DEBUGINFOD_URLS": f"http://127.0.0.1:{silent_server.getsockname()[1]}",
            "DEBUGINFOD_CACHE_PATH": str(lab.folder / "cache"),
            "ASAN_OPTIONS": "detect_leaks=0",  # libcurl keeps its global state
        }
        with Terminal(lab, "./app", **variables) as terminal:
            terminal.expect("reading debug information")
            silent_server.close()
            terminal.expect("results out.spr")
    assert Recording(lab).facts["samples"]["cpu"] > 200


def test_no_status_line_or_colour_off_a_terminal(lab):
    summary = lab.record("auto", lab.build("shares"), "600").summary
    assert "\x1b" not in summary and "\r" not in summary and "recording" not in summary
    for part in "hottest functions", "sixty", "hottest lines", "shares.c:", "sprof used", "0 lost":
        assert part in summary


def test_space_pauses_an_attach_and_ctrl_c_keeps_the_results(lab):
    target = lab.start_target(lab.build("shares"), "1e9")
    with Terminal(lab, "-p", str(target.pid)) as terminal:
        terminal.expect("Space pauses")
        os.write(terminal.master, b" ")
        until(lambda: "state: sampling off" in lab.ctl(target.pid, "status").stdout)
        os.write(terminal.master, b"\x03")
        terminal.expect("results out.spr")
        assert terminal.process.wait(TIMEOUT) == 0
        assert termios.tcgetattr(terminal.slave)[3] & termios.ECHO
    assert target.poll() is None and Recording(lab).ms("sixty") > 30
