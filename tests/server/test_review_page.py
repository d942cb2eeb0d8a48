"""The review page, in headless Chromium, on a phone."""

import pytest
from playwright.sync_api import expect

from benchmarks.servers import TOKEN, wait_until
from qindex import Index
from tests import tiny
from tests.search.test_moderation import QUESTIONS, standing
from tests.server.conftest import BLOCK_STORAGE, READ_TOKEN

MARKUP = "<img src=x onerror=alert(1)>"
CHANGES = "**/review/changes/*"
ROWS = [{"question": question, "answer": "جواب طويل. " * 200} for question in QUESTIONS]


@pytest.fixture
def index(model):
    with Index.build(ROWS, "faq", model=model) as index:
        yield index


@pytest.fixture
def url(serve, index):
    return str(serve(index).base_url)


def begin(page, url, name="Sara", kind="groups"):
    page.goto(f"{url}/review?lang=en&kind={kind}#token={TOKEN}")
    page.fill("#name", name)
    page.keyboard.press("Enter")
    return page


def shown(page):
    """The pair's two questions, once it may be judged."""
    expect(page.locator("#same")).to_be_enabled()
    return tuple(page.locator("#pair .question").all_text_contents())


def press(page, key):
    pair = shown(page)
    page.keyboard.press(key)
    return pair


def counts(page, **figures):
    for name, figure in figures.items():
        expect(page.locator(f"b#{name}")).to_have_text(str(figure))


def test_two_moderators_on_two_servers_share_the_pairs(new_page, serve, model, place, axe):
    with Index.build(ROWS, place, model=model) as index, Index.open(place) as twin:
        sara = begin(new_page(), serve(index).base_url)
        hers = shown(sara)
        ali = begin(new_page(), serve(twin).base_url, MARKUP)
        his = press(ali, "d")
        counts(ali, judged=1)
        assert his != hers

        index.moderation.change("theirs", hers, False, "Omar")
        sara.click("#same")
        expect(sara.locator("#theirs")).to_contain_text("DifferentOmar")
        expect(sara.locator("#overrule")).to_be_enabled()
        assert not axe(sara)
        assert standing(index) == [(False, "Omar"), (False, MARKUP)]
        sara.click("#overrule")
        wait_until(lambda: standing(index) == [(True, "Sara"), (False, MARKUP)])
        sara.click("#undo")
        wait_until(lambda: standing(index) == [(False, "Omar"), (False, MARKUP)])
        sara.click("#show-verdicts")
        expect(sara.locator("#records bdi")).to_have_text(["Omar", MARKUP])


def test_no_pair_is_judged_unseen(page, url, index):
    first = shown(begin(page, url))
    page.clock.install()
    page.clock.pause_at(page.evaluate("Date.now() / 1000 + 60"))  # however slow the machine is
    page.dblclick("#same")
    page.keyboard.press("d")
    counts(page, judged=1)
    page.clock.resume()
    second = shown(page)
    page.keyboard.press("Space")
    assert press(page, "k") == second
    counts(page, judged=1, skipped=1)
    assert index.verdicts() == [(*first, True)]

    page.click("nav a >> nth=0")
    page.go_back()
    assert shown(page) not in (first, second)


def test_undo_takes_back_the_verdict_whose_reply_was_lost(page, url, index):
    def lose_reply(route):
        route.fetch()
        route.abort()

    kept = press(begin(page, url), "s")
    counts(page, judged=1)
    page.route(CHANGES, lose_reply)
    lost = press(page, "d")
    expect(page.locator("#trouble")).to_contain_text("not saved yet: 1")
    assert len(index.verdicts()) == 2
    for part in [*page.locator("#pair .question, #keys button").all(), page.locator("#trouble")]:
        expect(part).to_be_in_viewport(ratio=1)
    page.click("#undo")
    assert shown(page) == lost
    page.unroute_all(behavior="wait")
    wait_until(lambda: index.verdicts() == [(*kept, True)])
    expect(page.locator("#trouble")).to_be_hidden()

    index.clear_verdict(*kept)
    page.click("#undo")
    assert press(page, "d") == kept
    wait_until(lambda: index.verdicts() == [(*kept, False)])


def test_a_hung_server_shows_and_a_reload_loses_no_verdict(page, url, index):
    first = shown(begin(page, url))
    page.route(CHANGES, lambda route: None, times=1)
    page.keyboard.press("s")
    expect(page.locator("#trouble")).to_contain_text("slow")
    assert shown(page) != first
    page.on("dialog", lambda leaving: leaving.accept())
    page.reload()
    counts(page, judged=1)
    assert index.verdicts() == [(*first, True)]


def test_nothing_is_left_only_when_no_pair_is_skipped_or_held(page, serve, model, axe):
    with Index.build(QUESTIONS[:2], "two", model=model) as index:
        dealer = index.moderation.dealer
        dealer.scan("groups")
        dealer.deal("groups", "another")
        begin(page, serve(index).base_url)
        expect(page.locator("#pause")).to_contain_text("Other moderators have")
        dealer.release("another")
        page.click("#show-groups")
        press(page, "k")
        expect(page.locator("#pause")).to_contain_text("Only skipped")
        counts(page, judged=0, skipped=1, left=0)
        assert not axe(page)
        page.click("#unskip")
        press(page, "s")
        expect(page.locator("#pause")).to_contain_text("Nothing is left")
        counts(page, judged=1, skipped=0, left=0)


def test_an_earlier_verdict_is_found_changed_and_deleted(page, url, index, axe):
    for dish in tiny.DISHES:
        index.moderation.change(f"on-{dish}", (f"أين {dish}", MARKUP), True, "Omar")
    others, dish = standing(index)[1:], tiny.DISHES[0]
    begin(page, url, kind="verdicts")
    expect(page.locator("#records li")).to_have_count(len(tiny.DISHES))
    page.fill("#find", dish)
    expect(page.locator("#records .question")).to_have_text([f"أين {dish}", MARKUP])
    page.click("#records .makeDifferent")
    expect(page.locator("#records small").first).to_contain_text("DifferentSara")
    assert not index.compare(f"أين {dish}", MARKUP).duplicate
    page.click("#records .delete")
    expect(page.locator("#records .badge")).to_have_text("Deleted")
    assert standing(index) == others
    page.click("#records .undo")
    expect(page.locator("#records .badge")).to_have_text("Different")
    assert standing(index) == [(False, "Sara"), *others]
    assert not axe(page)


def test_a_verdict_on_two_posts_is_on_their_bodies_too(page, serve, model):
    bodies = [f"<p><b>{question}</b></p>{MARKUP}" for question in QUESTIONS[:2]]
    posts = [{"question": "help please", "body": body, "url": "/t/1"} for body in bodies]
    with Index.build(posts, "posts", model=model) as index:
        shown(begin(page, serve(index).base_url))
        expect(page.locator("#pair .body b")).to_have_text(QUESTIONS[:2])
        expect(page.locator("#pair img")).to_have_count(0)
        expect(page.locator("#pair a[href$='/t/1']")).to_have_count(2)
        page.click("#different")
        counts(page, judged=1, left=0)
        assert index.verdicts() == [(*(f"help please\n\n{body}" for body in bodies), False)]


def test_it_works_under_a_sub_path_with_no_storage_in_either_language(page, serve, index, axe):
    client = serve(index, read_token=READ_TOKEN, root_path="/faq")
    page.add_init_script(BLOCK_STORAGE)
    page.goto(f"{client.base_url}/faq/review/#token={READ_TOKEN}")
    expect(page.locator("#sign-in p")).to_contain_text("للقراءة فقط")
    page.keyboard.type(f"{TOKEN}\n")
    expect(page.locator("#name")).to_be_focused()
    page.keyboard.type("sudki\n")  # its letters are the page's keys
    pair = shown(page)
    assert not axe(page)
    page.click("#language")
    assert (shown(page), axe(page)) == (pair, [])
    page.keyboard.press("d")
    counts(page, judged=1, skipped=0)
    assert index.moderation.records()[0][:4] == (*pair, False, "sudki")
