"""schema.org's FAQPage and QAPage, as JSON-LD."""

import re
from collections import Counter
from collections.abc import Iterator
from hashlib import sha256
from html import unescape

from qindex import limits
from qindex.io.layouts.entry import Entry, Fields, Parts

NAME = "schema.org"


def fits(record: Fields) -> bool:
    linked = record.has_any("@context", "@graph", "@type")
    return linked and any(_is_question(node) for node, _ in _nodes(record, ""))


def read(record: Fields) -> Parts:
    nodes = list(_nodes(record, ""))
    by_id = {node.get("@id"): node for node, _ in nodes if node.has("@id") and node.names[1:]}
    seen: Counter[str] = Counter()

    def resolved(node: Fields, name: str) -> list[Fields]:
        return [by_id.get(each.get("@id"), each) for each in node.children(name)]

    for node, page in filter(lambda pair: _is_question(pair[0]), nodes):
        title, text = unescape(node.text("name", "headline", "text")), node.get("text")
        suggested = sorted(
            resolved(node, "suggestedanswer"), key=lambda a: -a.number("upvotecount")
        )
        answers = [each.text("text") for each in resolved(node, "acceptedanswer") + suggested]
        seen[title] += 1  # two sections of a page may ask the same
        yield Entry(
            _id(node, f"{page} {title} {seen[title]}"),
            title,
            body="" if text and unescape(text) == title else text,
            answer=next(filter(None, [node.text("acceptedanswer"), *answers]), ""),
            url=_link(node) or page or None,
            metadata={
                "created_at": node.date("datecreated", "datepublished"),
                "author": next(
                    (a.get("name") for a in resolved(node, "author")), node.get("author")
                ),
                "score": node.get("upvotecount"),
            },
        )


def _nodes(node: Fields, page: str, depth: int = 0) -> Iterator[tuple[Fields, str]]:
    """Each with the link of the page that it is on."""
    if node.has("@graph") or any(kind.endswith("Page") for kind in _types(node)):
        page = _link(node) or page
    yield node, page
    for name in filter(node.nests, node.values) if depth < limits.JSON_DEPTH else ():
        for child in node.children(name):
            yield from _nodes(child, page, depth + 1)


def _types(node: Fields) -> list[str]:
    return [re.split("[/:]", kind)[-1] for kind in node.texts("@type") or ()]


def _is_question(node: Fields) -> bool:
    asks = "Question" in _types(node) or node.has("acceptedanswer")
    return asks and node.has_any("name", "headline", "text")


def _link(node: Fields) -> str:
    return node.text("url") or node.text("@id") * node.text("@id").startswith("http")


def _id(node: Fields, content: str) -> str:
    """A blank node's name changes from one export to the next."""
    own = node.text("@id")
    if own and not own.startswith("_:") and len(own) <= limits.ID_CHARACTERS:
        return own
    return "q" + sha256(content.encode(errors="replace")).hexdigest()[:12]
