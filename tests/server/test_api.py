"""The routes. Every reply here is also checked against /openapi.json."""

import re
from concurrent.futures import ThreadPoolExecutor

import jsonschema
import pytest
from fastapi.encoders import jsonable_encoder

from benchmarks.servers import MODERATOR
from qindex import Index
from tests import tiny
from tests.search import test_filters
from tests.server.conftest import READ_TOKEN, READER, RICE, first_id, in_thread, metric

ROWS = [
    {"id": f"أ/{votes}", "question": form.format(dish), "answer": dish, "votes": votes}
    for votes, (dish, form) in enumerate((dish, form) for dish in tiny.DISHES for form in tiny.HOW)
]
PAIR = {"question1": RICE, "question2": "كم سعر السمك؟"}


def described(client):
    """From now on, a reply that the document does not foresee fails the test."""
    document = client.get("/openapi.json").json()

    def check(reply):
        path = re.sub("^/questions/.*", "/questions/{id}", reply.request.url.path)
        path = re.sub(r"(?<=^/review/)(\w+)/[^/]+", r"\1/{id}", path)
        declared = document["paths"][path][reply.request.method.lower()]["responses"]
        content = declared[str(reply.status_code)]["content"]
        schema = content[reply.headers["Content-Type"].partition(";")[0]].get("schema")
        if path != "/metrics" or reply.is_error:
            reply.read()
            assert schema
            jsonschema.validate(reply.json(), document | schema)

    client.event_hooks["response"] = [check]
    return client


@pytest.fixture(scope="module")
def index(tmp_path_factory, model):
    with Index.build(ROWS, tmp_path_factory.mktemp("api"), model=model) as index:
        yield index


@pytest.fixture(scope="module")
def client(index):
    with in_thread(index, exposed=["votes"]) as client:
        yield described(client)


@pytest.fixture(scope="module")
def private(index):
    with in_thread(index, read_token=READ_TOKEN) as client:
        yield described(client)


def test_search_answers_exactly_as_the_command_does(client, index, cli):
    asked = {"q": RICE, "k": 3, "threshold": 0.2, "where": "votes>4"}
    options = ["-k", 3, "--threshold", 0.2, "--where", "votes>4", "--index", index.info().path]
    line = cli("query", RICE, "--json", *options).stdout
    assert client.get("/search", params=asked).text + "\n" == line
    assert client.post("/search", json=asked).text + "\n" == line


def test_a_filter_means_what_it_says(serve, model, place):
    def replies(where):
        asked = {"q": "سؤال", "where": where}
        yield client.post("/search", json=jsonable_encoder(asked, custom_encoder={range: list}))
        if not isinstance(where, dict):
            yield client.get("/search", params=asked)

    columns = {"column": "question", "answer_column": ""}
    with Index.build(test_filters.ROWS, place, model=model, **columns) as index:
        client = described(serve(index, exposed=list(test_filters.COLUMNS)))
        for where, ids in test_filters.FOUND:
            for reply in replies(where):
                found = sorted(match["id"] for match in reply.json()["matches"])
                assert (where, "".join(found)) == (where, ids)
        for where, _ in test_filters.REFUSED:
            assert all(reply.is_client_error for reply in replies(where)), where


def test_concurrent_searches_share_batches_and_each_gets_its_own_answer(serve, index):
    client, texts = serve(index), tiny.questions(120)
    with ThreadPoolExecutor(30) as pool:
        found = list(pool.map(lambda text: first_id(client, text), texts))
    assert found == [result[0].id for result in index.query_many(texts)]
    assert metric(client, "qindex_batch_size_sum") == 120
    assert metric(client, "qindex_batch_size_count") < 120
    assert metric(client, "qindex_requests_total", route="/search", status="200") == 120


def test_metrics_do_not_grow_with_what_clients_ask(serve, index):
    client = serve(index)

    def series_after(word):
        for path in (f"/{word}", f"/questions/{word}", f"/static/{word}", f"/search?q={word}"):
            client.get(path)
            client.request(word.upper(), path)
        return len(client.get("/metrics").text.splitlines())

    series_after("one")  # /metrics counts itself only afterwards
    assert series_after("two") == series_after("three")


def test_a_question_is_read_changed_and_removed_by_its_id(client):
    row = {"id": "ب/1", "question": "أين النيل", "answer": None, "metadata": {"votes": "7"}}
    row |= {"body": "<p>أبحث عن منبعه</p>", "url": "/t/1", "wordings": ["ما موقع النيل"]}
    for status, outcome in [(201, "added"), (200, "unchanged")]:
        reply = client.post("/questions", json=row, headers=MODERATOR)
        assert (reply.status_code, reply.json()) == (status, {"id": "ب/1", "outcome": outcome})
    assert client.get("/questions/ب/1").json() == row
    assert client.delete("/questions/ب/1", headers=MODERATOR).json()["outcome"] == "removed"
    assert client.get("/questions/ب/1").status_code == 404


def test_a_verdict_is_listed_and_explained_until_it_is_cleared(client):
    verdict = PAIR | {"duplicate": True}
    client.post("/verdicts", json=verdict, headers=MODERATOR)
    (listed,) = client.get("/verdicts", headers=MODERATOR).json()["verdicts"]
    assert verdict.items() < listed.items()
    found = client.get("/explain", params={"q": RICE, "match": PAIR["question2"]}).json()
    assert (found["score"], found["duplicate"], found["reviewed"]) == (1, True, True)
    client.delete("/verdicts", params=PAIR, headers=MODERATOR)
    assert client.get("/verdicts", headers=MODERATOR).json() == {"verdicts": []}


@pytest.mark.parametrize(
    ("route", "request_", "status", "cause"),
    [
        ("GET /search", {}, 422, "query.q: Field required"),
        ("GET /search?q=%D8%9F", {}, 400, "is empty"),
        ("GET /search?q=a&k=101", {}, 422, "less than or equal to 100"),
        ("GET /search?q=a&threshold=nan", {}, 422, "query.threshold"),
        ("GET /search?q=a&where=x", {}, 400, "COLUMN=VALUE"),
        ("GET /search?q=a&where=x=1", {}, 400, "no column 'x'"),
        ("GET /search?q=a&where=votes<>1", {}, 400, "cannot use '<>'"),
        ("GET /search", {"params": {"q": "أ" * 10_001}}, 422, "at most 10000 characters"),
        ("POST /search", {"json": {"q": "أ" * 10_001}}, 422, "at most 10000 characters"),
        ("POST /search", {"json": {"q": "؟"}}, 400, "is empty"),
        ("POST /search", {"json": {"q": "a", "top": 3}}, 422, "body.top"),
        ("POST /search", {"json": {"q": "a", "where": 3}}, 422, "body.where"),
        ("POST /search", {"json": {"q": "a", "where": {"id": {"~": 1}}}}, 400, "cannot use '~'"),
        ("POST /search", {"json": {"q": "a", "where": {"id": {"=": [1] * 101}}}}, 422, "most 100"),
        ("POST /search", {"content": b" " * 2_000_000}, 413, "limit of 1,048,576 bytes"),
        ("GET /explain", {"params": {"q": "a " * 41}}, 400, "40 words"),
        ("POST /questions", {"json": {"questoin": "a"}}, 422, "body.question: Field required"),
        ("POST /questions", {"json": {"question": " "}}, 400, "is empty"),
        ("POST /questions", {"json": {"question": "a", "id": "1" * 501}}, 422, "500 characters"),
        ("POST /questions", {"content": b"{"}, 422, "JSON"),
        ("POST /questions", {"content": b"[" * 100_000}, 400, "parsing the body"),
        ("POST /questions", {"content": iter([b" " * 2_000_000])}, 413, "limit of"),
        ("GET /questions/%00", {}, 404, "No question has the id"),
        ("DELETE /questions/none", {}, 404, "No question has the id none"),
        ("DELETE /verdicts?question1=a&question2=b", {}, 404, "no verdict"),
        (
            "POST /verdicts",
            {"json": {"question1": "a", "question2": "a", "duplicate": 0}},
            400,
            "same",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_request_gets_its_cause(client, route, request_, status, cause):
    headers = MODERATOR | {"Content-Type": "application/json"}
    reply = client.request(*route.split(), headers=headers, **request_)
    assert reply.status_code == status
    assert cause in reply.json()["detail"]


def test_an_unknown_host_and_a_lost_index_are_described_too(serve, model, tmp_path):
    client = described(serve(Index.build([RICE], tmp_path / "lost", model=model)))
    assert client.get("/metrics", headers={"Host": "other.example"}).status_code == 400
    (tmp_path / "lost").rename(tmp_path / "gone")
    for path in ("/health", "/search?q=a", "/explain?q=a", "/questions/1"):
        reply = client.get(path)
        assert (reply.status_code, reply.headers["Retry-After"]) == (503, "1")
        assert "lost" not in reply.text


@pytest.mark.parametrize(
    "route",
    [
        "POST /questions",
        "DELETE /questions/1",
        "GET /verdicts",
        "POST /verdicts",
        "DELETE /verdicts",
        "GET /review/pairs",
        "POST /review/scan",
        "PUT /review/hands/1",
        "PUT /review/changes/1",
        "DELETE /review/skips",
        "GET /unanswered/groups",
        "POST /unanswered/wordings",
        "POST /unanswered/entries",
        "POST /unanswered/dismissals",
    ],
)
def test_moderating_needs_the_token_for_writing(client, private, route):
    def status(server, headers):
        return server.request(*route.split(), headers=headers, json={}).status_code

    assert [status(client, {}), status(client, READER), status(private, {})] == [401] * 3
    assert status(private, READER) == 403
    assert status(private, MODERATOR) not in (401, 403)


@pytest.mark.parametrize(
    "route",
    ["GET /search?q=a", "POST /search", "GET /explain?q=a", "GET /questions/أ/1", "GET /metrics"],
)
def test_a_private_server_wants_either_token_for_reads(private, route):
    statuses = [
        private.request(*route.split(), headers=headers, json={"q": "a"}).status_code
        for headers in ({}, {"Authorization": "Bearer wrong"}, READER, MODERATOR)
    ]
    assert statuses == [401, 401, 200, 200]


def test_a_token_is_told_what_it_may_do(client, private):
    assert private.get("/token", headers=READER).json() == {"may": "read"}
    assert client.get("/token", headers=MODERATOR).json() == {"may": "write"}
    assert [client.get("/token", headers=sent).status_code for sent in ({}, READER)] == [401] * 2


@pytest.mark.parametrize("reads_are_private", [False, True])
def test_the_document_asks_for_a_token_only_where_one_is_needed(serve, index, reads_are_private):
    client = serve(index, read_token=READ_TOKEN if reads_are_private else None)
    for path, operations in client.get("/openapi.json").json()["paths"].items():
        for method, operation in operations.items():
            refused = client.request(method, path, json={}).status_code == 401
            assert refused == ("security" in operation) == ("401" in operation["responses"])
