"""Debug files from servers: good ones, slow ones and silent ones."""

import http.server
import os
import shutil
import signal
import threading

import pytest

from harness import Recording, until
from needs import need_library
from test_names import assert_lines_and_inlines, build_id, split_debug_file


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        server, wanted = self.server, self.path.split("/")[2]
        server.asked.append(wanted)
        if server.is_silent:
            server.released.wait()
        elif wanted not in server.files:
            self.send_error(404)
        else:
            self.send_file(server.files[wanted])

    def send_file(self, contents):
        self.send_response(200)
        self.send_header("Content-Length", str(len(contents)))
        self.end_headers()
        sent = 0
        while not self.server.released.wait(0.1) and sent < len(contents):
            sent += self.wfile.write(contents[sent : sent + 1])
        self.wfile.write(contents[sent:])

    def log_message(self, *arguments):
        pass


class Server(http.server.ThreadingHTTPServer):
    """Until it is released, it sends its files a byte at a time."""

    def __init__(self, lab):
        super().__init__(("127.0.0.1", 0), Handler)
        self.lab, self.files, self.asked, self.is_silent = lab, {}, [], False
        self.released = threading.Event()
        self.environment = {
            "PATH": os.environ["PATH"],
            "DEBUGINFOD_URLS": f"http://127.0.0.1:{self.server_port}",
            "DEBUGINFOD_CACHE_PATH": str(lab.folder / "cache"),
        }

    def take(self, name):
        wanted = build_id(self.lab, name)
        self.files[wanted] = (self.lab.folder / name).read_bytes()
        (self.lab.folder / name).unlink()
        return wanted

    def handle_error(self, request, address):
        """sprof hangs up on downloads that it skips."""


@pytest.fixture
def server(lab):
    need_library("libdebuginfod.so.1")
    with Server(lab) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.released.set()
        server.shutdown()


@pytest.fixture
def app(lab, server):
    """The build ID of ./app, whose debug file only the server has."""
    split_debug_file(lab)
    return server.take("app.debug")


def test_each_module_is_asked_for_once(lab, server, app):
    server.released.set()
    recording = lab.record("auto", "sh", "-c", "./app; ./app", env=server.environment)
    assert_lines_and_inlines(recording)
    assert app in server.asked and len(server.asked) == len(set(server.asked))
    assert "not fetched" not in recording.summary


def test_the_part_that_dwz_shares(lab, server):
    for name in "app", "twin":
        shutil.copy(lab.build("chain"), lab.folder / name)
    lab.run("dwz", "-m", lab.folder / "common.debug", "app", "twin")
    server.take("common.debug")
    server.released.set()
    assert_lines_and_inlines(lab.record("auto", "./app", env=server.environment))


def test_a_file_of_another_build_is_not_used(lab, server, app):
    server.files[app] = lab.build("shares").read_bytes()
    server.released.set()
    recording = lab.record("auto", "./app", env=server.environment)
    assert recording.facts["functions"][0]["name"].startswith("app+0x")


@pytest.mark.parametrize("options", [[], ["--mode", "trace"]])
def test_a_silent_server_is_asked_once(lab, server, app, options):
    server.is_silent = True
    recording = lab.record("auto", *options, "sh", "-c", "./app; sleep 0.1", env=server.environment)
    assert "not fetched: the server was silent for 3.00 s" in recording.summary
    assert recording.facts["complete"] and len(server.asked) == 1


def test_the_cache_is_used_after_a_silence(lab, server, app):
    server.released.set()
    lab.record("auto", "./app", env=server.environment)
    server.released.clear()
    server.is_silent = True
    lab.run("objcopy", "--strip-all", lab.build("shares"), "first")
    environment = {**server.environment, "DEBUGINFOD_TIMEOUT": "1"}
    recording = lab.record("auto", "sh", "-c", "./first 10; ./app", env=environment)
    assert "not fetched" in recording.summary
    recording.assert_stacks("spin", ["main", "outer", "inner", "inlined", "spin"])


def test_a_refused_connection_is_named(lab, server, app):
    server.shutdown()
    server.server_close()
    recording = lab.record("auto", "./app", env=server.environment)
    assert "not fetched: Connection refused" in recording.summary


@pytest.mark.parametrize("options", [[], ["--mode", "trace"]])
def test_a_download_is_shown_and_can_be_skipped(lab, server, app, options):
    recorder = lab.start(*lab.recorder("auto"), *options, "./app", env=server.environment)
    assert "downloading debug information for app; Ctrl-C" in recorder.stderr.readline()
    recorder.send_signal(signal.SIGINT)
    recording = lab.finish(recorder, 128 + signal.SIGINT if options else 0)
    assert "not fetched: the download was skipped" in recording.summary
    assert recording.facts["complete"]
    # Neither a part of the file nor a word that it is missing stays in the cache.
    until(lambda: not list((lab.folder / "cache" / app).glob("*")))
    server.released.set()
    assert_lines_and_inlines(lab.record("auto", "./app", env=server.environment))


def test_a_request_to_end_does_not_wait_for_a_download(lab, server, app):
    command = ["sh", "-c", "./app; exec cat"]
    recorder = lab.start_recording("auto", *command, env=server.environment)
    until(lambda: app in server.asked)
    recorder.terminate()
    assert "the download was skipped" in lab.finish(recorder, 128 + signal.SIGTERM).summary


def test_sampling_goes_on_while_a_traced_child_waits_for_a_download(lab, server, app):
    script = f"{lab.build('shares')} 1e9 & read go; ./app; kill $!"
    options = ["--mode", "trace", "sh", "-c", script]
    recorder = lab.start_recording("auto", *options, env=server.environment)
    assert recorder.stdout.readline().startswith("pid=")
    print(file=recorder.stdin, flush=True)
    until(lambda: app in server.asked)
    lab.await_samples(recorder.pid, lab.samples_so_far(recorder.pid) + 200)
    server.released.set()
    calls = {row["name"]: row["calls"] for row in lab.finish(recorder).facts["calls"]}
    assert calls["outer"] == 1


def test_sampling_goes_on_while_a_file_of_a_series_waits_for_a_download(lab, server, app):
    command = ["--every", "100ms", "sh", "-c", f"./app; exec {lab.build('shares')} 1e9"]
    recorder = lab.start_recording("auto", *command, env=server.environment)
    until(lambda: app in server.asked)
    lab.await_samples(recorder.pid, 600)
    server.released.set()
    recorder.terminate()
    lab.finish(recorder, 128 + signal.SIGTERM)
    files = [Recording(lab, path=path) for path in lab.folder.glob("out-*.spr")]
    assert all(file.facts["complete"] for file in files)
    assert sum(file.ms("inlined") for file in files) > 250


def test_a_snapshot_that_waits_for_a_download_shows_it(lab, server):
    shutil.copy(lab.build("snapshots", "-lsprof"), lab.folder / "app")
    lab.run("objcopy", "--only-keep-debug", "app", "app.debug")
    lab.run("strip", "app")
    server.take("app.debug")
    recorder = lab.start(*lab.recorder("auto"), "--api", "./app", env=server.environment)
    assert "downloading debug information for app; Ctrl-C" in recorder.stderr.readline()
    server.released.set()
    assert "saved out-1.spr" in lab.finish(recorder).summary
