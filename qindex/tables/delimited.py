"""CSV, TSV and plain text, as people save them."""

import csv
import io
import logging
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

import charset_normalizer

from qindex.errors import QindexError
from qindex.tables.table import Role, Table, header_key

log = logging.getLogger(__name__)

MAX_FILE_BYTES = 2 * 1024**3
_SEPARATORS = ",;\t|،؛"
_HEADER_SEARCH_ROWS = 50
_OTHER_FORMATS = {".xlsx", ".xls", ".ods", ".json", ".jsonl", ".parquet", ".pdf", ".docx", ".zip"}


def read_table(path: Path, key: Role, encoding: str | None = None) -> Table:
    """Read a file, or standard input for `-`. Its header is the row that names the `key` column."""
    text = _read_text(path, encoding)
    csv.field_size_limit(MAX_FILE_BYTES - 1)
    if header := _find_header(text, key):
        return _parse(str(path), text, *header)

    separator = _common_separator(text)
    if path.suffix.lower() == ".txt" or separator is None:
        return _one_question_a_line(path, text, key)
    widths = {line: len(_trim(cells)) for line, cells in _opening(text, separator)}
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
    decoded = charset_normalizer.from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1256"]).best()
    if decoded is None:
        raise QindexError(
            f"{path} does not look like UTF-8, UTF-16 or Windows-1256 text. "
            "Save it as CSV in UTF-8, or give --encoding."
        )
    return str(decoded).removeprefix("\ufeff")


def _records(text: str, separator: str, *, strict: bool) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not blank, with the line that it starts on."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, strict=strict)
    line = 1
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise csv.Error(f"line {line}: a quotation mark is out of place") from error


def _opening(text: str, separator: str) -> list[tuple[int, list[str]]]:
    return list(islice(_records(text[:1_000_000], separator, strict=False), _HEADER_SEARCH_ROWS))


def _trim(cells: list[str]) -> list[str]:
    filled = [place for place, cell in enumerate(cells) if cell.strip()]
    return cells[: filled[-1] + 1] if filled else []


def _find_header(text: str, key: Role) -> tuple[str, int] | None:
    """The separator and line under which the key column's name stands in a cell of its own."""
    keys = key.keys
    found = [
        (separator, line, cells)
        for separator in _SEPARATORS
        for line, cells in _opening(text, separator)
        if any(len(cell) < 200 and header_key(cell) in keys for cell in cells)
    ]
    # A title may be the bare word "Questions", so a row of several names comes first.
    if wide := [match for match in found if sum(map(bool, match[2])) > 1]:
        return min(wide, key=lambda match: (match[1], -len(match[2])))[:2]
    return max(found, key=lambda match: (match[1], len(match[2])))[:2] if found else None


def _common_separator(text: str) -> str | None:
    """One that most rows have, if the file has several columns at all."""
    for separator in "\t;|,":
        rows = _opening(text, separator)
        if sum(len(_trim(cells)) > 1 for _, cells in rows) > max(1, len(rows) * 0.75):
            return separator
    return None


def _parse(source: str, text: str, separator: str, header_line: int) -> Table:
    try:
        records = dict(_records(text, separator, strict=True))
    except csv.Error as error:
        raise QindexError(
            f"{source}, {error}. Close it, or quote the whole cell and double the marks inside."
        ) from error
    header = records[header_line]
    rows = {
        line: cells for line, cells in records.items() if line > header_line and cells != header
    }
    if len(header) == 1:  # with one column, a separator can only be part of the text
        rows = {line: [separator.join(cells)] for line, cells in rows.items()}
    for line, cells in rows.items():
        if len(cells) > len(header) and len(_trim(cells)) > len(header):
            raise QindexError(
                f"{source}, line {line}: {len(_trim(cells))} cells under {len(header)} columns. "
                f"Put quotation marks around text that contains {separator!r}."
            )
        rows[line] = cells[: len(header)] + [""] * (len(header) - len(cells))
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
            rows = {line: [",".join(cells)] for line, cells in _records(text, ",", strict=True)}
    if rows and path.suffix.lower() != ".txt":
        log.info("%s has no header that qindex knows, so each line is read as a question.", path)
    return Table(str(path), [key.names[0]], rows)
