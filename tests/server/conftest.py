import threading
from contextlib import ExitStack, contextmanager

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from benchmarks.servers import TOKEN
from qindex.server.running import Server, listen
from qindex.server.settings import Settings

RICE = "كيف احضر الأرز؟"
SITE = "https://site.example"
READ_TOKEN = "a-token-for-reading"
READER = {"Authorization": f"Bearer {READ_TOKEN}"}


@contextmanager
def in_thread(index, **settings):
    """A client of a real server in this process, which starts far sooner than the command."""
    server = Server(index, Settings(TOKEN, **settings))
    with listen("127.0.0.1", 0) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        try:
            with httpx.Client(base_url=url, timeout=60, trust_env=False) as client:
                yield client
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture
def serve():
    with ExitStack() as servers:
        yield lambda index, **settings: servers.enter_context(in_thread(index, **settings))


def first_id(client, question):
    return client.get("/search", params={"q": question}).json()["matches"][0]["id"]


def metric(client, name, **labels):
    families = text_string_to_metric_families(client.get("/metrics").text)
    samples = (sample for family in families for sample in family.samples if sample.name == name)
    return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())
