"""Excel and OpenDocument workbooks."""

import re
import warnings
import zlib
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain
from typing import IO
from zipfile import BadZipFile, ZipFile, is_zipfile

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from qindex import limits
from qindex.errors import QindexError
from qindex.text import as_text

_DAMAGE = (CalamineError, BadZipFile, zlib.error, SyntaxError, LookupError, ValueError, OSError)


def sheets_of(source: str, file: IO[bytes]) -> Iterator[tuple[str, Iterator[list[str]], bool]]:
    """Each one's name and rows, and whether it is hidden."""
    try:
        padded = _zero_padded(source, file) if is_zipfile(file) else {}
        file.seek(0)
        book = CalamineWorkbook.from_filelike(file)
        for sheet in book.sheets_metadata:
            if sheet.typ == SheetTypeEnum.WorkSheet:
                rows = _rows(book.get_sheet_by_name(sheet.name), padded.get(sheet.name, {}))
                yield sheet.name, rows, sheet.visible != SheetVisibleEnum.Visible
    except PasswordError as error:
        raise QindexError(f"{source} has a password. Save a copy without one.") from error
    except _DAMAGE as error:
        raise QindexError(
            f"{source} is not a workbook, or is damaged ({error}). Save it again as XLSX or CSV."
        ) from error


def _rows(sheet: CalamineSheet, padded: dict[tuple[int, int], str]) -> Iterator[list[str]]:
    if not sheet.end:
        return
    # A merged cell is given to each of its rows, but not to each column, or a title would fill one.
    ranges = sheet.merged_cell_ranges or ()
    last_row = {start: end[0] for start, end in ranges}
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
