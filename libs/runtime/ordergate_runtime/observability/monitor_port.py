"""Serves a monitor to probes and scrapers: one GET on each connection, and no token."""

import asyncio
import errno
import json
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing, suppress
from functools import partial
from http import HTTPStatus

from ordergate_contracts.errors import BadInput
from ordergate_runtime.lifecycle.open_files import Connections
from ordergate_runtime.observability.monitor import METRICS_MEDIA_TYPE, Monitor

_MAX_REQUEST_BYTES = 16_384
_CLIENT_SECONDS = 5
_SHARE_OF_FILES = 1 / 8

Answer = tuple[HTTPStatus, str, bytes]


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except OSError as error:
        cause = "is taken" if error.errno == errno.EADDRINUSE else f"cannot be used ({error})"
        raise BadInput(
            f"ORDERGATE_MONITOR_PORT: port {port} {cause}; each process needs one of its own"
        ) from None


@asynccontextmanager
async def serving(monitor: Monitor, listener: socket.socket) -> AsyncIterator[None]:
    reply = partial(_reply, monitor, Connections(_SHARE_OF_FILES))
    with closing(await asyncio.start_server(reply, sock=listener, limit=_MAX_REQUEST_BYTES)):
        yield


async def _reply(
    monitor: Monitor,
    connections: Connections,
    reader: asyncio.StreamReader,
    writer: asyncio.StreamWriter,
) -> None:
    connections.add(transport := writer.transport)
    try:
        with suppress(OSError, asyncio.IncompleteReadError):
            method, path = await _request(reader)
            connections.set_waiting(transport, False)
            status, media_type, body = await _answer(monitor, method, path)
            head = (
                f"HTTP/1.1 {status.value} {status.phrase}\r\nContent-Type: {media_type}\r\n"
                f"Content-Length: {len(body)}\r\nAllow: GET, HEAD\r\nConnection: close\r\n\r\n"
            )
            connections.set_waiting(transport, True)
            writer.write(head.encode() + (b"" if method == "HEAD" else body))
            writer.close()
            async with asyncio.timeout(_CLIENT_SECONDS):
                await writer.wait_closed()
    finally:
        connections.discard(transport)
        transport.abort()


async def _request(reader: asyncio.StreamReader) -> tuple[str, str]:
    try:
        async with asyncio.timeout(_CLIENT_SECONDS):
            request = await reader.readuntil(b"\r\n\r\n")
        method, target, _ = request.decode("latin-1").split(" ", 2)
    except (ValueError, asyncio.LimitOverrunError):
        return "", ""
    return method, target.partition("?")[0]


async def _answer(monitor: Monitor, method: str, path: str) -> Answer:
    if not method:
        return _json(HTTPStatus.BAD_REQUEST, detail="not an HTTP request")
    if method not in ("GET", "HEAD"):
        return _json(HTTPStatus.METHOD_NOT_ALLOWED, detail="this port only answers GET")
    if path == "/metrics":
        return HTTPStatus.OK, METRICS_MEDIA_TYPE, await monitor.scrape()
    if path not in ("/health", "/ready"):
        return _json(HTTPStatus.NOT_FOUND, detail="this port has /health, /ready and /metrics")
    if path == "/ready" and (cause := await monitor.why_not_ready()):
        return _json(HTTPStatus.SERVICE_UNAVAILABLE, status="unavailable", detail=cause)
    return _json(HTTPStatus.OK, status="ok")


def _json(code: HTTPStatus, **body: str) -> Answer:
    return code, "application/json", json.dumps(body).encode()
