"""Opening a user's file, whatever its format and encoding."""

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
from pathlib import Path
from typing import IO, TypeAlias

from qindex.errors import QindexError
from qindex.io.delimited import delimited_table
from qindex.io.table import Role, Table

log = logging.getLogger(__name__)

Files: TypeAlias = Path | Sequence[Path]

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1256"]
_SAMPLE_BYTES = 1 << 20
_JSON_START = re.compile(r'\s*(\[\s*[\[{"]|\{\s*")')
_MARKUP_START = re.compile(r"\s*<(\?xml|!doctype|html|table)\b", re.IGNORECASE)
_UNREAD_FORMATS = (b"\xd0\xcf\x11\xe0", b"%PDF-", b"PAR1", b"\x1f\x8b", b"SQLite format")


def each_file(files: Files) -> list[Path]:
    return [Path(files)] if isinstance(files, str | os.PathLike) else list(map(Path, files))


def read_tables(
    files: Files, key: Role, encoding: str | None = None, sheet: str | None = None
) -> list[Table]:
    return [read_table(path, key, encoding, sheet) for path in each_file(files)]


def read_table(
    path: Path, key: Role, encoding: str | None = None, sheet: str | None = None
) -> Table:
    """Read a file, or standard input for `-`. Its header is the row that names the `key` column."""
    source = "standard input" if str(path) == "-" else str(path)
    try:
        with _seekable(path) as file:
            table = _table(source, file, path.suffix.lower(), key, encoding, sheet)
    except OSError as error:
        fix = "Check the path" if error.filename else "Free some space for temporary files"
        raise QindexError(f"Cannot read {source}: {error.strerror}. {fix}.") from error
    except UnicodeError as error:
        raise QindexError(f"Cannot read {source}: {error}. Check --encoding.") from error
    for note in table.notes:
        log.info("%s: %s.", table.source, note)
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


def _table(
    source: str, file: IO[bytes], suffix: str, key: Role, encoding: str | None, sheet: str | None
) -> Table:
    signature = file.read(16)
    file.seek(0)
    if signature.startswith(b"PK\x03\x04"):
        from qindex.io.workbook import workbook_table

        return workbook_table(source, file, key, sheet)
    if signature.startswith(_UNREAD_FORMATS):
        raise QindexError(
            f"{source} is in a format that qindex does not read, or has a password. "
            "Save it as XLSX or CSV."
        )
    text = _as_text(source, file, encoding)
    if _MARKUP_START.match(start := text.read(1000)):
        raise QindexError(f"{source} is HTML or XML. Open it in Excel, and save it as XLSX or CSV.")
    if suffix in (".json", ".jsonl", ".ndjson") or _JSON_START.match(start):
        from qindex.io.json_files import json_table

        return json_table(source, text, suffix, key, sheet)
    text.seek(0)
    return delimited_table(source, text, suffix, key)


def _as_text(source: str, file: IO[bytes], encoding: str | None) -> IO[str]:
    import charset_normalizer

    if not encoding:
        found = charset_normalizer.from_bytes(_sample(file), cp_isolation=_ENCODINGS).best()
        if found is None:
            raise QindexError(
                f"{source} does not look like UTF-8, UTF-16 or Windows-1256 text. "
                "Save it as CSV in UTF-8, or give --encoding."
            )
        encoding = found.encoding
    file.seek(0)
    try:
        name = codecs.lookup(encoding).name
        return io.TextIOWrapper(file, "utf-8-sig" if name == "utf-8" else name, newline="")
    except LookupError as error:
        raise QindexError(f"Cannot read {source}: {error}. Check --encoding.") from error


def _sample(file: IO[bytes]) -> bytes:
    """The first megabyte that is not plain ASCII, less any character that its end cuts."""
    blocks = iter(partial(file.read, _SAMPLE_BYTES), b"")
    block = next((each for each in blocks if b"\0" in each or not each.isascii()), b"")
    ends = range(len(block), 0, -2) if len(block) == _SAMPLE_BYTES else ()
    return block[: next((end for end in ends if block[end - 1] <= ord(" ")), None)]
