"""Rows of text under named columns, wherever they came from."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Self, TypeAlias

from qindex import limits
from qindex.errors import QindexError, some_names
from qindex.io.spool import Spool
from qindex.text import fold

Row: TypeAlias = tuple[int, list[str]]  # its number, as a spreadsheet counts them, and its cells

_SAMPLE_ROWS = 500
_SAMPLE_CHARACTERS = 1000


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


@dataclass(frozen=True)
class Table:
    source: str
    columns: list[str]
    spool: Spool[Row]  # a row may lack its last cells
    notes: list[str] = field(default_factory=list)  # on how it was read, for the user

    @classmethod
    def of(cls, source: str, columns: list[str], rows: Iterable[Row]) -> Self:
        """`columns` may grow while the rows are read."""

        def checked() -> Iterator[Row]:
            for row, cells in rows:
                if sum(map(len, cells)) > limits.ROW_CHARACTERS:
                    raise row_too_long(f"{source}, row {row},")
                if len(columns) > limits.COLUMNS:
                    raise limits.past_limit(source, limits.COLUMNS, "columns", "Remove some")
                yield row, cells

        return cls(source, columns, Spool(checked()))

    def __len__(self) -> int:
        return len(self.spool)

    def __iter__(self) -> Iterator[Row]:
        width = len(self.columns)
        return ((row, cells + [""] * (width - len(cells))) for row, cells in self.spool)

    @cached_property
    def sample(self) -> list[list[str]]:
        """For each column, the start of its first cells."""
        rows = [
            [cell[:_SAMPLE_CHARACTERS].strip() for cell in cells]
            for _, cells in islice(self, _SAMPLE_ROWS)
        ]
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
