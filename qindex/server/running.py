"""Starting a server."""

import asyncio
import ipaddress
import logging
import os
import secrets
import signal
import socket
from collections.abc import Sequence
from types import FrameType

import uvicorn

from qindex.errors import QindexError, some_names
from qindex.io.roles import header_key
from qindex.search.index import Index
from qindex.server.app import create_app
from qindex.server.connections import Connection
from qindex.server.keeper import Keeper
from qindex.server.settings import Settings

log = logging.getLogger(__name__)

_SHUTDOWN_SECONDS = 60
_HEAD_BYTES = 512 * 1024  # of a request; the longest question may take 12 bytes a character
_BACKLOG = 2048
_ACCEPTED_AT_ONCE = 16


class Server(uvicorn.Server):
    def __init__(self, index: Index, settings: Settings) -> None:
        app = create_app(index, settings)
        self._keeper: Keeper = app.state.keeper
        config = uvicorn.Config(
            app,
            http=Connection,
            ws="none",
            lifespan="off",
            # An access log would keep what visitors typed, and any client can cause a warning.
            log_level="error",
            backlog=_ACCEPTED_AT_ONCE,
            timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
            h11_max_incomplete_event_size=_HEAD_BYTES,
        )
        super().__init__(config)

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        # asyncio accepts a whole backlog before any idle connection can make room, and would run
        # out of files. So it is told of a short one, and the kernel keeps a long one.
        for listener in sockets or ():
            listener.listen(_BACKLOG)
        self._sweeping = asyncio.create_task(self._keeper.sweep())

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._sweeping.cancel()
        await super().shutdown(sockets)
        await self._keeper.close()

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        if self.should_exit and sig == signal.SIGINT:
            os._exit(128 + sig)  # as safe as a kill, and without a traceback for each request
        log.info("Finishing open requests. Ctrl-C again stops at once.")
        super().handle_exit(sig, frame)


def serve(
    index: Index,
    host: str,
    port: int,
    *,
    private: bool,
    exposed: Sequence[str],
    origins: Sequence[str],
    names: Sequence[str],
    root_path: str,
    queue: int,
    unanswered_days: float | None,
) -> None:
    """Until SIGINT or SIGTERM, and then until the open requests are answered."""
    token = os.environ.get("QINDEX_TOKEN", "").strip()
    read_token = os.environ.get("QINDEX_READ_TOKEN", "").strip()
    if read_token and not private:
        raise QindexError("QINDEX_READ_TOKEN is set, but anyone could read. Add --private.")
    with listen(host, port) as listener:
        address, port = listener.getsockname()[:2]
        local = ipaddress.ip_address(address).is_loopback
        settings = Settings(
            token or secrets.token_urlsafe(24),
            (read_token or secrets.token_urlsafe(24)) if private else None,
            _columns_named(exposed, index.info().columns),
            origins,
            [address, *names] if local or names else ["*"],
            root_path,
            queue,
            unanswered_days,
        )
        server = Server(index, settings)
        index.query("ready")  # so that the first visitor does not wait for the model to load
        url = f"http://[{address}]:{port}/" if ":" in address else f"http://{address}:{port}/"
        log.info("Serving at %s", url)
        if not token:
            log.info("The token for this run is %s. To keep one, set QINDEX_TOKEN.", settings.token)
            log.info("Review at %sreview#token=%s", url, settings.token)
        if unanswered_days:
            log.info(
                "Unanswered questions are kept for %g days, at %sunanswered", unanswered_days, url
            )
        if private and not read_token:
            log.info(
                "The token for reading alone is %s. To keep one, set QINDEX_READ_TOKEN.",
                settings.read_token,
            )
        server.run([listener])


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise QindexError(
            f"Cannot listen on {host}, port {port} ({error.strerror}). Check --host and --port."
        ) from error
    # Connections inherit it. Without it, a reply's body waits 40 ms for its header's receipt.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _columns_named(names: Sequence[str], columns: list[str]) -> list[str]:
    """A name that is no column's yet is kept, since a later row may bring it."""
    named = []
    for name in names:
        alike = [column for column in columns if header_key(column) == header_key(name)]
        named.append(alike[0] if len(alike) == 1 else name)
        if named[-1] not in columns:
            log.warning("The index has no metadata column %r yet. Check --expose.", name)
    if hidden := [column for column in columns if column not in named]:
        log.info("Metadata that is not served: %s. To serve one, --expose it.", some_names(hidden))
    return named
