"""Results and errors as JSON."""

import logging
from dataclasses import asdict, dataclass, is_dataclass
from typing import Any

from cachetools import TTLCache, cached
from fastapi import Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse

from qindex.errors import BusyError, NotFoundError, QindexError, UnavailableError
from qindex.json_line import json_line

log = logging.getLogger(__name__)

_MEANINGS = {
    400: "The request cannot be met, or is for a host name that the server does not answer to",
    401: "The token is missing or wrong",
    403: "The token is only for reading",
    404: "There is no such question or verdict",
    413: "The body is too large",
    422: "A parameter or the body is missing or malformed",
    503: "The queue is full, or the index cannot be used just now. See Retry-After",
}


@dataclass(frozen=True)
class Problem:
    """The cause of an error, and what to do."""

    detail: str


class Json(JSONResponse):
    """The very line that a command prints with --json."""

    def render(self, content: Any) -> bytes:
        is_result = is_dataclass(content) and not isinstance(content, type)
        return json_line(asdict(content) if is_result else content).encode()


def problems(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """As a route declares them, for /openapi.json."""
    return {status: {"model": Problem, "description": _MEANINGS[status]} for status in statuses}


async def on_qindex_error(request: Request, error: QindexError) -> Json:
    if not isinstance(error, UnavailableError):
        return Json(Problem(str(error)), 404 if isinstance(error, NotFoundError) else 400)
    detail = str(error)
    if not isinstance(error, BusyError):  # it names paths and hosts, which are the operator's own
        log_seldom(detail)
        detail = "The index cannot be used just now. The server's log has the cause."
    return Json(Problem(detail), 503, {"Retry-After": "1"})


async def on_invalid_request(request: Request, error: RequestValidationError) -> Json:
    faults = [f"{'.'.join(map(str, each['loc']))[:100]}: {each['msg']}" for each in error.errors()]
    if isinstance(error.body, bytes):
        faults = ["The body was not read as JSON. Send Content-Type: application/json."]
    return Json(Problem("; ".join(faults[:5])), 422)


async def on_server_error(request: Request, error: Exception) -> Json:
    return Json(Problem("The server failed. Its log has the cause."), 500)


@cached(TTLCache(maxsize=16, ttl=10))
def log_seldom(cause: str) -> None:
    """In an outage, every request has the same one."""
    log.warning("%s", cause)
