"""The one exception that qindex raises on purpose."""

from collections.abc import Iterator
from contextlib import contextmanager


class QindexError(Exception):
    """Something that the user can put right. The message is one line: the cause, then the fix."""


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Around the import of a library that a plain install leaves out."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise QindexError(
            f"This needs {error.name}, which comes with the extra '{extra}'. "
            f"In a checkout of qindex, run: pip install '.[{extra}]'"
        ) from error
