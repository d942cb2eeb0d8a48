"""Nothing leaves the server that its operator did not offer."""

import pytest
from opentelemetry import trace

from benchmarks.servers import MODERATOR
from qindex import Index
from tests import tiny
from tests.server.conftest import RICE

PUBLIC = [
    {"id": number, "question": form.format("الأرز"), "topic": "طبخ"}
    for number, form in enumerate(tiny.HOW + tiny.PRICE, start=1)
]
SECRETS = {"email": "sara@example.com", "phone": "0501234567", "a<b": "1"}
FILTERS = [
    "email=sara@example.com",
    "E-mail=sara@example.com",
    "email!=x",
    "email>=s",
    "email==x",
    "email=",
    "phone>abc",
    "a<b=1",
    "none=1",
    "topic=طبخ",
]
REQUESTS = [
    *(("GET /search", {"params": {"q": RICE, "where": where}}) for where in FILTERS),
    *(("POST /search", {"json": {"q": RICE, "where": where}}) for where in FILTERS),
    ("POST /search", {"json": {"q": RICE, "where": {"phone": {">": 5}}}}),
    ("POST /search", {"json": {"q": RICE, "where": {"email": {"~": 5}}}}),
    ("POST /search", {"json": {"q": SECRETS["email"]}}),
    ("GET /explain", {"params": {"q": RICE, "match": "كم سعر الأرز؟"}}),
    ("GET /questions/1", {}),
    ("GET /review/pairs?kind=groups", {}),
    ("GET /review/pairs", {}),
    ("GET /verdicts", {}),
    ("GET /health", {}),
    ("GET /openapi.json", {}),
    ("POST /questions", {"json": {"id": "1", "question": "أين الأرز"}}),
    ("POST /questions", {"json": {"id": "9", "question": "متى", "metadata": {"new": "x"}}}),
    ("GET /questions/9", {}),
    ("DELETE /questions/2", {}),
]


@pytest.mark.parametrize("exposed", [[], ["topic"]])
def test_a_column_that_is_not_exposed_looks_like_one_that_is_not_there(
    serve, model, place, exposed
):
    def replies(index):
        client = serve(index, exposed=exposed)
        found = [client.request(*to.split(), headers=MODERATOR, **how) for to, how in REQUESTS]
        assert max(reply.status_code for reply in found) == 400
        assert client.get("/questions/1").json()["metadata"] == dict.fromkeys(exposed, "طبخ")
        return [(reply.status_code, reply.text) for reply in found]

    with (
        Index.build([row | SECRETS for row in PUBLIC], place, model=model) as index,
        Index.build(PUBLIC, "without", model=model) as without,
    ):
        assert index.query(RICE, where=FILTERS[0])  # which fills the caches of filters
        assert replies(index) == replies(without)
        assert index.get(1).metadata == {"topic": "طبخ", **SECRETS}  # the update kept them
        assert index.get(9).metadata == {"new": "x"}


def test_no_request_is_traced(serve, sample_index, monkeypatch):
    """As if a platform had set up OpenTelemetry for every Python program."""
    traced = []

    class Provider(trace.TracerProvider):
        def get_tracer(self, name, *arguments, **options):
            traced.append(name)
            return trace.NoOpTracer()

    monkeypatch.setattr(trace, "get_tracer_provider", Provider)
    assert serve(sample_index).get("/search", params={"q": RICE}).is_success
    assert traced == []


@pytest.mark.parametrize("path", ["/docs", "/redoc"])
def test_there_are_no_pages_that_load_another_host_s_code(serve, sample_index, path):
    assert serve(sample_index).get(path).status_code == 404
