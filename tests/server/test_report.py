"""Dedup's report, in a browser."""

from dataclasses import replace
from pathlib import Path

import pytest
from playwright.sync_api import expect

from qindex import Index
from qindex.search.report import write_report

EXCEL, MARKUP = (
    "Excel لا يفتح ملفات CSV العربية، ما الحل؟",
    "<img src=x onerror=alert(1)> what is this",
)
ANSWER = "Remove <script>alert(1)</script> from it."
URLS = ["https://forum.example/t/1", "/t/2", "t/3?at=1:2"]
UNSAFE = [
    "javascript:alert(1)",
    " JavaScript:a",
    "java\tscript:a",
    "data:,a",
    "//host/a",
    "\\\\host",
]
BODY = "<p>جربت <b>كل</b> شيء</p><script>alert(1)</script>" + "<p>ولم ينفع أي حل من الحلول</p>" * 12
ROWS = [
    *({"question": EXCEL, "body": BODY, "answer": ANSWER, "url": url} for url in URLS + UNSAFE),
    *({"question": text} for text in (MARKUP, "x" * 300, "كيف اطبخ الأرز؟", "كيف أطبخ الارز")),
]


@pytest.fixture
def report():
    index, file = Index.build(ROWS, model="fast"), Path("report.html").absolute()
    index.set_verdict(MARKUP, "x" * 300, True)
    *groups, last = index.dedup(threshold=1)
    doubtful = replace(last.members[1], score=0.6, doubtful=True)
    write_report([*groups, replace(last, members=[last.members[0], doubtful])], file)
    return file.as_uri()


def test_it_reads_on_a_phone_and_links_only_to_pages(page, report):
    page.goto(report)
    headings = page.get_by_role("heading", level=2)
    expect(headings).to_have_text([EXCEL, MARKUP, "كيف اطبخ الأرز؟"])
    assert [each.get_attribute("dir") for each in headings.all()] == ["rtl", "ltr", "rtl"]
    assert headings.first.bounding_box()["width"] > 280
    assert [link.get_attribute("href") for link in page.get_by_role("link").all()] == URLS
    expect(page.locator("script, img, b:text-is('كل')")).to_have_count(0)
    page.get_by_text("Answer").first.click()
    expect(page.locator("details[open]")).to_contain_text(ANSWER)
    expect(page.locator(".keep").first).to_contain_text("جربت كل شيء")


def test_doubtful_and_judged_rows_are_marked(page, report):
    page.goto(report)
    rows = page.get_by_role("listitem")
    expect(rows.filter(has_text="Moderator’s verdict")).to_contain_text(["x" * 300])
    expect(rows.filter(has_text="Doubtful")).to_contain_text(["كيف أطبخ الارز"])
    page.get_by_label("Only doubtful groups").check()
    expect(page.get_by_role("heading", level=2)).to_have_text(["كيف اطبخ الأرز؟"])


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_it_is_accessible(new_page, axe, report, scheme):
    page = new_page(color_scheme=scheme)
    page.goto(report)
    assert axe(page) == []
