"""WordPress: posts from its REST API, its WXR export, or its table `wp_posts`."""

import re
from html import unescape

from qindex.io.layouts.entry import Entry, Fields, Parts, Reply, Withheld, items

NAME = "WordPress"

_PUBLIC = ("", "publish", "closed")  # bbPress closes a topic by its status
# A whole site's export also has menus, orders and the messages of forms, all marked as published.
_CONTENT = re.compile("^(post|page|)$|faq|question|topic$|knowledge|kb|docs|article")


def fits(record: Fields) -> bool:
    rendered = record.child("title").has("rendered") and record.has("id")
    return (
        rendered
        or (record.has("content:encoded") and record.fills("post_id", "status"))
        or (record.has("post_title") and record.fills("post_status"))
    )


def read(post: Fields) -> Parts:
    key, kind = post.get("post_id", "id"), post.text("post_type", "type")
    content, parent = post.child("content"), post.get("post_parent")
    locked = post.text("post_password", "password") or post.child("content", "excerpt").flag(
        "protected"
    )
    text = content.get("rendered", "raw") or post.get("content:encoded", "post_content")
    if locked or post.text("post_status", "status") not in _PUBLIC:
        yield Withheld(key)
    elif kind.endswith("answer"):
        yield Reply(key, parent, text)
    elif post.nests("title") or _CONTENT.search(kind):
        author = post.child("_embedded").child("author").get("name")
        yield Entry(
            key,
            unescape(post.child("title").text("rendered") or post.text("title", "post_title")),
            body=None if "faq" in kind else text,
            answer=text if "faq" in kind else None,
            excerpt=None if "faq" in kind else post.child("excerpt").get("rendered"),
            url=post.get("link", "guid"),
            parent=parent if kind == "topic" else None,
            metadata={
                "tags": _terms(post, "tag") or post.texts("tags"),
                "created_at": post.date("date_gmt", "post_date_gmt", utc=True)
                or post.date("date", "post_date"),
                "category": _terms(post, "cat") or post.texts("categories"),
                "author": author or post.get("creator", "author", "post_author"),
            },
        )
    else:
        yield Withheld(reason=f"for being of the type {kind[:40]!r}")


def _terms(post: Fields, taxonomy: str) -> list[str]:
    """By name, which the API gives only with `?_embed`."""
    groups = items(post.child("_embedded").values.get("wp:term"))
    terms = [
        *(Fields(term) for group in groups for term in items(group)),
        *post.children("category"),
    ]
    found = (term for term in terms if taxonomy in term.text("taxonomy", "domain"))
    return [unescape(term.text("name", "text")) for term in found]
