"""The review's routes. Every reply is checked against /openapi.json."""

import pytest

from benchmarks.servers import MODERATOR
from qindex import Index
from tests.search.test_moderation import QUESTIONS
from tests.server.test_api import PAIR, described


@pytest.fixture
def client(serve, model):
    with Index.build(QUESTIONS, "faq", model=model) as index:
        client = described(serve(index))
        client.headers.update(MODERATOR)
        yield client


def test_a_conflict_is_a_409_that_shows_the_other_verdict(client):
    def change(id, **fields):
        return client.put(f"/review/changes/{id}", json=PAIR | fields)

    hers = change("a", duplicate=True, moderator=" Sara ").json()["verdict"]
    assert (hers["moderator"], hers["id"]) == ("Sara", "a")
    refused = change("b", duplicate=False, moderator="Ali")
    assert (refused.status_code, refused.json()["verdict"]) == (409, hers)
    assert change("b", duplicate=None, moderator="Ali", replaces="a").json() == {"verdict": None}
    assert client.post("/review/changes/b/undo", json=PAIR).json() == {"verdict": hers}
    assert client.get("/verdicts").json() == {"verdicts": [hers]}
    assert change("c", duplicate=True, moderator=" ").status_code == 422
    assert change("c%00", duplicate=True, moderator="Ali").status_code == 422


def test_verdicts_are_listed_by_their_words_a_few_at_a_time(client):
    for question in QUESTIONS[:5]:
        client.post("/verdicts", json=PAIR | {"question1": question, "duplicate": False})

    def listed(**asked):
        return client.get("/verdicts", params=asked).json()["verdicts"]

    assert (len(listed()), listed(start=1, limit=2)) == (5, listed()[1:3])
    assert (listed(q="السمك"), listed(q="فاس")) == (listed(), [])


def test_a_hand_is_dealt_from_the_pairs_that_the_review_lists(client):
    def deal():
        return client.put("/review/hands/mine", json={"kind": "groups"}).json()

    assert (deal()["pairs"], deal()["progress"]["wants_scan"]) == ([], True)
    client.post("/review/scan?kind=groups")
    listed = client.get("/review/pairs?kind=groups").json()
    first = deal()["pairs"][0]
    assert (listed["next"], len(listed["pairs"])) == (None, deal()["progress"]["left"])
    assert first["second"]["question"] == listed["pairs"][0]["second"]["question"]
    for unskip in (f"/review/skips/{first['id']}", "/review/skips?kind=groups"):
        client.put(f"/review/skips/{first['id']}")
        assert first not in deal()["pairs"]
        client.delete(unskip)
        assert first in deal()["pairs"]
    client.delete("/review/hands/mine")
    assert first in client.put("/review/hands/hers", json={"kind": "groups"}).json()["pairs"]
