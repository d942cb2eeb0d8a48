"""Question2Answer: the rows of its table `qa_posts`."""

from qindex.io.layouts.entry import Entry, Fields, Parts, Reply, Withheld

NAME = "Question2Answer"

_NULL = ("NULL", "\\N")  # as MySQL's tools write it


def fits(record: Fields) -> bool:
    kind = record.text("type").partition("_")[0]
    return record.has("postid") and kind in ("Q", "A", "C", "NOTE")


def read(record: Fields) -> Parts:
    post = Fields({name: record.text(name) for name in record.values})
    post.values |= {name: "" for name, cell in post.values.items() if cell in _NULL}
    kind, key = post.text("type"), post.get("postid")
    if kind == "Q":
        status = "closed" if post.get("closedbyid") else "open"
        yield Entry(
            key,
            post.text("title"),
            post.get("content"),
            answer="",
            accepted=post.get("selchildid"),
            url=post.get("url", "link"),
            metadata={
                "tags": post.get("tags"),
                "created_at": post.date("created"),
                "category": post.get("category", "categoryid"),
                "author": post.get("handle", "name", "userid"),
                "score": post.get("netvotes"),
                "status": status if post.has("closedbyid") else None,
            },
        )
    elif kind == "A":
        yield Reply(key, post.get("parentid"), post.get("content"), post.number("netvotes"))
    elif "_" in kind:  # hidden or queued
        yield Withheld()
