"""Reads the sources of active alerts. Each has its own task, so none waits for another."""

import asyncio
import time
from collections.abc import Sequence
from datetime import datetime

from ordergate_contracts.errors import BadInput
from ordergate_contracts.json_text import storable
from ordergate_ledger.db.database import Ledger
from ordergate_ledger.notifications import alerts
from ordergate_ledger.notifications.alerts import AlertSource, Watch
from ordergate_market.sources.base import MarketSource
from ordergate_runtime.lifecycle.periodic_task import log_failure
from ordergate_runtime.lifecycle.process import Process
from ordergate_runtime.lifecycle.transient_errors import RETRYABLE, describe
from ordergate_sla.alert_firing import fire
from ordergate_tools.alerts import alert_readings
from ordergate_tools.alerts.alert_readings import Reading

READ_SECONDS = 10
_BATCH = 100
# An indicator changes only with a daily bar.
_INDICATOR_PAUSE_SECONDS = 30
# Alpaca's allowance of requests is shared with the prices that orders need.
_ALPACA_SECONDS_PER_READ = 2


class AlertWatcher:
    def __init__(self, process: Process, ledger: Ledger, market: MarketSource) -> None:
        self._process = process
        self._ledger = ledger
        self._market = market
        self._checks: dict[AlertSource, asyncio.Task[None]] = {}
        self._read_at: dict[AlertSource, float] = {}
        # However many alerts fire together, they leave connections for the deadlines.
        self._writing = asyncio.Semaphore(2)

    async def run_once(self) -> None:
        async with self._ledger.session() as session:
            if not (watches := await alerts.watches(session)):
                self._read_at.clear()
                return
            now = await session.now()
        self._checks = {source: check for source, check in self._checks.items() if not check.done()}
        self._read_at = {w.gauge: self._read_at.get(w.gauge, float("-inf")) for w in watches}
        for watch in self._due(watches):
            self._read_at[watch.gauge] = time.monotonic()
            self._checks[watch.gauge] = self._process.spawn(self._check(watch, now))

    def _due(self, watches: Sequence[Watch]) -> list[Watch]:
        """Those that are due a reading, and are not being read. Alpaca's are read one at a time."""
        now = time.monotonic()
        due = [
            watch
            for watch in watches
            if watch.gauge not in self._checks
            and not (
                watch.gauge.indicator
                and now < self._read_at[watch.gauge] + _INDICATOR_PAUSE_SECONDS
            )
        ]
        if self._market.name != "alpaca":
            return due
        if now < max(self._read_at.values()) + _ALPACA_SECONDS_PER_READ:
            return []
        return sorted(due, key=lambda watch: self._read_at[watch.gauge])[:1]

    async def _check(self, watch: Watch, seen_at: datetime) -> None:
        try:
            reading = await self._read(watch.gauge)
            problem = reading if isinstance(reading, str) else None
            if watch.problems != [problem]:
                async with self._writing, self._ledger.session() as session:
                    await alerts.set_problem(session, watch.gauge, problem)
            if isinstance(reading, Reading) and watch.is_met_by(reading.value):
                await self._fire(watch.gauge, reading, seen_at)
        except Exception as error:
            log_failure(f"alerts on {watch.gauge}", error)

    async def _read(self, source: AlertSource) -> Reading | str:
        """The reading, or why there is none."""
        instruments = self._process.config.current.instruments
        try:
            async with asyncio.timeout(READ_SECONDS):
                return await alert_readings.read(self._market, instruments, source)
        except TimeoutError:
            return f"the market source did not answer within {READ_SECONDS} s"
        except (BadInput, *RETRYABLE) as error:
            return storable(describe(error))[:500]
        except Exception as error:
            return f"the market source crashed with {type(error).__name__}"

    async def _fire(self, source: AlertSource, reading: Reading, seen_at: datetime) -> None:
        config, settings = self._process.config.current, self._process.settings
        too_old_at = time.monotonic() + READ_SECONDS
        async with self._writing, self._ledger.session() as session:
            met = await alerts.met_by(session, source, reading.value, reading.time, seen_at, _BATCH)
        for alert in met:
            async with self._writing:
                if time.monotonic() > too_old_at:  # the next check has a new reading
                    return
                await fire(self._ledger, config, settings, alert, reading, seen_at)
