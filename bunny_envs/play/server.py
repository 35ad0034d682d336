"""The local web server: the page's files, and the guards on every request."""

import contextlib
import mimetypes
import socket
import threading
import webbrowser
from collections.abc import Awaitable, Callable
from pathlib import Path

import uvicorn
from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles

from bunny_envs import render
from bunny_envs.errors import BunnyError, InputError
from bunny_envs.render.theme import COLOURS

HOST = "127.0.0.1"
MAX_BODY = 4096

_MEDIA_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def make_app(api: APIRouter) -> FastAPI:
    """The page, with these routes under `/api`."""
    for suffix, media_type in _MEDIA_TYPES.items():
        mimetypes.add_type(media_type, suffix)  # the Windows registry may hold wrong ones
    app = FastAPI(openapi_url=None)  # the generated docs would load scripts from the internet
    app.middleware("http")(_guard)
    app.exception_handler(BunnyError)(_bad_input)
    app.exception_handler(RequestValidationError)(_bad_request)
    app.include_router(api, prefix="/api")
    app.get("/theme.css")(_theme)
    app.mount("/", StaticFiles(directory=Path(render.__file__).with_name("page"), html=True))
    return app


def serve(api: APIRouter, port: int, *, open_browser: bool) -> None:
    """Serve on loopback until Ctrl-C. Port 0 takes any free one."""
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        raise InputError(
            f"Cannot use port {port}: it is taken or reserved. Try --port 0."
        ) from error
    with listener, contextlib.suppress(KeyboardInterrupt):
        address = f"http://{HOST}:{listener.getsockname()[1]}/"
        print(f"Open {address} in a browser. Ctrl-C stops the server.", flush=True)
        if open_browser:  # some browsers do not return until they are closed
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        uvicorn.Server(uvicorn.Config(make_app(api), log_level="warning")).run([listener])


async def _guard(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
    """Answer only our own page: another site may neither call us nor pose as this host."""
    headers = request.headers
    host, length = headers.get("host", ""), headers.get("content-length", "0")
    foreign = headers.get("sec-fetch-site", "none") not in ("none", "same-origin")
    if host.partition(":")[0] not in (HOST, "localhost"):
        return _refusal(400, f"This server answers only as {HOST} or localhost.")
    if headers.get("origin", f"http://{host}") != f"http://{host}" or (
        foreign and request.url.path != "/"  # a link to the page may be followed from anywhere
    ):
        return _refusal(403, "This server answers only its own page.")
    if "transfer-encoding" in headers or not length.isdecimal() or int(length) > MAX_BODY:
        return _refusal(413, f"A request must state its length, of at most {MAX_BODY} bytes.")
    response = await answer(request)
    response.headers.update(_HEADERS)
    return response


def _refusal(status: int, why: str) -> JSONResponse:
    return JSONResponse({"detail": why}, status)


def _bad_input(request: Request, error: BunnyError) -> JSONResponse:
    return _refusal(400, str(error))


def _bad_request(request: Request, error: RequestValidationError) -> JSONResponse:
    first = error.errors()[0]
    return _refusal(400, f"Bad {first['loc'][-1]!a}: {first['msg']}.")


def _theme() -> Response:
    colours = "".join(f"--{name}: {colour};" for name, colour in COLOURS.items())
    return Response(f":root {{{colours}}}", media_type="text/css")
