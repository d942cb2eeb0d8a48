"""A user's rows, held in memory for one job, and the pool of their texts."""

import os
import uuid
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, count, zip_longest
from pathlib import Path

from qindex.errors import QindexError
from qindex.io.questions import Corpus
from qindex.io.reading import PYTHON, Source, read_tables
from qindex.io.schema import Columns, Schema
from qindex.io.writing import write_table
from qindex.model.matcher import Matcher
from qindex.search.builder import progress_bar
from qindex.search.changes import AddedWordings, bodies_of, new_row
from qindex.search.entries import Reader, Template
from qindex.search.pair_scores import batches
from qindex.search.pools import Pool
from qindex.stores.memory import MemoryVectors
from qindex.stores.rows import ID_FIELD, StoredRow
from qindex.stores.session import IndexMeta
from qindex.types import Floats, Integers


class DataSet:
    """A row's `position` is that of its record, from 0, among all that were read."""

    def __init__(
        self, source: Source, chosen: Columns, encoding: str | None, sheet: str | None, header: bool
    ) -> None:
        source = list(source) if isinstance(source, Iterator) else source
        self.files = _files_in(source)
        self._tables = read_tables(source, Schema().key(chosen.question), encoding, sheet, header)
        self.corpus = corpus = Corpus(self._tables, chosen)
        free_ids, none = count(corpus.next_id), AddedWordings()
        placed = zip(corpus, corpus.places, strict=True)
        self.rows = [new_row(given, place, free_ids, none) for given, place in placed]
        self.columns = list(corpus.schema.metadata)
        self.meta = IndexMeta(revision=uuid.uuid4().hex, built="", fingerprint="")

    def cells(self, column: str) -> list[str]:
        cells = (r.id if column == ID_FIELD else r.metadata.get(column, "") for r in self.rows)
        return list(set(cells))

    def any_cell_starts(self, column: str, start: str) -> bool:
        return any(cell.startswith(start) for cell in self.cells(column))

    def places_in_source(self) -> Sequence[int]:
        """For each record, its place in the caller's list or DataFrame, or among a file's rows."""
        if self.files:
            return range(sum(map(len, self._tables)))
        if any(table.is_mapped for table in self._tables):
            raise QindexError(
                f"{PYTHON.capitalize()} was read as a product's export, whose entries are not its "
                "rows. Go by the ids in the result, or use write_kept."
            )
        return [row - 1 for table in self._tables for row, _ in table.plain_rows()]

    def write_without(self, positions: Collection[int], path: Path) -> None:
        """With all the columns that it was given with."""
        columns = list(dict.fromkeys(chain(*(table.columns for table in self._tables))))
        records = enumerate(cells for table in self._tables for _, cells in table)
        kept = (cells for position, cells in records if position not in positions)
        write_table(path, columns, ([cells[column] for column in columns] for cells in kept))


def _files_in(source: Source) -> list[Path]:
    if isinstance(source, str | os.PathLike):
        return [Path(source)]
    listed = isinstance(source, Collection) and not hasattr(source, "columns")
    return [Path(item) for item in source if isinstance(item, os.PathLike)] if listed else []


def reader_of(data_sets: Iterable[DataSet], matcher: Matcher) -> Reader:
    bodies = chain(*zip_longest(*(bodies_of(each.corpus) for each in data_sets)))
    return Reader(matcher.normalise, Template.learn(filter(None, bodies)))


class MemoryPool(Pool):
    """Its `rows` are those given, with their text ids. Only their texts can be found by a search,
    and those of the rows `asking` only searched for."""

    def __init__(
        self,
        rows: Iterable[StoredRow],
        asking: Iterable[StoredRow],
        reader: Reader,
        matcher: Matcher,
        progress: bool,
    ) -> None:
        ids: dict[str, int] = {}
        wordings: list[tuple[int, int]] = []

        def numbered(row: StoredRow) -> StoredRow:
            text, parts = reader.read(row.question, row.body, row.wordings)
            entry = ids.setdefault(text, len(ids))
            whole = (part.text for part in parts if not part.fragment)
            wordings.extend((entry, ids.setdefault(each, len(ids))) for each in whole)
            return row._replace(text_id=entry)

        self._rows: dict[int, list[StoredRow]] = {}
        for row in map(numbered, rows):
            self._rows.setdefault(row.text_id, []).append(row)
        self._vectors = MemoryVectors(matcher.model.vector_size, len(ids), matcher.device)
        self.asking = list(map(numbered, asking))
        self._entries = {*self._rows, *(row.text_id for row in self.asking)}
        self._texts = list(ids)
        super().__init__(wordings)
        with progress_bar(len(ids), progress) as advance:
            for batch in batches(self._texts):
                self._vectors.add(matcher.encode(batch))
                advance(len(batch))

    def entries(self, text_ids: Collection[int] | None = None) -> list[int]:
        return sorted(self._entries if text_ids is None else self._entries.intersection(text_ids))

    def vectors(self, text_ids: Integers) -> Floats:
        return self._vectors[text_ids]

    def texts(self, text_ids: Iterable[int]) -> dict[int, str]:
        return {text_id: self._texts[text_id] for text_id in text_ids}

    def rows_of_all(self, entries: Iterable[int]) -> list[StoredRow]:
        return [row for entry in entries for row in self._rows.get(entry, ())]

    def repeated(self) -> Iterable[int]:
        return (entry for entry, rows in self._rows.items() if len(rows) > 1)

    def _nearest(self, text_ids: Integers, count: int, radius: float) -> Integers:
        return self._vectors.nearest(self.vectors(text_ids), count, radius)
