"""The pages, in headless Chromium."""

import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from benchmarks.servers import TOKEN
from qindex import Index
from tests import tiny
from tests.server.conftest import READ_TOKEN, in_thread

MARKUP = "<img src=x onerror=alert(1)> ما هذا"
RICE, LENTILS = "كيف اطبخ الأرز؟", "كيف اطبخ العدس؟"
ROWS = [{"question": MARKUP, "answer": MARKUP}] + [
    {"question": form.format(dish), "answer": f"جواب {dish}"}
    for dish in tiny.DISHES
    for form in tiny.HOW
]
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium was not found on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Another origin, with a folder of pages."""
    folder = tmp_path_factory.mktemp("site")
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", folder
        server.shutdown()


@pytest.fixture(scope="module")
def index(tmp_path_factory, model):
    return Index.build(ROWS, tmp_path_factory.mktemp("pages"), model=model)


@pytest.fixture(scope="module")
def url(index, site):
    with in_thread(index, origins=[site[0]]) as client:
        yield str(client.base_url)


@pytest.fixture
def page(browser, url, site):
    """As on a phone. It may reach no other host, and no script may fail."""
    faults = []
    with browser.new_context(viewport={"width": 360, "height": 700}) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda r: r.url.startswith((url, site[0])) or faults.append(r.url))
        yield page
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert faults == []


def test_matches_appear_as_one_types(page, url):
    page.goto(url)
    expect(page.locator("html")).to_have_attribute("dir", "rtl")
    expect(page.locator("#question")).to_be_focused()
    page.keyboard.type(RICE)
    expect(page.locator("#verdict")).to_have_text("سُئل من قبل")
    expect(page.locator("#matches li").first).to_contain_text("جواب الأرز")
    page.fill("#question", "؟")
    expect(page.locator("#matches li")).to_have_count(0)


def test_a_private_server_s_pages_ask_for_the_token_that_each_needs(browser, serve, index):
    client = serve(index, read_token=READ_TOKEN, root_path="/faq")
    with browser.new_page() as page:
        page.goto(f"{client.base_url}/faq")
        expect(page.locator("#token")).to_be_focused()
        page.keyboard.type(f"{READ_TOKEN}\n")
        expect(page.locator("#question")).to_be_focused()
        page.keyboard.type(RICE)
        expect(page.locator("#verdict")).to_have_text("سُئل من قبل")
        page.goto(f"{client.base_url}/faq/review/?lang=en&kind=groups")
        expect(page.locator("#sign-in p")).to_contain_text("only for reading")
        page.keyboard.type(f"{TOKEN}\n")
        expect(page.locator("#pair li")).to_have_count(2)


def test_the_words_that_mattered_are_shown_as_typed(page, url):
    page.goto(url)
    page.fill("#question", "أطبخ الأَرز")
    expect(page.locator("#words")).to_contain_text("الأَرز")


def test_users_text_is_never_markup_in_english_either(page, url):
    page.goto(url)
    page.click("#language")
    expect(page.locator("html")).to_have_attribute("dir", "ltr")
    page.fill("#question", MARKUP)
    expect(page.locator("#verdict")).to_have_text("Asked already")
    expect(page.locator("#matches .answer").first).to_have_text(MARKUP)
    expect(page.locator("img")).to_have_count(0)


def test_a_slow_reply_never_replaces_a_newer_one(page, url):
    held = []
    page.route("**/search?*", lambda route: held.append((route, route.fetch())), times=1)
    page.goto(url)
    page.fill("#question", RICE)
    while not held:
        page.wait_for_timeout(20)
    page.fill("#question", LENTILS)
    expect(page.locator("#matches .question").first).to_have_text(LENTILS)
    held[0][0].fulfill(response=held[0][1])
    page.wait_for_timeout(500)
    assert page.locator("#matches .question").first.inner_text() == LENTILS


@pytest.mark.parametrize("kind", ["doubtful", "groups"])
def test_a_moderator_judges_with_one_key_a_pair(page, url, index, kind):
    page.goto(f"{url}/review?lang=en&kind={kind}")
    expect(page.locator("#token")).to_be_focused()
    page.keyboard.type(f"{TOKEN}\n")
    before, expected = set(index.verdicts()), set()
    for count, (key, same) in enumerate([("s", True), ("d", False), ("s", True)]):
        expect(page.locator("#status")).to_contain_text(f"so far: {count}")
        last = (*page.locator("#pair .question").all_inner_texts(), same)
        expected.add(last)
        page.keyboard.press(key)
    expect(page.locator("#status")).to_contain_text("so far: 3")
    page.keyboard.press("u")
    expect(page.locator("#status")).to_contain_text("so far: 2")
    assert set(index.verdicts()) - before == expected - {last}


def test_one_script_tag_adds_suggestions_to_another_site_which_cannot_write(page, url, site, index):
    tag = f'<script src="{url}/embed.js" data-field="#title" data-link="/q/{{id}}"></script>'
    Path(site[1], "index.html").write_text(f'<!doctype html>{tag}<input id="title">')
    page.goto(site[0])
    page.fill("#title", MARKUP)
    expect(page.locator(".qindex a").first).to_have_text(MARKUP)
    expect(page.locator(".qindex a").first).to_have_attribute("href", "/q/1")
    attempt = """([url, token]) => fetch(`${url}/questions/1`,
        {method: "DELETE", headers: {Authorization: `Bearer ${token}`}}).catch(() => "refused")"""
    assert page.evaluate(attempt, [url, TOKEN]) == "refused"
    assert index.info().questions == len(ROWS)
