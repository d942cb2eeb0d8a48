"""Storing unanswered questions and deleting the expired, on a thread that no search waits for."""

import asyncio
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from qindex.errors import BusyError, QindexError
from qindex.search.queries import Post
from qindex.search.unanswered import DAY_SECONDS, Unanswered
from qindex.server.replies import log_seldom
from qindex.server.settings import Settings

log = logging.getLogger(__name__)

_SWEEP_SECONDS = 60
_CLOSING_SECONDS = 5


class Keeper:
    def __init__(self, unanswered: Unanswered, settings: Settings) -> None:
        self._unanswered, self._days = unanswered, settings.unanswered_days
        self._queue, self._thread = settings.queue, ThreadPoolExecutor(1)
        self._jobs: set[asyncio.Future[None]] = set()

    def keep(
        self, post: Post, unhelpful_id: str | None = None, visit: str | None = None
    ) -> asyncio.Future[None]:
        unanswered, days = self._unanswered, self._days
        assert days, "it is only called where questions are kept"
        if len(self._jobs) >= self._queue:
            raise BusyError(f"The queue is full, at {self._queue}. Try again in a moment.")
        return self._run(
            lambda: unanswered.keep(post, days, unhelpful_id=unhelpful_id, visit=visit)
        )

    def keep_if_wanted(self, post: Post) -> None:
        """For a search that found nothing. It is answered whether or not this succeeds."""
        if self._days:
            with suppress(BusyError):
                self.keep(post).add_done_callback(_log_failure)

    async def sweep(self) -> None:
        """Until it is cancelled. It runs with the option off too, for what an earlier run kept."""
        while True:
            job = self._run(lambda: self._unanswered.expire(self._days))
            job.add_done_callback(_log_failure)
            await asyncio.wait([job])
            await asyncio.sleep(min(_SWEEP_SECONDS, max(1, (self._days or 1) * DAY_SECONDS)))

    async def close(self) -> None:
        if self._jobs:
            await asyncio.wait(self._jobs, timeout=_CLOSING_SECONDS)
        self._thread.shutdown(wait=False, cancel_futures=True)

    def _run(self, work: Callable[[], None]) -> asyncio.Future[None]:
        self._jobs.add(job := asyncio.wrap_future(self._thread.submit(work)))
        job.add_done_callback(self._jobs.discard)
        return job


def _log_failure(job: asyncio.Future[None]) -> None:
    error = None if job.cancelled() else job.exception()
    if isinstance(error, QindexError):
        log_seldom(f"Unanswered questions were not kept, or not deleted. {error}")
    elif error:
        log.error("Keeping unanswered questions failed.", exc_info=error)
