"""CSV, TSV and plain text, as people save them."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from typing import IO, Any

from qindex import limits
from qindex.errors import QindexError
from qindex.io.formulas import unguard
from qindex.io.grid import filled_rows, grid_table
from qindex.io.header import HEADER_SEARCH_ROWS, Rows, find_header, guess_header, trim
from qindex.io.table import Role, Row, Table, row_too_long

_SEPARATORS = ",;\t|،؛"
_OPENING_CHARACTERS = 1_000_000


def delimited_table(source: str, text: IO[str], suffix: str, key: Role) -> Table:
    csv.field_size_limit(limits.ROW_CHARACTERS)
    start = text.read(_OPENING_CHARACTERS)
    openings = {separator: _opening(start, separator) for separator in _SEPARATORS}
    if header := find_header(openings, key):
        separator, names = header[0], openings[header[0]][header[1]]
    else:
        # In a text file any other mark is likely to be part of a question.
        separator = _common_separator(openings, "\t" if suffix == ".txt" else "\t;|,")
        if not separator:
            return _one_question_a_line(source, text, suffix, key)
        names = openings[separator].get(guess_header(openings[separator]) or 0, [])
    spaced = len(names) > 1 and all(name.startswith(" ") for name in names[1:])  # "a, b, c"
    rows = _records(lines_of(source, text), separator, strict=True, skipinitialspace=spaced)
    try:
        return grid_table(source, rows, key, separator)
    except csv.Error as error:
        fault, line = error.args
        if "field limit" in fault:
            raise row_too_long(f"{source}, line {line},") from error
        raise QindexError(
            f"{source}, line {line}: a quotation mark is out of place. "
            "Close it, or quote the whole cell and double the marks inside."
        ) from error


def lines_of(source: str, text: IO[str]) -> Iterator[str]:
    """From the start of the file. One that is too long is refused before it fills the memory."""
    text.seek(0)
    for number, line in enumerate(iter(lambda: text.readline(limits.ROW_CHARACTERS + 1), ""), 1):
        if len(line) > limits.ROW_CHARACTERS:
            raise row_too_long(f"{source}, line {number},")
        yield line


def _records(lines: Iterable[str], separator: str, **dialect: Any) -> Iterator[Row]:
    reader, line = csv.reader(lines, delimiter=separator, **dialect), 1

    def cells() -> Iterator[list[str]]:
        nonlocal line
        for record in reader:
            yield list(map(unguard, record))
            line = reader.line_num + 1

    try:
        yield from filled_rows(cells())
    except csv.Error as error:
        raise csv.Error(str(error), line) from error


def _opening(start: str, separator: str) -> Rows:
    return dict(islice(_records(io.StringIO(start, newline=""), separator), HEADER_SEARCH_ROWS))


def _common_separator(openings: Mapping[str, Rows], candidates: str) -> str:
    """One that most rows have, if the file has several columns at all."""
    for separator in candidates:
        rows = openings[separator].values()
        if sum(len(trim(cells)) > 1 for cells in rows) > max(1, len(rows) * 0.75):
            return separator
    return ""


def _one_question_a_line(source: str, text: IO[str], suffix: str, key: Role) -> Table:
    if suffix == ".csv":
        with suppress(csv.Error):  # a spreadsheet quotes the cells that need it
            records = _records(lines_of(source, text), ",", strict=True)
            return grid_table(source, ((n, [",".join(cells)]) for n, cells in records), key)
    rows = filled_rows([line.rstrip("\r\n")] for line in lines_of(source, text))
    table = grid_table(source, rows, key)
    if suffix == ".txt":
        table.notes[:] = [note for note in table.notes if "no header" not in note]
    return table
