"""The pictures in docs/moderating.md, which benchmarks.screenshots takes with the others."""

import tempfile
from pathlib import Path

from playwright.sync_api import Page

from benchmarks.servers import TOKEN, serving
from qindex import Index
from qindex.search.queries import Post

_ASKED = [
    *["كيف أشيل بقعة زيت من القميص؟"] * 3,
    "ما طريقة إزالة بقعة الزيت من القميص؟",
    "ازاي اشيل بقعة زيت من القميص",
    *["البيض بدو قديش ليستوي"] * 2,
]


def take(page: Page, pictures: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        with Index.build("data/sample.csv", folder, device="cpu") as index:
            for question in _ASKED:
                index.unanswered.keep(Post(question, ""), days=30)
        with serving(folder, "--keep-unanswered", "30") as server:
            page.set_viewport_size({"width": 380, "height": 680})
            page.goto(f"{server.url}/review#token={TOKEN}")
            page.fill("#name", "سلمى")
            page.keyboard.press("Enter")
            page.wait_for_selector("#same:not([aria-disabled])")
            page.screenshot(path=pictures / "review.png", animations="disabled")

            page.set_viewport_size({"width": 760, "height": 760})
            page.goto(f"{server.url}/unanswered")
            page.wait_for_selector(".dismiss:not([aria-disabled])")
            page.screenshot(path=pictures / "unanswered.png", animations="disabled")
