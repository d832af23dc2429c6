"""Drives on any run whose message never came."""

import asyncio

import structlog

from ordergate_ledger.db.database import Ledger
from ordergate_ledger.runs import runs
from ordergate_ledger.runs.runs import Run
from ordergate_orchestrator.driver import Driver
from ordergate_runtime.lifecycle.process import Process
from ordergate_runtime.lifecycle.transient_errors import RETRYABLE
from ordergate_runtime.observability.telemetry import span

log = structlog.get_logger()

_IDLE_SECONDS = 10
_MAX_AT_ONCE = 32


class StalledRuns:
    def __init__(self, process: Process, ledger: Ledger, driver: Driver) -> None:
        self._process = process
        self._ledger = ledger
        self._driver = driver
        self._driving: set[asyncio.Task[None]] = set()

    async def run_once(self) -> int:
        async with self._ledger.transaction() as tx:
            agents = list(self._process.config.current.agents)
            room = _MAX_AT_ONCE - len(self._driving)
            stalled = await runs.claim_stalled(tx, _IDLE_SECONDS, agents, room)
            for run in stalled:
                if run.signal_violations is None:
                    runs.queue_for_screening(tx, run)
        for run in stalled:
            # One that is waiting here for its turn at the gate is not stalled.
            if run.signal_violations is not None and not self._driver.is_driving(run):
                task = self._process.spawn(self._drive(run))
                self._driving.add(task)
                task.add_done_callback(self._driving.discard)
        return len(stalled)

    async def _drive(self, run: Run) -> None:
        """A run that fails here is swept again, until it goes on or expires."""
        try:
            with span("orchestrator.recover", run.traceparent, run.id):
                await self._driver.drive(run)
        except RETRYABLE:
            pass
        except Exception:
            log.exception("could not drive a stalled run", run_id=run.id)
