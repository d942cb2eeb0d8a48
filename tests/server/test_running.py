"""The command, in a process of its own."""

import re
import resource
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import httpx
import pytest
from filelock import FileLock

from benchmarks.servers import MODERATOR, running, serving, wait_until
from qindex import Index
from tests import tiny
from tests.conftest import SAMPLE
from tests.server.conftest import RICE, SITE, first_id, metric

# As under `ulimit -n 1024`, and it tells of any name that it looks up or host that it calls.
WATCHED = """
import resource, sys
from qindex.cli.app import main

def tell(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto"):
        print("Calls out:", event, arguments, flush=True)

resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024))
sys.addaudithook(tell)
main()
"""


@pytest.fixture(scope="module")
def watched(sample_index):
    options = ["--private", "--expose", "Category", "--expose", "colour", "--root-path", "/faq"]
    command = ["-c", WATCHED, "serve", "--index", sample_index.info().path, "--device", "cpu"]
    with running(*command, *options, token="") as server:
        (token,) = re.findall(r"reading alone is (\S+)\.", server.log.read_text())
        server.client.headers["Authorization"] = f"Bearer {token}"
        yield server


def test_a_private_server_makes_one_token_to_read_and_another_to_write(watched):
    (token,) = re.findall(r"#token=(\S+)", watched.log.read_text())
    reply = watched.client.get("/faq/search?q=a", headers={"Origin": SITE})
    assert reply.is_success
    assert "access-control-allow-origin" not in reply.headers
    assert watched.client.delete("/questions/1").status_code == 403
    assert watched.client.get("/verdicts", headers={"Authorization": f"Bearer {token}"}).is_success


def test_a_column_is_exposed_in_any_letter_case_and_an_unknown_one_is_told_of(watched):
    assert list(watched.client.get("/questions/1").json()["metadata"]) == ["category"]
    assert "no metadata column 'colour'" in watched.log.read_text()


def test_it_calls_no_host(watched):
    assert watched.client.post("/search", json={"q": f"{RICE} 👍"}).is_success
    assert watched.client.get("/explain", params={"q": RICE, "match": "أين"}).is_success
    assert "Calls out" not in watched.log.read_text()


def test_more_idle_connections_than_it_has_files_stop_nothing(watched):
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    log, address = watched.log.read_text(), ("127.0.0.1", watched.client.base_url.port)
    with ExitStack() as held:
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 2048), hard))
        held.callback(resource.setrlimit, resource.RLIMIT_NOFILE, (soft, hard))
        watched.process.send_signal(signal.SIGSTOP)  # so that it meets them all at once
        held.callback(watched.process.send_signal, signal.SIGCONT)
        idle = [held.enter_context(socket.create_connection(address, 60)) for _ in range(1030)]
        watched.process.send_signal(signal.SIGCONT)
        for path in ("/health", "/search?q=a", "/"):
            url, headers = watched.url + path, watched.client.headers
            assert httpx.get(url, headers=headers, timeout=60, trust_env=False).is_success
        idle[-1].sendall(b"nonsense\r\n\r\n")
        assert b"400" in idle[-1].recv(100)  # so it was not that they had all timed out
    assert watched.log.read_text() == log


def test_changes_show_at_once_and_outlast_a_kill(model, place, cli):
    Index.build(SAMPLE, place, model=model)
    with serving(place) as server:

        def post(**fields):
            reply = server.client.post("/questions", json=fields, headers=MODERATOR)
            return reply.status_code, reply.json()

        status, added = post(question="أين النيل")
        assert (status, added["outcome"]) == (201, "added")
        assert post(id="a/ب", question="أين", answer="هنا", metadata={"floor": 3})[0] == 201
        assert post(id="a/ب", question="أين فاس") == (200, {"id": "a/ب", "outcome": "updated"})
        cli("add", "--question", "متى العيد", "--id", "eid", "--index", place)
        assert first_id(server.client, "متى العيد") == "eid"
        assert server.client.delete(f"/questions/{added['id']}", headers=MODERATOR).is_success
        assert "not served: category" in server.log.read_text()
        server.process.kill()
    with Index.open(place) as index:
        found = index.query("أين فاس")[0]
        assert (found.id, found.answer, found.metadata) == ("a/ب", "هنا", {"floor": "3"})
        assert index.info().questions == 29


def test_a_full_queue_is_refused_and_open_requests_finish_on_shutdown(model):
    index = Index.build(SAMPLE, model=model)
    with serving("default", "--queue", "2") as server, ThreadPoolExecutor() as pool:

        def post(text):
            return server.client.post("/questions", json={"question": text}, headers=MODERATOR)

        with FileLock(Path("indexes/default/write.lock")):
            waiting = [pool.submit(post, text) for text in tiny.questions(2)]
            wait_until(lambda: metric(server.client, "qindex_under_way", kind="write") == 2)
            refused = post("أين")
            assert (refused.status_code, refused.headers["Retry-After"]) == (503, "1")
            assert first_id(server.client, "ما هي عاصمة المغرب؟") == "13"
            server.process.send_signal(signal.SIGTERM)
            with pytest.raises(httpx.TransportError):
                wait_until(lambda: not server.client.get("/health"))
        assert [each.result().status_code for each in waiting] == [201, 201]
        server.process.wait(60)
    assert index.info().questions == 29


def test_a_port_in_use_is_one_line(sample_index, cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        done = cli("serve", "--index", sample_index.info().path, "--port", port, status=1)
    assert "Check --host and --port" in done.stderr


def test_a_token_for_reading_that_would_guard_nothing_is_refused(sample_index, cli, monkeypatch):
    monkeypatch.setenv("QINDEX_READ_TOKEN", "secret")
    assert "Add --private" in cli("serve", "--index", sample_index.info().path, status=1).stderr
