"""The HTTP side of `garbage serve`: routes, guards and limits."""

import io
import json
import socket
import tempfile
from collections.abc import Awaitable, Callable, Collection
from importlib import resources
from pathlib import Path
from typing import IO, Any
from urllib.parse import urlsplit

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from garbage_env.errors import GarbageError, InputError, printable
from garbage_env.inputs import parsers, reading
from garbage_env.play import uploads
from garbage_env.play.lobby import REQUEST_BYTES, Lobby
from garbage_env.play.refusals import Refusal

LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}
_PAGE_TYPES = {
    ".html": "text/html; charset=utf-8",
    ".css": "text/css; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".svg": "image/svg+xml",
}
_GRACE_SECONDS = 3
Handler = Callable[[Request], Awaitable[Response]]


class _Json(JSONResponse):
    def render(self, content: Any) -> bytes:
        # Escapes keep a lone surrogate in someone's name from breaking the encoder.
        return json.dumps(content, separators=(",", ":")).encode()


class _Page(StaticFiles):
    """The system's table of file types is not to be trusted: Windows often calls scripts text."""

    def file_response(self, full_path: Any, *arguments: Any, **keywords: Any) -> Response:
        response = super().file_response(full_path, *arguments, **keywords)
        response.headers["content-type"] = _PAGE_TYPES[Path(full_path).suffix]
        return response


def _guard(hosts: Collection[str]) -> Middleware:
    """Refuse other sites' pages (Origin), and names that were pointed at this machine (Host)."""

    async def check(request: Request, call_next: Handler) -> Response:
        host, origin = request.headers.get("host", ""), request.headers.get("origin")
        try:
            known = "@" not in host and urlsplit(f"//{host}").hostname in hosts
        except ValueError:
            known = False
        if not known or origin not in (None, f"http://{host}", f"https://{host}"):
            return _Json({"error": "foreign Host or Origin; see --allow-host"}, 403)
        response = await call_next(request)
        response.headers.update(_HEADERS)
        return response

    return Middleware(BaseHTTPMiddleware, dispatch=check)


async def _receive(request: Request, into: IO[bytes], limit: int) -> None:
    try:
        async for chunk in request.stream():
            if into.tell() + len(chunk) > limit:
                raise Refusal(413, f"the request is over the limit of {limit:,} bytes")
            into.write(chunk)
    except ClientDisconnect:
        raise InputError("the request was cut short") from None


async def _json(request: Request) -> Any:
    await _receive(request, body := io.BytesIO(), REQUEST_BYTES)
    return reading.parse_json(body.getvalue().decode(errors="replace"))


async def _upload(request: Request) -> uploads.Record:
    name = request.query_params.get("name", "the record")[:255]
    try:
        with tempfile.TemporaryFile() as body:
            await _receive(request, body, uploads.UPLOAD_BYTES)
            return await run_in_threadpool(uploads.Record, body, name)
    except OSError as error:
        raise Refusal(507, f"the server cannot keep {name}: {error.strerror}") from None


async def _answer(work: Callable[..., Any], *arguments: Any) -> Response:
    return _Json(await run_in_threadpool(work, *arguments))


def _download(line: str) -> Response:
    headers = {"Content-Disposition": 'attachment; filename="garbage-match.jsonl"'}
    return Response(line, headers=headers, media_type="application/jsonl")


async def _refuse(request: Request, error: Exception) -> Response:
    status, fields = (error.status, error.fields) if isinstance(error, Refusal) else (400, {})
    return _Json({"error": printable(str(error)), **fields}, status)


async def _no_route(request: Request, error: Any) -> Response:
    cause = f"{error.detail}: {request.method} {printable(request.url.path)}"
    return _Json({"error": cause}, error.status_code, error.headers)


def app(lobby: Lobby, hosts: Collection[str] = LOOPBACK_NAMES) -> Starlette:
    shelf = uploads.Shelf()

    async def options(request: Request) -> Response:
        return await _answer(lobby.options)

    async def preview(request: Request) -> Response:
        return await _answer(lobby.preview, await _json(request))

    async def start(request: Request) -> Response:
        return await _answer(lobby.start, await _json(request))

    async def match(request: Request) -> Response:
        work = lobby.close if request.method == "DELETE" else lobby.state
        return await _answer(work, request.path_params["key"])

    async def move(request: Request) -> Response:
        return await _answer(lobby.move, request.path_params["key"], await _json(request))

    async def next_card(request: Request) -> Response:
        return await _answer(lobby.next_card, request.path_params["key"], await _json(request))

    async def pause(request: Request) -> Response:
        return await _answer(lobby.pause, request.path_params["key"], await _json(request))

    async def record(request: Request) -> Response:
        return _download(await run_in_threadpool(lobby.record, request.path_params["key"]))

    async def review(request: Request) -> Response:
        number = request.query_params.get("match", "1")
        return await _answer(uploads.review, await _upload(request), number)

    async def keep(request: Request) -> Response:
        return _Json(shelf.add(await _upload(request)))

    async def kept(request: Request) -> Response:
        found = shelf.find(request.path_params["key"])
        if "number" in request.path_params:
            return await _answer(uploads.review, found, request.path_params["number"])
        return _Json(found.summary())

    async def kept_line(request: Request) -> Response:
        found, number = shelf.find(request.path_params["key"]), request.path_params["number"]
        match = await run_in_threadpool(found.match, parsers.whole("match", number))
        return _download(match.to_line() + "\n")

    page = _Page(directory=str(resources.files("garbage_env.play") / "page"), html=True)
    routes = [
        Route("/api/options", options),
        Route("/api/previews", preview, methods=["POST"]),
        Route("/api/matches", start, methods=["POST"]),
        Route("/api/matches/{key}", match, methods=["GET", "DELETE"]),
        Route("/api/matches/{key}/moves", move, methods=["POST"]),
        Route("/api/matches/{key}/cards", next_card, methods=["POST"]),
        Route("/api/matches/{key}/pause", pause, methods=["POST"]),
        Route("/api/matches/{key}/record", record),
        Route("/api/reviews", review, methods=["POST"]),
        Route("/api/records", keep, methods=["POST"]),
        Route("/api/records/{key}", kept),
        Route("/api/records/{key}/matches/{number}", kept),
        Route("/api/records/{key}/matches/{number}/record", kept_line),
        Mount("/", page),
    ]
    refusals = {GarbageError: _refuse, HTTPException: _no_route}
    return Starlette(routes=routes, middleware=[_guard(hosts)], exception_handlers=refusals)


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except (OSError, TypeError) as error:
        raise InputError(f"cannot listen on {host}:{port} ({error}); try another --port") from None
    # Connections inherit this. Without it each answer waits 40 ms for the browser's delayed ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def run(
    application: Starlette, listener: socket.socket, on_stop: Callable[[], None] = lambda: None
) -> None:
    """Serve until Ctrl-C. `on_stop` is to end whatever a request may be waiting for."""

    class Server(uvicorn.Server):
        async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
            on_stop()
            await super().shutdown(sockets)

    config = uvicorn.Config(
        application,
        log_level="warning",
        lifespan="off",
        proxy_headers=False,
        timeout_graceful_shutdown=_GRACE_SECONDS,
    )
    Server(config).run([listener])
