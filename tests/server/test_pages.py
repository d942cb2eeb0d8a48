"""The pages, in headless Chromium."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from benchmarks.servers import TOKEN
from qindex import Index
from tests import tiny
from tests.server.conftest import in_thread

MARKUP = "<img src=x onerror=alert(1)> ما هذا"
RICE, LENTILS = "كيف اطبخ الأرز؟", "كيف اطبخ العدس؟"
ROWS = [{"question": MARKUP, "answer": MARKUP}] + [
    {"question": form.format(dish), "answer": f"جواب {dish}"}
    for dish in tiny.DISHES
    for form in tiny.HOW
]


@pytest.fixture(scope="module")
def index(tmp_path_factory, model):
    return Index.build(ROWS, tmp_path_factory.mktemp("pages"), model=model)


@pytest.fixture(scope="module")
def url(index, site):
    with in_thread(index, origins=[site.url]) as client:
        yield str(client.base_url)


def test_matches_appear_as_one_types(page, url):
    page.goto(url)
    expect(page.locator("html")).to_have_attribute("dir", "rtl")
    expect(page.locator("#question")).to_be_focused()
    page.keyboard.type(RICE)
    expect(page.locator("#verdict")).to_have_text("سُئل من قبل")
    expect(page.locator("#matches li").first).to_contain_text("جواب الأرز")
    page.fill("#question", "؟")
    expect(page.locator("#matches li")).to_have_count(0)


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


def test_one_script_tag_adds_suggestions_to_another_site_which_cannot_write(page, url, site, index):
    tag = f'<script src="{url}/embed.js" data-field="#title" data-link="/q/{{id}}"></script>'
    Path(site.folder, "index.html").write_text(f'<!doctype html>{tag}<input id="title">')
    page.goto(site.url)
    page.fill("#title", MARKUP)
    expect(page.locator(".qindex a").first).to_have_text(MARKUP)
    expect(page.locator(".qindex a").first).to_have_attribute("href", "/q/1")
    attempt = """([url, token]) => fetch(`${url}/questions/1`,
        {method: "DELETE", headers: {Authorization: `Bearer ${token}`}}).catch(() => "refused")"""
    assert page.evaluate(attempt, [url, TOKEN]) == "refused"
    assert index.info().questions == len(ROWS)
