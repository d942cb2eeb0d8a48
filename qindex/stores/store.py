"""All that the rest of qindex knows of where an index is kept."""

import os
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, TypeVar

from qindex.environment import Device
from qindex.errors import DamagedError, QindexError
from qindex.stores.session import Session

if TYPE_CHECKING:
    from qindex.stores.sqlite import SqliteFile

Location: TypeAlias = str | os.PathLike[str]
Read = TypeVar("Read")


class Store(Protocol):
    location: str  # for messages: it has no password

    def exists(self) -> bool: ...

    def reading(self) -> AbstractContextManager[Session]:
        """The index as it is now, whatever is written meanwhile."""

    def writing(self) -> AbstractContextManager[Session]:
        """Waits for other writers. The changes last only if the block succeeds."""

    def rebuilding(self, *, keep_verdicts: bool = True) -> AbstractContextManager["SqliteFile"]:
        """A draft, which takes the index's place if the block succeeds.

        If it fails, the next block gets the draft as it was left. Where verdicts are kept, the
        draft's are added to them.
        """

    def salvaging(self) -> AbstractContextManager[Session]:
        """To read the rows and verdicts of a damaged index, passing over those that are lost."""

    def close(self) -> None: ...


def store_at(location: Location, *, replica: str | None = None, device: Device = "cpu") -> Store:
    """A bare name means indexes/NAME. Anything else is a PostgreSQL URL or a path."""
    if location == "":  # as a shell's unset variable gives
        raise QindexError("The index's name is empty. Give a name, a path or a PostgreSQL URL.")
    if isinstance(location, str) and ("://" in location or "password=" in location):
        from qindex.stores.postgres import PostgresStore

        return PostgresStore(location, replica)
    if replica:
        raise QindexError("Only an index in PostgreSQL has replicas. Leave out --replica.")

    from qindex.stores.folder import FolderStore

    if isinstance(location, str) and location == Path(location).name and location != "..":
        return FolderStore(Path("indexes", location), device)
    return FolderStore(Path(location).expanduser(), device)


def read_intact(store: Store, read: Callable[[Session], Read]) -> Read:
    """If the index proves to be damaged, `read` runs again on what is left of it."""
    try:
        with store.reading() as session:
            return read(session)
    except DamagedError:
        with store.salvaging() as session:
            return read(session)


class ExposingStore:
    """To its readers only these metadata columns exist, so no row, filter or message can betray
    another. Its writers see them all, and so lose none."""

    def __init__(self, store: Store, columns: Collection[str]) -> None:
        self._store, self._columns = store, columns

    @contextmanager
    def reading(self) -> Iterator[Session]:
        with self._store.reading() as session:
            session.columns = [name for name in session.columns if name in self._columns]
            yield session

    def __getattr__(self, name: str) -> Any:
        return getattr(self._store, name)
