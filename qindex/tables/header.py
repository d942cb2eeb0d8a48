"""Which of a file's opening rows is its header: not a title above it, nor a row of data."""

from collections.abc import Mapping
from statistics import median_high
from typing import TypeAlias

from qindex.tables import roles
from qindex.tables.content import asks, is_value
from qindex.tables.table import Role, header_key

Rows: TypeAlias = Mapping[int, list[str]]  # those that are not blank, by number

HEADER_SEARCH_ROWS = 50
_LONGEST_NAME = 200


def find_header(openings: Mapping[str, Rows], key: Role) -> tuple[str, int] | None:
    """The separator and row under which the key column's name stands in a cell of its own."""
    found = [
        (separator, number, cells)
        for separator, rows in openings.items()
        for number, cells in rows.items()
        if _names(cells).intersection(key.keys) and not _is_data(rows, number, key)
    ]
    if wide := [match for match in found if _filled(match[2]) > 1]:
        return min(wide, key=lambda match: (match[1], -len(match[2])))[:2]
    # A lone "Questions" heads a list, unless some separator shows a table under it.
    lone = [
        match for match in found if not any(_is_title(rows, match[1]) for rows in openings.values())
    ]
    return max(lone, key=lambda match: (match[1], len(match[2])))[:2] if lone else None


def guess_header(rows: Rows) -> int | None:
    """The header's row when it does not name the key column. None if there is no header."""
    typical = median_high(map(_filled, rows.values()))
    for number, cells in rows.items():
        wide = _filled(cells) >= min(typical, 2)
        if wide and any(map(asks, cells)):
            break
        if wide and not any(map(is_value, cells)) and _has_known_name(cells):
            return number
    first = next(number for number, cells in rows.items() if len(trim(cells)) >= typical)
    return None if typical == 1 or any(map(is_value, rows[first])) else first


def trim(cells: list[str]) -> list[str]:
    """Without the empty cells at its end."""
    end = len(cells)
    while end and not cells[end - 1].strip():
        end -= 1
    return cells[:end]


def _has_known_name(cells: list[str]) -> bool:
    known = (roles.TITLE, *roles.ALL)
    if _filled(cells) == 1:  # alone, "Question three" could well be a question
        return any(roles.TITLE.is_named(cell) for cell in cells)
    return any(role.is_hinted(cell[:_LONGEST_NAME]) for role in known for cell in cells)


def _is_data(rows: Rows, number: int, key: Role) -> bool:
    """Whether the name is only a value, as "Question" is in a column of ticket types."""
    cells = rows[number]
    known = {name for role in (key, *roles.ALL) for name in role.keys}
    if _filled(cells) == 1 or len(_names(cells) & known) > 1 or number - 1 not in rows:
        return False
    above = [_filled(row) for at, row in rows.items() if at < number]
    has_columns = [len(row) > 1 for at, row in rows.items() if at > number]
    return max(above) >= _filled(cells) or sum(has_columns) <= len(has_columns) / 2


def _is_title(rows: Rows, number: int) -> bool:
    below = [row for at, row in rows.items() if at > number]
    if number not in rows or not below or _filled(below[0]) < 2:
        return False
    padded = len(rows[number]) > 1  # as a spreadsheet pads it to the table's width
    return padded or (len(below) > 2 and len(set(map(len, below))) == 1)


def _names(cells: list[str]) -> set[str]:
    return {header_key(cell) for cell in cells if len(cell) < _LONGEST_NAME}


def _filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)
