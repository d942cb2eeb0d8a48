"""The tables of a user's files or data, whatever their format and encoding."""

import codecs
import io
import logging
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any, TypeAlias

from qindex import limits
from qindex.errors import QindexError, some_names
from qindex.io import records
from qindex.io.roles import Role, header_key
from qindex.io.schema import promise
from qindex.io.table import Table, row_too_long

log = logging.getLogger(__name__)

Files: TypeAlias = Path | Sequence[Path]
Source: TypeAlias = str | os.PathLike[str] | Iterable[Any]  # files, a DataFrame, strings or dicts

PYTHON = "the data"  # in messages, in place of a file's name
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1256"]
_CHAOS = 0.6  # charset-normalizer's own limit of 0.2 refuses fully vocalised Arabic
_SAMPLE = 1 << 20
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_UNREAD_FORMATS = (b"%PDF-", b"PAR1", b"\x1f\x8b", b"SQLite format")
# A question may start as these do, but its line would not end so.
_JSON = re.compile(r'\s*(?=\[\s*[][{"]|\{\s*["}])(.{500}|.*[][{},"\d][ \t]*\r?$)', re.MULTILINE)
_MARKUP = re.compile(r"\s*<(\?xml|!doctype|html|table)\b(.{500}|.*>[ \t]*\r?$|[^>]*$)", re.I | re.M)


def each_file(files: Files) -> list[Path]:
    return [Path(files)] if isinstance(files, str | os.PathLike) else list(map(Path, files))


def items_of(source: Any) -> Iterator[Any]:
    """The paths or the rows of a `Source`."""
    if isinstance(source, Mapping):
        raise QindexError("One dict is not a table. Give a list of dicts, or a DataFrame.")
    if isinstance(source, io.IOBase):
        raise QindexError("An open file is not a table. Give its path.")
    if hasattr(source, "columns"):  # a DataFrame, told without importing pandas
        rows = source.itertuples(index=False, name=None)
        return (dict(zip(source.columns, row, strict=True)) for row in rows)
    return iter([Path(source)] if isinstance(source, str | os.PathLike) else source)


def read_tables(
    source: Source,
    key: Role,
    encoding: str | None = None,
    sheet: str | None = None,
    header: bool = True,
) -> list[Table]:
    """The path `-` is standard input. A header is the row that names the `key` column."""
    items = items_of(source)
    first, tables = list(islice(items, 1)), []
    if first and isinstance(first[0], os.PathLike):
        for path in map(Path, chain(first, items)):
            name = "standard input" if str(path) == "-" else str(path)
            for table in _choose(name, _read_file(name, path, key, encoding, header), key, sheet):
                if header and len(table) and not table.has_header and path.suffix.lower() != ".txt":
                    log.info("%s has no header, so its first row is read as data.", table.source)
                tables.append(table)
    elif first:
        tables = [records.add_records(Table(PYTHON), enumerate(chain(first, items), start=1), key)]
        texts = (text for _, cells in tables[0] for text in cells.values())
        if isinstance(first[0], str) and all(map(os.path.isfile, texts)):
            raise QindexError("These strings are the names of files. Give each as a Path.")
    for table in tables:
        table.report()
    return tables


def _read_file(name: str, path: Path, key: Role, encoding: str | None, header: bool) -> list[Table]:
    piped = str(path) == "-"
    try:
        with ExitStack() as stack:
            opened = open(sys.stdin.fileno() if piped else path, "rb", closefd=not piped)  # noqa: SIM115
            file: IO[bytes] = stack.enter_context(opened)
            if piped or not file.seekable():
                shutil.copyfileobj(opened, file := stack.enter_context(tempfile.TemporaryFile()))
            return list(_parts(name, file, path.suffix.lower(), key, encoding, header))
    except OSError as error:
        fix = "Check the path" if error.filename else "Free some space for temporary files"
        raise QindexError(f"Cannot read {name}: {error.strerror}. {fix}.") from error
    except UnicodeError as error:
        raise QindexError(f"Cannot read {name}: {error}. Check --encoding.") from error


def _parts(
    name: str, file: IO[bytes], suffix: str, key: Role, encoding: str | None, header: bool
) -> Iterable[Table]:
    from qindex.io import sheets

    file.seek(0)
    signature = file.read(16)
    file.seek(0)
    if signature.startswith(_UNREAD_FORMATS):
        raise QindexError(f"qindex does not read the format of {name}. Save it as XLSX or CSV.")
    if signature.startswith(_WORKBOOKS):
        return sheets.workbook_tables(name, file, key, header)
    text = _decoded(name, file, encoding)
    start, lines = text.read(_SAMPLE), _lines(name, text)
    text.seek(0)
    if _MARKUP.match(start[:1000]):
        raise QindexError(f"{name} is HTML or XML. Open it in Excel, and save it as XLSX or CSV.")
    if suffix not in (".json", ".jsonl", ".ndjson") and not _JSON.match(start[:1000]):
        return [sheets.text_table(name, start, lines, suffix, key, header)]
    lined = suffix in (".jsonl", ".ndjson") and not start.lstrip().startswith("[")
    if lined or records.starts_json_lines(start):
        return [records.add_records(Table(name), records.line_values(name, lines), key)]
    return records.json_tables(name, text, key, header)


def _lines(name: str, text: IO[str]) -> Iterator[str]:
    """One that is too long is refused before it fills the memory."""
    for number, line in enumerate(iter(partial(text.readline, limits.ROW_CHARACTERS + 1), ""), 1):
        if len(line) > limits.ROW_CHARACTERS:
            raise row_too_long(f"{name}, line {number},")
        yield line


def _choose(name: str, parts: list[Table], key: Role, sheet: str | None) -> list[Table]:
    """The one that is named; or every visible sheet with questions; or else the likeliest part."""
    if sheet and any(names := [table.part for table in parts]):
        if alike := [table for table in parts if header_key(table.part) == header_key(sheet)]:
            return [max(alike, key=lambda table: table.part == sheet)]
        fault = f"has no sheet '{sheet}'; it has: {some_names(names)}"
        raise QindexError(f"{name} {fault}. Check --sheet.")
    if len(parts := list(filter(len, parts))) < 2:
        return parts or [Table(name)]

    odds = {table: promise(table, key) for table in parts}
    plain = [table for table in parts if odds[table] == 2]
    best = [table for table in plain if not table.spare] or plain[:1]
    best = best or [max(parts, key=lambda table: (odds[table], not table.spare, len(table)))]
    headers = [table.columns for table in best if table.has_header]
    alike = [table for table in parts if table.has_header and table.columns in headers]
    chosen = [table for table in parts if table in best or (table in alike and not table.spare)]
    if unread := [f"{table.part} ({len(table):,})" for table in parts if table not in chosen]:
        message = "%s: the rows of these were not read: %s. To read one, name it with --sheet."
        log.warning(message, name, some_names(unread))
    return chosen


def _decoded(name: str, file: IO[bytes], encoding: str | None) -> IO[str]:
    import charset_normalizer

    if not encoding:
        sample = _sample(file)
        found = charset_normalizer.from_bytes(
            sample, threshold=_CHAOS, cp_isolation=_ENCODINGS
        ).best()
        if found is None or (found.encoding == "cp1256" and _is_garbled_latin(str(found))):
            raise QindexError(
                f"{name} does not look like UTF-8, UTF-16 or Windows-1256 text. "
                "Save it as CSV in UTF-8, or give --encoding, such as cp1252 for Western Europe's."
            )
        encoding = found.encoding
    file.seek(0)
    try:
        is_utf8 = codecs.lookup(encoding).name == "utf-8"
        return io.TextIOWrapper(file, "utf-8-sig" if is_utf8 else encoding, newline="")
    except LookupError as error:
        raise UnicodeError(error) from error


def _is_garbled_latin(text: str) -> bool:
    """Windows-1256 has Arabic letters where other code pages have á, ñ or ß."""
    inside_latin = re.findall("[a-z][\u0621-\u06d3]|[\u0621-\u06d3][a-z]", text)
    return len(inside_latin) > len(re.findall("[\u0621-\u06d3]{2,}", text))


def _sample(file: IO[bytes]) -> bytes:
    """The first megabyte that is not plain ASCII, less any character that its end cuts."""
    blocks = iter(partial(file.read, _SAMPLE), b"")
    block = next((each for each in blocks if b"\0" in each or not each.isascii()), b"")
    ends = range(len(block), 0, -2) if len(block) == _SAMPLE else ()
    return block[: next((end for end in ends if block[end - 1] <= ord(" ")), None)]
