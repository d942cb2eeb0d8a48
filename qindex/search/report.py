"""Groups of duplicates as one page to read, with no script."""

import re
from collections.abc import Sequence
from pathlib import Path

from qindex.io.writing import write_lines
from qindex.markup import is_html, plain_text
from qindex.search.dedup import Group

_LETTER = re.compile(r"[^\W\d_]")
_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
_PROSE = re.compile(r"\W*[a-zà-ÿ'’]+\W*")
# From a page on disk, two slashes of either kind would lead to a file share.
_LINK = re.compile(r"(?:https?://|(?![/\\]{2}|[^/?#]*:|\s))[^\x00-\x1f]+", re.IGNORECASE)


def write_report(groups: Sequence[Group], path: Path) -> None:
    from jinja2 import Environment, PackageLoader

    pages = Environment(loader=PackageLoader("qindex.search", "."), autoescape=True)
    pages.filters |= {"direction": direction, "as_text": _as_text}
    pages.tests["link"] = lambda url: bool(url and _LINK.fullmatch(url))
    others = [row for group in groups for row in group.members[1:]]
    write_lines(path, pages.get_template("report.html").generate(groups=groups, others=others))


def direction(text: str) -> str:
    """By its words, as in the pages' language.js: many Arabic questions open with a Latin name."""
    words = list(filter(_LETTER.search, text.split()))
    if not (arabic := sum(bool(_RIGHT_TO_LEFT.search(word)) for word in words)):
        return "ltr"
    prose = sum(bool(_PROSE.fullmatch(word)) for word in words)  # not a name, acronym or code
    least = 0.25 if _RIGHT_TO_LEFT.search(words[0]) else 0.4
    return "rtl" if text.rstrip().endswith("؟") or arabic / (arabic + prose) >= least else "ltr"


def _as_text(source: str) -> str:
    return plain_text(source) if is_html(source) else source
