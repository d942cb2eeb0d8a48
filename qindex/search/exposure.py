"""An index as strangers may read it."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

from qindex.stores.session import Session
from qindex.stores.store import Store


class ExposingStore:
    """To its readers, any other metadata column does not exist, so no row, filter or message
    can betray one. Its writers see them all, and so lose none."""

    def __init__(self, store: Store, columns: Collection[str]) -> None:
        self._store, self._columns = store, columns

    @contextmanager
    def reading(self) -> Iterator[Session]:
        with self._store.reading() as session:
            session.columns = [name for name in session.columns if name in self._columns]
            yield session

    def __getattr__(self, name: str) -> Any:
        return getattr(self._store, name)
