"""CSV, TSV and plain text, as people save them."""

import csv
import io
import logging
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import charset_normalizer

from qindex.errors import QindexError
from qindex.tables.header import Rows, find_header
from qindex.tables.table import Role, Table, some_rows

log = logging.getLogger(__name__)

MAX_FILE_BYTES = 2 * 1024**3
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1256"]
_SEPARATORS = ",;\t|،؛"
_HEADER_SEARCH_ROWS = 50
_OTHER_FORMATS = {".xlsx", ".xls", ".ods", ".json", ".jsonl", ".parquet", ".pdf", ".docx", ".zip"}


def read_table(path: Path, key: Role, encoding: str | None = None) -> Table:
    """Read a file, or standard input for `-`. Its header is the row that names the `key` column."""
    text = _read_text(path, encoding)
    csv.field_size_limit(MAX_FILE_BYTES - 1)
    openings = {separator: _opening(text, separator) for separator in _SEPARATORS}
    if header := find_header(openings, key):
        return _parse(str(path), text, *header)

    # In a text file any other mark is likely to be part of a question.
    separator = _common_separator(openings, "\t" if path.suffix.lower() == ".txt" else "\t;|,")
    if separator is None:
        return _one_question_a_line(path, text, key)
    widths = {row: len(_trim(cells)) for row, cells in openings[separator].items()}
    return _parse(str(path), text, separator, max(widths, key=widths.__getitem__))


def _read_text(path: Path, encoding: str | None) -> str:
    if path.suffix.lower() in _OTHER_FORMATS:
        raise QindexError(f"{path} is not CSV, TSV or plain text. Save it as CSV.")
    try:
        if path.is_file() and path.stat().st_size > MAX_FILE_BYTES:
            raise QindexError(f"{path} is over the limit of 2 GiB a file. Split it.")
        data = sys.stdin.buffer.read() if str(path) == "-" else path.read_bytes()
    except OSError as error:
        raise QindexError(f"Cannot read {path}: {error.strerror}. Check the path.") from error

    if encoding:
        try:
            return data.decode(encoding).removeprefix("\ufeff")
        except (LookupError, UnicodeError) as error:
            raise QindexError(f"Cannot read {path}: {error}. Check --encoding.") from error
    decoded = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS).best()
    if decoded is None:
        raise QindexError(
            f"{path} does not look like UTF-8, UTF-16 or Windows-1256 text. "
            "Save it as CSV in UTF-8, or give --encoding."
        )
    return str(decoded).removeprefix("\ufeff")


def _records(text: str, separator: str, **dialect: Any) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not blank, with the number that a spreadsheet would give it."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, **dialect)
    line = 1
    try:
        for row, cells in enumerate(reader, start=1):
            if any(cell.strip() for cell in cells):
                yield row, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise csv.Error(f"line {line}: a quotation mark is out of place") from error


def _opening(text: str, separator: str) -> Rows:
    return dict(islice(_records(text[:1_000_000], separator), _HEADER_SEARCH_ROWS))


def _trim(cells: list[str]) -> list[str]:
    filled = [place for place, cell in enumerate(cells) if cell.strip()]
    return cells[: filled[-1] + 1] if filled else []


def _common_separator(openings: Mapping[str, Rows], candidates: str) -> str | None:
    """One that most rows have, if the file has several columns at all."""
    for separator in candidates:
        rows = openings[separator].values()
        if sum(len(_trim(cells)) > 1 for cells in rows) > max(1, len(rows) * 0.75):
            return separator
    return None


def _parse(source: str, text: str, separator: str, header_row: int) -> Table:
    _, *later_names = _opening(text, separator)[header_row]
    spaced = bool(later_names) and all(name.startswith(" ") for name in later_names)  # "a, b, c"
    try:
        records = dict(_records(text, separator, strict=True, skipinitialspace=spaced))
    except csv.Error as error:
        raise QindexError(
            f"{source}, {error}. Close it, or quote the whole cell and double the marks inside."
        ) from error
    header = records[header_row]
    if above := [row for row in records if row < header_row]:
        log.info("%s: skipped for being above the header: %s.", source, some_rows(above))
    rows = {row: cells for row, cells in records.items() if row > header_row and cells != header}
    if len(header) == 1:  # with one column, a separator can only be part of the text
        rows = {row: [separator.join(cells)] for row, cells in rows.items()}
    named = len(_trim(header))
    for row, cells in rows.items():
        if len(cells) > len(header) and len(_trim(cells)) > named:
            raise QindexError(
                f"{source}, row {row}: {len(_trim(cells))} cells under {named} columns. "
                f"Put quotation marks around text that contains {separator!r}."
            )
        rows[row] = cells[: len(header)] + [""] * (len(header) - len(cells))
    return Table(source, _distinct_names(header), rows)


def _distinct_names(header: Sequence[str]) -> list[str]:
    """Every column needs a name of its own, or its cells would be lost from the metadata."""
    names: list[str] = []
    for place, cell in enumerate(header, start=1):
        name = cell.strip() or f"column {place}"
        names.append(f"{name} ({place})" if name in names else name)
    return names


def _one_question_a_line(path: Path, text: str, key: Role) -> Table:
    lines = enumerate(io.StringIO(text, newline=None), start=1)
    rows = {number: [line.rstrip("\n")] for number, line in lines if line.strip()}
    if path.suffix.lower() == ".csv":
        with suppress(csv.Error):  # a spreadsheet quotes the cells that need it
            rows = {row: [",".join(cells)] for row, cells in _records(text, ",", strict=True)}
    if rows and path.suffix.lower() != ".txt":
        log.info("%s has no header that qindex knows, so each line is read as a question.", path)
    return Table(str(path), [key.names[0]], rows)
