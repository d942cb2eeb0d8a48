"""A table from rows of cells, among which its header has yet to be found."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice, zip_longest
from statistics import median_high
from typing import TypeAlias

from qindex.errors import QindexError, some_rows
from qindex.io import roles
from qindex.io.roles import asks, could_be_name, is_value
from qindex.io.table import Role, Row, Table, header_key

Opening: TypeAlias = Mapping[int, list[str]]  # the first rows that are not blank, by number

OPENING_ROWS = 50
_IF_DATA = "If that is a question, add --no-header"


def filled_rows(rows: Iterable[list[str]]) -> Iterator[Row]:
    return (row for row in enumerate(rows, start=1) if filled(row[1]))


def filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def known_names(cells: list[str], key: Role) -> int:
    names = {header_key(cell) for cell in cells if len(cell) < 200}
    return len(names.intersection(chain(*(role.keys for role in (key, *roles.ALL)))))


def grid_table(
    source: str, rows: Iterator[Row], key: Role, header: bool = True, separator: str = ""
) -> Table:
    """With a `separator`, the rows are of a text file, where a stray one shifts the cells."""
    opening = dict(islice(rows, OPENING_ROWS))
    top = header_row(opening, key) if header else 0
    names = opening.get(top, [])
    lower = opening[top + 1] if top and _continues(names, opening.get(top + 1, [])) else []
    start = top + 1 + bool(lower) if top or not header else _first_data_row(opening)
    columns, repeats = _column_names(names, lower, key), []
    named = len(columns)

    def body() -> Iterator[Row]:
        for row, cells in chain(opening.items(), rows):
            if row < start:
                continue
            if top and [cells[0].lstrip("\ufeff"), *cells[1:]] == names:
                repeats.append(row)
                continue
            width = _width(cells)
            # Past the header, an empty cell is harmless, unless a space shows a cut sentence.
            spills = separator and top and len(cells) > len(names)
            if spills and (width > named or any(cell[:1] == " " for cell in cells[1:])):
                raise QindexError(
                    f"{source}, row {row}: {max(width, named + 1)} cells under {named} columns. "
                    f"Put quotation marks around text that contains {separator!r}."
                )
            columns.extend(f"column {place + 1}" for place in range(len(columns), width))
            yield row, cells[: len(columns)]

    table = Table.of(source, columns, body())
    table.has_header = bool(top)
    if not top and len(columns) < 2:
        columns[:] = key.names[:1]
    if above := [row for row in opening if row < (top or start)]:
        table.warnings.append(f"skipped for being above the table: {some_rows(above)}. {_IF_DATA}")
    if top and not known_names(names, key):
        table.warnings.append(f"taken for the header: row {top}. {_IF_DATA}")
    if repeats:
        table.warnings.append(f"skipped for repeating the header: {some_rows(repeats)}")
    return table


def header_row(rows: Opening, key: Role) -> int:
    """Its number, or 0 if there is none."""
    width = median_high([*map(filled, rows.values())] or [0])
    candidates, questions = [], 0
    for number, cells in rows.items():
        if known_names(cells, key) > 1:
            return number
        candidates.append(number)
        if (questions := questions + any(map(asks, cells))) > 1:  # a title may ask too
            break
    for number in candidates:
        if filled(rows[number]) >= min(width, 2) and _names_the_key(rows, number, key):
            return number
    full = [number for number in candidates if _width(rows[number]) >= width][:2]
    if width < 2 or not full:  # alone, "Question three" could well be a question
        return next((n for n in full[:1] if known_names(rows[n], key)), 0)
    for number in full:
        cells = [cell for cell in rows[number] if could_be_name(cell)]
        hinted = any(role.is_hinted(cell) for cell in cells for role in roles.ALL)
        if _heads_numbers(rows, number) or (hinted and not any(map(is_value, rows[number]))):
            return number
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
    return any(
        top.isalpha() and rest and all(map(str.isdigit, rest))
        for top, *rest in zip(*starts, strict=False)
    )


def _continues(upper: list[str], lower: list[str]) -> bool:
    """Whether a row is the header's second, with names under one that spans several columns."""
    cells = list(zip_longest(upper, lower, fillvalue=""))
    spans = {at for at in range(1, len(cells)) if not cells[at][0] and cells[at][1]}
    others = (two for at, two in enumerate(cells) if not spans & {at, at + 1})
    return (
        0 < len(spans) < filled(lower)
        and all(map(could_be_name, lower))
        and all(below in ("", above) for above, below in others)
    )


def _column_names(upper: list[str], lower: list[str], key: Role) -> list[str]:
    """Every column needs a name of its own, or its cells would be lost from the metadata."""
    names: dict[str, None] = {}
    group = ""
    cells = zip_longest(map(str.strip, upper), map(str.strip, lower), fillvalue="")
    for place, (name, below) in enumerate(islice(cells, max(_width(upper), _width(lower))), 1):
        group = name or group
        if below not in ("", name):
            name = below if known_names([below], key) else f"{group} {below}".strip()
        name = name or f"column {place}"
        names[f"{name} ({place})" if name in names else name] = None
    return list(names)


def _first_data_row(rows: Opening) -> int:
    """Of a table with no header, which may still have a title, set apart from it."""
    wide = (number for number, cells in rows.items() if _width(cells) > 1 or any(map(asks, cells)))
    first = next(wide, 0)
    return first if first - 1 not in rows and _width(rows.get(first, [])) > 1 else 0


def _width(cells: list[str]) -> int:
    return next((at for at in range(len(cells), 0, -1) if cells[at - 1].strip()), 0)
