"""The pictures of the pages in the docs: python -m benchmarks.screenshots"""

import csv
import shutil
import tempfile
from pathlib import Path

import typer
from playwright.sync_api import Page, sync_playwright

from benchmarks import moderating_screenshots
from benchmarks.servers import another_origin, serving
from qindex import Index

FORUM = """<!doctype html><html lang="ar" dir="rtl"><meta charset="utf-8">
<style>
  body {{ margin: 16px 24px; font: 16px/1.6 "Noto Sans Arabic", sans-serif; background: #fbfaf7 }}
  form {{ display: grid; gap: 6px; width: 400px }}
  h1 {{ margin: 0; font-size: 22px }}
  input, textarea, button {{ min-width: 0; padding: 6px 12px; font: inherit }}
  button {{ justify-self: start }}
</style>
<script src="{url}/embed.js" data-field="#title" data-body="#body" async></script>
<form>
  <h1>موضوع جديد</h1>
  <label for="title">العنوان</label><input id="title">
  <label for="body">التفاصيل</label><textarea id="body" rows="3"></textarea>
  <button>انشر</button>
</form>"""


def ask(page: Page, url: str) -> None:
    page.set_viewport_size({"width": 760, "height": 620})
    page.goto(url)
    page.fill("#question", "كيف اطبخ الأرز؟")
    page.wait_for_selector(".entry [open]")


def embed(page: Page, url: str) -> None:
    page.set_viewport_size({"width": 880, "height": 370})
    page.goto(url)
    page.fill("#title", "إزالة البقع من الملابس")
    page.wait_for_selector(".entry")


def main(pictures: Path = Path("docs/figures")) -> None:
    with Path("data/sample.csv").open(encoding="utf-8-sig") as file:
        rows = [row | {"url": f"/questions/{row['id']}"} for row in csv.DictReader(file)]
    with tempfile.TemporaryDirectory() as name, sync_playwright() as playwright:
        folder = Path(name)
        Index.build(rows, folder / "index", device="cpu").close()
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        with (
            another_origin(folder) as origin,
            serving(folder / "index", "--origin", origin) as server,
        ):
            (folder / "index.html").write_text(FORUM.format(url=server.url), encoding="utf-8")
            for scene, url in ((ask, server.url), (embed, origin)):
                scene(page, url)
                page.screenshot(path=pictures / f"{scene.__name__}.png")
        moderating_screenshots.take(page, pictures)


if __name__ == "__main__":
    typer.run(main)
