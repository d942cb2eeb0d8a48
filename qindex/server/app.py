"""The web application: the routes, the pages, and the middleware around them."""

import mimetypes
from importlib.metadata import version
from pathlib import Path

from fastapi import Depends, FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.middleware import Middleware

from qindex.errors import QindexError
from qindex.search.index import Index
from qindex.server import api, middleware, replies, review_api, unanswered_api
from qindex.server.keeper import Keeper
from qindex.server.metrics import Metrics
from qindex.server.settings import Settings
from qindex.server.work import Work

_STATIC = Path(__file__).parent / "static"
_FILES = {
    "/": "ask.html",
    "/review": "review.html",
    "/unanswered": "unanswered.html",
    "/embed.js": "embed.js",
}
_TYPES = {".js": "text/javascript", ".css": "text/css", ".html": "text/html"}
_FOR_READERS = api.readers, unanswered_api.visitors
_FOR_WRITERS = api.moderators, review_api.router, unanswered_api.owner
_ROUTERS = api.anyone, *_FOR_READERS, *_FOR_WRITERS
_PATHS = {
    *_FILES.keys() - {"/"},
    *(route.path for router in _ROUTERS for route in router.routes),  # type: ignore[attr-defined]
    "/openapi.json",
    "/static",
}


def create_app(index: Index, settings: Settings) -> FastAPI:
    metrics = Metrics()
    app = FastAPI(
        title="qindex",
        version=version("qindex"),
        servers=[{"url": settings.root_path}] if settings.root_path else None,
        docs_url=None,  # FastAPI's two pages of documentation load their code from another host
        redoc_url=None,
        # Its spans and logs would hold what visitors typed.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        redirect_slashes=False,
        default_response_class=replies.Json,
        responses=replies.problems(400),
        exception_handlers={
            QindexError: replies.on_qindex_error,
            RequestValidationError: replies.on_invalid_request,
            Exception: replies.on_server_error,
        },
        middleware=[
            Middleware(metrics.middleware),
            Middleware(middleware.security_headers),
            Middleware(middleware.trusted_hosts, settings),
            Middleware(middleware.sub_path, settings.root_path, _PATHS),
            Middleware(middleware.cors, settings),
            Middleware(middleware.body_limit),
        ],
    )
    app.state.settings = settings
    app.state.work = Work(index.exposing(settings.exposed), settings.queue, metrics)
    app.state.keeper = Keeper(index.unanswered, settings)
    app.include_router(api.anyone)
    for router in _FOR_READERS:
        app.include_router(
            router,
            dependencies=[Depends(api.may_read)] if settings.private else None,
            responses=replies.problems(401) if settings.private else None,
        )
    for router in _FOR_WRITERS:
        app.include_router(
            router,
            dependencies=[Depends(api.may_write)],
            responses=replies.problems(401, 403) if settings.private else replies.problems(401),
        )

    # Windows's registry may have others, and a browser runs no script of the wrong type.
    for suffix, media_type in _TYPES.items():
        mimetypes.add_type(media_type, suffix)
    for path, name in _FILES.items():
        app.add_route(path, lambda _, file=_STATIC / name: FileResponse(file))  # type: ignore[misc]
    app.mount("/static", StaticFiles(directory=_STATIC))
    return app
