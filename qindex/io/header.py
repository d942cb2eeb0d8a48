"""Which row of a sheet is its header, and the records under it."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice, zip_longest
from statistics import median_high
from typing import TypeAlias

from qindex.errors import QindexError
from qindex.io import roles
from qindex.io.roles import Role, asks, could_be_name, header_key, is_value
from qindex.io.table import Table

Rows: TypeAlias = Iterable[list[str]]
Opening: TypeAlias = dict[int, list[str]]  # the first rows that are not blank, by number

OPENING_ROWS = 50
_IF_DATA = "If that is a question, add --no-header"


def numbered(rows: Rows) -> Iterator[tuple[int, list[str]]]:
    return ((row, cells) for row, cells in enumerate(rows, start=1) if any(map(str.strip, cells)))


def filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def known_names(cells: list[str], key: Role) -> int:
    names = {header_key(cell) for cell in cells if len(cell) < 200}
    return len(names.intersection(chain(*(role.keys for role in (key, *roles.ALL)))))


def add_rows(table: Table, rows: Rows, key: Role, header: bool, separator: str = "") -> Table:
    """With a `separator`, the rows are of a text file, where a stray one shifts the cells."""
    rest = numbered(rows)
    opening = dict(islice(rest, OPENING_ROWS))
    top = header_row(opening, key) if header else 0
    start = (top or _first_data_row(opening)) if header else 0
    names = opening.pop(top, [])
    lower = opening.pop(top + 1) if top and _continues(names, opening.get(top + 1, [])) else []
    columns = _column_names(names, lower, key)
    if not top and all(_width(cells) == 1 for cells in opening.values()):
        columns = [key.names[0]]
    table.columns, table.has_header = dict.fromkeys(columns), bool(top)
    if top and not known_names(names, key):
        table.warnings["taken for the header: {}. " + _IF_DATA].append(top)

    named = len(columns)
    for row, cells in chain(opening.items(), rest):
        if row < start:
            table.warnings["skipped for being above the table: {}. " + _IF_DATA].append(row)
        elif top and cells[0].lstrip("\ufeff") == names[0] and cells[1:] == names[1:]:
            table.warnings["skipped for repeating the header: {}"].append(row)
        elif len(cells) <= named:
            table.add(row, dict(zip(columns, cells, strict=False)))
        else:
            width = _width(cells)
            # Past the header, an empty cell is harmless, unless a space shows a cut sentence.
            spills = separator and top and len(cells) > len(names)
            if spills and (width > named or any(cell[:1] == " " for cell in cells[1:])):
                raise QindexError(
                    f"{table.source}, row {row}: {max(width, named + 1)} cells under {named} "
                    f"columns. Put quotation marks around text that contains {separator!r}."
                )
            if width > len(columns):
                columns = _column_names(columns + [""] * (width - len(columns)), [], key, width)
            table.add(row, dict(zip(columns, cells, strict=False)))
    return table


def header_row(rows: Opening, key: Role) -> int:
    """Its number, or 0 if there is none. The surest sign comes first."""
    width = median_high([*map(filled, rows.values())] or [0])
    asking = (row for row, cells in rows.items() if any(map(asks, cells)))
    last = next(islice(asking, 1, None), max(rows, default=0))  # a title may ask too
    candidates = [row for row in rows if row <= last]
    for row in candidates:
        if known_names(rows[row], key) > 1:
            return row
    for row in candidates:
        if filled(rows[row]) >= min(width, 2) and _names_the_key(rows, row, key):
            return row
    full = [row for row in candidates if _width(rows[row]) >= width][:2]
    if width < 2 or not full:  # alone, "Question three" could well be a question
        return next((row for row in full[:1] if known_names(rows[row], key)), 0)
    for row in full:
        cells = filter(could_be_name, rows[row])
        hinted = any(role.is_hinted(cell) for cell in cells for role in roles.ALL)
        if _heads_numbers(rows, row) or (hinted and not any(map(is_value, rows[row]))):
            return row
    return full[0] if all(map(could_be_name, rows[full[0]])) and not _recurs(rows, full[0]) else 0


def _names_the_key(rows: Opening, number: int, key: Role) -> bool:
    """Unlike the "Question" in a column of ticket types, or in the middle of a list."""
    cells, above = rows[number], [row for at, row in rows.items() if at < number]
    if not any(key.is_named(cell) for cell in cells if len(cell) < 200):
        return False
    if number - 1 not in rows and number + 1 in rows:  # set apart from any title
        return not (any(map(is_value, cells)) and _recurs(rows, number))
    if filled(cells) == 1:
        return len(above) < 2 and not any(map(asks, chain(*above)))
    return all(filled(row) < filled(cells) for row in above)


def _recurs(rows: Opening, number: int) -> bool:
    below = (row for at, row in rows.items() if at > number)
    return any(a == b != "" for row in below for a, b in zip(rows[number], row, strict=False))


def _heads_numbers(rows: Opening, number: int) -> bool:
    """Whether it has a word over a column of numbers or dates, as a form's prompts do."""
    starts = [[cell.strip()[:1] for cell in row] for at, row in rows.items() if at >= number]
    columns = zip(*starts, strict=False)
    return any(top.isalpha() and rest and all(map(str.isdigit, rest)) for top, *rest in columns)


def _continues(upper: list[str], lower: list[str]) -> bool:
    """Whether a row is the header's second, with names under one that spans several columns."""
    cells = list(zip_longest(upper, lower, fillvalue=""))
    spans = {at for at in range(1, len(cells)) if not cells[at][0] and cells[at][1]}
    others = (two for at, two in enumerate(cells) if not spans & {at, at + 1})
    agree = all(below in ("", above) for above, below in others)
    return agree and 0 < len(spans) < filled(lower) and all(map(could_be_name, lower))


def _column_names(upper: list[str], lower: list[str], key: Role, width: int = 0) -> list[str]:
    """Every column needs a name of its own, or its cells would be lost."""
    names: dict[str, None] = {}
    group, width = "", max(width, _width(upper), _width(lower))
    cells = zip_longest(map(str.strip, upper), map(str.strip, lower), fillvalue="")
    for place, (name, below) in enumerate(islice(cells, width), start=1):
        group = name or group
        if below not in ("", name):
            name = below if known_names([below], key) else f"{group} {below}".strip()
        name = name or f"column {place}"
        while name in names:
            name = f"{name} ({place})"
        names[name] = None
    return list(names)


def _first_data_row(rows: Opening) -> int:
    """Of a table with no header, which may still have a title, set apart from it."""
    wide = (number for number, cells in rows.items() if _width(cells) > 1 or any(map(asks, cells)))
    first = next(wide, 0)
    return first if first - 1 not in rows and _width(rows.get(first, [])) > 1 else 0


def _width(cells: list[str]) -> int:
    return next((at for at in range(len(cells), 0, -1) if cells[at - 1].strip()), 0)
