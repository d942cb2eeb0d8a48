"""Reading an index's SQLite file, which holds its rows, its vectors and the model that made them.

This uses sqlite3 alone. sqlite-utils, which writes the file, imports pandas, and that would take
longer than all the rest of a query.
"""

import json
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from qindex.arrays import Floats
from qindex.errors import QindexError
from qindex.model.saved import SavedModel

INDEX_FORMAT = 1
DATABASE_FILE = "index.sqlite"
VECTOR_TYPE = np.dtype("<f2")
_VECTORS_AT_ONCE = 8192


class StoredRow(NamedTuple):
    id: str
    question: str
    answer: str | None
    metadata: dict[str, str]


class Store:
    """A `text` is a distinct canonical form, numbered from 0. Rows that share one share a vector.

    The file stays open, so a reader keeps its whole index while a build replaces it.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        file = folder / DATABASE_FILE
        if not file.is_file():
            raise QindexError(
                f"There is no index at {folder}. "
                "Make one with `qindex build FILE`, or give --index a name or a ./folder."
            )
        self._lock = threading.Lock()
        try:
            uri = f"{file.resolve().as_uri()}?mode=ro"
            self._connection = sqlite3.connect(uri, uri=True, check_same_thread=False)
        except sqlite3.Error as error:
            raise QindexError(f"Cannot open {file} ({error}). Check its permissions.") from error
        self.format: int = self._one("pragma user_version")[0]
        if self.format > INDEX_FORMAT:
            raise QindexError(
                f"The index at {folder} has format {self.format}, and this qindex reads up to "
                f"{INDEX_FORMAT}. Upgrade qindex."
            )
        self.revision, self.built, self.fingerprint = self._one(
            "select revision, built, fingerprint from about"
        )

    def model(self) -> SavedModel:
        model = SavedModel.parse(*self._one("select settings, weights from model"))
        if model.fingerprint != self.fingerprint:
            raise self._damaged("its vectors are of another model")
        return model

    def counts(self) -> tuple[int, int, int]:
        """Rows, distinct texts, and rows with an answer."""
        return self._one("select count(*), count(distinct text), count(answer) from questions")

    def find_text(self, canonical_form: str) -> int | None:
        found = self._all("select number from texts where canonical = ?", canonical_form)
        return int(found[0][0]) if found else None

    def forms(self, texts: Sequence[int]) -> list[str]:
        sql = "select canonical from json_each(?) join texts on number = value order by key"
        return [form for (form,) in self._all(sql, json.dumps(texts))]

    def vectors(self, texts: Sequence[int]) -> Floats:
        sql = "select vector from json_each(?) as wanted join texts on number = value order by key"
        return _decode(self._all(sql, json.dumps(texts)))

    def all_vectors(self) -> Iterator[Floats]:
        """In the order of their numbers, some thousands at a time."""
        sql = "select vector from texts where number >= ? order by number limit ?"
        start = 0
        while blobs := self._all(sql, start, _VECTORS_AT_ONCE):
            yield _decode(blobs)
            start += len(blobs)

    def rows(self, text: int, limit: int) -> list[StoredRow]:
        sql = """select id, question, answer, metadata from questions
                 where text = ? order by position limit ?"""
        return [
            StoredRow(row_id, question, answer, json.loads(metadata))
            for row_id, question, answer, metadata in self._all(sql, text, limit)
        ]

    def close(self) -> None:
        self._connection.close()

    def _all(self, sql: str, *parameters: object) -> list[Any]:
        try:
            with self._lock:
                return self._connection.execute(sql, parameters).fetchall()
        except sqlite3.ProgrammingError:  # used after `close`: the caller's fault, not the file's
            raise
        except sqlite3.DatabaseError as error:
            raise self._damaged(str(error)) from error

    def _one(self, sql: str) -> tuple[Any, ...]:
        rows = self._all(sql)
        if not rows:
            raise self._damaged("a table is empty")
        return tuple(rows[0])

    def _damaged(self, cause: str) -> QindexError:
        return QindexError(
            f"The index at {self.folder} is damaged ({cause}). "
            "Restore it, or run `qindex build FILE --replace`."
        )


def _decode(blobs: list[tuple[bytes]]) -> Floats:
    halves = np.frombuffer(b"".join(blob for (blob,) in blobs), dtype=VECTOR_TYPE)
    return halves.reshape(len(blobs), -1).astype(np.float32)
