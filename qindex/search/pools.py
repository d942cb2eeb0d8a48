"""The rows and texts that dedup works on. An entry is known by the id of its main text."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, product
from typing import NamedTuple

import numpy as np

from qindex.search.entries import Reader
from qindex.search.verdicts import Verdicts
from qindex.stores.rows import Filter, StoredRow
from qindex.stores.session import Session
from qindex.text import normalise
from qindex.types import Floats, Integers

_TEXTS_A_POST = 5  # its main text, its title and a few sentences


class RowVerdict(NamedTuple):
    one: StoredRow
    other: StoredRow
    duplicate: bool


class Pool(ABC):
    def __init__(self, wordings: Iterable[tuple[int, int]]) -> None:
        """Each of `wordings` is the id of an entry, and that of a wording of it."""
        self.wordings: dict[int, list[int]] = {}
        self._worded_by: dict[int, list[int]] = {}
        for entry, wording in sorted(set(wordings)):
            self.wordings.setdefault(entry, []).append(wording)
            self._worded_by.setdefault(wording, []).append(entry)

    @abstractmethod
    def entries(self, text_ids: Collection[int] | None = None) -> list[int]:
        """All of them, or those among these texts. In order."""

    @abstractmethod
    def vectors(self, text_ids: Integers) -> Floats: ...

    @abstractmethod
    def texts(self, text_ids: Iterable[int]) -> dict[int, str]: ...

    @abstractmethod
    def rows_of_all(self, entries: Iterable[int]) -> list[StoredRow]: ...

    @abstractmethod
    def repeated(self) -> Iterable[int]:
        """At least the entries that several rows have."""

    @abstractmethod
    def _nearest(self, text_ids: Integers, count: int, radius: float) -> Integers:
        """(text_ids, count) main texts or wordings, or -1. Those past `radius` may be missed."""

    def verdicts(self) -> Iterable[RowVerdict]:
        return ()

    def neighbours(self, text_ids: Sequence[int], count: int, radius: float) -> Integers:
        """(any, 2): each entry among these texts, with each that is near it or its wordings."""
        entries = self.entries(text_ids)
        asking = [(entry, id) for entry in entries for id in (entry, *self.wordings.get(entry, ()))]
        if not asking:
            return np.empty((0, 2), np.int64)
        askers, asked = np.array(asking).T
        rows, places = np.nonzero((nearest := self._nearest(asked, count, radius)) >= 0)
        pairs = np.column_stack([askers[rows], nearest[rows, places]])
        if not self.wordings:
            return pairs
        owners = {id: [id] for id in self.entries(np.unique(pairs[:, 1]).tolist())}
        found = {
            (asker, entry)
            for asker, id in pairs.tolist()
            for entry in chain(owners.get(id, ()), self._worded_by.get(id, ()))
        }
        return np.array(sorted(found), np.int64).reshape(-1, 2)


class IndexPool(Pool):
    """The rows of an index that meet a filter. They are read as they are needed."""

    def __init__(self, session: Session, reader: Reader, where: Filter) -> None:
        super().__init__(session.wordings_where(where))
        self._session, self._reader, self._where = session, reader, where
        self._has_parts = session.has_parts
        self._allowed = set(session.entries_where(where)) if where else None

    def entries(self, text_ids: Collection[int] | None = None) -> list[int]:
        if text_ids is None:
            return self._session.entries_where(self._where)
        if self._allowed is not None:
            return sorted(self._allowed.intersection(text_ids))
        return sorted(self._session.main_text_ids(text_ids) if self._has_parts else text_ids)

    def vectors(self, text_ids: Integers) -> Floats:
        return self._session.vectors(text_ids)

    def texts(self, text_ids: Iterable[int]) -> dict[int, str]:
        return self._session.texts(text_ids)

    def rows_of_all(self, entries: Iterable[int]) -> list[StoredRow]:
        return [row for row in self._session.rows_of_all(entries) if row.meets(self._where)]

    def repeated(self) -> Iterable[int]:
        return self._session.repeated_text_ids(0, self._session.meta.next_text)

    def verdicts(self) -> Iterator[RowVerdict]:
        """Of rows that were typed alike, one stands for all."""
        on_record = self._session.verdicts()
        verdicts = Verdicts(on_record)
        rows = self._rows_asking({question for verdict in on_record for question in verdict[:2]})
        for first, second, _ in on_record:
            for one, other in product(*(rows[normalise(q)].values() for q in (first, second))):
                if (same := verdicts.on_row(one.question, one.body, other)) is not None:
                    yield RowVerdict(one, other, same)

    def _nearest(self, text_ids: Integers, count: int, radius: float) -> Integers:
        """The store finds titles and sentences too, which any two posts may share."""
        wanted = count * _TEXTS_A_POST if self._has_parts else count
        nearest = self._session.nearest(self.vectors(text_ids), wanted, self._where, radius)
        if self._has_parts:
            whole = np.isin(nearest, [*self.entries(np.unique(nearest).tolist()), *self._worded_by])
            nearest[~whole | (whole.cumsum(axis=1) > count)] = -1
        return nearest

    def _rows_asking(self, questions: set[str]) -> dict[str, dict[str, StoredRow]]:
        """At least the rows that ask these or have them as titles: by that, normalised."""
        session = self._session
        text_ids = session.text_ids(chain(*map(self._reader.texts_of, questions))).values()
        titled = (entry for part, entry in session.parts_with(text_ids) if part.fragment)
        found: dict[str, dict[str, StoredRow]] = defaultdict(dict)
        for row in self.rows_of_all({*text_ids, *titled}):
            for question in {row.asked, row.question}:
                found[normalise(question)].setdefault(row.asked, row)
        return found
