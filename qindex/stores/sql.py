"""The little that a table's own module needs of a transaction, in either store."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar


class Sql(ABC):
    IN_LIST: ClassVar[str]  # SQL for "is in this list"

    format: int
    keeps_revision = False  # set by a change that no search can see, so that caches stay warm

    @abstractmethod
    def run(self, sql: str, *parameters: object) -> list[Any]: ...

    @abstractmethod
    def run_each(self, sql: str, rows: Iterable[Sequence[object]]) -> None: ...

    @abstractmethod
    def listed(self, values: Iterable[object]) -> object:
        """As the parameter of `IN_LIST`."""

    def empty(self, table: str) -> None:
        """Nothing of its rows is left on the disk: SQLite zeroes the pages that it frees."""
        self.run(f"delete from {table}")
