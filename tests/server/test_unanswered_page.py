"""The owner's page, in headless Chromium, on a phone."""

from playwright.sync_api import expect

from benchmarks.servers import TOKEN
from qindex import Index
from tests.search.test_unanswered import BEANS, FAQ, PRICE, REWORDED, keep, listed
from tests.server.test_review_page import MARKUP


def visit(page, client, language="en"):
    page.goto(f"{client.base_url}/unanswered?lang={language}#token={TOKEN}")
    return page.locator(".group").first


def test_each_group_becomes_an_entry_or_a_wording_or_is_dismissed(page, serve, model, place, axe):
    with Index.build(FAQ, place, model=model) as index:
        keep(index, MARKUP, BEANS, BEANS, REWORDED, PRICE, PRICE)
        group = visit(page, serve(index, unanswered_days=7))
        expect(page.locator(".group .question")).to_have_text([BEANS, REWORDED, PRICE, MARKUP])
        expect(page.locator("#summary")).to_contain_text("kept for 7 days")
        group.get_by_label(REWORDED).uncheck()
        group.locator(".write").click()
        page.keyboard.type("على نار هادئة")
        page.click("#language")
        expect(group.locator(".primary")).to_be_enabled()
        assert not axe(page)
        group.locator(".primary").click()
        expect(page.locator(".decided")).to_contain_text("#qindex-")
        made = index.query(BEANS)[0]
        expect(page.locator(".decided")).to_contain_text(f"#{made.id}")
        assert (made.answer, index.get(made.id).wordings) == ("على نار هادئة", [])

        expect(page.locator(".group .question")).to_have_text([PRICE, MARKUP, REWORDED])
        group.locator(".finder input").fill(FAQ[2]["question"])
        expect(group.locator(".entries li")).to_have_count(4)
        group.locator(".entries button").first.click()
        expect(page.locator(".decided")).to_have_count(2)
        assert index.get("3").wordings == [PRICE]
        page.locator(".withdraw").last.click()
        expect(page.locator(".withdraw")).to_have_count(1)
        assert index.get("3").wordings == []

        group.locator(".dismiss").click()
        expect(page.locator(".decided")).to_have_count(3)
        assert listed(index) == [{REWORDED: 1}]


def test_a_lost_reply_makes_no_second_entry_and_loses_no_typing(page, serve, model, axe):
    def lose_reply(route):
        route.fetch()
        route.abort()

    with Index.build(FAQ, "faq", model=model) as index:
        keep(index, BEANS)
        page.route("**/unanswered/groups*", lambda route: route.abort(), times=1)
        group = visit(page, serve(index))
        page.click("#retry")
        expect(page.locator("#off")).to_contain_text("--keep-unanswered")
        expect(group.locator(".dismiss")).to_be_enabled()
        assert not axe(page)
        page.route("**/unanswered/entries", lose_reply, times=1)
        group.locator(".write").click()
        page.keyboard.type("على نار هادئة")
        group.locator(".primary").click()
        expect(group.get_by_role("alert")).to_contain_text("No reply came")
        expect(group.get_by_role("alert")).to_be_in_viewport()
        expect(group.locator("textarea")).to_have_value("على نار هادئة")
        group.locator(".primary").click()
        expect(page.locator("#summary")).to_contain_text("No question is waiting")
        assert index.info().questions == len(FAQ) + 1
