"""The ask page, in Chromium."""

import pytest
from playwright.sync_api import expect

from benchmarks.servers import MODERATOR, TOKEN, wait_until
from qindex import Index
from tests.server.conftest import BLOCK_STORAGE, READ_TOKEN, in_thread
from tests.server.visiting import (
    COPIED,
    EXCEL,
    LENTILS,
    MARKUP,
    RICE,
    ROWS,
    UNKNOWN,
    HeldSearches,
    behind_nginx,
    desk,
    reports,
    stop_clock,
)


@pytest.fixture(scope="module")
def index(tmp_path_factory, model):
    with desk(tmp_path_factory.mktemp("ask"), model) as index:
        yield index


@pytest.fixture(scope="module")
def url(index):
    with in_thread(index) as client:
        yield f"{client.base_url}/?lang=en"


def ask(page, question):
    page.fill("#question", question)
    page.press("#question", "Enter")


def says(page, summary):
    expect(page.locator(".results")).to_have_attribute("data-summary", summary)


def first(page):
    return page.locator(".entry").first


def test_it_works_behind_nginx_whose_log_gets_no_question(page, serve, place, model, tmp_path):
    with (
        Index.build(ROWS, place, model=model) as index,
        behind_nginx(serve(index, root_path="/faq"), tmp_path) as url,
    ):
        page.goto(url)
        expect(page.locator("html")).to_have_attribute("dir", "rtl")
        expect(page.locator("#question")).to_be_focused()
        page.keyboard.type(RICE)
        expect(page.get_by_role("status")).to_have_text("سُئل من قبل")
        expect(first(page).locator(".answer")).to_have_text("جواب الأرز", use_inner_text=True)
        page.click("#scores summary")
        expect(page.locator(".weighed")).to_have_count(2)
        with page.expect_response("**/faq/search") as long:
            page.fill("#question", "سؤال طويل " * 900)
        assert long.value.status == 200
    assert "%D8" not in (tmp_path / "access.log").read_text()


def test_half_a_question_gets_suggestions_and_no_verdict(page, url):
    page.goto(url)
    page.fill("#question", RICE[:-1])
    expect(page.locator(".results")).to_have_attribute("data-phase", "found")
    expect(page.get_by_role("status")).to_have_text("Your question is similar to…")
    expect(first(page).locator(".answer")).to_be_hidden()
    page.keyboard.press("Enter")
    says(page, "asked")
    expect(first(page).locator(".answer")).to_be_visible()

    first(page).locator("summary").click()
    page.click("#search")
    expect(first(page).locator(".answer")).to_be_hidden()

    page.fill("#question", UNKNOWN[:-2])
    says(page, "nothingYet")
    page.click("#search")
    says(page, "new")
    assert page.locator(".entry").count() == 0
    assert "%" not in page.inner_text("main")

    page.fill("#question", "؟ ـــ")
    says(page, "empty")


def test_what_is_shown_is_true_of_the_text_however_late_the_reply(page, url):
    stop_clock(page)
    searches = HeldSearches(page)
    page.goto(url)
    ask(page, RICE)
    searches.next().continue_()
    says(page, "asked")

    page.keyboard.type(" بالحليب")
    says(page, "similar")
    page.clock.run_for(1000)
    says(page, "waiting")
    assert page.locator(".entry").count() == 0

    late = searches.next()
    ask(page, LENTILS)
    searches.next().continue_()
    says(page, "asked")
    late.continue_()
    page.clock.run_for(60_000)
    expect(first(page).locator(".question")).to_have_text(LENTILS)

    page.fill("#question", EXCEL)
    says(page, "waiting")
    assert page.locator(".entry").count() == 0


def test_a_hung_or_failed_search_says_so_and_is_tried_again(page, url):
    stop_clock(page)
    searches, retry = HeldSearches(page), page.get_by_role("button", name="Try again")
    page.goto(url)
    ask(page, RICE)
    hung = searches.next()
    page.clock.run_for(3000)
    says(page, "slow")
    expect(retry).to_be_visible()
    page.clock.run_for(9000)
    says(page, "failed")
    hung.abort()

    page.clock.run_for(1000)
    with page.expect_console_message(lambda message: "qindex: HTTP 503" in message.text):
        searches.next().fulfill(status=503, body="<h1>Unavailable</h1>")
    page.clock.run_for(2000)
    searches.next().continue_()
    says(page, "asked")
    expect(retry).to_be_hidden()

    ask(page, LENTILS)
    searches.next().abort()
    retry.click()
    says(page, "waiting")
    expect(page.locator(".results")).to_be_focused()
    searches.next().continue_()
    expect(first(page).locator(".question")).to_have_text(LENTILS)


def test_entries_are_text_and_answers_are_sanitised_html(page, url):
    page.goto(url)
    ask(page, MARKUP)
    expect(first(page).locator(".question")).to_have_text(MARKUP)
    expect(first(page).locator(".answer")).to_have_text("a < b")
    assert page.locator("main img").count() == first(page).locator("a").count() == 0

    ask(page, COPIED)
    expect(first(page).locator(".answer")).to_have_text("في التاسعة")
    assert page.get_by_text(COPIED).count() == 1

    ask(page, EXCEL)
    expect(first(page).locator("strong")).to_have_text("UTF-8")
    assert "alert" not in first(page).inner_html()
    assert first(page).locator(".its-page").get_attribute("href").endswith("/t/excel")
    for part in ("#question", ".question", ".answer p"):
        expect(page.locator(part).first).to_have_css("direction", "rtl")
    expect(page.locator(".answer pre")).to_have_css("direction", "ltr")


def test_a_change_of_language_keeps_the_question_and_what_is_open(page, url):
    page.goto(url)
    page.fill("#question", RICE[:-1])
    first(page).locator("summary").click()
    page.click("#language")
    expect(page.get_by_role("status")).to_have_text("سؤالك يشبه…")
    expect(page.locator("#question")).to_have_value(RICE[:-1])
    expect(first(page).locator(".answer")).to_be_visible()
    assert page.url.endswith("?lang=ar")


def test_scores_and_word_weights_are_one_click_away(page, url):
    explained = []
    page.on("request", lambda request: "/explain" in request.url and explained.append(request))
    page.goto(url)
    ask(page, "أطبخ الأَرز")
    expect(page.locator("#scores")).to_be_visible()
    assert explained == []
    page.click("#scores summary")
    expect(page.locator("#scores table")).to_contain_text("%")
    expect(page.locator(".weighed").first).to_contain_text("الأَرز")


def test_a_wrong_token_is_refused_at_once_with_storage_blocked(page, serve, index):
    page.add_init_script(BLOCK_STORAGE)
    page.goto(f"{serve(index, read_token=READ_TOKEN).base_url}/?lang=en#token=wrong")
    expect(page.get_by_role("alert")).to_have_text("That is not the token.")
    expect(page.locator("#token")).to_be_focused()
    for wrong in ("also-wrong", "خطأ"):
        page.fill("#token", wrong)
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_have_text("That is not the token.")
        expect(page.locator("#question")).to_be_hidden()
    page.keyboard.type(f"{READ_TOKEN}\n")
    expect(page.locator("#question")).to_be_focused()
    page.keyboard.type(RICE)
    says(page, "asked")
    expect(page.locator("nav")).to_be_hidden()


def test_typing_never_spills_into_the_token_s_field(page, serve, index):
    page.route("**/health", lambda route: route.abort())
    page.goto(f"{serve(index, read_token=READ_TOKEN).base_url}/?lang=en")
    page.fill("#question", RICE[:5])
    expect(page.locator("#token")).to_be_visible()
    page.keyboard.type(RICE[5:])
    expect(page.locator("#token")).to_have_value("")
    page.fill("#token", READ_TOKEN)
    page.keyboard.press("Enter")
    says(page, "asked")


def test_a_moderator_s_link_signs_in_and_leaves_the_address(page, url):
    page.goto(f"{url}#token={TOKEN}")
    expect(page.get_by_role("link", name="Review")).to_be_visible()
    assert page.url == url


def test_by_default_nothing_is_kept(page, url):
    sent = reports(page)
    page.goto(url)
    ask(page, UNKNOWN)
    says(page, "new")
    ask(page, RICE)
    says(page, "asked")
    assert (sent(), page.inner_text("#kept"), page.locator(".no-help").count()) == ([], "", 0)


def test_only_whole_questions_with_no_answer_are_kept_and_the_visitor_is_told(page, serve, model):
    with desk("desk", model) as index:
        client, sent = serve(index, unanswered_days=30), reports(page)
        url = f"{client.base_url}/?lang=en"
        page.goto(url)
        expect(page.locator("#kept")).to_contain_text("kept for 30 days")
        page.fill("#question", UNKNOWN[:-2])
        says(page, "nothingYet")
        page.goto(url)
        page.fill("#question", UNKNOWN)
        says(page, "new")
        expect(page.locator("#kept")).not_to_be_empty()
        assert sent() == []

        page.goto(url)
        expect(page.locator("#kept")).not_to_be_empty()
        for _ in range(2):
            ask(page, UNKNOWN[:-1])
            says(page, "new")
        ask(page, EXCEL)
        page.route("**/unanswered", lambda route: route.abort(), times=1)
        page.get_by_role("button", name="This did not help").click()
        page.get_by_role("button", name="It was not sent").click()
        expect(first(page)).to_contain_text("Thank you")
        unhelpful = {"q": EXCEL, "unhelpful_id": "excel"}
        assert sent() == [{"q": UNKNOWN}, {"q": UNKNOWN[:-1]}, unhelpful, unhelpful]
        wait_until(lambda: UNKNOWN[:-1] in client.get("/unanswered/groups", headers=MODERATOR).text)


@pytest.mark.parametrize(("language", "scheme"), [("ar", "light"), ("en", "dark")])
def test_every_state_is_accessible(new_page, serve, index, axe, language, scheme):
    page = new_page(color_scheme=scheme)
    client = serve(index, read_token=READ_TOKEN, unanswered_days=30)
    page.goto(f"{client.base_url}/?lang={language}#token=wrong")
    page.fill("#token", TOKEN)
    assert axe(page) == []
    page.keyboard.press("Enter")
    ask(page, EXCEL)
    page.click("#scores summary")
    expect(page.locator(".weighed")).to_have_count(2)
    assert axe(page) == []
    page.route("**/search", lambda route: route.abort())
    ask(page, RICE)
    says(page, "failed")
    assert axe(page) == []
