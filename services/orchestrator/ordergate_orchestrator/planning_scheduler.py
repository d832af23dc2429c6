"""Schedules runs for planning. Each agent has its own slots, so that none can starve another.

A run that finds no slot waits in the ledger, and not in memory or in front of others on the bus.
"""

import asyncio
from collections import Counter
from contextlib import suppress

import structlog
from tenacity import (
    AsyncRetrying,
    RetryError,
    retry_if_exception_type,
    wait_exponential,
)

from ordergate_ledger.db.database import Ledger
from ordergate_ledger.db.work_probe import Pending
from ordergate_ledger.runs import plans
from ordergate_ledger.runs.runs import Run
from ordergate_orchestrator.driver import Driver
from ordergate_runtime.lifecycle.process import Process
from ordergate_runtime.lifecycle.transient_errors import RETRYABLE
from ordergate_runtime.observability.telemetry import span

log = structlog.get_logger()

_ATTEMPTS = 7
_LONGEST_PAUSE_SECONDS = 2
_BATCH_SIZE = 32


class PlanningScheduler:
    def __init__(self, process: Process, ledger: Ledger, driver: Driver) -> None:
        self._process = process
        self._ledger = ledger
        self._driver = driver
        self._slots = process.settings.max_plans_in_flight
        self._driving: dict[str, asyncio.Task[None]] = {}
        self._taken: Counter[str] = Counter()
        self._backlogged: set[str] = set()  # the agents that have runs waiting
        self._task = process.every(0.5, "turns", self.run_once, Pending.RUNS)

    def offer(self, run: Run) -> None:
        if run.agent in self._backlogged or not self._start(run):
            self._backlogged.add(run.agent)

    async def run_once(self) -> int:
        """Fill the free slots with the runs that have waited longest, whoever took them in."""
        agents = self._process.config.current.agents
        free = {name: min(self._slots - self._taken[name], _BATCH_SIZE) for name in agents}
        if self._process.draining or not (free := {a: n for a, n in free.items() if n > 0}):
            return 0
        self._backlogged -= free.keys()
        async with self._ledger.session() as session:
            waiting = await plans.waiting(session, free, but=list(self._driving))
        found = Counter(run.agent for run in waiting)
        self._backlogged |= {agent for agent, count in found.items() if count == free[agent]}
        for run in waiting:
            if not self._start(run):
                self._backlogged.add(run.agent)
        return sum(count == _BATCH_SIZE for count in found.values())

    async def finish(self) -> None:
        if self._driving:
            await asyncio.wait(self._driving.values())

    def _start(self, run: Run) -> bool:
        if self._process.draining or self._taken[run.agent] >= self._slots:
            return False
        if run.id not in self._driving:
            self._taken[run.agent] += 1
            self._driving[run.id] = self._process.spawn(self._drive(run))
        return True

    async def _drive(self, run: Run) -> None:
        """A run that fails here is scheduled again or, once planned, driven on as a stalled run."""
        try:
            with span("orchestrator.turn", run.traceparent, run.id):
                await self._drive_with_retries(run)
        except Exception:
            log.exception("could not drive a run", run_id=run.id)
            await asyncio.sleep(_LONGEST_PAUSE_SECONDS)
        finally:
            del self._driving[run.id]
            self._taken[run.agent] -= 1
            if run.agent in self._backlogged:
                self._task.wake()

    async def _drive_with_retries(self, run: Run) -> None:
        retrying = AsyncRetrying(
            retry=retry_if_exception_type(RETRYABLE),
            wait=wait_exponential(0.25, max=_LONGEST_PAUSE_SECONDS),
            stop=lambda state: state.attempt_number == _ATTEMPTS or self._process.draining,
        )
        with suppress(RetryError):
            async for attempt in retrying:
                with attempt:
                    if attempt.retry_state.attempt_number == 1:
                        await self._driver.drive(run)
                    else:
                        await self._driver.drive_stored(run.id)
