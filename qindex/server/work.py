"""Running an index's work off the event loop, and refusing more than can be waited for."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, contextmanager
from time import monotonic
from typing import TypeVar

from fastapi import Request

from qindex import limits
from qindex.errors import BusyError, QindexError, UnavailableError
from qindex.model.matcher import require_words
from qindex.search.filters import Where
from qindex.search.index import Index
from qindex.search.queries import Post
from qindex.search.results import QueryResult
from qindex.server.metrics import Metrics

Result = TypeVar("Result")

_BATCH = 8  # a larger one saves little, and would leave the other thread without work
_STALL_SECONDS = 1  # a failure that took as long was a wait for the store


class _Lane:
    """Jobs that take turns on threads of their own, so that a stalled lane holds up no other.

    Few and lasting threads also bound memory, for malloc keeps an arena for each.
    """

    def __init__(self, at_once: int = 1) -> None:
        self._turns, self._threads = asyncio.Semaphore(at_once), ThreadPoolExecutor(at_once)
        self._stalls, self._cause = 0, ""

    @asynccontextmanager
    async def turn(self, patience: float | None = None) -> AsyncIterator[None]:
        """Those in line when a job stalls fail with it, or each would stall in its turn."""
        stalls = self._stalls
        try:
            async with asyncio.timeout(patience):
                await self._turns.acquire()
        except TimeoutError as error:
            raise BusyError("Earlier requests are still waiting. Try again later.") from error
        try:
            if self._stalls != stalls:
                raise UnavailableError(self._cause)
            yield
        finally:
            self._turns.release()

    async def run(self, job: Callable[[], Result]) -> Result:
        start = monotonic()
        try:
            return await asyncio.wrap_future(self._threads.submit(job))
        except UnavailableError as error:
            if monotonic() - start >= _STALL_SECONDS:
                self._stalls, self._cause = self._stalls + 1, str(error)
            raise


class Work:
    def __init__(self, index: Index, queue: int, metrics: Metrics) -> None:
        self.index, self.metrics, self._queue = index, metrics, queue
        self._under_way = Counter[str]()  # by kind, so that stalled writes stop no search
        self._searches = _Lane(2)  # while one batch is in Python, the other has the cores
        self._quick_reads, self._slow_reads, self._writes = _Lane(), _Lane(), _Lane()
        self._gathering: dict[str, tuple[list[Post], asyncio.Task[list[QueryResult]]]] = {}

    async def search(
        self, question: Post, k: int, threshold: float | None, where: Where | None
    ) -> QueryResult:
        """It joins the batch that is waiting its turn, so none waits only to be batched."""
        require_words(question.title + question.body)
        options = repr((k, threshold, where))  # searches that share these can share a batch

        def search(batch: list[Post]) -> list[QueryResult]:
            self.metrics.batch_size.observe(len(batch))
            return list(self.index.query_many(batch, k, threshold=threshold, where=where))

        def close(batch: list[Post]) -> None:
            if options in self._gathering and self._gathering[options][0] is batch:
                del self._gathering[options]

        async def run(batch: list[Post]) -> list[QueryResult]:
            try:
                async with self._searches.turn():
                    close(batch)
                    return await self._searches.run(lambda: search(batch))
            finally:
                close(batch)  # also if it never got its turn

        with self._admitted("search"):
            if options not in self._gathering or len(self._gathering[options][0]) == _BATCH:
                batch: list[Post] = []
                self._gathering[options] = batch, asyncio.create_task(run(batch))
            batch, results = self._gathering[options]
            place = len(batch)
            batch.append(question)
            return (await asyncio.shield(results))[place]

    async def check(self) -> None:
        """That the index can be read. No queue is too full for it."""
        async with self._quick_reads.turn():
            await self._quick_reads.run(lambda: self.index.matcher)

    async def quick_read(self, job: Callable[[], Result]) -> Result:
        with self._admitted("lookup"):
            async with self._quick_reads.turn():
                return await self._quick_reads.run(job)

    async def slow_read(self, job: Callable[[], Result], request: Request) -> Result:
        """Slow reads take turns, so that searches never wait behind them."""
        with self._admitted("aside"):
            async with self._slow_reads.turn():
                if await request.is_disconnected():
                    raise QindexError("The client has gone. Ask again.")
                return await self._slow_reads.run(job)

    async def write(self, job: Callable[[], Result]) -> Result:
        with self._admitted("write"):
            async with self._writes.turn(limits.WRITER_WAIT_SECONDS):
                return await self._writes.run(job)

    @contextmanager
    def _admitted(self, kind: str) -> Iterator[None]:
        if self._under_way[kind] >= self._queue:
            raise BusyError(f"The queue is full, at {self._queue}. Try again in a moment.")
        self._under_way[kind] += 1
        try:
            with self.metrics.under_way.labels(kind).track_inprogress():
                yield
        finally:
            self._under_way[kind] -= 1
