"""Opening a user's file, whatever its format and encoding, and choosing among its tables."""

import codecs
import io
import logging
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any, TypeAlias

from qindex.errors import QindexError, some_names
from qindex.io.columns import ColumnFinder
from qindex.io.delimited import delimited_table
from qindex.io.grid import filled_rows, grid_table
from qindex.io.records import cell_text, records_table
from qindex.io.table import Role, Table, header_key

log = logging.getLogger(__name__)

Files: TypeAlias = Path | Sequence[Path]
Part: TypeAlias = tuple[str, Table, bool]  # a sheet or a list, and whether it is a last resort

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1256"]
_CHAOS = 0.6  # charset-normalizer's own limit of 0.2 refuses fully vocalised Arabic
_SAMPLE_BYTES = 1 << 20
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_UNREAD_FORMATS = (b"%PDF-", b"PAR1", b"\x1f\x8b", b"SQLite format")
# A question may start as these do, but its line would not end so.
_JSON = re.compile(r'\s*(?=\[\s*[][{"]|\{\s*["}])(.{500}|.*[][{},"\d][ \t]*\r?$)', re.MULTILINE)
_MARKUP = re.compile(r"\s*<(\?xml|!doctype|html|table)\b(.{500}|.*>[ \t]*\r?$|[^>]*$)", re.I | re.M)


def each_file(files: Files) -> list[Path]:
    return [Path(files)] if isinstance(files, str | os.PathLike) else list(map(Path, files))


def read_tables(
    files: Files,
    key: Role,
    encoding: str | None = None,
    sheet: str | None = None,
    header: bool = True,
) -> list[Table]:
    """Of files, or standard input for `-`. A header is the row that names the `key` column."""
    tables = []
    for path in each_file(files):
        source = "standard input" if str(path) == "-" else str(path)
        try:
            with _seekable(path) as file:
                parts = list(_parts(source, file, path.suffix.lower(), key, encoding, header))
        except OSError as error:
            fix = "Check the path" if error.filename else "Free some space for temporary files"
            raise QindexError(f"Cannot read {source}: {error.strerror}. {fix}.") from error
        except UnicodeError as error:
            raise QindexError(f"Cannot read {source}: {error}. Check --encoding.") from error
        for table in _choose(source, parts, key, sheet):
            if header and len(table) and not table.has_header and path.suffix.lower() != ".txt":
                log.info("%s has no header, so its first row is read as data.", table.source)
            tables.append(reported(table))
    return tables


def reported(table: Table) -> Table:
    for warning in table.warnings:
        log.warning("%s: %s.", table.source, warning)
    return table


@contextmanager
def _seekable(path: Path) -> Iterator[IO[bytes]]:
    piped = str(path) == "-"
    with open(sys.stdin.fileno() if piped else path, "rb", closefd=not piped) as file:
        if file.seekable() and not piped:
            yield file
            return
        with tempfile.TemporaryFile() as copy:
            shutil.copyfileobj(file, copy)
            copy.seek(0)
            yield copy


def _parts(
    source: str, file: IO[bytes], suffix: str, key: Role, encoding: str | None, header: bool
) -> Iterator[Part]:
    signature = file.read(16)
    file.seek(0)
    if signature.startswith(_UNREAD_FORMATS):
        raise QindexError(f"qindex does not read the format of {source}. Save it as XLSX or CSV.")
    if signature.startswith(_WORKBOOKS):
        from qindex.io.workbook import sheets_of

        for name, rows, hidden in sheets_of(source, file):
            where = f"{source} (sheet '{name}')"
            yield name, grid_table(where, filled_rows(rows), key, header), hidden
        return
    text = _decoded(source, file, encoding)
    if _MARKUP.match(start := text.read(1000)):
        raise QindexError(f"{source} is HTML or XML. Open it in Excel, and save it as XLSX or CSV.")
    if suffix not in (".json", ".jsonl", ".ndjson") and not _JSON.match(start):
        yield "", delimited_table(source, text, suffix, key, header), False
        return

    from qindex.io import json_files

    lined = suffix in (".jsonl", ".ndjson") and not start.lstrip().startswith("[")
    if lined or json_files.has_a_value_on_each_line(text):
        yield "", records_table(source, json_files.line_values(source, text), key), False
        return
    for name, items in json_files.lists_of(source, text, key):
        where = f"{source} (list '{name}')" if name else source
        yield name, _list_table(where, iter(items), key, header), True


def _list_table(source: str, items: Iterator[Any], key: Role, header: bool) -> Table:
    first = list(islice(items, 1))
    items = chain(first, items)
    if not (first and isinstance(first[0], list)):
        return records_table(source, enumerate(items, start=1), key)
    rows = (list(map(cell_text, row if isinstance(row, list) else [row])) for row in items)
    return grid_table(source, filled_rows(rows), key, header)


def _choose(source: str, parts: list[Part], key: Role, sheet: str | None) -> list[Table]:
    """The one that is named; or every visible sheet with questions; or else the likeliest part."""
    names = [name for name, _, _ in parts]
    if sheet and any(names):
        alike = [part for part in parts if header_key(part[0]) == header_key(sheet)]
        if not alike:
            raise QindexError(
                f"{source} has no sheet '{sheet}'; it has: {some_names(names)}. Check --sheet."
            )
        return [max(alike, key=lambda part: part[0] == sheet)[1]]
    parts = [part for part in parts if len(part[1])]
    if len(parts) < 2:
        return [parts[0][1] if parts else Table.of(source, [key.names[0]], [])]

    promise = {name: ColumnFinder.promise(table, key) for name, table, _ in parts}
    plain = [part for part in parts if promise[part[0]] == 2]
    best = [part for part in plain if not part[2]] or plain[:1]
    best = best or [max(parts, key=lambda part: (promise[part[0]], not part[2], len(part[1])))]
    headers = [table.columns for _, table, _ in best if table.has_header]
    chosen = {
        name: table
        for name, table, spare in parts
        if name in [part[0] for part in best]
        or (not spare and table.has_header and table.columns in headers)
    }
    if unread := [f"{name} ({len(table):,})" for name, table, _ in parts if name not in chosen]:
        message = "%s: the rows of these were not read: %s. To read one, name it with --sheet."
        log.warning(message, source, some_names(unread))
    return list(chosen.values())


def _decoded(source: str, file: IO[bytes], encoding: str | None) -> IO[str]:
    import charset_normalizer

    if not encoding:
        matches = charset_normalizer.from_bytes(
            _sample(file), threshold=_CHAOS, cp_isolation=_ENCODINGS
        )
        found = matches.best()
        if found is None or (found.encoding == "cp1256" and _is_garbled_latin(str(found))):
            raise QindexError(
                f"{source} does not look like UTF-8, UTF-16 or Windows-1256 text. "
                "Save it as CSV in UTF-8, or give --encoding, such as cp1252 for Western Europe's."
            )
        encoding = found.encoding
    file.seek(0)
    try:
        name = codecs.lookup(encoding).name
        return io.TextIOWrapper(file, "utf-8-sig" if name == "utf-8" else name, newline="")
    except LookupError as error:
        raise QindexError(f"Cannot read {source}: {error}. Check --encoding.") from error


def _is_garbled_latin(text: str) -> bool:
    """Windows-1256 has Arabic letters where other code pages have á, ñ or ß."""
    inside_latin = re.findall("[a-z][\u0621-\u06d3]|[\u0621-\u06d3][a-z]", text)
    return len(inside_latin) > len(re.findall("[\u0621-\u06d3]{2,}", text))


def _sample(file: IO[bytes]) -> bytes:
    """The first megabyte that is not plain ASCII, less any character that its end cuts."""
    blocks = iter(partial(file.read, _SAMPLE_BYTES), b"")
    block = next((each for each in blocks if b"\0" in each or not each.isascii()), b"")
    ends = range(len(block), 0, -2) if len(block) == _SAMPLE_BYTES else ()
    return block[: next((end for end in ends if block[end - 1] <= ord(" ")), None)]
