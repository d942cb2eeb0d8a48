"""Discourse: a list of topics, a list of posts, or one topic with its `post_stream`."""

from html import unescape

from qindex.io.layouts.entry import Entry, Fields, Parts, Reply, Withheld

NAME = "Discourse"

_SHOWN = ("", "1", "2")  # of post types; 3 is a notice such as "closed", and 4 a whisper
_NOTICE = "3"
_GONE = ("hidden", "user_deleted")


def fits(record: Fields) -> bool:
    return record.nests("topic_list", "private_posts") or _is_post(record) or _is_topic(record)


def read(record: Fields) -> Parts:
    if record.has("private_posts"):
        yield from (Withheld(post.get("topic_id")) for post in record.children("private_posts"))
    elif record.has("topic_list"):
        yield from _topic_list(record)
    else:
        yield from _post(record, record.text("topic_id")) if _is_post(record) else _topic(record)


def _is_post(record: Fields) -> bool:
    return record.fills("topic_id", "post_number") and record.has_any("cooked", "raw", "blurb")


def _is_topic(record: Fields) -> bool:
    marked = record.has_any("fancy_title", "post_stream") or record.has("slug", "posts_count")
    return marked and record.fills("id") and record.has_any("title", "fancy_title", "post_stream")


def _topic_list(page: Fields) -> Parts:
    users = {user.get("id"): user.get("username") for user in page.children("users")}
    listed = page.child("topic_list")
    categories = [*page.children("categories"), *listed.children("categories")]
    restricted = {each.get("id") for each in categories if each.flag("read_restricted")}
    for topic in listed.children("topics"):
        if topic.text("category_id") in restricted:
            yield Withheld(topic.get("id"))
        else:  # the first poster is the one who asked
            yield from _topic(topic, users.get(topic.child("posters").text("user_id")))


def _topic(topic: Fields, author: str | None = None) -> Parts:
    key = topic.text("id")
    if _is_gone(topic) or topic.flag("visible") is False:
        yield Withheld(key)
        return
    posts = list(topic.child("post_stream").children("posts"))
    solution = topic.child("accepted_answer", "accepted_answers")
    number = solution.text("post_number")
    yield Entry(
        key,
        topic.get("title") or unescape(topic.text("fancy_title")) or None,
        body=topic.get("cooked", "raw"),
        excerpt=topic.get("excerpt"),
        answer="" if posts and topic.has("title") else None,
        accepted=f"{key}/{number}" if number else None,
        url=topic.get("url") or _link(topic.get("slug"), key),
        metadata={
            "tags": topic.texts("tags"),
            "created_at": topic.date("created_at"),
            "category": topic.get("category_id"),
            "author": author or topic.get("username"),
            "status": {True: "closed", False: "open", None: None}[topic.flag("closed")],
        },
    )
    for post in posts:
        yield from _post(post, key, listed=False)
    if number and all(post.text("post_number") != number for post in posts):  # on a later page
        yield Reply(f"{key}/{number}", None, solution.get("cooked", "excerpt"), score=-2)


def _post(post: Fields, topic: str, listed: bool = True) -> Parts:
    """One that is `listed` among those of other topics has to tell of its own."""
    number, text = post.text("post_number"), post.get("cooked", "raw")
    first, accepted = number == "1", bool(post.flag("accepted_answer"))
    if post.text("post_type") == _NOTICE:
        return
    if _is_gone(post):
        yield Withheld(topic if first else None)
        return
    if listed and (first or accepted):
        url, category = _link(post.get("topic_slug"), topic), post.get("category_id")
        title = post.get("topic_title", "title") or None
        yield Entry(topic, title, url=url, metadata={"category": category})
    if first:
        metadata = {"created_at": post.date("created_at"), "author": post.get("username")}
        yield Entry(topic, body=text, excerpt=post.get("blurb"), metadata=metadata)
    else:  # a reply is no answer until it is accepted
        yield Reply(f"{topic}/{number}", topic, text, score=-1, accepted=accepted)


def _is_gone(record: Fields) -> bool:
    private = record.text("archetype", "topic_archetype") == "private_message"
    private = private or record.text("post_type") not in _SHOWN
    return private or bool(record.text("deleted_at") or any(map(record.flag, _GONE)))


def _link(slug: str | None, key: str) -> str:
    return f"/t/{slug or 'topic'}/{key}"
