"""Stack Exchange: its API's questions and answers, and the `Posts` of its dump or Data Explorer."""

import re
from html import unescape

from qindex.io.layouts.entry import Entry, Fields, Parts, Reply, Withheld

NAME = "Stack Exchange"


def fits(record: Fields) -> bool:
    if record.fills("id", "posttypeid") or record.fills("answer_id", "question_id", "is_accepted"):
        return True
    marked = record.has_any("is_answered", "creation_date") or record.child("answers").has(
        "answer_id"
    )
    nested = record.nests("tags", "owner", "answers")
    return record.fills("question_id", "title") and marked and nested and not record.has("answer")


def read(record: Fields) -> Parts:
    if _is_deleted(record):
        yield Withheld()
    elif record.has("posttypeid"):
        yield from _row(record)
    elif record.has("answer_id"):
        yield _answer(record, record.get("question_id"))
    else:
        yield from _question(record)


def _row(row: Fields) -> Parts:
    """Of the other types of post, such as tag wikis, none is a question."""
    key, kind = row.text("id"), row.text("posttypeid")
    if kind == "2":
        yield Reply(key, row.get("parentid"), row.get("body"), row.number("score"))
    elif kind == "1":
        yield Entry(
            key,
            row.text("title"),
            row.get("body"),
            answer="",
            accepted=row.get("acceptedanswerid"),
            url=f"/questions/{key}",
            metadata={
                "tags": re.findall("[^<>|]+", row.text("tags")),  # <a><b>, or since 2024 |a|b|
                "created_at": row.date("creationdate", utc=True),
                "author": row.get("ownerdisplayname", "owneruserid"),
                "score": row.get("score"),
                "status": "closed" if row.get("closeddate") else "open",
            },
        )


def _question(question: Fields) -> Parts:
    key = question.get("question_id")
    yield Entry(
        key,
        unescape(question.text("title")),
        _body(question),
        answer="" if question.has("answers") or question.get("answer_count") == "0" else None,
        accepted=question.get("accepted_answer_id"),
        url=question.get("link"),
        metadata={
            "tags": question.texts("tags"),
            "created_at": question.date("creation_date"),
            "author": unescape(question.child("owner").text("display_name")),
            "score": question.get("score"),
            "status": "closed" if question.get("closed_date") else "open",
        },
    )
    for answer in question.children("answers"):
        yield Withheld() if _is_deleted(answer) else _answer(answer, key)


def _answer(answer: Fields, question: str | None) -> Reply:
    accepted = bool(answer.flag("is_accepted"))
    return Reply(answer.get("answer_id"), question, _body(answer), answer.number("score"), accepted)


def _is_deleted(post: Fields) -> bool:
    return bool(post.text("deletiondate", "deleted_date") or post.flag("is_deleted"))


def _body(post: Fields) -> str | None:
    """The API encodes Markdown as it does titles."""
    return post.get("body") or unescape(post.text("body_markdown")) or None
