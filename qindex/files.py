"""Files and folders that appear whole or not at all."""

import os
import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_cache_path

from qindex.errors import QindexError


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Give a path to write to, which takes the place of `target` if the block succeeds."""
    draft = target.with_name(f"{target.name}.{uuid.uuid4().hex}.partial")
    try:
        yield draft
        flush(draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def flush(file: Path) -> None:
    with file.open("rb+") as written:
        os.fsync(written.fileno())


def flush_folder(folder: Path) -> None:
    """So that a rename in it outlasts a power cut. Windows cannot open a folder, nor needs to."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def cache_root() -> Path:
    return Path(os.environ.get("QINDEX_CACHE") or user_cache_path("qindex"))


def cached_folder(name: str, fill: Callable[[Path], None]) -> Path:
    """A folder in the user's cache. `fill` makes it once, however many processes ask."""
    cache = cache_root()
    folder = cache / name
    if folder.is_dir():
        return folder

    from filelock import FileLock

    draft = cache / f"{name}.partial"
    try:
        cache.mkdir(parents=True, exist_ok=True)
        with FileLock(cache / f"{name}.lock"):
            if not folder.is_dir():
                shutil.rmtree(draft, ignore_errors=True)
                draft.mkdir()
                fill(draft)
                for file in draft.iterdir():
                    flush(file)
                draft.rename(folder)
    except OSError as error:
        raise QindexError(
            f"Cannot write to the cache {cache} ({error.strerror}). "
            "Set QINDEX_CACHE to a writable folder with free space."
        ) from error
    return folder
