"""Files and folders that appear whole or not at all."""

import os
import stat
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from platformdirs import user_cache_path


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Give a path to write to, which takes the place of `target` if the block succeeds.

    A link is followed, and the file keeps its mode and, where that is allowed, its owner.
    """
    target = Path(os.path.realpath(target))
    draft = target.with_name(f"{target.name[:40]}.{uuid.uuid4().hex}.partial")
    old = target.stat() if target.exists() else None
    try:
        if old:
            draft.touch(0o600)  # the old one may be private
        yield draft
        flush(draft)
        if old:
            with suppress(AttributeError, OSError):  # Windows has no chown
                os.chown(draft, -1, old.st_gid)
                os.chown(draft, old.st_uid, -1)
            draft.chmod(stat.S_IMODE(old.st_mode))
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def flush(file: Path) -> None:
    with file.open("rb+") as written:
        _sync(written.fileno())


def flush_folder(folder: Path) -> None:
    """So that a rename in it outlasts a power cut. Windows cannot open a folder, nor needs to."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            _sync(descriptor)
        finally:
            os.close(descriptor)


def _sync(descriptor: int) -> None:
    os.fsync(descriptor)
    if sys.platform == "darwin":  # there, fsync leaves the data in the drive's cache
        import fcntl

        with suppress(OSError):  # not every file system has it
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)


def cache_root() -> Path:
    return Path(os.environ.get("QINDEX_CACHE") or user_cache_path("qindex"))
