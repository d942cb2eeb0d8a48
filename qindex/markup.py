"""What sites store, which is HTML, Markdown or plain text: as words to match, and as safe HTML."""

import re
from collections.abc import Iterator
from functools import cache
from html import escape
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_INLINE = "a|b|i|u|s|em|strong|span|font|small|sub|sup|mark|code|kbd"
_BLOCKS = (
    "p|div|li|ul|ol|dl|dt|dd|tr|td|th|table|h1|h2|h3|h4|h5|h6|pre|blockquote|aside|section|"
    "article|header|footer|details|summary|figure|figcaption|body|html"
)
_CLOSING_TAG = re.compile(rf"[^>\s]\s*</(?:{_INLINE}|{_BLOCKS})>", re.I)
_LONE_TAG = re.compile(r"<br\s*/?>|<img \w+=|</blockquote>", re.I)
_OPENS_WITH_TAG = re.compile(rf"\s*<(?:!--|!doctype|(?:{_BLOCKS})[\s>])", re.I)
_MARKDOWN = re.compile(r"[*_`#>\[|&~\\]|^ {0,3}(?:[-+=]|\d+[.)] )|^(?: {4}|\t)", re.M)
_BBCODE_QUOTE = re.compile(r"\[(/?)quote(?:[= ][^\]\n]{0,200})?\]", re.I)
_EMOJI_CODE = re.compile(r"(?<!\S):[a-z][a-z0-9_+-]{1,30}:(?:t\d:)?(?!\S)")

_UNSPOKEN = "script, style, template, svg, .signature, .gmail_signature, .lightbox .meta"
_QUOTES = "blockquote, aside.quote, .gmail_quote, .bbCodeQuote"
# All that follows it is a signature, or the earlier mail.
_END_OF_MESSAGE = re.compile(
    r"-- ?|-+ ?(?:original message|forwarded message|الرسالة الأصلية) ?-+"
    r"|on .{5,200} wrote:|في .{5,200}كتب.{0,200}:",
    re.I,
)
_ERROR = re.compile(
    r"error|exception|traceback|fail(?:ed|ure)|fatal|warning:|denied|not found|invalid|cannot "
    r"|could not|unable to|خطأ|فشل|تعذر",
    re.I,
)
_MOST_TAGS = 10_000  # more are read as text: nested, they would take quadratic time
_CODE_MARK = "\ue000"  # of private use, to carry a line's kind through the parser


class Line(NamedTuple):
    text: str
    literal: bool  # code or an error message, whose words count however many posts share them


def is_html(text: str) -> bool:
    """Unlike a question that only names a tag, as "what is <div> for?" does."""
    return "<" in text and bool(_CLOSING_TAG.search(text))


def plain_text(source: str) -> str:
    """All of its words, with a line for each paragraph."""
    return "\n".join(line.text for line in _lines(source, quotes=True))


def own_lines(source: str) -> list[Line]:
    """What its writer has to say: without quoted replies or a signature, unless that is all."""
    source = _BBCODE_QUOTE.sub(r"\n\n<\1blockquote>\n\n", source)
    spaced = re.sub(r"(?m)^-- ?\r?$", r"\n--\n", source)  # or Markdown makes a heading of it
    lines = list(_lines(spaced, quotes=False))
    ends = (at for at, line in enumerate(lines) if at and _ends_message(line))
    return lines[: next(ends, None)] or list(_lines(source, quotes=True))


def safe_html(source: str) -> str:
    """With nothing that runs, and no picture, whose host would learn who is reading."""
    import nh3

    return nh3.clean(
        _as_html(source),
        tags=nh3.ALLOWED_TAGS - {"img", "map", "area"},
        attributes={"a": {"href"}, "ol": {"start"}, "td": {"colspan", "rowspan"}, "*": {"dir"}},
        url_schemes={"http", "https", "mailto", "tel"},
        link_rel="noopener noreferrer nofollow",
    ).strip()


def _ends_message(line: Line) -> bool:
    return not line.literal and bool(_END_OF_MESSAGE.fullmatch(line.text))


def _lines(source: str, *, quotes: bool) -> Iterator[Line]:
    marked_up = "<" in source or _MARKDOWN.search(source)
    text = _words_of_html(_as_html(source), quotes) if marked_up else source
    for line in text.splitlines():
        if words := " ".join(_EMOJI_CODE.sub("", line.replace(_CODE_MARK, "")).split()):
            yield Line(words, _CODE_MARK in line or bool(_ERROR.search(words)))


def _words_of_html(html: str, quotes: bool) -> str:
    from selectolax.lexbor import LexborHTMLParser

    page = LexborHTMLParser(html)
    # From the last to the first, so that no node is met after the one that held it has gone.
    for node in reversed(page.css(_UNSPOKEN)):
        node.remove()
    for node in () if quotes else reversed(page.css(_QUOTES)):
        reply = node.tag != "blockquote" or node.attributes.get("type") == "cite"
        if reply or not _ERROR.search(node.text()):  # people quote error messages too
            node.remove()
    for node in page.css("pre:not(pre pre)"):
        node.replace_with("\n" + node.text().replace("\n", f"{_CODE_MARK}\n") + f"{_CODE_MARK}\n")
    for node in page.css(f"br, hr, {_BLOCKS.replace('|', ', ')}"):
        if node.tag not in ("html", "body"):
            node.insert_before("\n")
            node.insert_after("\n")
    return page.body.text() if page.body else ""


def _as_html(source: str) -> str:
    if source.count("<") > _MOST_TAGS:
        return escape(source)
    if _OPENS_WITH_TAG.match(source) and re.search(r"</\w+>|<br", source):
        return source
    return str(_markdown(is_html(source) or bool(_LONE_TAG.search(source))).render(source))


@cache
def _markdown(with_html: bool) -> "MarkdownIt":
    from markdown_it import MarkdownIt

    options = {"html": with_html, "breaks": True}
    return MarkdownIt("commonmark", options).enable(["table", "strikethrough"])
