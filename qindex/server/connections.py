"""Keeping idle and slow clients from using up the server's connections."""

import asyncio
import sys
from functools import cache
from typing import ClassVar

import h11
from uvicorn.protocols.http.h11_impl import H11Protocol

from qindex import limits


@cache
def most_connections() -> int:
    """Half of the files that the process may open, so that the index never lacks one."""
    if sys.platform == "win32":
        return limits.CONNECTIONS
    import resource

    files = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return min(limits.CONNECTIONS, files // 2) if files > 0 else limits.CONNECTIONS


class Connection(H11Protocol):
    """Uvicorn times out only the silence after a reply, and one byte ends that."""

    # The process's open connections, by how long ago each began to wait for a request.
    _timers: ClassVar[dict["Connection", asyncio.TimerHandle]] = {}

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._start_timer()
        if len(self._timers) > most_connections():
            # This one itself, if all the others are waiting for the server.
            next(each for each in self._timers if each._awaits_request or each._unsent)._drop()

    def on_response_complete(self) -> None:
        if self in self._timers:
            self._start_timer()
        super().on_response_complete()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_timer()
        super().connection_lost(exc)

    @property
    def _awaits_request(self) -> bool:
        return self.conn.their_state in (h11.IDLE, h11.SEND_BODY)

    @property
    def _unsent(self) -> int:
        return self.transport.get_write_buffer_size()

    def _start_timer(self) -> None:
        self._stop_timer()
        self._timers[self] = self.loop.call_later(limits.CLIENT_SECONDS, self._check, self._unsent)

    def _stop_timer(self) -> None:
        if timer := self._timers.pop(self, None):
            timer.cancel()

    def _check(self, unsent_before: int) -> None:
        if self._unsent == unsent_before if self._unsent else self._awaits_request:
            self._drop()
        else:
            self._start_timer()

    def _drop(self) -> None:
        self._stop_timer()
        self.transport.abort()  # close() would wait for a client that reads nothing
