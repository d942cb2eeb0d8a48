"""The embed, in Chromium, on another site's page, with the server behind nginx."""

import pytest
from playwright.sync_api import expect

from benchmarks.servers import TOKEN
from tests.server.conftest import BLOCK_STORAGE, in_thread
from tests.server.visiting import (
    EXCEL,
    FORM,
    LAYOUT,
    LENTILS,
    MARKUP,
    RICE,
    ROWS,
    UNKNOWN,
    HeldSearches,
    behind_nginx,
    desk,
    host_page,
    reports,
    stop_clock,
)


@pytest.fixture(scope="module")
def index(tmp_path_factory, model):
    with desk(tmp_path_factory.mktemp("embed"), model) as index:
        yield index


@pytest.fixture(scope="module")
def url(index, site, tmp_path_factory):
    with (
        in_thread(index, origins=[site.url], root_path="/faq") as client,
        behind_nginx(client, tmp_path_factory.mktemp("nginx")) as url,
    ):
        yield url


@pytest.fixture
def visit(site, url):
    def opened(page, *parts, url=url, **named):
        page.goto(host_page(site, url, *parts, **named))

    return opened


def panel(page):
    return page.locator(".qindex [role=dialog]")


def suggests(page, question):
    expect(page.locator(".results")).to_have_attribute("data-phase", "found")
    expect(page.locator(".question").first).to_have_text(question)
    expect(panel(page)).to_be_visible()


def overlap(one, other):
    a, b = one.bounding_box(), other.bounding_box()
    return all(
        a[start] < b[start] + b[size] and b[start] < a[start] + a[size]
        for start, size in (("x", "width"), ("y", "height"))
    )


def test_it_floats_clear_of_the_form_and_changes_nothing_in_the_site(page, visit, site):
    page.add_init_script(BLOCK_STORAGE)
    visit(page)
    before = page.evaluate(LAYOUT)
    page.fill("#title", EXCEL)
    suggests(page, EXCEL)
    assert page.evaluate(LAYOUT) == before
    expect(page.locator(".answer strong")).to_have_text("UTF-8")
    expect(page.locator(".question").first).to_have_css("direction", "rtl")
    expect(page.locator(".its-page").first).to_have_attribute("href", f"{site.url}/t/excel")
    assert not overlap(panel(page), page.locator("form"))

    page.set_viewport_size({"width": 1100, "height": 600})
    page.wait_for_function(
        "([it, form]) => it.getBoundingClientRect().left > form.getBoundingClientRect().right",
        arg=[panel(page).element_handle(), page.locator("form").element_handle()],
    )
    page.click("#send")
    expect(panel(page)).to_be_hidden()
    assert page.evaluate("sent") == 1


def test_with_no_room_it_covers_neither_the_field_in_use_nor_a_button(page, visit):
    visit(page, 'data-body=".body"', style="#body { height: 520px }")
    page.fill("#title", EXCEL)
    suggests(page, EXCEL)
    assert not any(overlap(panel(page), page.locator(part)) for part in ("#title", "#send"))
    page.focus("#body")
    assert not (panel(page).is_visible() and overlap(panel(page), page.locator("#body")))


def test_it_works_by_keyboard_and_tells_a_screen_reader(page, visit):
    visit(page)
    page.focus("#title")
    page.keyboard.type(RICE[:-1])
    suggests(page, RICE)
    expect(page.get_by_role("status")).to_contain_text("Press the down arrow")
    expect(page.locator("#title")).to_be_focused()

    entry = page.locator(".entry").first
    page.keyboard.press("ArrowDown")
    expect(entry.locator("summary")).to_be_focused()
    page.keyboard.press("Enter")
    expect(entry.locator(".answer")).to_be_visible()
    page.keyboard.press("ArrowUp")
    expect(page.locator("#title")).to_be_focused()

    page.keyboard.press("ArrowDown")
    page.keyboard.press("Escape")
    expect(panel(page)).to_be_hidden()
    expect(page.locator("#title")).to_be_focused()

    page.keyboard.press("ArrowDown")
    page.locator(".close").focus()
    page.keyboard.press("Tab")
    expect(page.locator("#tags")).to_be_focused()
    page.keyboard.press("Shift+Tab")
    page.keyboard.press("Enter")
    assert page.evaluate("sent") == 1


def test_it_follows_a_form_that_comes_later_in_a_dialog_and_is_reset_or_removed(page, visit, url):
    again = f'<script src="{url}/embed.js" data-field=".title"></script>'
    visit(page, body=f"<dialog></dialog>{again}")
    page.locator("dialog").evaluate("(it, form) => { it.innerHTML = form; it.showModal() }", FORM)
    page.fill("#title", RICE[:-1])
    suggests(page, RICE)
    page.locator(".entry summary").first.click()
    expect(page.locator(".answer").first).to_be_visible()
    page.keyboard.press("Escape")
    expect(panel(page)).to_be_hidden()
    expect(page.locator("dialog")).to_be_visible()

    for emptying in ("it.form.reset()", "it.value = ''", "it.remove()"):
        page.fill("#title", LENTILS)
        suggests(page, LENTILS)
        page.locator("#title").evaluate(f"(it) => {emptying}")
        expect(panel(page)).to_be_hidden()
    assert page.locator(".qindex").count() == 1


def test_it_sends_the_title_and_body_of_the_form_in_use_and_follows_its_tag(page, visit, site):
    editor = '<form><input class="title" id="other"><b class="body" id="editor" contenteditable>'
    attributes = 'data-body=".body" data-link="/q/{id}" data-k="1" data-where="id!=x" data-lang=ar'
    visit(page, attributes, f"{FORM}{editor}</b></form>")
    page.fill("#body", "of the first form")
    page.fill("#other", MARKUP)
    suggests(page, MARKUP)
    expect(page.locator(".its-page")).to_have_attribute("href", f"{site.url}/q/a%2F1")
    expect(panel(page)).to_have_accessible_name("أسئلة مشابهة")
    assert page.locator("img").count() == 0
    with page.expect_request("**/search") as search:
        page.fill("#editor", RICE)
    sent = {"q": MARKUP, "body": RICE, "k": 1, "where": "id!=x", "html": True}
    assert search.value.post_data_json == sent
    expect(page.get_by_role("status")).to_contain_text("Alt")
    page.keyboard.press("ArrowDown")
    expect(page.locator("#editor")).to_be_focused()
    page.keyboard.press("Alt+ArrowDown")
    expect(page.locator("#editor")).not_to_be_focused()


def test_the_form_is_sent_whatever_happens_to_the_server(page, visit):
    stop_clock(page)
    searches, results = HeldSearches(page), page.locator(".results")
    visit(page)
    page.fill("#title", RICE)
    expect(results).to_be_attached()
    page.clock.run_for(4000)
    expect(results).to_have_attribute("data-summary", "slow")
    searches.next().abort()
    expect(results).to_have_attribute("data-summary", "failed")
    expect(page.get_by_role("button", name="Try again")).to_be_visible()
    page.clock.run_for(1000)
    searches.next().continue_()
    suggests(page, RICE)

    page.fill("#title", LENTILS)
    assert page.locator(".entry").count() == 0
    page.clock.run_for(1000)
    hung = searches.next()
    page.click("#send")
    hung.abort()
    assert page.evaluate("sent") == 1

    page.route("**/static/**", lambda route: route.abort())
    with page.expect_console_message(lambda message: "Check --origin" in message.text):
        visit(page)
    page.fill("#title", RICE)
    page.keyboard.press("Enter")
    assert page.evaluate("sent") == 1


def test_it_stays_shut_with_nothing_to_offer_or_nothing_as_likely_as_the_site_asks(page, visit):
    visit(page, 'data-least="1"')
    page.fill("#title", RICE)
    suggests(page, RICE)
    assert page.locator(".entry").count() == 1
    page.fill("#title", UNKNOWN)
    expect(page.locator(".results")).to_have_attribute("data-summary", "new")
    expect(panel(page)).to_be_hidden()


def test_a_site_s_page_cannot_write_even_with_the_token(page, visit, url, index):
    visit(page)
    attempt = """([url, token]) => fetch(`${url}/questions/excel`,
        {method: "DELETE", headers: {Authorization: `Bearer ${token}`}}).catch(() => "refused")"""
    assert page.evaluate(attempt, [url, TOKEN]) == "refused"
    assert index.info().questions == len(ROWS)


def test_an_unanswered_question_is_kept_once_the_form_is_sent(page, visit, serve, site, index):
    sent = reports(page)
    visit(page, url=serve(index, origins=[site.url], unanswered_days=7).base_url)
    page.fill("#title", UNKNOWN[:-1])
    expect(page.locator(".results")).to_have_attribute("data-summary", "nothingYet")
    expect(panel(page)).to_contain_text("kept for 7 days")
    assert sent() == []
    page.click("#send")
    assert sent() == [{"q": UNKNOWN[:-1]}]

    # Sent and emptied before any reply could come.
    hasty = "(it, q) => { it.value = q; it.form.requestSubmit(); it.form.reset() }"
    page.locator("#title").evaluate(hasty, UNKNOWN)
    assert sent() == [{"q": UNKNOWN[:-1]}, {"q": UNKNOWN}]


@pytest.mark.parametrize(("language", "scheme"), [("ar", "light"), ("en", "dark")])
def test_it_is_accessible_in_the_site_s_colours(
    page, visit, serve, site, index, axe, language, scheme
):
    url = serve(index, origins=[site.url], unanswered_days=7).base_url
    style = f":root {{ color-scheme: {scheme}; background: Canvas }} .error {{ display: none }}"
    visit(page, language=language, style=f"{style} button, input {{ height: 2em }}", url=url)
    page.fill("#title", EXCEL)
    suggests(page, EXCEL)
    expect(panel(page)).to_have_css("color-scheme", scheme)
    assert axe(page) == []
