"""One transaction on an index, in the SQL that SQLite and PostgreSQL share.

A `text` is a question once it is normalised. Rows that share one share its id and its vector, and
a text id is never used twice. In the tables it is `texts.number` and `questions.text`.
"""

import json
import threading
import uuid
from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from functools import cached_property
from itertools import islice
from typing import Any, ClassVar, NamedTuple, TypeAlias, TypeVar, cast

import numpy as np
from cachetools import LRUCache, cached

from qindex.errors import DamagedError, QindexError
from qindex.stores import lasting, terms
from qindex.stores.verdicts import VerdictTable
from qindex.types import Floats, Integers

INDEX_FORMAT = 3
FEW_TEXTS = 4096  # a filter that leaves no more has each of them measured
ID_FIELD = ""  # in a filter, for the rows' own ids: no metadata column has an empty name

_AT_ONCE = 4096
_PAGE_ROWS = 512
# The columns that format 2 lacks: each one's table, type, and value in an upgraded index.
_SINCE_FORMAT_2 = {
    "schema": ("about", "text", "''"),
    "vector_size": ("about", "integer", "0"),
    "made_up": ("questions", "boolean", "false"),
}

Parsed = TypeVar("Parsed")
Function = TypeVar("Function", bound=Callable[..., object])


class Cells(NamedTuple):
    """What a column may hold: one of these values or, if `negated`, any other."""

    values: frozenset[str]
    negated: bool = False

    def allow(self, cell: str) -> bool:
        return (cell in self.values) != self.negated


Filter: TypeAlias = Mapping[str, Cells]  # by column


@dataclass(frozen=True)
class IndexMeta:
    """The metadata of the index itself: the one row of the table `about`."""

    revision: str  # a new one with every change
    built: str
    fingerprint: str
    next_id: str = "1"  # as text, since a user's id may be any number
    next_text: int = 0
    columns: str = "[]"  # of the rows' metadata, as JSON
    snapshot: str = ""  # it names the FAISS file
    snapshot_end: int = 0  # which has the texts whose ids are below this
    removed_texts: int = 0  # and at most this many that are gone
    schema: str = ""  # how files are read, as JSON; empty if upgraded from format 2
    vector_size: int = 0  # likewise 0


class StoredModel(NamedTuple):
    """A store never looks inside either."""

    settings: str
    weights: bytes


class StoredRow(NamedTuple):
    position: int
    id: str
    question: str
    answer: str | None
    metadata: dict[str, str]
    text_id: int
    made_up: bool = False  # the id, by qindex

    def stored(self) -> tuple[object, ...]:
        return *self[:4], json.dumps(self.metadata, ensure_ascii=False), *self[5:]

    def meets(self, where: Filter) -> bool:
        return all(
            cells.allow(self.id if column == ID_FIELD else self.metadata.get(column, ""))
            for column, cells in where.items()
        )


class Counts(NamedTuple):
    rows: int
    texts: int
    answers: int
    verdicts: int


def check_format(location: str, stored: int) -> None:
    if stored > INDEX_FORMAT:
        raise QindexError(
            f"The index at {location} has format {stored}, and this qindex reads up to "
            f"{INDEX_FORMAT}. Upgrade qindex."
        )


def cached_by_revision(size: int) -> Callable[[Function], Function]:
    """Cache a function of a session, by the index's revision and the other arguments."""
    cache = cached(
        LRUCache(size), lambda first, *rest: (first.meta.revision, rest), threading.Lock()
    )
    return cast("Callable[[Function], Function]", cache)


class Session(VerdictTable):
    CELL: ClassVar[str]  # SQL for this metadata column's cell, or ""

    def __init__(self, location: str, stored_format: int) -> None:
        self.location, self.format = location, stored_format
        self.removed: dict[str, int] = {}  # questions deleted or overwritten: their text ids

    @abstractmethod
    def pack(self, vectors: Floats) -> Iterable[object]: ...

    @abstractmethod
    def unpack(self, stored: Sequence[Any]) -> Floats: ...

    @abstractmethod
    def nearest(
        self, vectors: Floats, count: int, where: Filter, radius: float | None = None
    ) -> Integers:
        """(vectors, count) text ids, nearest first, with -1 where there are too few.

        It may save time by missing those whose squared distance is over `radius`.
        """

    @abstractmethod
    def _postings(self, queries: Sequence[terms.Query], limit: int | None) -> list[Integers]: ...

    def postings(
        self, queries: Sequence[terms.Query], limit: int, where: Filter
    ) -> list[list[int]]:
        """For each query, the ids of the first texts that hold all of its words."""
        held = self._postings(queries, None if where else limit)
        if where:
            allowed = self.text_ids_where(where)
            held = [each[np.isin(each, allowed)][:limit] for each in held]
        return [each.tolist() for each in held]

    def keyword_search(self, texts: Iterable[str], count: int, where: Filter) -> list[list[int]]:
        """For each text, the ids of up to `count` that best share its words, the best first.

        Format 2 has no index of words, so there are none until it is upgraded.
        """
        return [
            [] if self.format == 2 else terms.keyword_search(self, text, count, where)
            for text in texts
        ]

    def index_terms(self) -> None:
        """Of every text, in the new tables of an index that is being upgraded."""
        for start in range(0, self.meta.next_text, _AT_ONCE):
            self._add_terms(self.texts(range(start, start + _AT_ONCE)))

    def upgrade(self) -> None:
        """From format 2."""
        for column, (table, kind, value) in _SINCE_FORMAT_2.items():
            self.run(f"alter table {table} add {column} {kind} not null default {value}")
        self.run("drop table words")
        lasting.upgrade(self, INDEX_FORMAT)

    @cached_property
    def meta(self) -> IndexMeta:
        columns = ", ".join(self._column(field.name) for field in fields(IndexMeta))
        return IndexMeta(*self.one(f"select {columns} from about"))

    @cached_property
    def columns(self) -> list[str]:
        return list(self._parsed(self.meta.columns, list))

    def update_meta(self, **changes: Any) -> None:
        self.meta = replace(self.meta, **changes)
        vars(self).pop("columns", None)
        settings = ", ".join(f"{name} = ?" for name in changes)
        self.run(f"update about set {settings}", *changes.values())

    def model_settings(self) -> str:
        return str(self.one("select settings from model")[0])

    def model(self) -> StoredModel:
        return StoredModel(*self.one("select settings, weights from model"))

    def set_model_settings(self, settings: str) -> None:
        self.run("update model set settings = ?", settings)

    def counts(self) -> Counts:
        sql = """select count(*), count(distinct text), count(answer),
                        (select count(*) from verdicts) from questions"""
        return Counts(*self.one(sql))

    # Texts

    def text_ids(self, texts: Iterable[str]) -> dict[str, int]:
        sql = f"select canonical, number from texts where canonical {self.IN_LIST}"
        return dict(self.run(sql, self.listed(texts)))

    def texts(self, text_ids: Iterable[int]) -> dict[int, str]:
        sql = f"select number, canonical from texts where number {self.IN_LIST}"
        return dict(self.run(sql, self.listed(text_ids)))

    def vectors(self, text_ids: Integers) -> Floats:
        distinct, places = np.unique(text_ids, return_inverse=True)
        sql = f"select vector from texts where number {self.IN_LIST} order by number"
        stored = [vector for (vector,) in self.run(sql, self.listed(distinct.tolist()))]
        if len(stored) < len(distinct):
            raise DamagedError(self.location, "a question has lost its vector")
        return self.unpack(stored)[places]

    def vectors_between(self, start: int, end: int) -> Iterator[tuple[Integers, Floats]]:
        """Text ids and their vectors, some thousands at a time."""
        sql = "select number, vector from texts where number >= ? and number < ? order by number"
        for low in range(start, end, _AT_ONCE):
            if found := self.run(sql, low, min(end, low + _AT_ONCE)):
                text_ids, stored = zip(*found, strict=True)
                yield np.array(text_ids), self.unpack(stored)

    def text_ids_from(self, start: int, limit: int) -> list[int]:
        sql = "select number from texts where number >= ? order by number limit ?"
        return [text_id for (text_id,) in self.run(sql, start, limit)]

    def repeated_text_ids(self, start: int, end: int) -> list[int]:
        sql = """select text from questions where text >= ? and text < ?
                 group by text having count(*) > 1"""
        return [text_id for (text_id,) in self.run(sql, start, end)]

    def text_ids_where(self, where: Filter) -> Integers:
        return self._text_ids_where(*where.items())

    @cached_by_revision(16)
    def _text_ids_where(self, *where: tuple[str, Cells]) -> Integers:
        test, parameters = self.row_test(dict(where))
        found = self.run(f"select text from questions where {test}", *parameters)
        return np.unique(np.array(found, dtype=np.int64))

    def add_texts(self, texts: Sequence[str], vectors: Floats) -> dict[str, int]:
        """Gives their ids."""
        by_id = dict(enumerate(texts, self.meta.next_text))
        rows = zip(by_id, texts, self.pack(vectors), strict=True)
        self.run_each("insert into texts (number, canonical, vector) values (?, ?, ?)", rows)
        self._add_terms(by_id)
        self.update_meta(next_text=self.meta.next_text + len(texts))
        return {text: text_id for text_id, text in by_id.items()}

    def drop_unused(self, text_ids: Iterable[int]) -> None:
        sql = f"""delete from texts where number {self.IN_LIST}
                  and not exists (select 1 from questions where text = number) returning number"""
        if dropped := self.run(sql, self.listed(text_ids)):
            self._drop_terms([text_id for (text_id,) in dropped])
            self.update_meta(removed_texts=self.meta.removed_texts + len(dropped))

    # Terms

    def term_counts(self, wanted: Iterable[str]) -> dict[str, int]:
        sql = f"select term, texts from term_counts where term {self.IN_LIST}"
        return dict(self.run(sql, self.listed(wanted)))

    def terms(self, text_ids: Iterable[int]) -> dict[int, str]:
        sql = f"select number, terms from text_terms where number {self.IN_LIST}"
        return dict(self.run(sql, self.listed(text_ids)))

    def _add_terms(self, texts: Mapping[int, str]) -> None:
        rows = [(text_id, terms.terms_of(text)) for text_id, text in sorted(texts.items())]
        self.run_each("insert into text_terms (number, terms) values (?, ?)", rows)
        self._count_terms((held for _, held in rows), +1)

    def _drop_terms(self, text_ids: list[int]) -> None:
        sql = f"delete from text_terms where number {self.IN_LIST} returning terms"
        fewer = self._count_terms((held for (held,) in self.run(sql, self.listed(text_ids))), -1)
        self.run(
            f"delete from term_counts where term {self.IN_LIST} and texts = 0", self.listed(fewer)
        )

    def _count_terms(self, texts: Iterable[str], sign: int) -> Iterable[str]:
        counts = Counter(" ".join(texts).split())
        self.run_each(
            """insert into term_counts (term, texts) values (?, ?)
               on conflict (term) do update set texts = term_counts.texts + excluded.texts""",
            ((term, sign * count) for term, count in sorted(counts.items())),
        )
        return counts

    # Rows

    def cells(self, column: str) -> list[str]:
        """Each distinct value of a column."""
        cell, parameters = self._cell(column)
        return [
            value for (value,) in self.run(f"select distinct {cell} from questions", *parameters)
        ]

    def row_test(self, where: Filter) -> tuple[str, list[object]]:
        """SQL, and its parameters."""
        tests = [self._cell_test(column, cells) for column, cells in where.items()]
        sql = " and ".join(test for test, _ in tests) or "true"
        return sql, [parameter for _, parameters in tests for parameter in parameters]

    def rows_of(self, text_id: int, limit: int, where: Filter) -> list[StoredRow]:
        if not where:
            return self._rows("text = ? order by position limit ?", text_id, limit)
        # Not in SQL, since a filter may hold far more values than a text has rows.
        allowed = (row for row in self._paged("text = ?", text_id) if row.meets(where))
        return list(islice(allowed, limit))

    def rows_of_all(self, text_ids: Iterable[int]) -> list[StoredRow]:
        return self._rows(f"text {self.IN_LIST} order by position", self.listed(text_ids))

    def rows_by_id(self, ids: Iterable[str]) -> dict[str, StoredRow]:
        return {row.id: row for row in self._rows(f"id {self.IN_LIST}", self.listed(ids))}

    def all_rows(self) -> Iterator[StoredRow]:
        return self._paged("true")

    def last_position(self) -> int:
        return int(self.one("select coalesce(max(position), 0) from questions")[0])

    def has_given_ids(self) -> bool:
        return bool(self.run("select 1 from questions where not made_up limit 1"))

    def has_any_answer(self, answers: Iterable[str]) -> bool:
        sql = f"select 1 from questions where answer {self.IN_LIST} limit 1"
        return bool(self.run(sql, self.listed(answers)))

    def put_rows(self, rows: Iterable[StoredRow]) -> None:
        """Each takes the place of any row at its position."""
        placed = {row.position: row for row in rows}
        sql = f"select position, question, text from questions where position {self.IN_LIST}"
        for position, question, text_id in self.run(sql, self.listed(placed)):
            if question != placed[position].question:
                self.removed[question] = text_id
        self.run_each(
            """insert into questions (position, id, question, answer, metadata, text, made_up)
               values (?, ?, ?, ?, ?, ?, ?) on conflict (position) do update set
                 id = excluded.id, question = excluded.question, answer = excluded.answer,
                 metadata = excluded.metadata, text = excluded.text, made_up = excluded.made_up""",
            (row.stored() for row in placed.values()),
        )

    def delete_rows(self, ids: Iterable[str]) -> None:
        sql = f"delete from questions where id {self.IN_LIST} returning question, text"
        self.removed.update(self.run(sql, self.listed(ids)))

    def keep_only_texts(self) -> None:
        self.run("delete from questions")
        self.run("delete from verdicts")

    def finish(self) -> None:
        """The end of every change."""
        if self.removed:
            others = self.rows_of_all(set(self.removed.values()))
            self.forget_verdicts(self.removed, (row.question for row in others))
        if not self.keeps_revision:
            self.update_meta(revision=uuid.uuid4().hex)

    def _cell(self, column: str) -> tuple[str, list[object]]:
        return ("id", []) if column == ID_FIELD else (self.CELL, [column])

    def _cell_test(self, column: str, cells: Cells) -> tuple[str, list[object]]:
        cell, parameters = self._cell(column)
        sql = f"{'not ' * cells.negated}({cell} {self.IN_LIST})"
        return sql, [*parameters, self.listed(cells.values)]

    def _paged(self, test: str, *parameters: object) -> Iterator[StoredRow]:
        sql, position = f"{test} and position > ? order by position limit {_PAGE_ROWS}", 0
        while True:
            yield from (rows := self._rows(sql, *parameters, position))
            if len(rows) < _PAGE_ROWS:
                return
            position = rows[-1].position

    def _rows(self, test: str, *parameters: object) -> list[StoredRow]:
        made_up = self._column("made_up")
        columns = f"position, id, question, answer, cast(metadata as text), text, {made_up}"
        found = self.run(f"select {columns} from questions where {test}", *parameters)
        return [
            StoredRow._make([*row[:4], self._metadata(row[4]), row[5], bool(row[6])])
            for row in found
        ]

    def _column(self, name: str) -> str:
        return _SINCE_FORMAT_2[name][2] if self.format == 2 and name in _SINCE_FORMAT_2 else name

    def _metadata(self, stored: str) -> dict[str, str]:
        cells = self._parsed(stored, dict)
        return {name: cells[name] for name in self.columns if name in cells}

    def _parsed(self, stored: str, kind: type[Parsed]) -> Parsed:
        with suppress(ValueError, TypeError):
            if isinstance(parsed := json.loads(stored), kind):
                return parsed
        raise DamagedError(self.location, "some metadata cannot be read")

    def one(self, sql: str) -> tuple[Any, ...]:
        rows = self.run(sql)
        if not rows:
            raise DamagedError(self.location, "a table is empty")
        return tuple(rows[0])
