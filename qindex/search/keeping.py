"""Which row of a group is the one to keep."""

from collections.abc import Callable, Collection, Mapping
from datetime import timedelta
from typing import Any, TypeAlias

from qindex.errors import QindexError
from qindex.search.filters import Columned, column_named
from qindex.search.numbers_and_dates import (
    LONGEST,
    Date,
    has_decimal_comma,
    parse_date,
    parse_number,
)
from qindex.stores.rows import ID_FIELD, StoredRow
from qindex.text import fold

KeepOrder: TypeAlias = Callable[[StoredRow], tuple[int, ...]]  # the lowest is kept

_UTC_TO_THE_SECOND = Date((0,) * 6, timedelta())


def answered_first(row: StoredRow) -> tuple[int, ...]:
    return not row.is_answered, row.position


def keep_order(keep: str | None, table: Columned) -> KeepOrder:
    """For COLUMN:min or COLUMN:max. A cell that is empty, or not of the column's kind, is last."""
    if keep is None:
        return answered_first
    name, _, end = (part.strip() for part in str(keep).rpartition(":"))
    if not name or end not in ("min", "max"):
        raise QindexError(f"Cannot keep by {keep!r:.60}. Write it as COLUMN:min or COLUMN:max.")
    column = column_named(name, table.columns)
    ranks = _ranks([cell for cell in table.cells(column) if cell], name, largest_first=end == "max")

    def order(row: StoredRow) -> tuple[int, ...]:
        cell = row.id if column == ID_FIELD else row.metadata.get(column, "")
        return ranks.get(cell, len(ranks)), *answered_first(row)

    return order


def _ranks(cells: Collection[str], name: str, largest_first: bool) -> dict[str, int]:
    """As numbers or as dates, if most of them are such, and otherwise as text."""

    def ranked(values: Mapping[str, Any]) -> dict[str, int]:
        distinct = sorted(set(values.values()), reverse=largest_first)
        place = {value: at for at, value in enumerate(distinct)}
        return {cell: place[value] for cell, value in values.items()}

    short = [cell for cell in cells if len(cell) <= LONGEST]
    comma = any(map(has_decimal_comma, short))
    numbers = {cell: n for cell in short if (n := parse_number(cell, comma)) is not None}
    if len(numbers) == len(cells):
        return ranked(numbers)
    dates = {cell: both for cell in short if any(both := parse_date(cell))}
    if 2 * max(len(numbers), len(dates)) < len(cells):
        return ranked({cell: fold(cell) for cell in cells})
    if len(numbers) >= len(dates):
        return ranked(numbers)
    shown = {bool(second) for first, second in dates.values() if bool(first) != bool(second)}
    orders = [ranked(_moments(dates, month_first)) for month_first in shown or (False, True)]
    if orders[0] != orders[-1]:
        raise QindexError(
            f"It is not clear whether the day or the month is first in the column {name[:60]!r}. "
            "Write its dates as 2024-03-31."
        )
    return orders[0]


def _moments(
    dates: Mapping[str, tuple[Date | None, Date | None]], month_first: bool
) -> dict[str, tuple[int, ...]]:
    read = ((cell, both[month_first] or both[not month_first]) for cell, both in dates.items())
    return {cell: date.on_clock_of(_UTC_TO_THE_SECOND) for cell, date in read if date}
