"""Clients that hold a connection and do too little with it."""

import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest
from filelock import FileLock

from benchmarks.servers import MODERATOR, wait_until
from qindex import Index
from qindex.server.connections import Connection
from tests.server.conftest import RICE, metric

HEALTH = b"GET /health HTTP/1.1\r\nHost: localhost\r\n"
SEARCH = b"POST /search HTTP/1.1\r\nHost: localhost\r\nContent-Length: 900000\r\n\r\n"


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr("qindex.limits.CLIENT_SECONDS", 0.3)


def connect(client):
    return socket.create_connection((client.base_url.host, client.base_url.port), timeout=60)


def size_until_closed(connection):
    size = 0
    with suppress(ConnectionResetError):
        while part := connection.recv(1 << 20):
            size += len(part)
    return size


def test_a_silent_connection_is_closed(serve, sample_index):
    with connect(serve(sample_index)) as connection:
        assert size_until_closed(connection) == 0


@pytest.mark.parametrize("start", [HEALTH, HEALTH + b"\r\nG", SEARCH], ids=["head", "next", "body"])
def test_a_request_that_trickles_in_is_cut_off(serve, sample_index, start):
    with connect(serve(sample_index)) as connection, pytest.raises(ConnectionError):
        connection.sendall(start)
        wait_until(lambda: connection.sendall(b"a"))


def test_a_client_that_reads_nothing_is_cut_off(serve, model):
    answer = "a" * 9_000_000  # more than the kernel will hold for it
    client = serve(Index.build([{"question": RICE, "answer": answer}], model=model))
    with connect(client) as connection:
        connection.sendall(b"GET /questions/1 HTTP/1.1\r\nHost: localhost\r\n\r\n")
        connection.recv(1)
        wait_until(lambda: not Connection._timers)
        assert size_until_closed(connection) < len(answer)


def test_a_client_may_wait_for_the_server_as_long_as_it_takes(serve, model):
    client = serve(Index.build([RICE], model=model))
    with ThreadPoolExecutor() as pool:
        with FileLock(Path("indexes/default/write.lock")):
            reply = pool.submit(client.delete, "/questions/1", headers=MODERATOR)
            wait_until(lambda: metric(client, "qindex_under_way", kind="write"))
            with connect(client) as later:
                assert size_until_closed(later) == 0  # so the write's time is up too
        assert reply.result().is_success
