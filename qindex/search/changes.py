"""Adding, updating and removing rows, inside a transaction."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

from qindex.errors import NotFoundError, QindexError, some_names
from qindex.io.questions import Corpus, Question
from qindex.model.matcher import Matcher
from qindex.stores.session import Session, StoredRow
from qindex.types import Floats

_ROWS_AT_ONCE = 2048
_CHARACTERS_AT_ONCE = 20_000_000


@dataclass(frozen=True)
class Changes:
    """The ids that were touched, and how many texts had to be encoded."""

    added: list[str]
    updated: list[str]
    unchanged: list[str]
    encoded: int


@dataclass(frozen=True)
class Encoder:
    form: Callable[[str], str]
    encode: Callable[[list[str]], Floats]

    @classmethod
    def of(cls, matcher: Matcher) -> Self:
        return cls(matcher.normalise, matcher.encode)


def lots_of(questions: Iterable[Question]) -> Iterator[list[Question]]:
    lot: list[Question] = []
    characters = 0
    for question in questions:
        lot.append(question)
        characters += len(question.text) + len(question.answer or "")
        if len(lot) == _ROWS_AT_ONCE or characters > _CHARACTERS_AT_ONCE:
            yield lot
            lot, characters = [], 0
    if lot:
        yield lot


def add(
    session: Session, corpus: Corpus, encoder: Encoder, advance: Callable[[int], object]
) -> Changes:
    """An update keeps the answer and the metadata for which the corpus has no column."""
    if corpus.repeated_id and corpus.repeated_id not in session.columns and session.last_position():
        raise QindexError(
            f"The column '{corpus.repeated_id}' repeats an id, so its rows could update nothing. "
            'Correct it, or add them all as new with --id-column "".'
        )
    first_text, left = session.about.next_text, set()
    ids: dict[str, list[str]] = {"added": [], "updated": [], "unchanged": []}
    columns = list(dict.fromkeys([*session.columns, *corpus.metadata_columns]))
    next_id = max(int(session.about.next_id), corpus.next_id)
    session.note(columns=json.dumps(columns), next_id=str(next_id))
    for lot in lots_of(corpus):
        before = session.rows_by_id(question.id for question in lot)
        lot = [_merged(question, before.get(question.id), corpus) for question in lot]
        for row in put(session, lot, before, encoder):
            old = before.get(row.id)
            ids["added" if old is None else "unchanged" if old == row else "updated"].append(row.id)
        left |= {row.text for row in before.values()}
        advance(len(lot))
    session.drop_unused(left)  # only now, for a later row may have taken over the text
    return Changes(**ids, encoded=session.about.next_text - first_text)


def put(
    session: Session, lot: Sequence[Question], before: dict[str, StoredRow], encoder: Encoder
) -> list[StoredRow]:
    """Store questions in place of the rows that were there `before`, or else after the last."""
    forms = [encoder.form(question.text) for question in lot]
    numbers = session.numbers_of(forms)
    if new := [form for form in dict.fromkeys(forms) if form not in numbers]:
        numbers |= session.add_texts(new, encoder.encode(new))
    rows, next_id, last = [], int(session.about.next_id), session.last_position()
    for (row_id, *cells), form in zip(lot, forms, strict=True):
        if not row_id:
            row_id, next_id = str(next_id), next_id + 1
        position = before[row_id].position if row_id in before else (last := last + 1)
        rows.append(StoredRow._make([position, row_id, *cells, numbers[form], False]))
    session.put_rows(row for row in rows if row != before.get(row.id))
    session.note(next_id=str(next_id))
    return rows


def remove(session: Session, ids: Sequence[str]) -> None:
    rows = session.rows_by_id(ids)
    if unknown := [row_id for row_id in ids if row_id not in rows]:
        raise NotFoundError(
            f"No question has the id {some_names(unknown)}, so nothing was removed. Check the ids."
        )
    session.delete_rows(ids)
    session.drop_unused({row.text for row in rows.values()})


def _merged(new: Question, old: StoredRow | None, corpus: Corpus) -> Question:
    if old is None:
        return new
    if corpus.ids_are_guessed and new.text != old.question:
        raise QindexError(
            f"The id {new.id!r} is that of another question, and its column was only guessed. "
            "To update rows by it, name it with --id-column; to add them, remove it."
        )
    given = corpus.metadata_columns
    kept = {name: cell for name, cell in old.metadata.items() if name not in given}
    answer = new.answer if corpus.has_answers else old.answer
    return new._replace(answer=answer, metadata=kept | new.metadata)
