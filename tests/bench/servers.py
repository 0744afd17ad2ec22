"""Request loops under load, run as an ordinary user on loopback. Each gives the PID to profile."""

import contextlib
import glob
import os
import pathlib
import shutil
import signal
import socket
import subprocess
import time
from collections.abc import Iterator, Sequence

from rig import AS_USER, run

NGINX_SETTINGS = """daemon off; pid nginx.pid; error_log stderr; worker_processes 1;
events {}
http {
    access_log off; keepalive_requests 1000000;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
    uwsgi_temp_path .; scgi_temp_path .;
    server { listen 127.0.0.1:%d; root .; }
}
"""


@contextlib.contextmanager
def running(*command: str) -> Iterator[int]:
    quiet = subprocess.DEVNULL
    with subprocess.Popen(command, stdout=quiet, stderr=quiet, start_new_session=True) as process:
        try:
            yield process.pid
        finally:
            os.killpg(process.pid, signal.SIGTERM)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def await_success(*command: str) -> None:
    deadline = time.monotonic() + 20
    while subprocess.run(command, capture_output=True).returncode:
        assert time.monotonic() < deadline, f"{command} keeps failing"
        time.sleep(0.1)


@contextlib.contextmanager
def relay(placed: Sequence[str]) -> Iterator[int]:
    with running(*placed, *AS_USER, "./relay", "1e9") as pid:
        yield pid


@contextlib.contextmanager
def redis(placed: Sequence[str]) -> Iterator[int]:
    port = str(free_port())
    server = ["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""]
    load = ["redis-benchmark", "-p", port, "-t", "set", "-c", "10", "-n", "1000000000"]
    with running(*placed, *AS_USER, *server) as pid:
        await_success("redis-cli", "-p", port, "ping")
        with running(*placed, *load):
            yield pid


@contextlib.contextmanager
def nginx(placed: Sequence[str]) -> Iterator[int]:
    port = free_port()
    pathlib.Path("nginx.conf").write_text(NGINX_SETTINGS % port)
    pathlib.Path("index.html").write_text("<p>A small page.</p>\n" * 30)
    url = f"http://127.0.0.1:{port}/index.html"
    with running(*placed, *AS_USER, "nginx", "-p", os.getcwd(), "-c", "nginx.conf") as pid:
        await_success("wrk", "-t", "1", "-c", "1", "-d", "1", url)
        with running(*placed, "wrk", "-t", "1", "-c", "10", "-d", "1h", url):
            yield pid


@contextlib.contextmanager
def postgres(placed: Sequence[str]) -> Iterator[int]:
    """Debian keeps the server's programs off PATH."""
    path = os.pathsep.join([*glob.glob("/usr/lib/postgresql/*/bin"), os.environ["PATH"]])
    tools = pathlib.Path(shutil.which("initdb", path=path) or "initdb").resolve().parent
    is_new = not os.path.exists("database")
    if is_new:
        run(*AS_USER, f"{tools}/initdb", "--no-sync", "-U", "bench", "-A", "trust", "database")
    port = str(free_port())
    server = [f"{tools}/postgres", "-D", "database", "-h", "127.0.0.1", "-p", port, "-k", ""]
    where = ["-h", "127.0.0.1", "-p", port, "-U", "bench", "postgres"]
    with running(*placed, *AS_USER, *server) as pid:
        await_success(f"{tools}/psql", "-c", "", *where)
        if is_new:
            run(f"{tools}/pgbench", "-i", "-s", "1", *where)
        with running(*placed, f"{tools}/pgbench", "-c", "8", "-T", "3600", *where):
            yield pid
