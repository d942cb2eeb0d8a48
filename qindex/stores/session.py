"""One transaction on an index, in the SQL that SQLite and PostgreSQL share.

A `text` is a question once it is normalised. Rows that share one share its id and its vector, and
a text id is never used twice. In the tables it is `texts.number`, `questions.text` for a row's
main one, and `parts.text` for its others.
"""

import json
import threading
import uuid
from abc import abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from functools import cached_property
from itertools import islice
from typing import Any, ClassVar, NamedTuple, TypeVar, cast

import numpy as np
from cachetools import LRUCache, cached

from qindex.errors import DamagedError, QindexError
from qindex.stores import lasting, terms
from qindex.stores.rows import ID_FIELD, Cells, Filter, StoredPart, StoredRow
from qindex.stores.term_tables import TermTables
from qindex.stores.verdicts import VerdictTable
from qindex.types import Floats, Integers

INDEX_FORMAT = 3
FEW_TEXTS = 4096  # a filter that leaves no more has each of them measured
ROW_COLUMNS = (
    *("position", "id", "question", "answer", "metadata", "text", "made_up"),
    *("body", "url", "given_wordings", "added_wordings"),
)
PARTS = """position bigint, text bigint, fragment boolean not null, shown text not null,
           primary key (position, text)"""

_AT_ONCE = 4096
_PAGE_ROWS = 512
# The columns that format 2 lacks: each one's table, type, and value in an upgraded index.
_SINCE_FORMAT_2 = {
    "schema": ("about", "text", "''"),
    "vector_size": ("about", "integer", "0"),
    "template": ("about", "text", "''"),
    "made_up": ("questions", "boolean", "false"),
    **dict.fromkeys(ROW_COLUMNS[7:], ("questions", "text", "null")),
}

Parsed = TypeVar("Parsed")
Function = TypeVar("Function", bound=Callable[..., object])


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
    template: str = ""  # the text that many of its posts share, as JSON


class StoredModel(NamedTuple):
    """A store never looks inside either."""

    settings: str
    weights: bytes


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


class Session(VerdictTable, TermTables):
    CELL: ClassVar[str]  # SQL for this metadata column's cell, or ""

    def __init__(self, location: str, stored_format: int) -> None:
        self.location, self.format = location, stored_format
        self.removed: dict[str, int] = {}  # questions deleted or overwritten: their text ids
        self._edited: dict[str, str] = {}  # of those, the posts that only got another body
        self._left_texts: set[int] = set()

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
    def _postings(
        self, queries: Sequence[terms.Query], limit: int | None, numbers: range
    ) -> list[Integers]: ...

    def postings(
        self, queries: Sequence[terms.Query], limit: int, where: Filter, numbers: range
    ) -> list[list[int]]:
        """For each query, the first texts or answers among `numbers` that hold all of its words."""
        held = self._postings(queries, None if where else limit, numbers)
        if where:
            allowed = np.concatenate([self.text_ids_where(where), -self.positions_where(where)])
            held = [each[np.isin(each, allowed)][:limit] for each in held]
        return [each.tolist() for each in held]

    def keyword_search(self, texts: Iterable[str], count: int, where: Filter) -> list[list[int]]:
        """For each text, the ids of up to `count` that best share its words, and some answers."""
        return [terms.keyword_search(self, terms.words_of(text), count, where) for text in texts]

    def index_terms(self) -> None:
        """Of every text and answer, in the new tables of an index that is being upgraded."""
        for start in range(0, self.meta.next_text, _AT_ONCE):
            self.add_terms(self.texts(range(start, start + _AT_ONCE)))
        answered = self._paged("answer is not null")
        while rows := list(islice(answered, _AT_ONCE)):
            self._add_answers(rows)

    def upgrade(self) -> None:
        """From format 2."""
        for column, (table, kind, value) in _SINCE_FORMAT_2.items():
            default = "" if value == "null" else f"not null default {value}"
            self.run(f"alter table {table} add {column} {kind} {default}")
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
        """Those of the rows that meet it, their parts' too."""
        return self._where(*where.items())[0]

    def positions_where(self, where: Filter) -> Integers:
        return self._where(*where.items())[1]

    @cached_by_revision(16)
    def _where(self, *where: tuple[str, Cells]) -> tuple[Integers, Integers]:
        test, parameters = self.row_test(dict(where))
        found = self.run(f"select text, position from questions where {test}", *parameters)
        text_ids, positions = np.array(found, dtype=np.int64).reshape(-1, 2).T
        if self.has_parts:
            parts = np.array(self.run("select text, position from parts"), dtype=np.int64)
            text_ids = np.concatenate([text_ids, parts[np.isin(parts[:, 1], positions), 0]])
        return np.unique(text_ids), positions

    def add_texts(self, texts: Sequence[str], vectors: Floats) -> dict[str, int]:
        """Gives their ids."""
        by_id = dict(enumerate(texts, self.meta.next_text))
        rows = zip(by_id, texts, self.pack(vectors), strict=True)
        self.run_each("insert into texts (number, canonical, vector) values (?, ?, ?)", rows)
        self.add_terms(by_id)
        self.update_meta(next_text=self.meta.next_text + len(texts))
        return {text: text_id for text_id, text in by_id.items()}

    def drop_unused(self, text_ids: Iterable[int]) -> None:
        sql = f"""delete from texts where number {self.IN_LIST}
                  and not exists (select 1 from questions where text = number)
                  and not exists (select 1 from parts where text = number) returning number"""
        if dropped := self.run(sql, self.listed(text_ids)):
            self.drop_terms([text_id for (text_id,) in dropped])
            self.update_meta(removed_texts=self.meta.removed_texts + len(dropped))

    # Parts

    @property
    def has_parts(self) -> bool:
        return self.format > 2 and bool(self.run("select 1 from parts limit 1"))

    def parts_with(self, text_ids: Iterable[int]) -> list[tuple[StoredPart, int]]:
        """Each with the id of its row's main text."""
        sql = f"""select position, parts.text, fragment, shown, questions.text
                  from parts join questions using (position)
                  where parts.text {self.IN_LIST} order by position, parts.text"""
        found = self.run(sql, self.listed(text_ids)) if self.format > 2 else []
        return [
            (StoredPart(at, id, bool(kind), shown), main) for at, id, kind, shown, main in found
        ]

    def entries_where(self, where: Filter) -> list[int]:
        """The ids of the main texts of the rows that meet it, in order."""
        test, parameters = self.row_test(where)
        sql = f"select distinct text from questions where {test} order by text"
        return [text_id for (text_id,) in self.run(sql, *parameters)]

    def wordings_where(self, where: Filter) -> list[tuple[int, int]]:
        """For each wording of those rows, the id of the row's main text and its own."""
        test, parameters = self.row_test(where)
        sql = f"""select questions.text, parts.text from parts join questions using (position)
                  where not fragment and {test}"""
        return self.run(sql, *parameters) if self.format > 2 else []

    def main_text_ids(self, text_ids: Iterable[int]) -> set[int]:
        """Those of them that are some row's main text."""
        sql = f"""select number from texts where number {self.IN_LIST}
                  and exists (select 1 from questions where text = number)"""
        return {text_id for (text_id,) in self.run(sql, self.listed(text_ids))}

    # Rows

    def cells(self, column: str) -> list[str]:
        """Each distinct value of a column."""
        cell, parameters = self._cell(column)
        return [
            value for (value,) in self.run(f"select distinct {cell} from questions", *parameters)
        ]

    def any_cell_starts(self, column: str, start: str) -> bool:
        """Among the first rows, and the last."""
        cell, parameters = self._cell(column)
        sql = f"select {cell} from questions order by position {{}} limit {_PAGE_ROWS}"
        found = (self.run(sql.format(order), *parameters) for order in ("asc", "desc"))
        return any(value.startswith(start) for rows in found for (value,) in rows)

    def row_test(self, where: Filter) -> tuple[str, list[object]]:
        """SQL, and its parameters."""
        tests = [self._cell_test(column, cells) for column, cells in where.items()]
        sql = " and ".join(test for test, _ in tests) or "true"
        return sql, [parameter for _, parameters in tests for parameter in parameters]

    def rows_of(
        self, text_id: int, limit: int, where: Filter, *, answered: bool = False
    ) -> list[StoredRow]:
        """Those whose main text it is."""
        test = "text = ?" + " and answer is not null" * answered
        if not where:
            return self._rows(f"{test} order by position limit ?", text_id, limit)
        # Not in SQL, since a filter may hold far more values than a text has rows.
        return list(islice((row for row in self._paged(test, text_id) if row.meets(where)), limit))

    def rows_at(self, positions: Iterable[int]) -> dict[int, StoredRow]:
        rows = self._rows(f"position {self.IN_LIST}", self.listed(positions))
        return {row.position: row for row in rows}

    def posts(self) -> Iterator[StoredRow]:
        """The rows that have a body."""
        return self._paged(f"{self._column('body')} is not null")

    def rows_with_added_wordings(self) -> Iterator[StoredRow]:
        return self._paged(f"{self._column('added_wordings')} is not null")

    def rows_of_all(self, text_ids: Iterable[int]) -> list[StoredRow]:
        return self._rows(f"text {self.IN_LIST} order by position", self.listed(text_ids))

    def rows_by_id(self, ids: Iterable[str]) -> dict[str, StoredRow]:
        return {row.id: row for row in self._rows(f"id {self.IN_LIST}", self.listed(ids))}

    def all_rows(self) -> Iterator[StoredRow]:
        return self._paged("true")

    def ids(self) -> Iterator[tuple[int, str]]:
        """Each row's position and id."""
        sql = "select position, id from questions where position > ? order by position limit ?"
        position = 0
        while found := self.run(sql, position, _AT_ONCE):
            yield from found
            position = found[-1][0]

    def last_position(self) -> int:
        return int(self.one("select coalesce(max(position), 0) from questions")[0])

    def has_given_ids(self) -> bool:
        return bool(self.run("select 1 from questions where not made_up limit 1"))

    def has_any_answer(self, answers: Iterable[str]) -> bool:
        sql = f"select 1 from questions where answer {self.IN_LIST} limit 1"
        return bool(self.run(sql, self.listed(answers)))

    def put_rows(self, rows: Iterable[StoredRow], parts: Iterable[StoredPart]) -> None:
        """Each takes the place of any row at its position, and `parts` that of its parts."""
        placed = {row.position: row for row in rows}
        before = self.rows_at(placed)
        self._vacate(before.values(), placed)
        updates = ", ".join(f"{column} = excluded.{column}" for column in ROW_COLUMNS[1:])
        self.run_each(
            f"""insert into questions ({", ".join(ROW_COLUMNS)})
                values ({", ".join("?" * len(ROW_COLUMNS))})
                on conflict (position) do update set {updates}""",
            (row.stored() for row in placed.values()),
        )
        self.run_each("insert into parts values (?, ?, ?, ?)", parts)
        self._add_answers(
            row for at, row in placed.items() if at not in before or before[at].answer != row.answer
        )

    def delete_rows(self, rows: Collection[StoredRow]) -> None:
        self._vacate(rows, {})
        positions = self.listed(row.position for row in rows)
        self.run(f"delete from questions where position {self.IN_LIST}", positions)

    def keep_only_texts(self) -> None:
        answers = self.run("select number from text_terms where number < 0")
        self.drop_terms([number for (number,) in answers])
        for table in ("questions", "parts", "verdicts"):
            self.run(f"delete from {table}")

    def finish(self) -> None:
        """The end of every change."""
        if self._left_texts:  # only now, for a later row may have taken one over
            self.drop_unused(self._left_texts)
        self.move_verdicts(self._edited)
        self.forget_verdicts(self.removed, self._still_asked())
        if not self.keeps_revision:
            self.update_meta(revision=uuid.uuid4().hex)

    def _vacate(self, rows: Collection[StoredRow], successors: Mapping[int, StoredRow]) -> None:
        if not rows:
            return
        sql = f"delete from parts where position {self.IN_LIST} returning text"
        parts = self.run(sql, self.listed(row.position for row in rows))
        self._left_texts.update((row.text_id for row in rows), (text_id for (text_id,) in parts))
        answers = []
        for old in rows:
            new = successors.get(old.position)
            if old.answer and not (new and new.answer == old.answer):
                answers.append(-old.position)
            if not (new and new.question == old.question):
                self.removed |= dict.fromkeys([old.asked, old.question], old.text_id)
            elif new.body != old.body:
                self.removed[old.asked] = old.text_id
                self._edited[old.asked] = new.asked
        if answers:
            self.drop_terms(answers)

    def _add_answers(self, rows: Iterable[StoredRow]) -> None:
        if answers := {-row.position: terms.searched(row.answer) for row in rows if row.answer}:
            self.add_terms(answers)

    def _still_asked(self) -> Iterator[str]:
        """All that may be a spelling of something removed."""
        yield from (row.asked for row in self.rows_of_all(set(self.removed.values())))
        sql = f"select distinct question from questions where question {self.IN_LIST}"
        yield from (title for (title,) in self.run(sql, self.listed(self.removed)))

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
        found = self.run(f"select {self._row_columns} from questions where {test}", *parameters)
        return [
            StoredRow._make(
                [*row[:4], self._metadata(row[4]), row[5], bool(row[6]), row[7], row[8]]
                + [tuple(self._parsed(each, list)) if each else () for each in row[9:]]
            )
            for row in found
        ]

    @property
    def _row_columns(self) -> str:
        columns = ", ".join(map(self._column, ROW_COLUMNS))
        return columns.replace("metadata", "cast(metadata as text)")

    def _column(self, name: str) -> str:
        return _SINCE_FORMAT_2[name][2] if self.format == 2 and name in _SINCE_FORMAT_2 else name

    def _metadata(self, stored: str) -> dict[str, str]:
        cells = {} if stored == "{}" else self._parsed(stored, dict)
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
