"""Rows of text under named columns, wherever they came from."""

import marshal
import re
import tempfile
import weakref
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Any, Generic, Self, TypeAlias, TypeVar

from qindex import limits
from qindex.errors import QindexError, some_names
from qindex.text import fold

Item = TypeVar("Item")
Row: TypeAlias = tuple[int, list[str]]  # its number, as a spreadsheet counts them, and its cells
SparseRow: TypeAlias = tuple[int, Sequence[str | None]]  # None is absent, which is not empty


def header_key(name: str) -> str:
    """A column's name without case, hamza, spaces or marks: `Question_1 ` is `question1`."""
    return re.sub(r"[\W_]+", "", fold(name)) or name.strip()


@dataclass(frozen=True)
class Role:
    """What a column is for, and the names that it goes by, best first."""

    names: tuple[str, ...]
    flag: str | None = None
    chosen: str | None = None  # the name that the user gave
    stems: tuple[str, ...] = ()  # a longer name that holds one of these may be its too

    @cached_property
    def keys(self) -> list[str]:
        return [header_key(name) for name in ([self.chosen] if self.chosen else self.names)]

    def is_named(self, column: str) -> bool:
        return header_key(column) in self.keys

    def is_hinted(self, column: str) -> bool:
        key = header_key(column)
        return key in self.keys or any(header_key(stem) in key for stem in self.stems)


class Spool(Generic[Item]):
    """Plain data to go through again and again. Past a megabyte it is kept on disk."""

    def __init__(self, items: Iterable[Item]) -> None:
        self._file = tempfile.SpooledTemporaryFile(1 << 20)  # noqa: SIM115 - closed with the spool
        weakref.finalize(self, self._file.close)
        self._length = 0
        item: Any
        for item in items:
            packed = marshal.dumps(item)
            self._file.write(len(packed).to_bytes(8) + packed)
            self._length += 1

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[Item]:
        offset = 0
        for _ in range(self._length):
            self._file.seek(offset)  # another iterator may have moved it
            size = int.from_bytes(self._file.read(8))
            offset += 8 + size
            yield marshal.loads(self._file.read(size))


@dataclass
class Table:
    source: str
    columns: list[str]
    spool: Spool[SparseRow]  # a row may lack its last cells
    has_header: bool = True
    warnings: list[str] = field(default_factory=list)  # of what was left out

    @classmethod
    def of(cls, source: str, columns: list[str], rows: Iterable[SparseRow]) -> Self:
        """`columns` may grow while the rows are read."""

        def checked() -> Iterator[SparseRow]:
            for row, cells in rows:
                if sum(map(len, filter(None, cells))) > limits.ROW_CHARACTERS:
                    raise row_too_long(f"{source}, row {row},")
                if len(columns) > limits.COLUMNS:
                    raise limits.past_limit(source, limits.COLUMNS, "columns", "Remove some")
                yield row, cells

        return cls(source, columns, Spool(checked()))

    def __len__(self) -> int:
        return len(self.spool)

    def __iter__(self) -> Iterator[Row]:
        return ((row, [cell or "" for cell in cells]) for row, cells in self.sparse_rows())

    def sparse_rows(self) -> Iterator[SparseRow]:
        width = len(self.columns)
        return ((row, [*cells, *[None] * (width - len(cells))]) for row, cells in self.spool)

    @cached_property
    def sample(self) -> list[list[str]]:
        """For each column, the start of its first cells."""
        rows = [[cell[:1000].strip() for cell in cells] for _, cells in islice(self, 500)]
        return [[cells[place] for cells in rows] for place in range(len(self.columns))]

    def find(self, role: Role) -> int | None:
        """The place of a role's column, by its name. One that the user named must be there."""
        if role.chosen in self.columns:
            return self.columns.index(role.chosen)
        keys = [header_key(column) for column in self.columns]
        for key in role.keys:
            if keys.count(key) > 1:
                raise self.error(f"has more than one column like '{key}'", role)
            if key in keys:
                return keys.index(key)
        if role.chosen:
            raise self.error(f"has no column '{role.chosen}'", role)
        return None

    def require(self, role: Role) -> int:
        place = self.find(role)
        if place is None:
            raise self.error(f"has no column '{role.names[0]}'", role)
        return place

    def error(self, fault: str, role: Role) -> QindexError:
        fix = f"Name one with {role.flag}" if role.flag else "Rename one in the header"
        return QindexError(
            f"{self.source} {fault}; its columns are: {some_names(self.columns)}. {fix}."
        )


def row_too_long(where: str) -> QindexError:
    fix = "Look for a quotation mark that is not closed, or shorten it"
    return limits.past_limit(where, limits.ROW_CHARACTERS, "characters a row", fix)
