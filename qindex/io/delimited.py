"""CSV, TSV and plain text, as people save them."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import count, islice
from typing import IO

from qindex import limits
from qindex.errors import QindexError, some_rows
from qindex.io.grid import (
    OPENING_ROWS,
    filled,
    filled_rows,
    grid_table,
    header_row,
    known_names,
)
from qindex.io.roles import asks, is_value
from qindex.io.table import Role, Table, row_too_long
from qindex.io.writing import unguard

_SEPARATORS = "\t;|,،؛"
_NO_SEPARATOR = "\uffff"  # not a character, so no text has it
_ENDS_A_CELL = re.compile(r'[\d?؟"]\s*$')
_QUOTED = re.compile(r'"((?:[^"]|"")*+)"')


class _QuoteError(QindexError):
    pass


def delimited_table(source: str, text: IO[str], suffix: str, key: Role, header: bool) -> Table:
    csv.field_size_limit(limits.ROW_CHARACTERS)
    text.seek(0)
    start = text.read(1_000_000)
    lone = header_row(_opening(start, _NO_SEPARATOR), key) if header else 0
    separator = max(_SEPARATORS, key=lambda mark: _evidence(start, mark, suffix, key, lone))
    if _evidence(start, separator, suffix, key, lone):
        return _table(source, text, separator, _opening(start, separator), key, header)
    if suffix != ".txt" and (lone or suffix == ".csv"):  # a spreadsheet quotes what needs it
        with suppress(*[] if lone else [_QuoteError]):
            return _table(source, text, _NO_SEPARATOR, {}, key, header)
    lines = (line.rstrip("\r\n") for line in lines_of(source, text))
    rows = filled_rows([_unquoted(line) if lone else line] for line in lines)
    return grid_table(source, rows, key, header)


def lines_of(source: str, text: IO[str]) -> Iterator[str]:
    """From the start of the file. One that is too long is refused before it fills the memory."""
    text.seek(0)
    for number, line in enumerate(iter(lambda: text.readline(limits.ROW_CHARACTERS + 1), ""), 1):
        if len(line) > limits.ROW_CHARACTERS:
            raise row_too_long(f"{source}, line {number},")
        yield line


def _opening(start: str, separator: str) -> dict[int, list[str]]:
    records = csv.reader(io.StringIO(start, newline=""), delimiter=separator)
    return dict(islice(filled_rows(records), OPENING_ROWS))


def _evidence(start: str, mark: str, suffix: str, key: Role, lone: int) -> int:
    """That a mark separates cells: 0 for none. `lone` is the row that would head a mere list."""
    rows = _opening(start, mark)
    names = rows.get(top := header_row(rows, key), [])
    known = known_names(names, key) if len(names) > 1 else 0
    if known > 1 or (known and not any(map(is_value, names))):
        return 1 + known
    if mark not in ("\t" if suffix == ".txt" else "\t;|,"):  # others are likely part of a question
        return 0
    body = [cells for number, cells in rows.items() if number >= top and number != lone]
    split = [cells for cells in body if filled(cells) > 1]
    if len(split) <= len(body) * 0.75 or (len(split) == 1 and not top):
        return 0
    listed = lone and lone + 1 in rows and not top
    prose = sum((listed or b[:1] == " ") and not _ENDS_A_CELL.search(a[-9:]) for a, b, *_ in split)
    is_punctuation = mark in ",;" and prose > len(split) / 2
    return int(not is_punctuation or (bool(top) and len(names) > 2))


def _table(
    source: str,
    text: IO[str],
    separator: str,
    opening: dict[int, list[str]],
    key: Role,
    header: bool,
) -> Table:
    first = opening.get(header_row(opening, key)) or max(opening.values(), key=len, default=[])
    spaced = len(first) > 1 and all(cell[:1] == " " for cell in first[1:])  # "a, b, c"
    suspects: list[int] = []

    lines: list[str] = []  # of the record being read

    def noted_lines() -> Iterator[str]:
        for line in lines_of(source, text):
            lines.append(line)
            yield line

    def records() -> Iterator[list[str]]:
        reader = csv.reader(
            noted_lines(), delimiter=separator, strict=True, skipinitialspace=spaced
        )
        for row in count(1):
            lines.clear()
            line = reader.line_num + 1
            try:
                cells = next(reader, None)
            except csv.Error as error:
                if "field limit" in str(error):
                    raise row_too_long(f"{source}, line {line},") from error
                cells = lines[0].rstrip("\r\n").split(separator)  # typed, as in: "x" or "y"?
                if len(lines) > 1 or any(cell.count('"') % 2 for cell in cells):
                    raise _misquoted(source, line) from error
                cells = list(map(_unquoted, cells))
            if cells is None:
                return
            if len(lines) > 1 and (joined := _joined_rows(lines, separator, len(cells))):
                asked = any(all(map(asks, column)) for column in zip(*joined, strict=True))
                if asked and separator == "\t":  # which text rarely holds, so there is no doubt
                    raise _misquoted(source, line)
                suspects.append(row)
            yield list(map(unguard, cells))

    table = grid_table(source, filled_rows(records()), key, header, separator)
    if suspects:
        table.warnings.append(
            f"quotation marks join lines that look like rows of their own: {some_rows(suspects)}. "
            "If they are, remove the marks"
        )
    return table


def _joined_rows(lines: list[str], separator: str, width: int) -> list[list[str]]:
    """A record's lines, if each could be a row that a stray quotation mark has caught."""
    rows = [line.split(separator) for line in lines if line.strip()]
    return rows if len(rows) > 1 and all(len(cells) == width for cells in rows) else []


def _unquoted(cell: str) -> str:
    quoted = _QUOTED.fullmatch(cell)
    return quoted[1].replace('""', '"') if quoted else cell


def _misquoted(source: str, line: int) -> QindexError:
    return _QuoteError(
        f"{source}, line {line}: a quotation mark is out of place. "
        "Close it, or quote the whole cell and double the marks inside."
    )
