"""Every feature of the portable archive."""

import functools
import http.client
import http.server
import os
import pathlib
import pty
import re
import select
import shlex
import ssl
import subprocess
import threading

import pytest
from harness import TIMEOUT, Recording, until


def carried(tree):
    return sorted(path.name for path in (tree / "lib/sprof/carried").iterdir())


def test_contents(tree):
    names = {path.name for path in tree.rglob("*")}
    assert {"sprof.1", "sprof.3", "_sprof", "sprof.fish", "sprof.hpp", "libsprof.a"} <= names
    licences = tree / "share/doc/sprof/licences"
    packages = dict(re.findall(r"^(lib\S+): ([\w.+-]+)", (licences / "INDEX").read_text(), re.M))
    assert {*carried(tree), "libiberty.a"} <= packages.keys()
    assert [name for name in packages.values() if not any((licences / name).iterdir())] == []


def test_sample_view_and_annotate(place):
    recording = place.record("auto", place.build("work"), "100", "300", "10", "10")
    assert recording.ms("solve") == pytest.approx(300, rel=0.2)
    recording.assert_stacks("solve", ["main", "twice", "solve"])
    place.sprof("view", "out.spr", "--no-open")
    assert 'id="data"' in (place.folder / "out.html").read_text()
    code = place.sprof("annotate", "out.spr", "solve", "--asm").stdout
    assert re.search(r"% +[0-9a-f]{4,}  \w+", code)


def test_patched_tracing_and_events(place):
    options = ["--mode", "trace", "--events", "all", "--stacks"]
    recording = place.record("auto", *options, place.build("work"), "30", "60", "10", "10")
    assert {row["name"]: row["calls"] for row in recording.facts["calls"]}["twice"] == 3
    assert "thread start" in {event.get("name") for event in recording.events()}


def test_nothing_carried_reaches_the_program(place, tree):
    program = place.build("shows_itself")
    shown = place.record("auto", program).stdout
    assert re.findall(r"^variable (\w+)=", shown, re.M) == ["SPROF_CONTROL"]
    assert str(tree) not in shown
    shown = place.record("auto", "--mode", "trace", "--events", "all", program).stdout
    variables = set(re.findall(r"^variable (\w+)=", shown, re.M))
    assert variables == {"LD_PRELOAD", "ASAN_OPTIONS", "SPROF_PRELOAD", "SPROF_CONTROL"}
    mapped = set(re.findall(rf"{re.escape(str(tree))}/(.*)", shown))
    assert mapped == {"lib/sprof/libsprof-preload.so", "lib/sprof/libsprof-shim.so"}


def test_the_programs_library_path_does_not_reach_sprof(place, tree):
    for name in carried(tree):
        (place.folder / name).write_text("not a library")
    environment = {"LD_LIBRARY_PATH": str(place.folder)}
    place.record("auto", "--monitor", place.build("work"), "50", "50", "1", "1", env=environment)
    assert place.sprof("annotate", "out.spr", "solve", "--asm", env=environment).stdout


def test_monitor(place):
    command = [place.build("work"), "1e9"]
    recorder = place.start(*place.recorder("auto"), "--monitor", "--silent", *command)
    port, token = re.search(r":(\d+)(/\w{32})$", recorder.stderr.readline()).groups()

    def page():
        connection = http.client.HTTPConnection("127.0.0.1", port)
        connection.request("GET", token)
        return connection.getresponse().read().decode()

    assert until(lambda: re.search(r"work\.c:\d+ <small>parse", page()))


def check_top(place):
    ours, theirs = pty.openpty()
    command = [place.binary, "top", place.build("work"), "1e9"]
    ends = dict.fromkeys(["stdin", "stdout", "stderr"], theirs)
    top = place.start(*command, env={"TERM": "xterm"}, **ends)
    os.close(theirs)
    with open(ours, "r+b", buffering=0) as terminal:
        screen = b""
        while not re.search(rb"(?s)hottest functions.*parse", screen):
            assert select.select([terminal], [], [], TIMEOUT)[0], screen
            screen += terminal.read(4096)
        terminal.write(b"q")
        assert top.wait(TIMEOUT) == 0


def xterm_entry():
    listing = subprocess.check_output(["infocmp", "xterm"], text=True)
    return pathlib.Path(re.search(r"from file: (.*)", listing)[1]).read_bytes()


def test_top(place, add_to_bare):
    add_to_bare("/usr/share/terminfo/x/xterm", xterm_entry())
    check_top(place)


@pytest.mark.parametrize("folder", ["/etc/terminfo", "/lib/terminfo"])
def test_top_with_other_terminfo_folders(bare, add_to_bare, folder):
    add_to_bare(f"{folder}/x/xterm", xterm_entry())
    check_top(bare)


@pytest.mark.parametrize("linking", ["shared", "static"])
def test_libsprof_by_pkg_config(place, tree, linking):
    options = ["--cflags", "--libs", "sprof"] + ["--static"] * (linking == "static")
    environment = {**os.environ, "PKG_CONFIG_PATH": str(tree / "lib/pkgconfig")}
    flags = subprocess.check_output(["pkg-config", *options], env=environment, text=True)
    if linking == "static":
        flags = flags.replace("-lsprof", "-l:libsprof.a -static-libgcc")
    program = place.build("one_scope", *shlex.split(flags))
    events = place.record("auto", program).events()
    assert "the scope" in {event.get("name") for event in events}


def test_self_attach_finds_the_archives_sprof(place, tree):
    flags = [f"-I{tree}/include", f"-L{tree}/lib", "-lsprof", f"-Wl,-rpath,{tree}/lib"]
    place.run(place.build("one_scope", *flags), "self")
    (snapshot,) = place.folder.glob("*.spr")
    assert Recording(place, path=snapshot.name).ms("main") == pytest.approx(200, rel=0.25)


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_debuginfod(bare, add_to_bare, tmp_path, scheme):
    build_id = "ab" * 20
    program = bare.build("work", f"-Wl,--build-id=0x{build_id}")
    served = tmp_path / "buildid" / build_id / "debuginfo"
    served.parent.mkdir(parents=True)
    subprocess.run(["objcopy", "--only-keep-debug", program, served], check=True)
    subprocess.run(["strip", program], check=True)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        if scheme == "https":
            request = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key -out certificate"
            request += " -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
            subprocess.run(request.split(), cwd=tmp_path, check=True)
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(tmp_path / "certificate", tmp_path / "key")
            server.socket = context.wrap_socket(server.socket, server_side=True)
            bundle = (tmp_path / "certificate").read_bytes()
            add_to_bare("/etc/ssl/certs/ca-certificates.crt", bundle)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"{scheme}://127.0.0.1:{server.server_port}"
        environment = {"DEBUGINFOD_URLS": url, "HOME": str(bare.folder)}
        recording = bare.record("auto", program, "10", "300", "10", "10", env=environment)
        server.shutdown()
    assert recording.ms("solve") == pytest.approx(300, rel=0.2)
