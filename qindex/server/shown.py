"""An entry as the moderators' pages show it."""

from dataclasses import dataclass
from typing import Self

from qindex.markup import safe_html
from qindex.search.index import Entry
from qindex.search.results import Match
from qindex.stores.rows import StoredRow, asked_text


@dataclass(frozen=True)
class Shown:
    id: str
    question: str
    url: str | None
    body_html: str | None  # both are sanitised
    answer_html: str | None
    asked: str  # what a verdict on it is given with

    @classmethod
    def of(cls, entry: Entry | Match | StoredRow) -> Self:
        body, answer = (safe_html(text) if text else None for text in (entry.body, entry.answer))
        asked = asked_text(entry.question, entry.body)
        return cls(entry.id, entry.question, entry.url, body, answer, asked)
