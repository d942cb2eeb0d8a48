"""A database that stops answering."""

from concurrent.futures import ThreadPoolExecutor

from benchmarks.servers import MODERATOR, wait_until
from qindex import Index
from tests.server.conftest import RICE, first_id, metric


def test_those_in_line_share_one_wait_for_it_and_service_resumes(
    serve, postgres, model, monkeypatch, caplog
):
    monkeypatch.setattr("qindex.stores.postgres_server._SILENCE_SECONDS", 1)
    monkeypatch.setattr("qindex.stores.postgres_server._POOL_SECONDS", 1.5)
    routes = [f"GET /search?q=a&k={k}" for k in range(1, 21)]  # no two can share a batch
    routes += ["GET /health", "GET /questions/1", "GET /explain?q=a", "DELETE /questions/9"] * 3
    with Index.build([RICE], f"{postgres.url}?index=outage", model=model) as index:
        client = serve(index)
        assert first_id(client, RICE) == "1"
        with ThreadPoolExecutor(len(routes)) as pool, postgres.frozen():
            replies = pool.map(lambda to: client.request(*to.split(), headers=MODERATOR), routes)
            assert {reply.status_code for reply in replies} == {503}
        assert metric(client, "qindex_batch_size_count") < 10
        assert 1 <= caplog.text.count("is not answering") < 5
        wait_until(lambda: client.get("/health").is_success)
        assert first_id(client, RICE) == "1"
