"""Running an index's work off the event loop, and refusing more than can be waited for."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from typing import TypeVar

from fastapi import Request

from qindex import limits
from qindex.errors import BusyError, QindexError
from qindex.search.index import Index
from qindex.search.results import QueryResult
from qindex.server.metrics import Metrics

Result = TypeVar("Result")

_BATCH = 32
_AT_ONCE = 2  # while one batch is in Python, the other has the cores


@dataclass(frozen=True)
class SearchOptions:
    """Searches that share these can share a batch."""

    k: int
    threshold: float | None
    where: tuple[str, ...]


class Work:
    def __init__(self, index: Index, queue: int, metrics: Metrics) -> None:
        self.index, self._queue, self._metrics = index, queue, metrics
        self._under_way = Counter[str]()  # by kind, so that stalled writes stop no search
        self._searchers = asyncio.Semaphore(_AT_ONCE)
        self._slow_reader, self._writer = asyncio.Lock(), asyncio.Lock()
        self._gathering: dict[SearchOptions, tuple[list[str], asyncio.Task[list[QueryResult]]]] = {}

    async def search(self, question: str, options: SearchOptions) -> QueryResult:
        """It joins the batch that is waiting its turn, so none waits only to be batched."""
        with self._admitted("search"):
            if options not in self._gathering or len(self._gathering[options][0]) == _BATCH:
                batch: list[str] = []
                self._gathering[options] = batch, asyncio.create_task(self._run(batch, options))
            batch, results = self._gathering[options]
            place = len(batch)
            batch.append(question)
            return (await asyncio.shield(results))[place]

    async def aside(self, job: Callable[[], Result], request: Request) -> Result:
        """Slow reads take turns, so that searches never wait behind them."""
        with self._admitted("aside"):
            async with self._slow_reader:
                if await request.is_disconnected():
                    raise QindexError("The client has gone. Ask again.")
                return await asyncio.to_thread(job)

    async def write(self, job: Callable[[], Result]) -> Result:
        with self._admitted("write"):
            async with self._turn_to_write():
                return await asyncio.to_thread(job)

    async def _run(self, batch: list[str], options: SearchOptions) -> list[QueryResult]:
        def search() -> list[QueryResult]:
            found = self.index.query_many(
                batch, options.k, threshold=options.threshold, where=options.where
            )
            return list(found)

        async with self._searchers:
            if options in self._gathering and self._gathering[options][0] is batch:
                del self._gathering[options]
            self._metrics.batch_size.observe(len(batch))
            return await asyncio.to_thread(search)

    @asynccontextmanager
    async def _turn_to_write(self) -> AsyncIterator[None]:
        try:
            await asyncio.wait_for(self._writer.acquire(), limits.WRITER_WAIT_SECONDS)
        except TimeoutError as error:
            raise BusyError("Earlier writes are still waiting. Try again later.") from error
        try:
            yield
        finally:
            self._writer.release()

    @contextmanager
    def _admitted(self, kind: str) -> Iterator[None]:
        if self._under_way[kind] >= self._queue:
            raise BusyError(f"The queue is full, at {self._queue}. Try again in a moment.")
        self._under_way[kind] += 1
        try:
            with self._metrics.under_way.labels(kind).track_inprogress():
                yield
        finally:
            self._under_way[kind] -= 1
