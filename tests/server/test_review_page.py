"""The review page, in headless Chromium."""

import pytest
from playwright.sync_api import expect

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


@pytest.fixture(scope="module")
def index(tmp_path_factory, model):
    return Index.build(ROWS, tmp_path_factory.mktemp("pages"), model=model)


@pytest.fixture(scope="module")
def url(index):
    with in_thread(index) as client:
        yield str(client.base_url)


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
