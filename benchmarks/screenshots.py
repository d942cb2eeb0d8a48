"""The pictures of the pages in the docs: python -m benchmarks.screenshots"""

import shutil
import tempfile
from pathlib import Path

import typer
from playwright.sync_api import sync_playwright

from benchmarks.servers import TOKEN, serving
from qindex import Index


def main(pictures: Path = Path("docs/figures")) -> None:
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        Index.build("data/sample.csv", folder, device="cpu").close()
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 760, "height": 650})
        with serving(folder) as server:
            page.goto(server.url)
            page.fill("#question", "كيف اطبخ الأرز؟")
            page.wait_for_selector("#words mark")
            page.screenshot(path=pictures / "ask.png")
            page.set_viewport_size({"width": 380, "height": 680})
            page.goto(f"{server.url}/review#token={TOKEN}")
            page.wait_for_selector("#pair li")
            page.screenshot(path=pictures / "review.png")


if __name__ == "__main__":
    typer.run(main)
