"""Which product a file came from, and the table that its entries make."""

import logging
import sqlite3
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from itertools import islice
from typing import Any

from qindex import limits
from qindex.errors import QindexError
from qindex.io import roles
from qindex.io.layouts import (
    discourse,
    qna_maker,
    question2answer,
    rasa,
    schema_org,
    squad,
    stack_exchange,
    wordpress,
    zendesk,
)
from qindex.io.layouts.entry import Entry, Fields, Layout, Withheld, is_nested
from qindex.io.layouts.threads import Threads
from qindex.io.records import cell_text
from qindex.io.table import Table, is_list

log = logging.getLogger(__name__)

LAYOUTS: list[Layout] = [
    *(discourse, qna_maker, question2answer, rasa, schema_org),
    *(squad, stack_exchange, wordpress, zendesk),
]
SAMPLE = 20  # of a list's first items, one must show the layout
_SEARCHED = 1_000  # objects and lists in all
_DEPTH = 8  # of wrappings around the records


def layout_in(document: Any) -> Layout | None:
    """That of the shallowest record that has one."""
    waiting = deque([document])
    for _ in range(_SEARCHED):
        if not waiting:
            break
        record = Fields(value := waiting.popleft())
        if record.has(*roles.EXPORT_HEADER):  # qindex's own, whatever its metadata are named
            return None
        if layout := next((each for each in LAYOUTS if each.fits(record)), None):
            return layout
        if not record.text("question"):
            inner = islice(value, SAMPLE) if is_list(value) else record.values.values()
            waiting.extend(filter(is_nested, inner))
    return None


class Exports:
    """The files of one product are read as one, since an answer may be in another."""

    def __init__(self) -> None:
        self._threads: dict[str, Threads] = defaultdict(Threads)
        self._files: dict[str, list[str]] = defaultdict(list)

    def close(self) -> None:
        for threads in self._threads.values():
            threads.close()

    def add(self, source: str, layout: Layout, documents: Iterable[Any]) -> None:
        with _on_disk():
            self._files[layout.NAME].append(source)
            file = _File(layout, self._threads[layout.NAME], len(self._files[layout.NAME]))
            file.take_list(documents, 0)
        for reason, count in (+file.left_out).items():
            log.warning("%s: %s left out %s.", source, f"{count:,}", reason)

    def tables(self) -> Iterator[Table]:
        for name, threads in self._threads.items():
            first, *others = self._files[name]
            table = Table(f"{first}{f' and {len(others)} more' * bool(others)} ({name})")
            table.is_mapped, table.columns = True, {"question": None}
            with _on_disk():
                for row, cells in enumerate(filter(None, map(_cells, threads)), start=1):
                    table.add(row, cells)
            yield table


class _File:
    """Finds the records of a layout, however they are wrapped, and counts what it leaves."""

    def __init__(self, layout: Layout, threads: Threads, number: int) -> None:
        self._layout, self._threads, self._number = layout, threads, number
        self.left_out: Counter[str] = Counter()  # by the reason

    def take_list(self, values: Iterable[Any], depth: int) -> bool:
        counts = [0, 0]
        for value in values:
            counts[self._take(value, depth)] += 1
        missed, taken = counts
        if taken:  # other lists are of users and the like
            self.left_out[f"for not being in {self._layout.NAME}'s layout"] += missed
        return taken > 0

    def _take(self, value: Any, depth: int) -> bool:
        if depth > _DEPTH or not is_nested(value):
            return False
        if not isinstance(value, Mapping):
            return self.take_list(value, depth + 1)
        if not self._layout.fits(record := Fields(value)):
            return sum(self._take(inner, depth + 1) for inner in value.values()) > 0
        for part in self._layout.read(record):
            if isinstance(part, Withheld):
                self.left_out[part.reason] += 1
            self._threads.add(part, self._number)
        return True


def _cells(entry: Entry) -> dict[str, str]:
    """Empty for an entry that was only referred to."""
    question, wordings = entry.question, entry.wordings
    if question is None and wordings:
        question, *wordings = dict.fromkeys(wordings)
    body = entry.excerpt if entry.body is None else entry.body
    if question is None and body is None:
        return {}
    fields = (entry.id, question, entry.answer, body, entry.url, wordings)
    named = dict(zip(roles.EXPORT_HEADER, fields, strict=True))
    named |= {column: v for name, v in entry.metadata.items() if (column := _column(name))}
    return {name: cell_text(value) for name, value in named.items() if value is not None}


@lru_cache(limits.COLUMNS)
def _column(name: str) -> str | None:
    return None if roles.is_private(name) else roles.export_name(name)


@contextmanager
def _on_disk() -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        fix = "Free some space for temporary files"
        raise QindexError(f"Cannot join the answers to their questions: {error}. {fix}.") from error
