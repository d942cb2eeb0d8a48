"""Adding, updating and removing rows, inside a transaction."""

import json
import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import count, islice
from typing import TypeAlias, TypeVar

from qindex.errors import NotFoundError, QindexError, some_names
from qindex.io.questions import Corpus, Question
from qindex.io.roles import ANSWER
from qindex.io.schema import Schema
from qindex.model.matcher import Matcher
from qindex.stores.session import Session, StoredRow
from qindex.text import normalise
from qindex.types import Floats

log = logging.getLogger(__name__)

_BATCH_ROWS = 2048
_BATCH_CHARACTERS = 20_000_000
_NO_TEXT_ID = -1  # until `put` gives the row one

Row = TypeVar("Row", Question, StoredRow)
Encode: TypeAlias = Callable[[list[str]], Floats]


@dataclass(frozen=True)
class Changes:
    """The ids that were touched, and how many texts had to be encoded."""

    added: list[str]
    updated: list[str]
    unchanged: list[str]
    encoded: int


def batched(rows: Iterable[Row]) -> Iterator[list[Row]]:
    batch: list[Row] = []
    characters = 0
    for row in rows:
        batch.append(row)
        characters += len(row.question or "") + len(row.answer or "")
        if len(batch) == _BATCH_ROWS or characters > _BATCH_CHARACTERS:
            yield batch
            batch, characters = [], 0
    if batch:
        yield batch


def schema_of(session: Session) -> Schema:
    """An index of format 2 recorded only its metadata's columns, and whether it has answers."""
    if session.meta.schema:
        return Schema.parse(session.meta.schema, session.columns)
    has_answers = session.counts().answers
    return Schema({} if has_answers else {"answer": []}, session.columns, upgraded=True)


def new_row(given: Question, position: int, free_ids: Iterator[int]) -> StoredRow:
    row_id = given.id or str(next(free_ids))
    return _merged(StoredRow(position, row_id, "", None, {}, _NO_TEXT_ID, not given.id), given)


def put(session: Session, rows: Sequence[StoredRow], matcher: Matcher, encode: Encode) -> None:
    """Store rows at their positions. Only new texts are encoded."""
    texts = [matcher.normalise(row.question) for row in rows]
    text_ids = session.text_ids(texts)
    if new := [text for text in dict.fromkeys(texts) if text not in text_ids]:
        text_ids |= session.add_texts(new, encode(new))
    session.put_rows(row._replace(text_id=text_ids[t]) for row, t in zip(rows, texts, strict=True))
    made_up = (int(row.id) + 1 for row in rows if row.made_up)
    session.update_meta(next_id=str(max([int(session.meta.next_id), *made_up])))


def remove(session: Session, ids: Sequence[str]) -> None:
    rows = session.rows_by_id(ids)
    if unknown := [row_id for row_id in ids if row_id not in rows]:
        raise NotFoundError(
            f"No question has the id {some_names(unknown)}, so nothing was removed. Check the ids."
        )
    session.delete_rows(ids)
    session.drop_unused({row.text_id for row in rows.values()})


class Addition:
    """One corpus on its way into an index. With `by_hand`, it is one question that was typed."""

    def __init__(self, session: Session, corpus: Corpus, matcher: Matcher, by_hand: bool) -> None:
        self._session, self._corpus, self._matcher = session, corpus, matcher
        self._by_hand, self._schema = by_hand, corpus.schema
        self._ids_are_guessed = corpus.ids_are_guessed
        self._is_export = not by_hand and _is_export(session, corpus)
        self._last_before = session.last_position()
        self._positions = count(self._last_before + 1)
        self._free_ids = count(max(int(session.meta.next_id), corpus.next_id))
        self._ids: dict[str, list[str]] = {"added": [], "updated": [], "unchanged": []}
        self._left_text_ids: set[int] = set()
        self._moved: list[str] = []
        self._unknown: list[str] = []

    def run(self, advance: Callable[[int], object]) -> Changes:
        session, corpus, first_text_id = self._session, self._corpus, self._session.meta.next_text
        self._check_inferred_answers()
        session.update_meta(
            schema=(schema_of(session) if self._by_hand else self._schema).stored(),
            columns=json.dumps(self._schema.metadata),
            next_id=str(max(int(session.meta.next_id), corpus.next_id)),
        )
        # Rows with ids go first, since they may change a row that one without would repeat.
        for has_id, rows_for in ((True, self._by_id), (False, self._by_content)):
            for batch in batched(given for given in corpus if bool(given.id) == has_id):
                put(session, list(rows_for(batch)), self._matcher, self._matcher.encode)
                advance(len(batch))
        session.drop_unused(
            self._left_text_ids
        )  # only now, for a later row may have taken one over
        if self._moved:
            message = "Made-up ids that gave way to yours (%d): %s."
            log.warning(message, len(self._moved), some_names(self._moved))
        if self._unknown:
            message = "Rows skipped for having a new id and no question (%d): %s."
            log.warning(message, len(self._unknown), some_names(self._unknown))
        return Changes(**self._ids, encoded=session.meta.next_text - first_text_id)

    def _by_id(self, batch: list[Question]) -> Iterator[StoredRow]:
        stored = self._session.rows_by_id(given.id for given in batch)
        for given in batch:
            old = stored.get(given.id)
            if old and old.made_up and _differs(old, given) and not self._is_edit(old, given):
                moved = old._replace(id=str(next(self._free_ids)))
                self._moved.append(f"{old.id} is now {moved.id}")
                yield self._counted("updated", moved)
                old = None
            if old is None and given.question is None:
                self._unknown.append(given.id)
            elif old is None:
                yield self._added(given)
            elif (row := _merged(old, given)) == old:
                self._counted("unchanged", old)
            else:
                self._check_id(old, given)
                self._left_text_ids.add(old.text_id)
                yield self._counted("updated", row)

    def _by_content(self, batch: list[Question]) -> Iterator[StoredRow]:
        """A row with no id never changes one that is there, and is new unless it repeats one."""
        texts = [] if self._by_hand else [self._matcher.normalise(q.question or "") for q in batch]
        stored = self._session.rows_of_all(self._session.text_ids(texts).values())
        earlier = [row for row in reversed(stored) if row.position <= self._last_before]

        @cache
        def rows_by_cells(answered: bool, *columns: str) -> dict[tuple[object, ...], StoredRow]:
            return {_cells(row, answered, columns): row for row in earlier}

        for given in batch:
            answered, columns = given.answer is not None, tuple(given.metadata)
            if twin := rows_by_cells(answered, *columns).get(_cells(given, answered, columns)):
                self._counted("unchanged", twin)
            else:
                yield self._added(given)

    def _is_edit(self, old: StoredRow, given: Question) -> bool:
        """Only an export, or a question typed for an index with no other ids, means our ids."""
        ours = self._is_export or (self._by_hand and not self._session.has_given_ids())
        return ours and not _unrelated(old, given)

    def _check_id(self, old: StoredRow, given: Question) -> None:
        if self._by_hand or old.made_up or not _differs(old, given):
            return
        if self._ids_are_guessed:
            doubt = "its column was only guessed"
        elif self._schema.upgraded and not self._schema.trusted_id and _unrelated(old, given):
            doubt = "an earlier qindex may have made it up"
        else:
            return
        raise QindexError(
            f"The id {old.id!r} is that of another question, and {doubt}. To update rows by it, "
            'name its column with --id-column; to add them as new, give --id-column "".'
        )

    def _check_inferred_answers(self) -> None:
        """Only an upgraded index infers them, and a column of remarks looks much the same."""
        headers = self._corpus.inferred("answer")
        if headers and not all(map(ANSWER.is_named, headers)):
            some = (given.answer or "" for given in islice(self._corpus, 500))
            if not self._session.has_any_answer(some):
                raise QindexError(
                    f"The index did not record its column of answers, which may be '{headers[0]}'. "
                    'Name it with --answer-column, or give --answer-column "" if the file has none.'
                )

    def _added(self, given: Question) -> StoredRow:
        return self._counted("added", new_row(given, next(self._positions), self._free_ids))

    def _counted(self, kind: str, row: StoredRow) -> StoredRow:
        self._ids[kind].append(row.id)
        return row


def _is_export(session: Session, corpus: Corpus) -> bool:
    """Whether most of the made-up ids that it has are still those of the same questions."""
    differing: Counter[bool] = Counter()
    for batch in batched(given for given in corpus if given.id and given.question):
        stored = session.rows_by_id(given.id for given in batch)
        both = ((stored.get(given.id), given) for given in batch)
        differing.update(_differs(old, given) for old, given in both if old and old.made_up)
    return differing[False] > differing[True]


def _merged(old: StoredRow, given: Question) -> StoredRow:
    return old._replace(
        question=given.question or old.question,
        answer=old.answer if given.answer is None else given.answer or None,
        metadata={name: cell for name, cell in (old.metadata | given.metadata).items() if cell},
    )


def _cells(row: Question | StoredRow, answered: bool, columns: Sequence[str]) -> tuple[object, ...]:
    answer = (row.answer or "") if answered else None
    return row.question, answer, *(row.metadata.get(name, "") for name in columns)


def _differs(old: StoredRow, given: Question) -> bool:
    new = given.question
    return new not in (None, old.question) and normalise(new or "") != normalise(old.question)


def _unrelated(old: StoredRow, given: Question) -> bool:
    """Unlike an edit, which keeps some word that is more than a particle."""
    shared = set(normalise(old.question).split()) & set(normalise(given.question or "").split())
    return old.id.isdecimal() and all(len(word) < 4 for word in shared)
