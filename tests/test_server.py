import re
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest
from filelock import FileLock
from prometheus_client.parser import text_string_to_metric_families

from benchmarks.servers import MODERATOR, serving
from qindex import Index
from tests import tiny
from tests.conftest import SAMPLE

RICE = "كيف احضر الأرز؟"
SITE = "https://site.example"


@pytest.fixture(scope="module")
def shared(sample_index):
    with serving(sample_index.info().path, "--origin", SITE) as server:
        yield server


@pytest.fixture
def own_index(model):
    return Index.build(SAMPLE, model=model)


def first_id(server, question):
    return server.client.get("/search", params={"q": question}).json()["matches"][0]["id"]


def metric(server, name, **labels):
    families = text_string_to_metric_families(server.client.get("/metrics").text)
    samples = (sample for family in families for sample in family.samples if sample.name == name)
    return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_search_answers_exactly_as_the_command_does(shared, sample_index, qindex):
    where = f"category={sample_index.query(RICE)[4].metadata['category']}"
    options = ["-k", 3, "--threshold", 0.2, "--where", where, "--index", sample_index.info().path]
    reply = shared.client.get(
        "/search", params={"q": RICE, "k": 3, "threshold": 0.2, "where": where}
    )
    assert reply.text + "\n" == qindex("query", RICE, "--json", *options).stdout


def test_concurrent_searches_share_batches_and_each_gets_its_own_answer(shared, sample_index):
    texts = tiny.questions(120)
    before = [metric(shared, f"qindex_batch_size_{part}") for part in ("sum", "count")]
    with ThreadPoolExecutor(30) as pool:
        found = list(pool.map(lambda text: first_id(shared, text), texts))
    assert found == [result[0].id for result in sample_index.query_many(texts)]
    assert metric(shared, "qindex_batch_size_sum") - before[0] == 120
    assert metric(shared, "qindex_batch_size_count") - before[1] < 120
    assert metric(shared, "qindex_requests_total", route="/search", status="200") >= 120


def test_every_route_is_described(shared):
    paths = shared.client.get("/openapi.json").json()["paths"]
    assert {"/search", "/questions", "/questions/{id}", "/verdicts", "/health"} <= set(paths)


@pytest.mark.parametrize(
    ("route", "request_", "status", "cause"),
    [
        ("GET /search", {}, 422, "query.q: Field required"),
        ("GET /search?q=%D8%9F", {}, 400, "is empty"),
        ("GET /search?q=a&k=101", {}, 422, "less than or equal to 100"),
        ("GET /search?q=a&threshold=nan", {}, 422, "query.threshold"),
        ("GET /search?q=a&where=x", {}, 400, "COLUMN=VALUE"),
        ("GET /search?q=a&where=x=1", {}, 400, "no column 'x'"),
        ("GET /search", {"params": {"q": "أ" * 10_001}}, 422, "at most 10000 characters"),
        ("GET /explain", {"params": {"q": "a " * 41}}, 400, "40 words"),
        ("POST /questions", {"json": {"questoin": "a"}}, 422, "body.question: Field required"),
        ("POST /questions", {"json": {"question": " "}}, 400, "is empty"),
        ("POST /questions", {"json": {"question": "a", "id": "1" * 501}}, 422, "500 characters"),
        ("POST /questions", {"content": b"{"}, 422, "JSON"),
        ("POST /questions", {"content": b"[" * 100_000}, 400, "parsing the body"),
        ("POST /questions", {"content": b" " * 2_000_000}, 413, "Too Large"),
        ("POST /questions", {"content": iter([b" " * 2_000_000])}, 413, "Too Large"),
        ("DELETE /questions/none", {}, 404, "No question has the id none"),
        (
            "POST /verdicts",
            {"json": {"question1": "a", "question2": "A", "duplicate": 0}},
            400,
            "same",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_request_gets_its_cause(shared, route, request_, status, cause):
    headers = MODERATOR | {"Content-Type": "application/json"}
    reply = shared.client.request(*route.split(), headers=headers, **request_)
    assert reply.status_code == status
    assert cause in reply.text


@pytest.mark.parametrize("headers", [{}, {"Authorization": "Bearer wrong"}])
@pytest.mark.parametrize(
    "route",
    [
        "POST /questions",
        "DELETE /questions/1",
        "POST /verdicts",
        "DELETE /verdicts",
        "GET /review/pairs",
    ],
)
def test_moderating_needs_the_token(shared, route, headers):
    assert shared.client.request(*route.split(), headers=headers, json={}).status_code == 401


def test_only_a_named_origin_may_read_and_none_may_write(shared):
    def allowed(origin, method):
        headers = {"Origin": origin, "Access-Control-Request-Method": method}
        return shared.client.options("/search", headers=headers).is_success

    assert allowed(SITE, "GET")
    assert not any([allowed("https://other.example", "GET"), allowed(SITE, "POST")])
    assert shared.client.get("/health", headers={"Host": "other.example"}).status_code == 400


def test_a_private_server_makes_a_token_and_wants_it_for_reads(sample_index):
    with serving(sample_index.info().path, "--private", token="") as server:
        (token,) = re.findall(r"#token=(\S+)", server.log.read_text())
        for path in ("/search?q=a", "/explain?q=a", "/metrics"):
            assert server.client.get(path).status_code == 401
            reply = server.client.get(
                path, headers={"Authorization": f"Bearer {token}", "Origin": SITE}
            )
            assert reply.is_success
            assert "access-control-allow-origin" not in reply.headers


def test_changes_show_at_once_and_outlast_a_kill(model, place, qindex):
    Index.build(SAMPLE, place, model=model)
    with serving(place) as server:

        def post(**fields):
            reply = server.client.post("/questions", json=fields, headers=MODERATOR)
            return reply.status_code, reply.json()

        assert post(question="أين النيل") == (201, {"id": "28", "outcome": "added"})
        assert post(id="a/ب", question="أين", answer="هنا", metadata={"floor": 3})[0] == 201
        assert post(id="a/ب", question="أين فاس") == (200, {"id": "a/ب", "outcome": "updated"})
        qindex("add", "--question", "متى العيد", "--index", place)
        assert first_id(server, "متى العيد") == "29"
        assert server.client.delete("/questions/28", headers=MODERATOR).is_success
        server.process.kill()
    with Index.open(place) as index:
        found = index.query("أين فاس")[0]
        assert (found.id, found.answer, found.metadata) == ("a/ب", "هنا", {"floor": "3"})
        assert index.info().questions == 29


def test_a_full_queue_is_refused_and_open_requests_finish_on_shutdown(own_index):
    with serving("default", "--queue", "2") as server, ThreadPoolExecutor() as pool:

        def post(text):
            return server.client.post("/questions", json={"question": text}, headers=MODERATOR)

        with FileLock(Path("indexes/default/write.lock")):
            waiting = [pool.submit(post, text) for text in tiny.questions(2)]
            wait_until(lambda: metric(server, "qindex_under_way", kind="write") == 2)
            refused = post("أين")
            assert (refused.status_code, refused.headers["Retry-After"]) == (503, "1")
            assert first_id(server, "ما هي عاصمة المغرب؟") == "13"
            server.process.send_signal(signal.SIGTERM)
            with pytest.raises(httpx.TransportError):
                wait_until(lambda: not server.client.get("/health"))
        assert [each.result().status_code for each in waiting] == [201, 201]
        server.process.wait(60)
    assert own_index.info().questions == 29


def test_a_port_in_use_is_one_line(sample_index, qindex):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        done = qindex("serve", "--index", sample_index.info().path, "--port", port, status=1)
    assert "Check --host and --port" in done.stderr
