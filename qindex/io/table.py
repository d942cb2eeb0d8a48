"""Records of text under named columns, which is what every format is read into."""

import logging
import marshal
import tempfile
import weakref
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from qindex import limits
from qindex.errors import QindexError, some_names, some_rows
from qindex.io.roles import Role, header_key

log = logging.getLogger(__name__)

_BLOCK_BYTES = 1 << 16
_PLAIN = 2  # the last version of marshal that does not spend time looking for shared objects


class Spool:
    """Plain data to go through again and again. Past a megabyte it is kept on disk."""

    def __init__(self, items: Iterable[Any] = ()) -> None:
        self._file = tempfile.SpooledTemporaryFile(1 << 20)  # noqa: SIM115 - closed with the spool
        weakref.finalize(self, self._file.close)
        self._length = self._stored = self._waiting = 0
        self._block: list[bytes] = []  # the latest items, which are stored together
        for item in items:
            self.append(item)

    def append(self, item: Any) -> int:
        """Only before it is first read. Gives its size in bytes."""
        self._block.append(packed := marshal.dumps(item, _PLAIN))
        self._length += 1
        self._waiting += len(packed)
        if self._waiting > _BLOCK_BYTES:
            block = marshal.dumps(self._block)
            self._stored += self._file.write(len(block).to_bytes(8) + block)
            self._block, self._waiting = [], 0
        return len(packed)

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[Any]:
        return map(marshal.loads, chain.from_iterable(self._blocks()))

    def _blocks(self) -> Iterator[list[bytes]]:
        offset = 0
        while offset < self._stored:
            self._file.seek(offset)  # another iterator may have moved it
            size = int.from_bytes(self._file.read(8))
            offset += 8 + size
            yield marshal.loads(self._file.read(size))
        yield self._block


def is_list(value: Any) -> bool:
    """pandas holds one as an array."""
    return isinstance(value, list | tuple | Spool) or getattr(value, "ndim", 0) > 0


class Record(dict[str, str]):
    """A row's cells, by column. An absent one reads as empty, and `get` tells the two apart."""

    def __missing__(self, column: str) -> str:
        return ""


class Table:
    """A file, or the sheet or JSON list of one that `part` names."""

    def __init__(self, source: str, part: str = "", spare: bool = False) -> None:
        self.source, self.part = source, part
        self.spare = spare  # read only if it is named, or is the likeliest part of its file
        self.has_header = True
        self.is_mapped = False  # from a product's export, so a field is in the column of its name
        self.columns: dict[str, None] = {}  # an ordered set
        self.warnings: dict[str, list[int]] = defaultdict(list)  # rows, by a message with a {}
        self._rows = Spool()

    def add(self, row: int, cells: dict[str, str]) -> None:
        """Rows are numbered as in a spreadsheet."""
        if not cells.keys() <= self.columns.keys():
            self.columns |= dict.fromkeys(cells)
        if len(self.columns) > limits.COLUMNS:
            raise limits.past_limit(self.source, limits.COLUMNS, "columns", "Remove some")
        size, limit = self._rows.append((row, cells)), limits.ROW_CHARACTERS
        if size > limit and sum(map(len, cells.values())) > limit:
            raise row_too_long(f"{self.source}, row {row},")

    def __len__(self) -> int:
        return len(self._rows)

    def __iter__(self) -> Iterator[tuple[int, Record]]:
        return ((row, Record(cells)) for row, cells in self._rows)

    def plain_rows(self) -> Iterator[tuple[int, dict[Any, str]]]:
        """Quicker, as they are not made into records."""
        return iter(self._rows)

    def report(self) -> None:
        for message, rows in self.warnings.items():
            log.warning("%s: %s.", self.source, message.format(some_rows(rows)))
        self.warnings.clear()

    def find(self, role: Role) -> str | None:
        """A role's column, by its name."""
        if role.chosen in self.columns:
            return role.chosen
        for key in role.keys:
            alike = [column for column in self.columns if header_key(column) == key]
            if len(alike) > 1:
                raise self.error(f"has more than one column like '{key}'", role)
            if alike:
                return alike[0]
        return None

    def require(self, role: Role) -> str:
        if (column := self.find(role)) is None:
            raise self.error(f"has no column '{role.chosen or role.names[0]}'", role)
        return column

    def error(self, fault: str, role: Role, more: str = "") -> QindexError:
        fix = f"Name one with {role.flag}{more}" if role.flag else "Rename one in the header"
        columns = some_names(list(self.columns))
        return QindexError(f"{self.source} {fault}; its columns are: {columns}. {fix}.")


def row_too_long(where: str) -> QindexError:
    fix = "Look for a quotation mark that is not closed, or shorten it"
    return limits.past_limit(where, limits.ROW_CHARACTERS, "characters a row", fix)
