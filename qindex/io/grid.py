"""A table from rows of cells, among which its header has yet to be found."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from qindex.errors import QindexError, some_rows
from qindex.io.content import asks
from qindex.io.header import HEADER_SEARCH_ROWS, Rows, find_header, guess_header, trim
from qindex.io.table import Role, Row, Table


def filled_rows(rows: Iterable[list[str]]) -> Iterator[Row]:
    return (row for row in enumerate(rows, start=1) if any(cell.strip() for cell in row[1]))


def grid_table(source: str, rows: Iterator[Row], key: Role, separator: str = "") -> Table:
    """With a `separator`, the rows are of a text file, where a stray one shifts the cells."""
    opening = dict(islice(rows, HEADER_SEARCH_ROWS))
    if not opening:
        return Table.of(source, [key.names[0]], [])
    found = find_header({"": opening}, key)
    header_row = found[1] if found else guess_header(opening)
    header = opening[header_row] if header_row else []
    start = header_row or _first_data_row(opening)
    columns, repeats = _distinct_names(trim(header)), []

    named = len(columns)

    def body() -> Iterator[Row]:
        for row, cells in chain(opening.items(), rows):
            if row < start or row == header_row:
                continue
            if header and cells[1:] == header[1:] and cells[0].lstrip("\ufeff") == header[0]:
                repeats.append(row)
                continue
            if separator and len(header) == 1:  # with one column, it can only be part of the text
                cells = [separator.join(cells)]
            width = len(trim(cells))
            # Past the header, an empty cell is harmless, unless a space shows a cut sentence.
            extra = cells[len(header) :] if separator and header else []
            if extra and (width > named or any(c[:1] == " " for c in cells[1:])):
                raise QindexError(
                    f"{source}, row {row}: {max(width, named + 1)} cells under {named} columns. "
                    f"Put quotation marks around text that contains {separator!r}."
                )
            columns.extend(f"column {place + 1}" for place in range(len(columns), width))
            yield row, cells[: len(columns)]

    table = Table.of(source, columns, body())
    if above := [row for row in opening if row < start]:
        table.notes.append(f"skipped for being above the header: {some_rows(above)}")
    if repeats:
        table.notes.append(f"skipped for repeating the header: {some_rows(repeats)}")
    if not header:
        table.notes.append(f"it has no header, so row {start} is read as data")
        if len(columns) == 1:
            columns[0] = key.names[0]
    return table


def _first_data_row(opening: Rows) -> int:
    """Of a table with no header, which may still have a title."""
    widest = max(len(trim(cells)) for cells in opening.values())
    return next(
        row
        for row, cells in opening.items()
        if len(trim(cells)) >= min(widest, 2) or any(map(asks, cells))
    )


def _distinct_names(header: Sequence[str]) -> list[str]:
    """Every column needs a name of its own, or its cells would be lost from the metadata."""
    names: dict[str, None] = {}
    for place, cell in enumerate(header, start=1):
        name = cell.strip() or f"column {place}"
        names[f"{name} ({place})" if name in names else name] = None
    return list(names)
