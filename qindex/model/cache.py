"""Files that are derived from a model, and kept in the user's cache.

Nothing in it is trusted, nor mapped: a file may be cut, zeroed or deleted at any time.
"""

import json
import shutil
import threading
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import numpy as np

from qindex.errors import QindexError
from qindex.files import cache_root, flush
from qindex.types import Floats, Integers

_MANIFEST = "checksums.json"
_ROWS = ".rows"  # too large to read whole, so each row has a checksum of its own
_CHECKSUM_BYTES = 4
_ROWS_KEPT = 20_000


class CachedFolder:
    """`fill` makes it once, however many processes ask, and again if it is ever not whole."""

    def __init__(self, name: str, fill: Callable[[Path], None]) -> None:
        self.path, self._fill = cache_root() / name, fill

    def read(self) -> "CachedFiles":
        checksums = self._manifest()
        return CachedFiles(self, list(self._make() if checksums is None else checksums))

    def read_file(self, name: str) -> bytes:
        found = self._read_if_whole([name])
        return (found or self._make())[name]

    def remake(self) -> None:
        with suppress(OSError):
            (self.path / _MANIFEST).unlink()
        self._make()

    def _manifest(self) -> dict[str, int] | None:
        with suppress(OSError, ValueError, TypeError):
            return dict(json.loads((self.path / _MANIFEST).read_bytes()))
        return None

    def _read_if_whole(self, names: list[str] | None = None) -> dict[str, bytes] | None:
        if (checksums := self._manifest()) is not None:
            with suppress(OSError):
                files = {name: (self.path / name).read_bytes() for name in names or checksums}
                if _checksums(files).items() <= checksums.items():
                    return files
        return None

    def _make(self) -> dict[str, bytes]:
        from filelock import FileLock

        cache, draft = self.path.parent, Path(f"{self.path}.partial")
        try:
            cache.mkdir(parents=True, exist_ok=True)
            with FileLock(f"{self.path}.lock"):
                if (files := self._read_if_whole()) is not None:
                    return files
                shutil.rmtree(draft, ignore_errors=True)
                draft.mkdir()
                self._fill(draft)
                small = (file for file in draft.iterdir() if file.suffix != _ROWS)
                files = {file.name: file.read_bytes() for file in small}
                (draft / _MANIFEST).write_text(json.dumps(_checksums(files)))
                for file in draft.iterdir():
                    flush(file)
                shutil.rmtree(self.path, ignore_errors=True)
                draft.rename(self.path)
                return files
        except OSError as error:
            raise QindexError(
                f"Cannot write to the cache {cache} ({error.strerror}). "
                "Set QINDEX_CACHE to a writable folder with free space."
            ) from error


class CachedFiles(Mapping[str, bytes]):
    """A folder's files, but for those of rows. Each is read and checked when it is asked for."""

    def __init__(self, folder: CachedFolder, names: list[str]) -> None:
        self._folder, self._names = folder, names

    def __getitem__(self, name: str) -> bytes:
        if name not in self:
            raise KeyError(name)
        return self._folder.read_file(name)

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


class CachedRows:
    """A float16 table that `write_rows` made, read a row at a time."""

    def __init__(self, folder: CachedFolder, name: str, width: int) -> None:
        self._folder, self._path, self._bytes = folder, folder.path / name, 2 * width
        self._row = lru_cache(maxsize=_ROWS_KEPT)(self._read)
        self._repairing = threading.Lock()

    def __getitem__(self, rows: Integers) -> Floats:
        joined = b"".join(map(self._row, rows.ravel().tolist()))
        return np.frombuffer(joined, "<f2").reshape(*rows.shape, -1).astype(np.float32)

    def _read(self, row: int) -> bytes:
        if found := self._read_if_whole(row):
            return found
        with self._repairing:
            if not self._read_if_whole(row):
                self._folder.remake()
        if found := self._read_if_whole(row):
            return found
        raise QindexError(f"{self._path} reads back wrong. Set QINDEX_CACHE to another disk.")

    def _read_if_whole(self, row: int) -> bytes | None:
        with suppress(OSError), self._path.open("rb", buffering=0) as file:
            file.seek(row * (self._bytes + _CHECKSUM_BYTES))
            record = file.read(self._bytes + _CHECKSUM_BYTES)
            if record == _with_checksum(record[: self._bytes]) and len(record) > self._bytes:
                return record[: self._bytes]
        return None


def write_rows(path: Path, batches: Iterable[np.ndarray]) -> None:
    with path.open("wb") as file:
        for batch in batches:
            file.writelines(_with_checksum(row.tobytes()) for row in batch.astype("<f2"))


def _with_checksum(row: bytes) -> bytes:
    return row + zlib.crc32(row).to_bytes(_CHECKSUM_BYTES)


def _checksums(files: dict[str, bytes]) -> dict[str, int]:
    return {name: zlib.crc32(content) for name, content in files.items()}
