"""The HTTP door.

Says `signals.accepted` and `control.halt` through the outbox. Asks `approvals.submitted`.
"""

import asyncio
import math
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from functools import partial

import uvicorn

from ordergate_api.app import create_app
from ordergate_api.context import Context
from ordergate_api.http.http_limits import keeping_room, timed_protocol
from ordergate_contracts.users import NewUser
from ordergate_ledger.db.database import Ledger
from ordergate_ledger.identity import users
from ordergate_market.sources.base import MarketSource
from ordergate_portfolio.books import Books
from ordergate_runtime.lifecycle.open_files import Connections
from ordergate_runtime.lifecycle.process import Process
from ordergate_runtime.observability import bus_metrics
from ordergate_runtime.observability.monitor import Monitor
from ordergate_runtime.observability.replicas import LiveReplicas
from ordergate_tools.toolbox import Toolbox


def attach(
    process: Process,
    ledger: Ledger,
    market: MarketSource,
    listener: socket.socket,
    monitor: Monitor,
) -> None:
    books = Books(ledger, market)
    toolbox = Toolbox(process, ledger, market, books)
    context = Context(process, ledger, market, books, toolbox, LiveReplicas(process.bus), monitor)
    monitor.report("NATS", partial(bus_metrics.replicas, context.replicas))
    process.keep_open(_serving(context, listener))


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """The process decides when to stop, as other services may share it."""
        yield


@asynccontextmanager
async def _serving(context: Context, listener: socket.socket) -> AsyncIterator[None]:
    if token := context.process.settings.admin_token:
        async with context.ledger.transaction() as tx:
            await users.ensure(tx, NewUser(name="admin", role="admin"), token.get_secret_value())
    await context.replicas.start()
    connections = Connections(share_of_files=1 / 2)
    server = _Server(
        uvicorn.Config(
            keeping_room(create_app(context), connections),
            http=timed_protocol(connections),
            log_config=None,
            access_log=False,
            lifespan="off",
            ws="none",
            timeout_graceful_shutdown=math.ceil(context.process.settings.drain_seconds),
        )
    )
    serving = asyncio.create_task(server.serve([listener]))

    async def finish() -> None:
        context.stopping.set()
        server.should_exit = True
        await asyncio.shield(serving)

    context.process.on_drain(finish)
    try:
        yield
    finally:
        await finish()
