"""Formats that are rows of cells: CSV, TSV, plain text and workbooks."""

import csv
import io
import re
import warnings
import zlib
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, count, islice
from typing import IO
from zipfile import BadZipFile, ZipFile, is_zipfile

import python_calamine as calamine

from qindex import limits
from qindex.errors import QindexError
from qindex.io.header import (
    OPENING_ROWS,
    Opening,
    Rows,
    add_rows,
    filled,
    header_row,
    known_names,
    numbered,
)
from qindex.io.roles import Role, asks, is_value
from qindex.io.table import Table, row_too_long
from qindex.io.writing import unguard
from qindex.text import as_text

_SEPARATORS = "\t;|,،؛"
_NO_SEPARATOR = "\uffff"  # not a character, so no text has it
_ENDS_A_CELL = re.compile(r'[\d?؟"]\s*$')
_QUOTED = re.compile(r'"((?:[^"]|"")*+)"')
_JOINED = (
    "quotation marks join lines that look like rows of their own: {}. If they are, remove the marks"
)
_DAMAGE = (BadZipFile, zlib.error, SyntaxError, LookupError, ValueError, OSError)


def text_table(
    source: str, start: str, lines: Iterator[str], suffix: str, key: Role, header: bool
) -> Table:
    """The separator is found from the `start` of the text."""
    csv.field_size_limit(limits.ROW_CHARACTERS)
    table = Table(source)
    lone = header_row(_opening(start, _NO_SEPARATOR), key) if header else 0
    evidence = {
        mark: _evidence(_opening(start, mark), mark, suffix, key, lone) for mark in _SEPARATORS
    }
    separator = max(_SEPARATORS, key=evidence.__getitem__)
    if evidence[separator]:
        opening = _opening(start, separator)
        first = opening.get(header_row(opening, key)) or max(opening.values(), key=len)
        spaced = len(first) > 1 and all(cell[:1] == " " for cell in first[1:])  # "a, b, c"
        return add_rows(table, _csv_rows(table, lines, separator, spaced), key, header, separator)
    if suffix != ".txt" and (lone or suffix == ".csv"):  # a spreadsheet quotes what needs it
        return add_rows(table, _csv_rows(table, lines, _NO_SEPARATOR, False), key, header)
    lines = (line.rstrip("\r\n") for line in lines)
    return add_rows(table, ([_unquoted(line) if lone else line] for line in lines), key, header)


def _opening(start: str, separator: str) -> Opening:
    rows = csv.reader(io.StringIO(start, newline=""), delimiter=separator)
    return dict(islice(numbered(rows), OPENING_ROWS))


def _evidence(rows: Opening, mark: str, suffix: str, key: Role, lone: int) -> int:
    """That a mark separates cells: 0 for none. `lone` is the row that would head a mere list.

    csv.Sniffer would cut a list of questions at the commas after their greetings.
    """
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


def _csv_rows(table: Table, lines: Iterator[str], separator: str, spaced: bool) -> Rows:
    read: list[str] = []  # the lines of one row

    def noted() -> Iterator[str]:
        for line in lines:
            read.append(line)
            yield line

    def where() -> str:
        return f"{table.source}, line {reader.line_num - len(read) + 1}"

    reader = csv.reader(noted(), delimiter=separator, strict=True, skipinitialspace=spaced)
    for row in count(1):
        read.clear()
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            if "field limit" in str(error):
                raise row_too_long(f"{where()},") from error
            cells = read[0].rstrip("\r\n").split(separator)  # typed, as in: "x" or "y"?
            if len(read) > 1 or any(cell.count('"') % 2 for cell in cells):
                raise _misquoted(where()) from error
            cells = list(map(_unquoted, cells))
        if len(read) == 1 and "'" not in read[0]:
            yield cells
            continue
        # A stray quotation mark catches every row up to the next one, and that is still valid CSV.
        caught = [line.split(separator) for line in read if line.strip()]
        if len(caught) > 1 and all(len(each) == len(cells) for each in caught):
            asked = any(all(map(asks, column)) for column in zip(*caught, strict=True))
            if asked and separator == "\t":  # which text rarely holds, so there is no doubt
                raise _misquoted(where())
            table.warnings[_JOINED].append(row)
        yield list(map(unguard, cells))


def _unquoted(cell: str) -> str:
    quoted = _QUOTED.fullmatch(cell)
    return quoted[1].replace('""', '"') if quoted else cell


def _misquoted(where: str) -> QindexError:
    fix = "Close it, or quote the whole cell and double the marks inside"
    return QindexError(f"{where}: a quotation mark is out of place. {fix}.")


def workbook_tables(source: str, file: IO[bytes], key: Role, header: bool) -> Iterator[Table]:
    try:
        padded = _zero_padded(source, file) if is_zipfile(file) else {}
        file.seek(0)
        book = calamine.CalamineWorkbook.from_filelike(file)
        for sheet in book.sheets_metadata:
            if sheet.typ == calamine.SheetTypeEnum.WorkSheet:
                hidden = sheet.visible != calamine.SheetVisibleEnum.Visible
                table = Table(f"{source} (sheet '{sheet.name}')", sheet.name, spare=hidden)
                cells = book.get_sheet_by_name(sheet.name, load_merged_cells=True)
                rows = _sheet_rows(cells, padded.get(sheet.name, {}))
                yield add_rows(table, rows, key, header)
    except calamine.PasswordError as error:
        raise QindexError(f"{source} has a password. Save a copy without one.") from error
    except (calamine.CalamineError, *_DAMAGE) as error:
        raise QindexError(
            f"{source} is not a workbook, or is damaged ({error}). Save it again as XLSX or CSV."
        ) from error


def _sheet_rows(sheet: calamine.CalamineSheet, padded: dict[tuple[int, int], str]) -> Rows:
    if not sheet.end:
        return
    # A merged cell is given to each of its rows, but not to each column, or a title would fill one.
    last_row = {start: end[0] for start, end in sheet.merged_cell_ranges or ()}
    merged: dict[int, tuple[int, str]] = {}  # by column: the last row, and the text
    for row, values in enumerate(sheet.iter_rows()):
        cells = [""] * (sheet.end[1] + 1 - len(values))  # it leaves out empty first columns
        for column, value in enumerate(values, len(cells)):
            text = str(value).upper() if isinstance(value, bool) else as_text(value)
            cells.append(padded.get((row, column), text))
            if (row, column) in last_row:
                merged[column] = last_row[row, column], cells[-1]
        for column, (last, text) in merged.items() if any(cells) else ():
            cells[column] = text if row <= last else cells[column]
        yield cells


def _zero_padded(source: str, file: IO[bytes]) -> dict[str, dict[tuple[int, int], str]]:
    """By sheet and cell, the 7 that Excel shows as 007. Calamine does not give a cell's format."""
    archive = ZipFile(file)
    if sum(part.file_size for part in archive.infolist()) > limits.WORKBOOK_BYTES:
        fix = "Save it as CSV"
        raise limits.past_limit(source, limits.WORKBOOK_BYTES, "bytes when unpacked", fix)
    found: dict[str, dict[tuple[int, int], str]] = defaultdict(dict)
    styles = "xl/styles.xml"
    if styles in archive.namelist() and re.search(b'formatCode="00+"', archive.read(styles)):
        import openpyxl

        with warnings.catch_warnings(action="ignore"):  # of things that are not read here
            for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True):
                sheet.reset_dimensions()  # some programs state them wrongly
                for cell in chain.from_iterable(sheet.iter_rows()):
                    if type(cell.value) is int and re.fullmatch("00+", cell.number_format):
                        text = str(cell.value).zfill(len(cell.number_format))
                        found[sheet.title][cell.row - 1, cell.column - 1] = text
    return found
