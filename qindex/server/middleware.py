"""What every request passes on its way to a route."""

from collections.abc import Collection
from urllib.parse import unquote

from fastapi import HTTPException
from starlette.datastructures import Headers, MutableHeaders
from starlette.middleware.cors import CORSMiddleware
from starlette.responses import RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from qindex import limits
from qindex.server.replies import Json, Problem
from qindex.server.settings import Settings

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src data:; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


def security_headers(app: ASGIApp) -> ASGIApp:
    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        async def add(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await app(scope, receive, add)

    return guarded


def trusted_hosts(app: ASGIApp, settings: Settings) -> ASGIApp:
    """Or another site could point its own name at this machine, and read as if from here."""
    problem = Problem("Invalid host header. Start the server with --allow-host and this name.")

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        known = settings.answers_to(Headers(scope=scope).get("host", ""))
        await (app if known else Json(problem, 400))(scope, receive, send)

    return guarded


def sub_path(app: ASGIApp, root: str, paths: Collection[str]) -> ASGIApp:
    """Behind a proxy, which may take its `root` off a request's path or leave it on.

    A redirect names no scheme or host, for only the proxy knows those that the visitor used.
    """
    prefix = unquote(root)
    # With a root of /search, that path can only be the route, so the proxy has to take it off.
    removable = prefix and not any(f"{prefix}/".startswith(f"{path}/") for path in paths)

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        if removable and f"{scope['path']}/".startswith(f"{prefix}/"):
            scope["path"] = scope["path"].removeprefix(prefix)
        path = scope["path"]
        if path and not (path.endswith("/") and path[:-1] in paths):
            return await app(scope, receive, send)
        target = (root or "/".join([".."] * (path.count("/") - 1))) + (path[:-1] or "/")
        query = scope["query_string"].decode("latin-1")
        return await RedirectResponse(target + "?" * bool(query) + query)(scope, receive, send)

    return guarded


def cors(app: ASGIApp, settings: Settings) -> ASGIApp:
    """Other sites' pages may read, and by POST also say what found no answer."""
    reading = CORSMiddleware(app, settings.origins, ["GET"], ["Authorization"])
    searching = CORSMiddleware(app, settings.origins, ["GET", "POST"], ["Authorization"])

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        await (searching if scope["path"] in ("/search", "/explain", "/unanswered") else reading)(
            scope, receive, send
        )

    return guarded


def body_limit(app: ASGIApp) -> ASGIApp:
    """Starlette's own refuses in plain text, whatever handles the other errors."""
    refusal = str(limits.past_limit("The body", limits.REQUEST_BYTES, "bytes", "Send less"))

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        size = 0

        async def counted() -> Message:
            nonlocal size
            message = await receive()
            if (size := size + len(message.get("body", b""))) > limits.REQUEST_BYTES:
                raise HTTPException(413, refusal)
            return message

        await app(scope, counted, send)

    return guarded
