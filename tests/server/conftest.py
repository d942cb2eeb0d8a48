import shutil
import threading
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace
from urllib.parse import urlsplit

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright
from prometheus_client.parser import text_string_to_metric_families

from benchmarks.servers import TOKEN, another_origin
from qindex.server.running import Server, listen
from qindex.server.settings import Settings
from tests.conftest import ROOT

RICE = "كيف احضر الأرز؟"
SITE = "https://site.example"
READ_TOKEN = "a-token-for-reading"
READER = {"Authorization": f"Bearer {READ_TOKEN}"}
PHONE = {"width": 360, "height": 700}
AXE = ROOT / "node_modules" / "axe-core" / "axe.min.js"
# As a browser does that is set to keep no site's data.
BLOCK_STORAGE = """for (const name of ["sessionStorage", "localStorage"])
    Object.defineProperty(window, name, {get() { throw new DOMException("", "SecurityError") }})"""

expect.set_options(timeout=30_000)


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


@pytest.fixture(scope="module")
def playwright():
    """Not for the session: while it runs, its thread can start no other event loop."""
    with sync_playwright() as playwright:
        yield playwright


@pytest.fixture(scope="module")
def browser(playwright):
    # The shell is the same engine with no windows, and opens a page in half the time.
    if not (chromium := shutil.which("chromium-headless-shell") or shutil.which("chromium")):
        pytest.skip("Chromium was not found on PATH")
    with playwright.chromium.launch(executable_path=chromium) as browser:
        yield browser


@pytest.fixture
def new_page(browser):
    """Opens pages that share no storage, on a phone unless the context's options say otherwise.

    None may reach another host, break its Content-Security-Policy, throw, or scroll sideways.
    """
    faults, pages = [], []

    def stays_here(request):
        if urlsplit(request.url).hostname not in ("127.0.0.1", None):
            faults.append(request.url)

    def keeps_policy(message):
        if "Content Security Policy" in message.text:
            faults.append(message.text)

    def opened(**options):
        defaults = {"viewport": PHONE, "reduced_motion": "reduce"}  # a spinner would take a core
        context = contexts.enter_context(browser.new_context(**defaults | options))
        pages.append(page := context.new_page())
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", stays_here)
        page.on("console", keeps_policy)
        return page

    with ExitStack() as contexts:
        yield opened
        for page in pages:
            if not page.is_closed():
                width = page.evaluate("document.documentElement.scrollWidth")
                assert width <= page.viewport_size["width"]
    assert faults == []


@pytest.fixture
def page(new_page):
    return new_page()


@pytest.fixture(scope="session")
def axe():
    """`axe(page)` lists the rules of accessibility that a page breaks seriously, and where.

    It needs real timers, so the page's clock must not be paused.
    """
    if not AXE.exists():
        pytest.skip("axe-core was not found. Run `npm ci`")
    source = AXE.read_text(encoding="utf-8")

    def violations(page):
        if not page.evaluate("'axe' in window"):
            page.evaluate(source)  # the page's policy would refuse a script tag
        found = page.evaluate("axe.run({preload: false, resultTypes: ['violations']})")
        return [
            (rule["id"], [node["html"] for node in rule["nodes"]])
            for rule in found["violations"]
            if rule["impact"] in ("serious", "critical")
        ]

    return violations


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Another origin: its `url`, and the `folder` of its pages."""
    folder = tmp_path_factory.mktemp("site")
    with another_origin(folder) as url:
        yield SimpleNamespace(url=url, folder=folder)
