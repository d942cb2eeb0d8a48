"""Excel workbooks."""

import re
import warnings
import zlib
from collections.abc import Iterator
from datetime import datetime, time
from typing import IO, Any
from zipfile import BadZipFile, ZipFile

import openpyxl
from openpyxl.utils.escape import unescape

from qindex import limits
from qindex.errors import QindexError
from qindex.io.grid import filled_rows, grid_table
from qindex.io.parts import choose_part
from qindex.io.table import Role, Table
from qindex.text import as_text

_ZERO_PADDED = re.compile("00+")
_DAMAGE = (BadZipFile, zlib.error, SyntaxError, LookupError, ValueError, TypeError, OSError)


def workbook_table(source: str, file: IO[bytes], key: Role, sheet: str | None) -> Table:
    try:
        if sum(part.file_size for part in ZipFile(file).infolist()) > limits.WORKBOOK_BYTES:
            fix = "Save it as CSV"
            raise limits.past_limit(source, limits.WORKBOOK_BYTES, "bytes when unpacked", fix)
        with warnings.catch_warnings(action="ignore"):  # of styles and other things not read here
            book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
            shown_first = sorted(book.worksheets, key=lambda each: each.sheet_state != "visible")
            return choose_part(
                source,
                "sheet",
                [each.title for each in shown_first],
                lambda name, where: grid_table(where, filled_rows(_rows(book[name])), key),
                key,
                sheet,
            )
    except _DAMAGE as error:
        raise QindexError(
            f"{source} is not an XLSX workbook, or is damaged. Save it again as XLSX or CSV."
        ) from error


def _rows(sheet: Any) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # some programs state them wrongly
    return ([_text(cell) for cell in row] for row in sheet.iter_rows())


def _text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, str):
        return unescape(value)
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if isinstance(value, int) and _ZERO_PADDED.fullmatch(cell.number_format):
        return str(value).zfill(len(cell.number_format))  # the id 007, as Excel shows it
    return as_text(value)
