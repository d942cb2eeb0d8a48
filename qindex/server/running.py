"""Starting a server."""

import ipaddress
import logging
import os
import secrets
import signal
import socket
from collections.abc import Sequence
from types import FrameType

import uvicorn

from qindex.errors import QindexError
from qindex.search.index import Index
from qindex.server.app import create_app
from qindex.server.settings import LOOPBACK_NAMES, Settings

log = logging.getLogger(__name__)

_SHUTDOWN_SECONDS = 60
_HEAD_BYTES = 512 * 1024  # of a request; the longest question may take 12 bytes a character


class _Server(uvicorn.Server):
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
    origins: Sequence[str],
    names: Sequence[str],
    queue: int,
) -> None:
    """Until SIGINT or SIGTERM, and then until the open requests are answered."""
    given = os.environ.get("QINDEX_TOKEN", "").strip()
    with _listen(host, port) as listener:
        address, port = listener.getsockname()[:2]
        shown = f"[{address}]" if ":" in address else address
        local = ipaddress.ip_address(address).is_loopback
        settings = Settings(
            given or secrets.token_urlsafe(24),
            private,
            [origin.rstrip("/").lower() for origin in origins],
            [*LOOPBACK_NAMES, shown, *names] if local or names else ["*"],
            queue,
        )
        app = create_app(index, settings)
        index.query("ready")  # so that the first visitor does not wait for the model to load
        log.info("Serving at http://%s:%d/", shown, port)
        if not given:
            log.info("The token for this run is %s. To keep one, set QINDEX_TOKEN.", settings.token)
            log.info("Review at http://%s:%d/review#token=%s", shown, port, settings.token)
        config = uvicorn.Config(
            app,
            http="h11",
            ws="none",
            log_level="warning",  # an access log would keep what visitors typed
            timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
            h11_max_incomplete_event_size=_HEAD_BYTES,
        )
        _Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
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
