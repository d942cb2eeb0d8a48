"""A user's conditions on the rows, checked against the columns that the index has."""

from collections.abc import Iterable, Mapping
from typing import TypeAlias

from qindex.errors import QindexError, some_names
from qindex.io.records import cell_text
from qindex.io.table import header_key
from qindex.stores.session import ID_FIELD, Filter
from qindex.text import storable

Where: TypeAlias = Mapping[str, object]  # a column's value, or a list of those that it may have


def parse_conditions(conditions: Iterable[str]) -> dict[str, list[str]]:
    where: dict[str, list[str]] = {}
    for condition in conditions:
        column, equals, value = condition.partition("=")
        if not (column.strip() and equals):
            raise QindexError(f"{condition[:60]!r} is not a filter. Write it as COLUMN=VALUE.")
        where.setdefault(column.strip(), []).append(value)
    return where


def resolve(where: Where | None, columns: list[str]) -> Filter:
    resolved: dict[str, list[str]] = {}
    for name, wanted in (where or {}).items():
        values = wanted if isinstance(wanted, list | tuple | set) else [wanted]
        cells = [storable(cell_text(value)) for value in values]
        resolved.setdefault(_column(name, columns), []).extend(cells)
    return resolved


def _column(name: str, columns: list[str]) -> str:
    alike = [column for column in columns if header_key(column) == header_key(name)]
    if name in columns or len(alike) == 1:
        return name if name in columns else alike[0]
    if header_key(name) == "id":
        return ID_FIELD
    choices = some_names(["id", *columns])
    raise QindexError(f"The index has no column {name[:60]!r} to filter on. Use one of: {choices}.")
