"""Serves a monitor to probes and scrapers, with no token. Imported only when there is a port."""

import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from ordergate_runtime.http.connections import Connections
from ordergate_runtime.http.server import HttpServer
from ordergate_runtime.observability.monitor import METRICS_MEDIA_TYPE, Monitor


@asynccontextmanager
async def serving(monitor: Monitor, listener: socket.socket) -> AsyncIterator[None]:
    async def health(_: Request) -> Response:
        return JSONResponse({"status": "ok"})

    async def ready(request: Request) -> Response:
        if cause := await monitor.why_not_ready():
            return JSONResponse({"status": "unavailable", "detail": cause}, 503)
        return await health(request)

    async def metrics(_: Request) -> Response:
        return Response(await monitor.scrape(), media_type=METRICS_MEDIA_TYPE)

    routes = [Route("/health", health), Route("/ready", ready), Route("/metrics", metrics)]
    connections = Connections(share_of_files=1 / 8)
    async with HttpServer(Starlette(routes=routes), listener, connections, drain_seconds=1):
        yield
