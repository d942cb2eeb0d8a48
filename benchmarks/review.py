"""How long a moderator waits: python -m benchmarks.review indexes/benchmarks/default-100000

It takes a folder that benchmarks.scale leaves, and judges a copy of it in Chromium, as fast as the
page allows.
"""

import shutil
import tempfile
from pathlib import Path
from statistics import median

import typer
from playwright.sync_api import Page, sync_playwright

from benchmarks.report import print_table
from benchmarks.servers import TOKEN, serving

_RETURNING = "sessionStorage.setItem('qindex.moderator', 'A benchmark')"
# By the page's own clock, at the frame that first has the pair.
_WATCH = """
    Object.assign(window, { pressed: [0], shown: [] });
    addEventListener("keydown", (event) => pressed.push(event.timeStamp), true);
    addEventListener("DOMContentLoaded", () => {
      const pair = document.getElementById("pair");
      const note = () => requestAnimationFrame(() => shown.push(performance.now()));
      new MutationObserver(() => pair.children.length && note()).observe(pair, { childList: true });
    });"""


def waits(page: Page, url: str, pairs: int) -> list[float]:
    """In milliseconds: from opening the page, and then from each key."""
    page.add_init_script(f"{_RETURNING};{_WATCH}")
    page.goto(url)
    for _ in range(pairs):
        page.wait_for_selector("#same:not([aria-disabled]), #pause .done", timeout=0)
        if page.locator("#pause .done").count():
            break
        page.keyboard.press("s")
    return list(page.evaluate("shown.map((time, at) => time - pressed[at])"))


def main(index: Path, pairs: int = 50) -> None:
    rows = []
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        with serving(shutil.copytree(index, Path(folder, "index"))) as server:
            for kind in ("doubtful", "groups"):
                with browser.new_page() as page:
                    url = f"{server.url}/review?kind={kind}#token={TOKEN}"
                    first, *rest = waits(page, url, pairs)
                figures = len(rest) + 1, first, median(rest), max(rest)
                rows.append([kind, *(f"{each:,.0f}" for each in figures)])
    print_table(["Review", "Pairs", "First, ms", "Next, median", "Next, slowest"], rows)


if __name__ == "__main__":
    typer.run(main)
