"""The monitor, over HTTP and in Chromium and Firefox."""

import http.client
import json
import re
import signal
import socket
import urllib.request

import pytest
from harness import PROJECT, TIMEOUT, Recording, until
from needs import need_tool


def start_monitored(lab, *options):
    """The program works a little, and then reads its input to the end. Gives sprof and the URL."""
    script = f"{lab.build('work')} 1 1 1 100; cat"
    recorder = lab.start(
        *lab.recorder("auto"), "--monitor", "--silent", *options, "sh", "-c", script
    )
    return recorder, recorder.stderr.readline().split()[-1]


class Browser:
    def __init__(self, lab, url, name="chromium"):
        need_tool(name)
        self.process = lab.start("node", PROJECT / "tests" / "readers" / "monitor.mjs", name, url)
        self.url, self.problems = url, []

    def look(self, setting=""):
        print(setting, file=self.process.stdin, flush=True)
        answer = self.process.stdout.readline()
        assert answer, self.process.stderr.read()
        page = json.loads(answer)
        assert page["url"] == self.url
        self.problems += page["problems"]
        return page

    def sees(self, pattern):
        return until(lambda: re.search(pattern, self.look()["text"]))

    def close(self):
        """Firefox would outlive a driver that is killed."""
        self.process.communicate(timeout=TIMEOUT)


@pytest.mark.parametrize("name", ["chromium", "firefox-esr"])
def test_it_ends_on_the_last_figures_and_the_path(lab, name):
    recorder, url = start_monitored(lab, "--monitor-refresh", "1h")
    browser = Browser(lab, url, name)
    browser.sees(rf"^recording\s+These figures are of {lab.folder}/out\.spr\n")
    lab.await_samples(recorder.pid, 100)
    lab.ctl(recorder.pid, "off", status=0)
    browser.sees("^sampling is paused: sampling off")
    lab.ctl(recorder.pid, "on", status=0)
    browser.sees("^recording")
    facts = lab.finish(recorder).facts
    text = browser.sees(rf"^the recording has ended\s+.* saved in {lab.folder}/out\.spr\n").string
    assert f" {facts['samples']['cpu']} samples" in text and "<img src=x onerror" in text
    light, dark = browser.look("600 light"), browser.look("600 dark")
    assert not dark["overflows"]
    # Playwright cannot change the theme of Debian's Firefox.
    assert light["background"] != dark["background"] or name == "firefox-esr"
    hottest = facts["functions"][0]
    share = 100 * hottest["self"] / sum(row["self"] for row in facts["functions"])
    self_share, *_, name = dark["tables"][0][1]
    assert name.startswith(hottest["name"])
    assert float(self_share[:-1]) == pytest.approx(share, abs=0.06)
    assert browser.problems == []
    browser.close()


def test_rolling_waits_and_a_kill(lab):
    recorder, url = start_monitored(lab, "--every", "1500ms")
    browser = Browser(lab, url)
    present, before = browser.sees(r"of \S+-(\d+)\.spr\s+The file has rolled.* (\S+)\n").groups()
    saved = Recording(lab, path=before)
    assert saved.facts["complete"] and not before.endswith(f"-{present}.spr")
    browser.sees(r"(?s)Waits: \d+% of the working threads' time.*read in ")
    assert browser.problems == []
    recorder.send_signal(signal.SIGKILL)
    text = browser.sees("Nothing has come from sprof since .*: it may have been killed").string
    assert f"These figures are of {lab.folder}/out-" in text and "\nrecording\n" not in text


def test_a_stream_ends_with_the_last_file_of_a_series(lab):
    recorder, url = start_monitored(lab, "--every", "300ms")
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
        f"{url}?part=events"
    ) as stream:
        until(lambda: b"has rolled" in stream.readline())
        lab.finish(recorder)
        state, end = stream.read().decode().split("\n\n")[-3:-1]
    count = len(list(lab.folder.glob("out-*.spr")))
    assert f"saved in <code>{lab.folder}/out-{count}.spr<" in state
    assert f"the last of {count} files" in state and end.startswith("event: end")


def test_who_is_answered(lab):
    _, url = start_monitored(lab, "--monitor-refresh", "3")
    port, token = re.fullmatch(r"http://127\.0\.0\.1:(\d+)(/\w{32})", url).groups()

    def ask(path, method="GET"):
        connection = http.client.HTTPConnection("127.0.0.1", port)
        connection.request(method, path)
        response = connection.getresponse()
        return response.status, response.read().decode()

    page = until(lambda: "onerror" in (text := ask(token)[1]) and text)
    assert re.search(r"work\.c:\d+</span> <small>helper", page) and "<img" not in page
    assert "refresh content=3>" in page
    assert [ask(path)[0] for path in ["/", "/?part=events", token[:-1], token + "0"]] == [404] * 4
    assert ask(token, "POST")[0] == 405
    with open("/proc/net/tcp") as table:
        assert re.findall(rf"(\w+):{int(port):04X} 00000000:0000 0A", table.read()) == ["0100007F"]


def test_a_port_that_is_taken_stops_the_launch(lab):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = lab.sprof(f"--monitor={taken.getsockname()[1]}", "touch", "ran", status=125)
    assert "Address already in use" in result.stderr and list(lab.folder.iterdir()) == []
