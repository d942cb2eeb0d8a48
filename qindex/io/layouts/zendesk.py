"""Zendesk: tickets with their comments, and the articles of a Help Center."""

import re

from qindex.io.layouts.entry import Entry, Fields, Parts, Withheld

NAME = "Zendesk"

_TICKET_URL = re.compile(r"(.+)/api/v2/tickets/(\d+)")
_SYSTEM = "-1"  # the author of automatic comments


def fits(record: Fields) -> bool:
    return (
        record.fills("id")
        and not record.has("answer")
        and (_is_ticket(record) or _is_article(record))
    )


def read(record: Fields) -> Parts:
    return _ticket(record) if _is_ticket(record) else _article(record)


def _is_ticket(record: Fields) -> bool:
    asked = record.has_any("requester_id", "requester", "cause") and record.nests(
        "via", "tags", "comments"
    )
    marked = record.has("raw_subject") or _TICKET_URL.match(record.text("url"))
    replied = record.child("comments").has("author_id", "public")
    return record.has("subject") and bool(asked or marked or replied)


def _is_article(record: Fields) -> bool:
    marked = record.has("section_id") and record.has_any("html_url", "draft", "label_names")
    return record.has("title") and (marked or "/articles/" in record.text("html_url"))


def _ticket(ticket: Fields) -> Parts:
    key = ticket.get("id")
    gone = ticket.text("status") == "deleted" or ticket.flag("deleted") or ticket.flag("spam")
    if gone or ticket.flag("is_public") is False or ticket.has("cause"):  # of its suspension
        yield Withheld(key)
        return
    comments = list(ticket.children("comments"))
    public = [comment for comment in comments if not _is_note(comment)]
    notes = list(filter(_is_note, comments))
    yield from (Withheld() for _ in notes)
    asker = _person(ticket, "requester") or ticket.child("comments").text("author_id")
    body, link = ticket.get("description"), _TICKET_URL.match(ticket.text("url"))
    # A description is a copy of the first comment, which may be a note.
    if body and any(_resembles(body, note) for note in notes) and body not in map(_words, public):
        body = next((_words(each) for each in public if each.text("author_id") == asker), "")
    if notes and not (public or body):
        yield Withheld(key)
        return
    yield Entry(
        key,
        ticket.text("subject"),
        body,
        answer=_answer(ticket, public, asker) if comments else None,
        url=f"{link[1]}/agent/tickets/{link[2]}" if link else None,
        metadata={
            "tags": ticket.texts("tags"),
            "created_at": ticket.date("created_at"),
            "status": ticket.get("status"),
        },
    )


def _answer(ticket: Fields, public: list[Fields], asker: str) -> str:
    """The assignee's longest reply, since the first only greets and the last only takes leave."""
    copied = [
        *(ticket.texts("collaborator_ids") or ()),
        *(ticket.texts("collaborator", "id") or ()),
    ]
    assignee, opening = _person(ticket, "assignee"), ticket.text("description")
    others = {asker, _SYSTEM, *(each for each in copied if each != assignee)}
    replies = [c for c in public if c.text("author_id") not in others and _words(c) != opening]
    ranked = [(reply.text("author_id") == assignee, _words(reply)) for reply in replies]
    return max(ranked, key=lambda pair: (pair[0], len(pair[1])), default=(False, ""))[1]


def _person(ticket: Fields, role: str) -> str:
    """The API gives an id, and the account's export a whole user."""
    return ticket.text(f"{role}_id") or ticket.child(role).text("id")


def _words(comment: Fields) -> str:
    return comment.text("body", "html_body", "plain_body")


def _is_note(comment: Fields) -> bool:
    return not comment.flag("public") if comment.has("public") else bool(comment.flag("private"))


def _resembles(description: str, comment: Fields) -> bool:
    """A copy may be cut short, or have lost its formatting."""
    words, others = (set(re.findall(r"\w+", text)) for text in (description, _words(comment)))
    return 2 * len(words & others) >= len(words)


def _article(article: Fields) -> Parts:
    if (
        article.flag("draft")
        or article.text("user_segment_id")
        or article.texts("user_segment_ids")
    ):
        yield Withheld()
        return
    yield Entry(
        article.get("id"),
        article.text("title"),
        answer=article.get("body"),
        url=article.get("html_url"),
        metadata={
            "tags": article.texts("label_names"),
            "created_at": article.date("created_at"),
            "category": article.get("section_id"),
            "score": article.get("vote_sum"),
        },
    )
