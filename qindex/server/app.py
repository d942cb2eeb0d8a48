"""The web application: the routes, the pages, and the guards around them."""

from importlib.metadata import version
from pathlib import Path

from fastapi import Depends, FastAPI, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.datastructures import MutableHeaders
from starlette.middleware import Middleware
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.middleware.cors import CORSMiddleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from qindex import limits
from qindex.errors import QindexError
from qindex.search.index import Index
from qindex.server import api, replies
from qindex.server.metrics import Metrics
from qindex.server.settings import Settings
from qindex.server.work import Work

_STATIC = Path(__file__).parent / "static"
_FILES = {"/": "ask.html", "/review": "review.html", "/embed.js": "embed.js"}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src data:; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


def create_app(index: Index, settings: Settings) -> FastAPI:
    metrics = Metrics()
    app = FastAPI(
        title="qindex",
        version=version("qindex"),
        docs_url=None,  # FastAPI's two pages of documentation load their code from another host
        redoc_url=None,
        default_response_class=replies.Json,
        exception_handlers={
            QindexError: replies.refusal,
            RequestValidationError: replies.malformed,
        },
        middleware=[
            Middleware(metrics.middleware),
            Middleware(_with_headers),
            # Or another site could point its own name at this machine, and read as if from here.
            Middleware(TrustedHostMiddleware, settings.hosts, www_redirect=False),
            Middleware(CORSMiddleware, settings.origins, ["GET"], ["Authorization"]),
            Middleware(RequestBodyLimitMiddleware, limits.REQUEST_BYTES),
        ],
    )
    app.state.settings, app.state.work = settings, Work(index, settings.queue, metrics)
    for router in (api.readers, api.moderators, api.anyone):
        app.include_router(router)

    @app.get(
        "/metrics", dependencies=[Depends(api.needs_token_if_private)], response_class=Response
    )
    async def prometheus_metrics() -> Response:
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)

    for path, name in _FILES.items():
        app.add_route(path, lambda _, file=_STATIC / name: FileResponse(file))  # type: ignore[misc]
    app.mount("/static", StaticFiles(directory=_STATIC))
    return app


def _with_headers(app: ASGIApp) -> ASGIApp:
    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        async def add(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await app(scope, receive, add)

    return guarded
