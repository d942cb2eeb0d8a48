"""The FAISS file: the vectors as they were at some time. Later changes are read from SQLite.

An exact index needs no file, as it is read as quickly from SQLite. A file's name holds its
checksum. It is read through Python, not mapped: so a file that changes cannot harm an open index,
and on Windows it may have any path, and be deleted while in use.
"""

import errno
import logging
import math
import re
import uuid
import zlib
from contextlib import suppress
from functools import partial
from pathlib import Path

import faiss
import numpy as np

from qindex.files import flush
from qindex.stores.session import IndexMeta, Session
from qindex.types import Flags, Floats, Integers

log = logging.getLogger(__name__)

EXACT_UP_TO = 50_000  # texts
DELTA_TEXTS = 2048  # as many may be added, or removed, before a new file is due

_NAME = re.compile(r"vectors-[\da-f]{32}(-[\da-f]{8}(-\d+)?)?\.faiss(\.partial)?")
_TRAINING_TEXTS_A_LIST = 40
_COPIED_AT_ONCE = 256
_CODED_STRETCH = 1.15


def files_in(folder: Path) -> list[Path]:
    return [file for file in folder.iterdir() if _NAME.fullmatch(file.name)]


def is_due(session: Session, folder: Path) -> bool:
    meta = session.meta
    if meta.next_text - meta.snapshot_end > DELTA_TEXTS or _too_many_removed(meta):
        return True
    # With no file, what a reader derives after a removal would serve only until the next change.
    return not _named(folder, meta.snapshot) and bool(meta.removed_texts or _needs_file(session))


def load(session: Session, folder: Path) -> tuple[str, faiss.Index | None]:
    """From its file, or else derived again, and its name. None if there were no texts."""
    meta = session.meta
    for name in (meta.snapshot, meta.revision):
        if (index := _read(folder, name)) is not None:
            return name, index
    # Without the texts removed since, it would be wrong for a backup of the same snapshot.
    name = meta.revision if meta.removed_texts else meta.snapshot
    index = _derive(session, meta.snapshot_end)
    if index is not None and _is_listed(index):
        with suppress(OSError):  # a read-only or full disk only costs time
            _write(index, folder, name)
    return name, index


def take(session: Session, folder: Path, name: str) -> int:
    """Write a file of all the texts, if they need one. Gives how many removed ones it still has."""
    if not _needs_file(session):
        return 0
    meta = session.meta
    index = None if _too_many_removed(meta) else _read(folder, meta.snapshot)
    removed = meta.removed_texts
    if index is not None and _suits(index, _count(session)):
        _add(index, session, meta.snapshot_end, meta.next_text)
    else:
        index, removed = None, 0  # its memory goes before that of the new one comes
        index = _derive(session, meta.next_text)
    if index is not None:
        _write(index, folder, name)
    return removed


def exact_index(session: Session, size: int, end: int) -> faiss.Index:
    # By distance, which the head reads: not every model's vectors are unit ones.
    index = faiss.index_factory(size, "IDMap,Flat")
    # Fresh memory is most of the cost, so the room is taken once, and small batches reuse theirs.
    codes = faiss.downcast_index(index.index).codes  # type: ignore[attr-defined]
    codes.resize(4 * size * _count(session))
    codes.resize(0)
    for start in range(0, end, _COPIED_AT_ONCE):
        _add(index, session, start, min(end, start + _COPIED_AT_ONCE))
    return index


def listed_index(size: int, text_ids: Integers) -> tuple[faiss.Index, Integers]:
    """An empty one for these texts, and the ids of those to train it on."""
    lists = _lists(len(text_ids))
    sample = np.random.default_rng(0).permutation(text_ids)[: lists * _TRAINING_TEXTS_A_LIST]
    return faiss.index_factory(size, f"IVF{lists},PQ{size // 2}x4fs"), sample


def within(radius: float, distances: Floats, index: faiss.Index | None) -> Flags:
    """Codes are coarse, and so put close vectors further apart than they are."""
    return distances <= radius * (_CODED_STRETCH if _is_listed(index) else 1)


def _is_listed(index: faiss.Index | None) -> bool:
    return hasattr(index, "nlist")


def _too_many_removed(meta: IndexMeta) -> bool:
    return meta.removed_texts > max(DELTA_TEXTS, meta.snapshot_end // 10)


def _count(session: Session) -> int:
    return int(session.run("select count(*) from texts")[0][0])


def _lists(texts: int) -> int:
    return 2 * math.isqrt(texts)


def _needs_file(session: Session) -> bool:
    return _count(session) > EXACT_UP_TO


def _suits(index: faiss.Index, texts: int) -> bool:
    """Lists are learnt anew when the texts have grown fourfold."""
    lists = getattr(index, "nlist", 0)
    return bool(lists / 2 <= _lists(texts) <= lists * 2)


def _derive(session: Session, end: int) -> faiss.Index | None:
    first = session.text_ids_from(0, 1)
    if not first or first[0] >= end:
        return None
    size = session.vectors(np.array(first)).shape[1]
    if not _needs_file(session):
        return exact_index(session, size, end)
    text_ids = np.array(session.run("select number from texts")).ravel()
    log.info("Sorting %s vectors into lists.", f"{len(text_ids):,}")
    index, sample = listed_index(size, text_ids)
    index.train(np.concatenate(list(map(session.vectors, np.array_split(sample, 16)))))
    _add(index, session, 0, end)
    return index


def _add(index: faiss.Index, session: Session, start: int, end: int) -> None:
    for text_ids, vectors in session.vectors_between(start, end):
        index.add_with_ids(vectors, text_ids)


def _named(folder: Path, name: str) -> list[Path]:
    return list(folder.glob(f"vectors-{name}-*.faiss"))


def _read(folder: Path, name: str) -> faiss.Index | None:
    for path in _named(folder, name):
        with suppress(OSError, RuntimeError):  # it was removed meanwhile, or is of a later FAISS
            if path.stem.split("-")[2] == _checksum(path):
                with path.open("rb") as file:
                    return faiss.read_index(faiss.PyCallbackIOReader(file.read))  # type: ignore[attr-defined]
            path.unlink()
    return None


def _write(index: faiss.Index, folder: Path, name: str) -> None:
    draft = folder / f"vectors-{uuid.uuid4().hex}.faiss.partial"
    try:
        with draft.open("wb") as file:  # FAISS's own writer ignores a failure of its last bytes
            faiss.write_index(index, faiss.PyCallbackIOWriter(file.write))  # type: ignore[attr-defined]
        flush(draft)
        draft.replace(folder / f"vectors-{name}-{_checksum(draft)}.faiss")
    except RuntimeError as error:  # FAISS's wrapping of an error in `file.write`
        raise OSError(errno.EIO, "the FAISS file could not be written") from error
    finally:
        draft.unlink(missing_ok=True)


def _checksum(path: Path) -> str:
    checksum = 0
    with path.open("rb") as file:
        for block in iter(partial(file.read, 1 << 20), b""):
            checksum = zlib.crc32(block, checksum)
    return f"{checksum:08x}"
