"""A process's readiness checks and its metrics."""

import asyncio
from collections.abc import Awaitable, Callable
from itertools import chain
from typing import TypeVar

import structlog

from ordergate_runtime.lifecycle.process import Process
from ordergate_runtime.lifecycle.transient_errors import RETRYABLE, TransientError, describe
from ordergate_runtime.observability.metrics import Metric, gauge
from ordergate_runtime.privacy.redaction import without_passwords

log = structlog.get_logger()

METRICS_MEDIA_TYPE = "text/plain; version=0.0.4; charset=utf-8"
# Together, inside the ten seconds that Prometheus waits by default.
_CHECK_SECONDS = 3
_READ_SECONDS = 6

Reader = Callable[[], Awaitable[list[Metric]]]
T = TypeVar("T")


class Monitor:
    def __init__(self, process: Process) -> None:
        self._process = process
        self.started = False
        # By the server's name: raises unless it answers.
        self.checks: dict[str, Callable[[], Awaitable[object]]] = {"NATS": process.bus.check}
        self._readers: list[tuple[str, Reader]] = []
        self._scraping: asyncio.Task[bytes] | None = None

    def report(self, server: str, reader: Reader) -> None:
        """Add these metrics to each scrape, while the server that they come from answers."""
        self._readers.append((server, reader))

    async def why_not_ready(self) -> str | None:
        if self._process.draining:
            return "it is stopping"
        if not self.started:
            return "it is starting"
        return "; ".join((await self._failed_checks()).values()) or None

    async def scrape(self) -> bytes:
        """Scrapes that overlap share one reading, so they hold one connection between them."""
        if not self._scraping or self._scraping.done():
            self._scraping = asyncio.create_task(self._scrape())
        return await asyncio.shield(self._scraping)

    async def _scrape(self) -> bytes:
        from ordergate_runtime.observability.prometheus import write

        failed = await self._failed_checks()
        # The last known value of a metric would look current, so it is left out.
        read = await asyncio.gather(
            *(
                self._read(server, reader)
                for server, reader in self._readers
                if server not in failed
            )
        )
        own = [
            Metric(
                "ordergate_server_up",
                "1 if this process reaches the server.",
                ("server",),
                {(server.lower(),): server not in failed for server in self.checks},
            ),
            Metric(
                "ordergate_refused_messages_total",
                "Messages that every replica hears, and that this one could not use.",
                ("subject",),
                {(on.value,): each.refusals.count for on, each in self._process.followers.items()},
                "counter",
            ),
            gauge(
                "ordergate_config_errors",
                "Broken YAML edits, for which this process keeps the last good version.",
                len(self._process.config.current.errors),
            ),
        ]
        return write([*own, *chain.from_iterable(read)])

    async def _read(self, server: str, reader: Reader) -> list[Metric]:
        try:
            return await _within(_READ_SECONDS, reader())
        except RETRYABLE as error:
            log.warning("left metrics out of a scrape", server=server, cause=describe(error))
        except Exception:
            log.exception("left metrics out of a scrape", server=server)
        return []

    async def _failed_checks(self) -> dict[str, str]:
        async def check(server: str) -> str | None:
            try:
                await _within(_CHECK_SECONDS, self.checks[server]())
            except RETRYABLE as error:
                cause = without_passwords(describe(error))
                return cause if cause.startswith(server) else f"{server}: {cause}"
            return None

        found = await asyncio.gather(*map(check, self.checks))
        return {server: cause for server, cause in zip(self.checks, found, strict=True) if cause}


async def _within(seconds: float, work: Awaitable[T]) -> T:
    # Not a timeout around it: a cancelled query first waits for the server to confirm that.
    task = asyncio.ensure_future(work)
    task.add_done_callback(lambda task: task.cancelled() or task.exception())
    if not (await asyncio.wait([task], timeout=seconds))[0]:
        task.cancel()
        raise TransientError("did not answer in time")
    return task.result()
