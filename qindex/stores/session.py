"""One transaction on an index, in the SQL that SQLite and PostgreSQL share.

A `text` is a distinct form that the model reads. Rows that share one share its number and its
vector, and a number is never used twice.
"""

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, TypeAlias

import numpy as np

from qindex.errors import DamagedError, QindexError
from qindex.model.saved import SavedModel
from qindex.text import normalise
from qindex.types import Floats, Integers

INDEX_FORMAT = 2
FEW_TEXTS = 4096  # a filter that leaves no more has each of them measured
ID_FIELD = ""  # in a filter, for the rows' own ids: no metadata column has an empty name

Filter: TypeAlias = Mapping[str, Sequence[str]]  # each column must have one of its values

_AT_ONCE = 4096
_ROW = "position, id, question, answer, cast(metadata as text), text"


@dataclass(frozen=True)
class About:
    revision: str  # a new one with every change
    built: str
    fingerprint: str
    next_id: str = "1"  # as text, since a user's id may be any number
    next_text: int = 0
    columns: str = "[]"  # of the metadata, as JSON
    snapshot: str = ""  # it names the FAISS file
    snapshot_end: int = 0  # which has the texts numbered below this
    removed_texts: int = 0  # and at most this many that are gone


class StoredRow(NamedTuple):
    position: int
    id: str
    question: str
    answer: str | None
    metadata: dict[str, str]
    text: int

    def stored(self) -> tuple[object, ...]:
        return *self[:4], json.dumps(self.metadata, ensure_ascii=False), self.text


class Verdict(NamedTuple):
    question1: str
    question2: str
    duplicate: bool


def question_key(question: str) -> str:
    """What a verdict is filed under. It suits any model, and any length suits an SQL index."""
    return hashlib.blake2b(normalise(question).encode(), digest_size=16).hexdigest()


def check_format(location: str, stored: int) -> None:
    if stored > INDEX_FORMAT:
        raise QindexError(
            f"The index at {location} has format {stored}, and this qindex reads up to "
            f"{INDEX_FORMAT}. Upgrade qindex."
        )


class Session(ABC):
    AMONG: ClassVar[str]  # SQL for "is in this list"

    def __init__(self, location: str, stored_format: int) -> None:
        self.location, self.format = location, stored_format

    @abstractmethod
    def run(self, sql: str, *parameters: object) -> list[Any]: ...

    @abstractmethod
    def run_each(self, sql: str, rows: Iterable[Sequence[object]]) -> None: ...

    @abstractmethod
    def listed(self, values: Iterable[object]) -> object:
        """As the parameter of `AMONG`."""

    @abstractmethod
    def pack(self, vectors: Floats) -> Iterable[object]: ...

    @abstractmethod
    def unpack(self, stored: Sequence[Any]) -> Floats: ...

    @abstractmethod
    def field_test(self, column: str, values: Sequence[str]) -> tuple[str, list[object]]:
        """SQL for "this metadata column has one of these values", and its parameters."""

    @cached_property
    def about(self) -> About:
        return About(*self._one(f"select {', '.join(f.name for f in fields(About))} from about"))

    @cached_property
    def columns(self) -> list[str]:
        return list(json.loads(self.about.columns))

    def note(self, **changes: Any) -> None:
        self.about = replace(self.about, **changes)
        vars(self).pop("columns", None)
        settings = ", ".join(f"{name} = ?" for name in changes)
        self.run(f"update about set {settings}", *changes.values())

    def model_settings(self) -> str:
        return str(self._one("select settings from model")[0])

    def model(self) -> SavedModel:
        model = SavedModel.parse(*self._one("select settings, weights from model"))
        if model.fingerprint != self.about.fingerprint:
            raise DamagedError(self.location, "its vectors are of another model")
        return model

    def set_model_settings(self, settings: str) -> None:
        self.run("update model set settings = ?", settings)

    def counts(self) -> tuple[int, int, int, int]:
        """Rows, distinct texts, rows with an answer, and verdicts."""
        return self._one(
            """select count(*), count(distinct text), count(answer),
                      (select count(*) from verdicts) from questions"""
        )

    # Texts

    def numbers_of(self, forms: Iterable[str]) -> dict[str, int]:
        sql = f"select canonical, number from texts where canonical {self.AMONG}"
        return dict(self.run(sql, self.listed(forms)))

    def forms(self, texts: Iterable[int]) -> dict[int, str]:
        sql = f"select number, canonical from texts where number {self.AMONG}"
        return dict(self.run(sql, self.listed(texts)))

    def vectors(self, texts: Integers) -> Floats:
        distinct, places = np.unique(texts, return_inverse=True)
        sql = f"select vector from texts where number {self.AMONG} order by number"
        stored = [vector for (vector,) in self.run(sql, self.listed(distinct.tolist()))]
        if len(stored) < len(distinct):
            raise DamagedError(self.location, "a question has lost its vector")
        return self.unpack(stored)[places]

    def vectors_between(self, start: int, end: int) -> Iterator[tuple[Integers, Floats]]:
        """The texts' numbers and vectors, some thousands at a time."""
        sql = "select number, vector from texts where number >= ? and number < ? order by number"
        for low in range(start, end, _AT_ONCE):
            if found := self.run(sql, low, min(end, low + _AT_ONCE)):
                numbers, stored = zip(*found, strict=True)
                yield np.array(numbers), self.unpack(stored)

    def texts_from(self, start: int, limit: int) -> list[int]:
        sql = "select number from texts where number >= ? order by number limit ?"
        return [number for (number,) in self.run(sql, start, limit)]

    def repeated_texts(self, start: int, end: int) -> list[int]:
        sql = """select text from questions where text >= ? and text < ?
                 group by text having count(*) > 1"""
        return [text for (text,) in self.run(sql, start, end)]

    def texts_where(self, where: Filter) -> Integers:
        test, parameters = self.row_test(where)
        found = self.run(f"select text from questions where {test}", *parameters)
        return np.unique(np.array(found, dtype=np.int64))

    def words(self, texts: Iterable[int]) -> dict[str, bytes]:
        """By form, the word vectors of those that have them stored."""
        sql = f"""select canonical, vectors from words join texts using (number)
                  where number {self.AMONG}"""
        return dict(self.run(sql, self.listed(texts)))

    def add_texts(
        self, forms: Sequence[str], vectors: Floats, words: Mapping[str, bytes]
    ) -> dict[str, int]:
        numbers = {form: number for number, form in enumerate(forms, self.about.next_text)}
        rows = zip(numbers.values(), forms, self.pack(vectors), strict=True)
        self.run_each("insert into texts (number, canonical, vector) values (?, ?, ?)", rows)
        kept = ((numbers[form], words[form]) for form in forms if form in words)
        self.run_each("insert into words (number, vectors) values (?, ?)", kept)
        self.note(next_text=self.about.next_text + len(forms))
        return numbers

    def drop_unused(self, texts: Iterable[int]) -> None:
        sql = f"""delete from texts where number {self.AMONG}
                  and not exists (select 1 from questions where text = number) returning number"""
        if dropped := self.run(sql, self.listed(texts)):
            gone = self.listed(number for (number,) in dropped)
            self.run(f"delete from words where number {self.AMONG}", gone)
            self.note(removed_texts=self.about.removed_texts + len(dropped))

    # Rows

    def row_test(self, where: Filter) -> tuple[str, list[object]]:
        tests = [
            (f"id {self.AMONG}", [self.listed(values)])
            if column == ID_FIELD
            else self.field_test(column, values)
            for column, values in where.items()
        ]
        sql = " and ".join(test for test, _ in tests) or "true"
        return sql, [parameter for _, parameters in tests for parameter in parameters]

    def rows_of(self, text: int, limit: int, where: Filter) -> list[StoredRow]:
        test, parameters = self.row_test(where)
        return self._rows(
            f"text = ? and {test} order by position limit ?", text, *parameters, limit
        )

    def rows_of_all(self, texts: Iterable[int]) -> list[StoredRow]:
        return self._rows(f"text {self.AMONG} order by position", self.listed(texts))

    def rows_by_id(self, ids: Iterable[str]) -> dict[str, StoredRow]:
        return {row.id: row for row in self._rows(f"id {self.AMONG}", self.listed(ids))}

    def all_rows(self) -> Iterator[StoredRow]:
        position = 0
        while rows := self._rows("position > ? order by position limit ?", position, _AT_ONCE // 8):
            yield from rows
            position = rows[-1].position

    def last_position(self) -> int:
        return int(self._one("select coalesce(max(position), 0) from questions")[0])

    def put_rows(self, rows: Iterable[StoredRow]) -> None:
        self.run_each(
            """insert into questions (position, id, question, answer, metadata, text)
               values (?, ?, ?, ?, ?, ?) on conflict (position) do update
               set question = excluded.question, answer = excluded.answer,
                   metadata = excluded.metadata, text = excluded.text""",
            (row.stored() for row in rows),
        )

    def delete_rows(self, ids: Iterable[str]) -> None:
        self.run(f"delete from questions where id {self.AMONG}", self.listed(ids))

    # Verdicts

    def verdicts(self) -> list[Verdict]:
        return self._verdicts("true")

    def verdicts_on(self, questions: Iterable[str]) -> list[Verdict]:
        keys = self.listed(set(map(question_key, questions)))
        return self._verdicts(f"key1 {self.AMONG} or key2 {self.AMONG}", keys, keys)

    def put_verdicts(self, verdicts: Iterable[Verdict]) -> None:
        self.run_each(
            """insert into verdicts (key1, key2, question1, question2, duplicate)
               values (?, ?, ?, ?, ?)
               on conflict (key1, key2) do update set duplicate = excluded.duplicate""",
            ((*sorted(map(question_key, each[:2])), *each) for each in verdicts),
        )

    def delete_verdict(self, first: str, second: str) -> bool:
        sql = "delete from verdicts where key1 = ? and key2 = ? returning key1"
        return bool(self.run(sql, *sorted(map(question_key, (first, second)))))

    def _verdicts(self, test: str, *parameters: object) -> list[Verdict]:
        sql = (
            f"select question1, question2, duplicate from verdicts where {test} order by key1, key2"
        )
        return [Verdict(one, other, bool(same)) for one, other, same in self.run(sql, *parameters)]

    def _rows(self, test: str, *parameters: object) -> list[StoredRow]:
        found = self.run(f"select {_ROW} from questions where {test}", *parameters)
        return [
            StoredRow(position, row_id, question, answer, self._in_order(json.loads(cells)), text)
            for position, row_id, question, answer, cells, text in found
        ]

    def _in_order(self, metadata: dict[str, str]) -> dict[str, str]:
        return {name: metadata[name] for name in self.columns if name in metadata}

    def _one(self, sql: str) -> tuple[Any, ...]:
        rows = self.run(sql)
        if not rows:
            raise DamagedError(self.location, "a table is empty")
        return tuple(rows[0])
