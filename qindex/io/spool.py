"""A list that is kept on disk, so that a large file can be gone through again in little memory."""

import marshal
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import IO, Any, Generic, TypeVar

Item = TypeVar("Item")

_CHUNK_BYTES = 1 << 20


class Spool(Generic[Item]):
    """Items are plain Python data. A short spool never touches the disk."""

    def __init__(self, items: Iterable[Item] = ()) -> None:
        self._chunks: list[int] = []  # where each starts in the file
        self._latest: list[bytes] = []
        self._length = self._latest_bytes = self._end = 0
        for item in items:
            self._append(item)

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[Item]:
        for start in self._chunks:
            self._file.seek(start)
            yield from map(marshal.loads, marshal.load(self._file))
        yield from map(marshal.loads, self._latest)

    def _append(self, item: Any) -> None:
        self._latest.append(marshal.dumps(item))
        self._latest_bytes += len(self._latest[-1])
        self._length += 1
        if self._latest_bytes > _CHUNK_BYTES:
            self._chunks.append(self._end)
            self._end += self._file.write(marshal.dumps(self._latest))
            self._latest, self._latest_bytes = [], 0

    @cached_property
    def _file(self) -> IO[bytes]:
        file = tempfile.TemporaryFile()  # noqa: SIM115 - it is closed with the spool
        weakref.finalize(self, file.close)
        return file
