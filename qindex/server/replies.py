"""Results and errors as JSON."""

import logging
from dataclasses import asdict, is_dataclass
from typing import Any

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse

from qindex.errors import BusyError, NotFoundError, QindexError, UnavailableError
from qindex.json_line import json_line

log = logging.getLogger(__name__)


class Json(JSONResponse):
    """The very line that a command prints with --json."""

    def render(self, content: Any) -> bytes:
        is_result = is_dataclass(content) and not isinstance(content, type)
        return json_line(asdict(content) if is_result else content).encode()


async def refusal(request: Request, error: QindexError) -> Json:
    if not isinstance(error, UnavailableError):
        return Json({"detail": str(error)}, 404 if isinstance(error, NotFoundError) else 400)
    detail = str(error)
    if not isinstance(error, BusyError):  # it names paths and hosts, which are the operator's own
        log.warning("%s", detail)
        detail = "The index cannot be used just now. The server's log has the cause."
    return Json({"detail": detail}, 503, {"Retry-After": "1"})


async def malformed(request: Request, error: RequestValidationError) -> Json:
    faults = [f"{'.'.join(map(str, each['loc']))[:100]}: {each['msg']}" for each in error.errors()]
    if isinstance(error.body, bytes):
        faults = ["The body was not read as JSON. Send Content-Type: application/json."]
    return Json({"detail": "; ".join(faults[:5])}, 422)
