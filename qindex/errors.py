"""The exceptions that qindex raises on purpose."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager


class QindexError(Exception):
    """Something that the user can put right. The message is one line: the cause, then the fix."""


class NotFoundError(QindexError):
    """There is no such question or verdict."""


class UnavailableError(QindexError):
    """The index cannot be read or written now, though the request was sound."""


class BusyError(UnavailableError):
    """Other work is ahead, and waiting longer would not help."""


class DamagedError(UnavailableError):
    def __init__(self, location: str, cause: str) -> None:
        super().__init__(
            f"The index at {location} is damaged ({cause}). "
            "Restore a backup, or save what is intact with `qindex export FILE` and "
            "`qindex verdicts --out FILE`, and build another index from those."
        )


class DamagedModelError(QindexError):
    """A model's settings or weights are not what was saved."""


def no_index(location: str) -> UnavailableError:
    return UnavailableError(
        f"There is no index at {location}. "
        "Make one with `qindex build FILE`, or give --index a name or a ./folder."
    )


def another_writer(location: str) -> UnavailableError:
    return UnavailableError(f"Another program is writing {location}. Try again when it has ended.")


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Around the import of a library that a plain install leaves out."""
    try:
        yield
    except ModuleNotFoundError as error:
        from qindex.extras import how_to_get

        raise QindexError(how_to_get(str(error.name), extra)) from error


def some_names(names: Sequence[str]) -> str:
    return ", ".join(" ".join(name.split())[:40] for name in names[:30])


def some_rows(rows: Sequence[int]) -> str:
    if len(rows) == 1:
        return f"row {rows[0]}"
    return f"{len(rows):,} rows ({', '.join(map(str, rows[:5]))}{', ...' * (len(rows) > 5)})"
