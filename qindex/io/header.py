"""Which of a file's opening rows is its header: not a title above it, nor a row of data."""

from collections.abc import Mapping
from statistics import median_high
from typing import TypeAlias

from qindex.io import roles
from qindex.io.content import asks, is_value, words_of
from qindex.io.table import Role, header_key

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
        # One that names a second column beats a title with a date beside it.
        return min(wide, key=lambda m: (_known_names(m[2], key) < 2, m[1], -len(m[2])))[:2]
    # A lone "Questions" heads a list, unless some separator shows a table under it.
    lone = [
        match for match in found if not any(_is_title(rows, match[1]) for rows in openings.values())
    ]
    return max(lone, key=lambda match: (match[1], len(match[2])))[:2] if lone else None


def guess_header(rows: Rows) -> int | None:
    """The header's row when it does not name the key column. None if there is no header."""
    typical = median_high(map(_filled, rows.values()))
    first = next(number for number, cells in rows.items() if len(trim(cells)) >= typical)
    if typical == 1:  # alone, "Question three" could well be a question
        return first if any(map(roles.TITLE.is_named, rows[first])) else None
    for number, cells in rows.items():
        if number >= first and _heads_numbers(rows, number):
            return number
        if number <= first + 1 and _filled(cells) > 1 and _has_known_name(cells):
            return number
        if number > first:
            break
    below = (row for number, row in rows.items() if number > first)
    repeated = any(a == b != "" for row in below for a, b in zip(rows[first], row, strict=False))
    return None if repeated or not all(map(_could_be_name, rows[first])) else first


def trim(cells: list[str]) -> list[str]:
    """Without the empty cells at its end."""
    end = len(cells)
    while end and not cells[end - 1].strip():
        end -= 1
    return cells[:end]


def _could_be_name(cell: str) -> bool:
    return not is_value(cell) and len(words_of(cell[:_LONGEST_NAME])) < 3


def _has_known_name(cells: list[str]) -> bool:
    names = (cell for cell in cells if _could_be_name(cell))
    hinted = any(role.is_hinted(name) for name in names for role in (roles.TITLE, *roles.ALL))
    return hinted and not any(map(is_value, cells))


def _heads_numbers(rows: Rows, number: int) -> bool:
    """Whether it has a word over a column of numbers or dates, as a form's prompts do."""
    below = [row for at, row in rows.items() if at > number]
    starts = zip(
        *([cell.strip()[:1] for cell in row] for row in [rows[number], *below]), strict=False
    )
    return bool(below) and any(
        top.isalpha() and all(map(str.isdigit, rest)) for top, *rest in starts
    )


def _known_names(cells: list[str], key: Role) -> int:
    return len(_names(cells) & {name for role in (key, *roles.ALL) for name in role.keys})


def _is_data(rows: Rows, number: int, key: Role) -> bool:
    """Whether the name is only a value, as "Question" is in a column of ticket types."""
    cells, above = rows[number], [row for at, row in rows.items() if at < number]
    if _known_names(cells, key) > 1:
        return False
    if sum(any(map(asks, row)) for row in above) > 1:
        return True
    if _filled(cells) == 1 or (number - 1 not in rows and not any(map(asks, cells))):
        return False
    has_columns = [len(row) > 1 for at, row in rows.items() if at > number]
    widest = max(map(_filled, above), default=0)
    return widest >= _filled(cells) or sum(has_columns) <= len(has_columns) / 2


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
