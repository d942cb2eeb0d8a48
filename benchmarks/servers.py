"""A real server in a process of its own, for the tests and the benchmarks."""

import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx

from benchmarks.postgres import free_port

TOKEN = "a-token-for-trials"
MODERATOR = {"Authorization": f"Bearer {TOKEN}"}
_START_SECONDS = 300


@dataclass(frozen=True)
class Server:
    process: subprocess.Popen[bytes]
    url: str
    client: httpx.Client
    log: Path


@contextmanager
def running(*arguments: str, token: str = TOKEN) -> Iterator[Server]:
    """Of Python with these arguments and a --port, once it answers."""
    port = free_port()
    url, command = f"http://127.0.0.1:{port}", [sys.executable, *arguments, "--port", str(port)]
    tokens = {"QINDEX_TOKEN": token, "QINDEX_READ_TOKEN": ""}
    with (
        tempfile.NamedTemporaryFile() as log,
        httpx.Client(base_url=url, timeout=60, trust_env=False) as client,
        subprocess.Popen(command, stdout=log, stderr=log, env=os.environ | tokens) as process,
    ):
        try:
            server = Server(process, url, client, Path(log.name))
            _wait_for(server)
            yield server
        finally:
            process.kill()


def serving(index: object, *options: str, token: str = TOKEN) -> AbstractContextManager[Server]:
    arguments = ["serve", "--index", str(index), "--device", "cpu", *options]
    return running("-m", "qindex", *arguments, token=token)


@contextmanager
def another_origin(folder: Path) -> Iterator[str]:
    """Serves a folder of pages, as the site that embeds qindex would, and gives its origin."""
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def _wait_for(server: Server) -> None:
    deadline = time.monotonic() + _START_SECONDS
    while server.process.poll() is None and time.monotonic() < deadline:
        try:
            server.client.get("/health")
            return
        except httpx.TransportError:
            time.sleep(0.05)
    raise RuntimeError(f"The server did not start: {server.log.read_text()}")


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 60
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError("It did not happen within a minute.")
        time.sleep(0.02)
