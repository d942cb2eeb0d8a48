"""An entry as it is stored, and the filters that it may meet."""

import json
from collections.abc import Mapping
from typing import NamedTuple, TypeAlias

ID_FIELD = ""  # in a filter, for the rows' own ids: no metadata column has an empty name


class Cells(NamedTuple):
    """What a column may hold: one of these values or, if `negated`, any other."""

    values: frozenset[str]
    negated: bool = False

    def allow(self, cell: str) -> bool:
        return (cell in self.values) != self.negated


Filter: TypeAlias = Mapping[str, Cells]  # by column


class StoredRow(NamedTuple):
    """In the order of the table's columns."""

    position: int
    id: str
    question: str
    answer: str | None
    metadata: dict[str, str]
    text_id: int  # of its main text
    made_up: bool = False  # the id, by qindex
    body: str | None = None
    url: str | None = None
    given_wordings: tuple[str, ...] = ()  # by its file
    added_wordings: tuple[str, ...] = ()  # one by one, which no file takes away

    @property
    def wordings(self) -> list[str]:
        return list(dict.fromkeys(self.given_wordings + self.added_wordings))

    @property
    def is_answered(self) -> bool:
        return bool(self.answer and not self.answer.isspace())

    @property
    def asked(self) -> str:
        return asked_text(self.question, self.body)

    def stored(self) -> tuple[object, ...]:
        lists = (json.dumps(each, ensure_ascii=False) if each else None for each in self[9:])
        return *self[:4], json.dumps(self.metadata, ensure_ascii=False), *self[5:9], *lists

    def meets(self, where: Filter) -> bool:
        return all(
            cells.allow(self.id if column == ID_FIELD else self.metadata.get(column, ""))
            for column, cells in where.items()
        )


class StoredPart(NamedTuple):
    """A text other than its main one by which a row is found: a wording, a title, a sentence."""

    position: int
    text_id: int
    fragment: bool
    shown: str


def asked_text(question: str, body: str | None) -> str:
    """What a verdict is given on. A title alone would not tell one "help" from another."""
    return f"{question}\n\n{body}" if body else question
