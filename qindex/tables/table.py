"""Rows of text under named columns, wherever they came from."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

from qindex.errors import QindexError
from qindex.text import fold


def header_key(name: str) -> str:
    """A column's name without case, hamza, spaces or marks: `Question_1 ` is `question1`."""
    return re.sub(r"[\W_]+", "", fold(name)) or name.strip()


@dataclass(frozen=True)
class Role:
    """What a column is for, and the names that it goes by, best first."""

    names: tuple[str, ...]
    flag: str | None = None
    chosen: str | None = None  # the name that the user gave

    @property
    def keys(self) -> list[str]:
        return [header_key(name) for name in ([self.chosen] if self.chosen else self.names)]


@dataclass(frozen=True)
class Table:
    source: str
    columns: list[str]
    rows: dict[int, list[str]]  # by number, as a spreadsheet counts them

    @classmethod
    def from_records(cls, records: Iterable[str | Mapping[Any, Any]], text_column: str) -> Self:
        """Make a table of dicts, or of strings, which go in `text_column`."""
        cells = []
        for number, record in enumerate(records, start=1):
            if isinstance(record, Mapping):
                cells.append({str(name): as_text(value) for name, value in record.items()})
            elif isinstance(record, str) or not as_text(record):
                cells.append({text_column: as_text(record)})
            else:
                raise QindexError(
                    f"Row {number} is of type {type(record).__name__}. Give strings or dicts."
                )
        columns = list(dict.fromkeys(name for row in cells for name in row)) or [text_column]
        rows = ([row.get(name, "") for name in columns] for row in cells)
        return cls("the data", columns, dict(enumerate(rows, start=1)))

    def find(self, role: Role) -> int | None:
        """The place of a role's column. One that the user named must be there."""
        if role.chosen in self.columns:
            return self.columns.index(role.chosen)
        keys = [header_key(column) for column in self.columns]
        for key in role.keys:
            if keys.count(key) > 1:
                raise self._error(f"has more than one column like '{key}'", role)
            if key in keys:
                return keys.index(key)
        if role.chosen:
            raise self._error(f"has no column '{role.chosen}'", role)
        return None

    def require(self, role: Role) -> int:
        place = self.find(role)
        if place is None:
            raise self._error(f"has no column '{role.names[0]}'", role)
        return place

    def _error(self, fault: str, role: Role) -> QindexError:
        fix = f"Name one with {role.flag}" if role.flag else "Rename one in the header"
        columns = ", ".join(" ".join(column.split())[:40] for column in self.columns[:30])
        return QindexError(f"{self.source} {fault}; its columns are: {columns}. {fix}.")


def some_rows(rows: list[int]) -> str:
    if len(rows) == 1:
        return f"row {rows[0]}"
    return f"{len(rows):,} rows ({', '.join(map(str, rows[:5]))}{', ...' * (len(rows) > 5)})"


def as_text(value: object) -> str:
    """A cell as Python or pandas holds it. A missing one is empty."""
    if value is None or (not isinstance(value, str) and str(value) in ("nan", "<NA>", "NaT")):
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))  # pandas turns whole numbers into floats when one is missing
    return str(value)
