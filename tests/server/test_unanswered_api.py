"""What a server keeps of its visitors' questions. Every reply is checked against /openapi.json."""

from unittest.mock import ANY

import pytest

from benchmarks.servers import MODERATOR, wait_until
from qindex import Index
from qindex.search.queries import Post
from tests.search.test_unanswered import FAQ, PRICE, SECRET, listed, stored_bytes
from tests.server.conftest import READ_TOKEN, READER, SITE, in_thread
from tests.server.test_api import described

ANSWERED = FAQ[0]["question"]


@pytest.fixture
def index(model):
    with Index.build(FAQ, "faq", model=model) as index:
        yield index


@pytest.fixture
def client(serve, index):
    return described(serve(index, unanswered_days=7, origins=[SITE]))


def groups(client):
    return client.get("/unanswered/groups", headers=MODERATOR).json()["groups"]


def test_by_default_nothing_that_a_visitor_types_is_stored(index):
    with in_thread(index) as client:
        assert described(client).get("/health").json()["keeps_unanswered_days"] is None
        assert not client.get("/search", params={"q": PRICE}).json()["duplicate"]
        assert client.post("/unanswered", json={"q": PRICE}).status_code == 404
    assert PRICE.encode() not in stored_bytes("faq")


def test_a_search_that_finds_nothing_is_kept_unless_it_is_being_typed(index):
    with in_thread(index, unanswered_days=7) as client:
        assert client.get("/health").json()["keeps_unanswered_days"] == 7
        for asked in ({"q": PRICE}, {"q": ANSWERED}, {"q": SECRET, "typing": True}):
            client.get("/search", params=asked).raise_for_status()
            client.post("/search", json=asked).raise_for_status()
        client.post("/search", json={"q": SECRET, "html": True}).raise_for_status()
    assert listed(index) == [{PRICE: 2}]


def test_a_report_is_checked_and_counts_once_for_each_visitor(client, index, monkeypatch):
    def kept(browser="hers", **asked):
        reply = client.post("/unanswered", json=asked, headers={"User-Agent": browser})
        return reply.json()["kept"]

    monkeypatch.setattr("qindex.server.unanswered_api._VISIT_SECONDS", 10**10)  # no hour turns
    assert not kept(q=ANSWERED)
    assert not kept(q=ANSWERED, unhelpful_id="no such")
    assert all(
        [kept(q=ANSWERED, unhelpful_id=1), kept(q=PRICE), kept(q=PRICE), kept("his", q=PRICE)]
    )
    assert listed(index) == [{PRICE: 2}, {ANSWERED: 1}]
    assert [[entry["id"] for entry in group["unhelpful"]] for group in groups(client)] == [
        [],
        ["1"],
    ]
    for asked, status in [({"q": "؟"}, 400), ({"q": "أ" * 10_001}, 422), ({"title": "أ"}, 422)]:
        assert client.post("/unanswered", json=asked).status_code == status


def test_whoever_may_search_may_report_and_only_a_writer_may_see(serve, index):
    client = serve(index, unanswered_days=7, read_token=READ_TOKEN, origins=[SITE])
    asking = {"Origin": SITE, "Access-Control-Request-Method": "POST"}
    assert client.options("/unanswered", headers=asking).is_success
    assert not client.options("/unanswered/dismissals", headers=asking).is_success
    assert client.post("/unanswered", json={"q": PRICE}).status_code == 401
    assert client.post("/unanswered", json={"q": PRICE}, headers=READER).json() == {"kept": True}
    assert client.get("/unanswered/groups", headers=READER).status_code == 403


@pytest.mark.parametrize(
    ("route", "fields", "decided"),
    [
        ("wordings", {"id": "2"}, {"outcome": "updated", "id": "2"}),
        (
            "entries",
            {"question": "بكم الكيلو؟", "answer": "دينار"},
            {"outcome": "added", "id": ANY},
        ),
        ("dismissals", {}, {"outcome": "dismissed", "id": None}),
    ],
)
def test_a_decision_is_made_once_and_serves_the_next_visitor(client, route, fields, decided):
    client.post("/unanswered", json={"q": PRICE})
    (group,) = groups(client)
    assert len(group["nearest"]) == 3
    decision = {"wordings": [group["wordings"][0]["id"]], **fields}
    first, again = (
        client.post(f"/unanswered/{route}", json=decision, headers=MODERATOR).json()
        for _ in range(2)
    )
    assert (first, again) == (decided, {"outcome": "unchanged", "id": None})
    found = client.get("/search", params={"q": PRICE, "typing": True}).json()
    assert (found["matches"][0]["id"] if found["duplicate"] else None) == first["id"]
    assert groups(client) == []


def test_an_idle_server_deletes_them_in_time_even_without_the_option(index, monkeypatch):
    monkeypatch.setattr("qindex.server.keeper._SWEEP_SECONDS", 0.05)
    index.unanswered.keep(Post(SECRET, ""), days=1 / 86_400)
    assert SECRET.encode() in stored_bytes("faq")
    with in_thread(index):
        wait_until(lambda: SECRET.encode() not in stored_bytes("faq"))


@pytest.mark.parametrize("days", ["0", "-1", "nan", "inf"])
def test_the_time_must_be_stated(index, cli, days):
    refused = cli("serve", "--index", "faq", "--port", 0, "--keep-unanswered", days, status=1)
    assert "--keep-unanswered a number over 0" in refused.stderr
