"""From a path to its bytes, unpacked, and from those to text."""

import codecs
import gzip
import io
import os
import re
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO

from qindex import limits
from qindex.errors import QindexError

SAMPLE = 1 << 20
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1256"]
_CHAOS = 0.6  # charset-normalizer's own limit of 0.2 refuses fully vocalised Arabic


@contextmanager
def opened(name: str, path: Path) -> Iterator[IO[bytes]]:
    """A file that can be read more than once, even if it is gzipped or is standard input."""
    piped = str(path) == "-"
    try:
        with ExitStack() as stack:
            given = open(sys.stdin.fileno() if piped else path, "rb", closefd=not piped)  # noqa: SIM115
            file: IO[bytes] = stack.enter_context(given)
            if piped or not file.seekable():
                shutil.copyfileobj(given, file := stack.enter_context(tempfile.TemporaryFile()))
            if signature(file).startswith(b"\x1f\x8b"):
                _unpack(name, file, file := stack.enter_context(tempfile.TemporaryFile()))
            yield file
    except OSError as error:
        fix = "Check the path" if error.filename else "Free some space for temporary files"
        raise QindexError(f"Cannot read {name}: {error.strerror}. {fix}.") from error
    except UnicodeError as error:
        raise QindexError(f"Cannot read {name}: {error}. Check --encoding.") from error


def signature(file: IO[bytes]) -> bytes:
    file.seek(0)
    start = file.read(16)
    file.seek(0)
    return start


def _unpack(name: str, packed: IO[bytes], plain: IO[bytes]) -> None:
    size = os.fstat(packed.fileno()).st_size
    try:
        with gzip.open(packed) as file:
            while block := file.read(SAMPLE):
                limits.check_unpacked(name, size, file.tell())
                plain.write(block)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise QindexError(f"{name} is a damaged gzip file ({error}). Export it again.") from error


def decoded(name: str, file: IO[bytes], encoding: str | None) -> IO[str]:
    encoding = encoding or _encoding_of(name, _sample(file))
    file.seek(0)
    try:
        is_utf8 = codecs.lookup(encoding).name == "utf-8"
        return io.TextIOWrapper(file, "utf-8-sig" if is_utf8 else encoding, newline="")
    except LookupError as error:
        raise UnicodeError(error) from error


def _encoding_of(name: str, sample: bytes) -> str:
    with suppress(UnicodeDecodeError):  # other encodings are hardly ever valid UTF-8
        if "\0" not in sample.decode():
            return "utf-8"
    from charset_normalizer import from_bytes

    found = from_bytes(sample, threshold=_CHAOS, cp_isolation=_ENCODINGS).best()
    if found is None or (found.encoding == "cp1256" and _is_garbled_latin(str(found))):
        raise QindexError(
            f"{name} does not look like UTF-8, UTF-16 or Windows-1256 text. "
            "Save it as CSV in UTF-8, or give --encoding, such as cp1252 for Western Europe's."
        )
    return found.encoding


def _is_garbled_latin(text: str) -> bool:
    """Windows-1256 has Arabic letters where other code pages have á, ñ or ß."""
    inside_latin = re.findall("[a-z][\u0621-\u06d3]|[\u0621-\u06d3][a-z]", text)
    return len(inside_latin) > len(re.findall("[\u0621-\u06d3]{2,}", text))


def _sample(file: IO[bytes]) -> bytes:
    """The first megabyte that is not plain ASCII, less any character that its end cuts."""
    blocks = iter(partial(file.read, SAMPLE), b"")
    block = next((each for each in blocks if b"\0" in each or not each.isascii()), b"")
    ends = range(len(block), 0, -2) if len(block) == SAMPLE else ()
    return block[: next((end for end in ends if block[end - 1] <= ord(" ")), None)]
