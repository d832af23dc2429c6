"""Background work: a thin ticker around a `run_once`."""

import asyncio
from collections.abc import Awaitable, Callable

import structlog

from ordergate_runtime.lifecycle.transient_errors import RETRYABLE, describe

log = structlog.get_logger()


class PeriodicTask:
    """Calls `run_once` on a timer, when poked, and again at once while it reports work done."""

    def __init__(
        self, name: str, interval_seconds: float, run_once: Callable[[], Awaitable[int | None]]
    ) -> None:
        self.name = name
        self._interval_seconds = interval_seconds
        self._run_once = run_once
        self._poked = asyncio.Event()
        self._rested = asyncio.Event()

    def wake(self) -> None:
        self._poked.set()

    async def caught_up(self) -> None:
        """Return once a round that began after this call has found nothing to do, or failed."""
        self._rested.clear()
        self.wake()
        await self._rested.wait()

    async def run(self) -> None:
        failing = False
        # Libraries that use wait_for can swallow a cancellation, but it stays counted.
        while not (task := asyncio.current_task()) or not task.cancelling():
            self._poked.clear()
            try:
                done = await self._run_once()
            except Exception as error:
                # One line for an outage, however long it lasts.
                if not failing and isinstance(error, RETRYABLE):
                    log.warning("will retry", duty=self.name, cause=describe(error))
                elif not failing:
                    log.exception("will retry", duty=self.name)
                failing = True
                self._rested.set()
                await asyncio.sleep(min(self._interval_seconds, 1))
                continue
            failing = False
            if not done and not self._poked.is_set():
                self._rested.set()
                timer = asyncio.get_running_loop().call_later(self._interval_seconds, self.wake)
                await self._poked.wait()
                timer.cancel()
