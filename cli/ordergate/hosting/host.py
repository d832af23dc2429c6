"""Wires any set of services into one process."""

import asyncio
import errno
import gc
import signal
import socket
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from importlib import import_module
from typing import TypeVar

import uvloop

from ordergate.hosting.monitoring import monitor_of
from ordergate_contracts.errors import BadInput, suggest
from ordergate_contracts.messages.news import NewsItem
from ordergate_contracts.messages.quotes import MarketQuote
from ordergate_contracts.services import SERVICES
from ordergate_contracts.subjects import Subject
from ordergate_domain.calendar import hours
from ordergate_guardrails.policy import compile_policy
from ordergate_ledger.db import outbox, work_probe
from ordergate_ledger.db.database import Ledger
from ordergate_ledger.db.migrate import migrate
from ordergate_ledger.db.work_probe import Pending
from ordergate_ledger.halts import halts
from ordergate_ledger.recovery.restore_detection import RestoreDetector
from ordergate_market.sources.base import MarketSource
from ordergate_market.sources.bus.bus_news import BusNews
from ordergate_market.sources.bus.bus_quotes import BusQuotes
from ordergate_market.sources.selection import close_source, open_source
from ordergate_runtime.bus.client import Bus
from ordergate_runtime.bus.delivery import Delivery
from ordergate_runtime.config.loading import LiveConfig, find_folder
from ordergate_runtime.config.settings import Settings
from ordergate_runtime.http.connections import raise_open_files_limit
from ordergate_runtime.lifecycle.clock import MarketClock
from ordergate_runtime.lifecycle.process import Process
from ordergate_runtime.privacy.redaction import hide_secrets

T = TypeVar("T")

_API_PORT_ERROR = (
    "{}; is ordergate already running? Choose another with --port N, or any free one with --port 0"
)
_MONITOR_PORT_ERROR = "ORDERGATE_MONITOR_PORT: {}; each process needs one of its own"


def known_services(names: Sequence[str]) -> list[str]:
    wanted = [name for given in names for name in given.split(",")]
    for name in wanted:
        if name not in SERVICES:
            raise BadInput(f"there is no service '{name}'; {suggest(name, SERVICES)}")
    return [name for name in SERVICES if name in wanted]


class Host:
    """Making one checks all that needs no server: the YAML, the market data and the port."""

    def __init__(
        self, settings: Settings, services: Sequence[str], clock: MarketClock | None = None
    ) -> None:
        hide_secrets(settings)
        raise_open_files_limit()
        self.settings = settings
        self.services = services
        self.needs_ledger = any(name != "guardrails" for name in services)
        self.config = LiveConfig(find_folder(settings.config), compile_policy)
        self._clock = clock or MarketClock(settings.as_of)
        # Guardrails values nothing, so it needs neither Alpaca's keys nor the files.
        self._market = (
            open_source(settings.market_data or "bus", self._clock, settings)
            if self.needs_ledger
            else BusQuotes(self._clock)
        )
        self._listener = self._monitor_listener = None
        if "api" in services:
            self._listener = _listen(settings.host, settings.port, _API_PORT_ERROR)
        if port := settings.monitor_port:
            self._monitor_listener = _listen(settings.host, port, _MONITOR_PORT_ERROR)
        self.api_url = self._listener and _url(self._listener)
        if self.api_url and "public_url" not in settings.model_fields_set:
            self.settings = settings.model_copy(update={"public_url": self.api_url})

    @asynccontextmanager
    async def running(self, nats_url: str, postgres_url: str) -> AsyncIterator[Process]:
        async with AsyncExitStack() as stack:
            stack.push_async_callback(close_source, self._market)
            modules = {name: import_module(f"ordergate_{name}.service") for name in self.services}
            await asyncio.to_thread(hours.warm_up, self._clock.now())
            ledger = Ledger(postgres_url, self._clock)
            if self.needs_ledger:
                await migrate(postgres_url)
                await stack.enter_async_context(ledger)
            bus = Bus(nats_url, self.settings)
            if bus.service and list(self.services) != [bus.service]:
                raise BadInput(
                    f"the NATS user '{bus.service}' is for that service alone; run each service "
                    "with its own user, or name one with every right in ORDERGATE_NATS_URL"
                )
            await bus.connect()
            process = Process(self.settings, self.config, bus, self._clock, self.services)
            if self.needs_ledger:
                await _attach_ledger(process, ledger)
                _attach_market(process, self._market)
            monitor = monitor_of(process, self.services, ledger if self.needs_ledger else None)
            if self._monitor_listener:
                from ordergate_runtime.observability.monitor_port import serving

                await stack.enter_async_context(serving(monitor, self._monitor_listener))
            arguments = {"guardrails": (), "api": (ledger, self._market, self._listener, monitor)}
            for name, module in modules.items():
                module.attach(process, *arguments.get(name, (ledger, self._market)))
            await stack.enter_async_context(process.running())
            monitor.started = True
            # Walking all that start-up loaded would stall every service here for 300 ms at a time.
            gc.freeze()
            yield process


def _attach_market(process: Process, market: MarketSource) -> None:
    """Feed a source that takes its quotes or its news from the bus."""
    process.market_data = market.name
    if isinstance(market, BusQuotes):

        async def on_quote(delivery: Delivery) -> None:
            market.add(delivery.read(MarketQuote))

        process.follow(Subject.MARKET_QUOTES, on_quote)
    if isinstance(news := market.news, BusNews):

        async def on_news(delivery: Delivery) -> None:
            news.add(delivery.read(NewsItem))

        process.follow(Subject.MARKET_NEWS, on_news)


async def _attach_ledger(process: Process, ledger: Ledger) -> None:
    """Each process with the ledger relays its outbox, records halts, and looks for lost data."""
    detector = RestoreDetector(ledger, process.bus)
    await process.bus.at_start(detector.start)
    process.every(1, "restore detection", detector.run_once)
    process.every(0.5, "work probe", partial(work_probe.probe, ledger, process.periodic_tasks))
    relay = process.relay("outbox", partial(outbox.relay_once, ledger, process.bus), Pending.OUTBOX)
    ledger.on_queued = relay.wake
    process.record_halt = partial(halts.record_from_bus, ledger)
    async with ledger.session() as session:
        process.halt_state = await halts.state(session)


def run_with_stop(main: Callable[[asyncio.Event], Awaitable[T]]) -> T:
    """Run `main` in a new loop, with an event that Ctrl-C, SIGTERM and a closed terminal set."""
    stop = asyncio.Event()
    numbers = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as it is under nohup
        numbers.append(signal.SIGHUP)
    # Until the loop takes over. A KeyboardInterrupt would leave it half made.
    for number in numbers:
        signal.signal(number, lambda *_: stop.set())

    async def run() -> T:
        for number in numbers:
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
        return await main(stop)

    return uvloop.run(run())


async def unless_stopped(stop: asyncio.Event, work: Awaitable[T]) -> T | None:
    """The work's result, or None if `stop` was set first, which cancels it."""
    timeout = asyncio.timeout(None)

    async def cut_short() -> None:
        await stop.wait()
        timeout.reschedule(0)

    watcher = asyncio.create_task(cut_short())
    try:
        async with timeout:
            return await work
    except TimeoutError:
        if not timeout.expired():
            raise
        return None
    finally:
        watcher.cancel()


def _listen(host: str, port: int, error_template: str) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        cause = "is taken" if error.errno == errno.EADDRINUSE else f"cannot be used ({error})"
        raise BadInput(error_template.format(f"port {port} {cause}")) from None
    # Connections inherit this. Without it a small answer waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
