"""top, in tmux; and the monitor."""

import http.client
import pathlib
import re
import socket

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
    paused = sees(tmux, r"(\d+) samples.*all threads; paused")[1]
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


def test_monitor(lab):
    options = ["--monitor", "--monitor-refresh", "3", "--silent"]
    recorder = lab.start(
        *lab.recorder("auto"), *options, "sh", "-c", f"{lab.build('work')} 1 1 1 100; cat"
    )
    port, token = re.search(
        r"http://127\.0\.0\.1:(\d+)(/\w{32})$", recorder.stderr.readline()
    ).groups()

    def ask(path, method="GET"):
        connection = http.client.HTTPConnection("127.0.0.1", port)
        connection.request(method, path)
        response = connection.getresponse()
        return response.status, response.read().decode()

    page = until(lambda: "onerror" in (text := ask(token)[1]) and text)
    assert re.search(r"work\.c:\d+ <small>helper", page) and "<img" not in page
    assert "refresh content=3>" in page
    assert [ask(path)[0] for path in ["/", token[:-1], token + "0"]] == [404] * 3
    assert ask(token, "POST")[0] == 405
    with open("/proc/net/tcp") as table:
        assert re.findall(rf"(\w+):{int(port):04X} 00000000:0000 0A", table.read()) == ["0100007F"]


def test_a_port_that_is_taken_stops_the_launch(lab):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = lab.sprof(f"--monitor={taken.getsockname()[1]}", "touch", "ran", status=125)
    assert "Address already in use" in result.stderr and list(lab.folder.iterdir()) == []
