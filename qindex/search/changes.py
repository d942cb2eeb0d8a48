"""Adding, updating and removing rows, inside a transaction."""

import json
import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import chain, count, islice
from typing import TypeAlias, TypeVar

from qindex.errors import NotFoundError, QindexError, some_names
from qindex.io.questions import Corpus, Question
from qindex.io.roles import ANSWER
from qindex.io.schema import Schema
from qindex.model.matcher import Matcher
from qindex.search.entries import SAMPLE_POSTS, Reader, Template
from qindex.stores.rows import StoredPart, StoredRow, asked_text
from qindex.stores.session import Session
from qindex.text import normalise
from qindex.types import Floats

log = logging.getLogger(__name__)

_BATCH_ROWS = 2048
_BATCH_CHARACTERS = 20_000_000
_NO_TEXT_ID = -1  # until `put` gives the row one
_OPTIONAL = "answer", "body", "url"

Row = TypeVar("Row", Question, StoredRow)
Names: TypeAlias = tuple[str, ...]
Encode: TypeAlias = Callable[[list[str]], Floats]


@dataclass(frozen=True)
class Changes:
    """The ids that were touched, and how many texts had to be encoded."""

    added: list[str]
    updated: list[str]
    unchanged: list[str]
    encoded: int
    removed: list[str] = field(default_factory=list)


def batched(rows: Iterable[Row]) -> Iterator[list[Row]]:
    batch: list[Row] = []
    characters = 0
    for row in rows:
        batch.append(row)
        characters += len(row.question or "") + len(row.answer or "") + len(row.body or "")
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


class AddedWordings:
    """Those that were added one by one, for the rows that take the place of an index's."""

    def __init__(self, session: Session | None = None) -> None:
        rows = list(session.rows_with_added_wordings()) if session else []
        self._by_id = {row.id: row for row in rows}
        self._by_question = {row.asked: row for row in rows}

    def of(self, row_id: str, given: Question) -> tuple[str, ...]:
        """They follow the question, since an id may be only the number of a row."""
        if not self._by_id:
            return ()
        old = self._by_id.get(row_id)
        if not (old and old.question == given.question):
            edited = old if old and not _unrelated(old, given) else None
            old = self._by_question.get(asked_text(given.question or "", given.body), edited)
        return old.added_wordings if old else ()


def whole_row(
    given: Question, position: int, row_id: str, made_up: bool, kept: AddedWordings
) -> StoredRow:
    """With nothing of any earlier row but the wordings that were added to it."""
    added = kept.of(row_id, given)
    return StoredRow(
        *(position, row_id, given.question or "", given.answer or None),
        {name: cell for name, cell in given.metadata.items() if cell},
        *(_NO_TEXT_ID, made_up, given.body or None, given.url or None),
        tuple(each for each in given.wordings if each not in added) if given.wordings else (),
        added,
    )


def new_row(
    given: Question, position: int, free_ids: Iterator[int], kept: AddedWordings
) -> StoredRow:
    return whole_row(given, position, given.id or str(next(free_ids)), not given.id, kept)


def reader_of(session: Session, matcher: Matcher) -> Reader:
    return Reader(matcher.normalise, Template.parse(session.meta.template))


def bodies_of(corpus: Corpus) -> Iterator[str]:
    """A sample from all over it, since a site's template changes with the years."""
    step = max(1, len(corpus) // (2 * SAMPLE_POSTS))
    rows = islice(corpus, 0, None, step) if corpus.headers("body") else ()
    bodies = [given.body for given in rows if given.body]
    return iter(bodies[::2] + bodies[1::2])


def reader_for(session: Session, matcher: Matcher, corpus: Corpus) -> Reader:
    """For a corpus that is on its way in. The template is learnt again as the posts double."""
    old = Template.parse(session.meta.template)
    if corpus.headers("body") and 2 * old.posts <= SAMPLE_POSTS:
        stored = (row.body or "" for row in islice(session.posts(), SAMPLE_POSTS))
        bodies = dict.fromkeys(chain(stored, bodies_of(corpus)))
        if len(bodies) >= max(1, 2 * old.posts):
            new = Template.learn(bodies)
            session.update_meta(template=new.stored())
            for rows in batched(session.posts() if list(new.pieces) != list(old.pieces) else ()):
                put(session, rows, reader_of(session, matcher), matcher.encode)
    return reader_of(session, matcher)


def record_schema(session: Session, corpus: Corpus, schema: Schema) -> None:
    session.update_meta(
        schema=schema.stored(),
        columns=json.dumps(corpus.schema.metadata),
        next_id=str(max(int(session.meta.next_id), corpus.next_id)),
    )


def put(session: Session, rows: Sequence[StoredRow], reader: Reader, encode: Encode) -> None:
    """Store rows at their positions. Only new texts are encoded."""
    read = {row.position: reader.read(row.question, row.body, row.wordings) for row in rows}
    texts = [text for main, parts in read.values() for text in (main, *(p.text for p in parts))]
    ids = session.text_ids(texts)
    if new := [text for text in dict.fromkeys(texts) if text not in ids]:
        ids |= session.add_texts(new, encode(new))
    session.put_rows(
        (row._replace(text_id=ids[read[row.position][0]]) for row in rows),
        (
            StoredPart(position, ids[part.text], part.fragment, part.shown)
            for position, (_, parts) in read.items()
            for part in parts
        ),
    )
    made_up = (int(row.id) + 1 for row in rows if row.made_up)
    session.update_meta(next_id=str(max([int(session.meta.next_id), *made_up])))


def remove(session: Session, ids: Sequence[str]) -> None:
    rows = session.rows_by_id(ids)
    if unknown := [row_id for row_id in ids if row_id not in rows]:
        raise NotFoundError(
            f"No question has the id {some_names(unknown)}, so nothing was removed. Check the ids."
        )
    session.delete_rows(rows.values())


def row_with(session: Session, row_id: str) -> StoredRow:
    if not (row := session.rows_by_id([row_id]).get(row_id)):
        raise NotFoundError(f"No question has the id {row_id[:60]!r}. Check the id.")
    return row


def add_wordings(session: Session, matcher: Matcher, row_id: str, new: Sequence[str]) -> Changes:
    old, first_text_id = row_with(session, row_id), session.meta.next_text
    added = dict.fromkeys([*old.added_wordings, *(each for each in new if each != old.question)])
    given = tuple(each for each in old.given_wordings if each not in added)
    row = old._replace(given_wordings=given, added_wordings=tuple(added))
    if row == old:
        return Changes([], [], [row_id], 0)
    put(session, [row], reader_of(session, matcher), matcher.encode)
    return Changes([], [row_id], [], session.meta.next_text - first_text_id)


def remove_wording(session: Session, matcher: Matcher, row_id: str, wording: str) -> None:
    old, text = row_with(session, row_id), normalise(wording)
    given, added = (
        tuple(each for each in wordings if normalise(each) != text)
        for wordings in (old.given_wordings, old.added_wordings)
    )
    if (row := old._replace(given_wordings=given, added_wordings=added)) == old:
        raise NotFoundError(f"The question {row_id[:60]!r} has no such wording. Check its text.")
    put(session, [row], reader_of(session, matcher), matcher.encode)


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
        self._reader = reader_of(session, matcher)
        self._moved: list[str] = []
        self._unknown: list[str] = []

    def run(self, advance: Callable[[int], object]) -> Changes:
        session, corpus, first_text_id = self._session, self._corpus, self._session.meta.next_text
        self._check_inferred_answers()
        record_schema(session, corpus, schema_of(session) if self._by_hand else self._schema)
        self._reader = reader_for(session, self._matcher, corpus)
        # Rows with ids go first, since they may change a row that one without would repeat.
        for has_id, rows_for in ((True, self._by_id), (False, self._by_content)):
            for batch in batched(given for given in corpus if bool(given.id) == has_id):
                put(session, list(rows_for(batch)), self._reader, self._matcher.encode)
                advance(len(batch))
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
            elif (row := _merged(old, given, self._by_hand)) == old:
                self._counted("unchanged", old)
            else:
                self._check_id(old, given)
                yield self._counted("updated", row)

    def _by_content(self, batch: list[Question]) -> Iterator[StoredRow]:
        """A row with no id never changes one that is there, and is new unless it repeats one."""
        compared = [] if self._by_hand else batch
        texts = [self._reader.read(given.question or "", given.body)[0] for given in compared]
        stored = self._session.rows_of_all(self._session.text_ids(texts).values())
        earlier = [row for row in reversed(stored) if row.position <= self._last_before]

        @cache
        def rows_by_cells(fields: Names, columns: Names) -> dict[tuple[object, ...], StoredRow]:
            return {_cells(row, fields, columns): row for row in earlier}

        for given in batch:
            fields = tuple(name for name in _OPTIONAL if getattr(given, name) is not None)
            names = fields, tuple(given.metadata)
            if twin := rows_by_cells(*names).get(_cells(given, *names)):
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
        row_id = given.id or str(next(self._free_ids))
        empty = StoredRow(next(self._positions), row_id, "", None, {}, _NO_TEXT_ID, not given.id)
        return self._counted("added", _merged(empty, given, self._by_hand))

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


def _merged(old: StoredRow, given: Question, by_hand: bool) -> StoredRow:
    """Wordings that are given by hand are the whole list. A file's leave the added ones."""
    row = old._replace(
        question=given.question or old.question,
        metadata={name: cell for name, cell in (old.metadata | given.metadata).items() if cell},
        answer=old.answer if given.answer is None else given.answer or None,
        body=old.body if given.body is None else given.body or None,
        url=old.url if given.url is None else given.url or None,
    )
    if given.wordings in (None, old.wordings):
        return row
    added = tuple(given.wordings or ()) if by_hand else old.added_wordings
    from_file = tuple(each for each in given.wordings or () if each not in added)
    return row._replace(given_wordings=from_file, added_wordings=added)


def _cells(row: Question | StoredRow, fields: Names, columns: Names) -> tuple[object, ...]:
    cells = (getattr(row, name) or "" for name in fields)
    return row.question, *cells, *(row.metadata.get(name, "") for name in columns)


def _differs(old: StoredRow, given: Question) -> bool:
    new = given.question
    return new not in (None, old.question) and normalise(new or "") != normalise(old.question)


def _unrelated(old: StoredRow, given: Question) -> bool:
    """Unlike an edit, which keeps some word that is more than a particle."""
    shared = set(normalise(old.question).split()) & set(normalise(given.question or "").split())
    return old.id.isdecimal() and all(len(word) < 4 for word in shared)
