"""Takes up each scheduled order when its time comes, and expires those that missed it."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

import structlog

from ordergate_contracts.errors import BadInput
from ordergate_ledger.db.database import Ledger
from ordergate_ledger.db.work_probe import Pending
from ordergate_ledger.orders import schedule
from ordergate_ledger.orders.orders import Order
from ordergate_market.sources.base import MarketSource
from ordergate_orchestrator.release.scheduled_release import ScheduledRelease
from ordergate_portfolio.books import Books
from ordergate_runtime.lifecycle.process import Process
from ordergate_runtime.lifecycle.transient_errors import RETRYABLE, describe
from ordergate_runtime.observability.telemetry import span

log = structlog.get_logger()

_MAX_AT_ONCE = 8
_EXPIRY_BATCH = 500


class OrderScheduler:
    def __init__(
        self,
        process: Process,
        ledger: Ledger,
        market: MarketSource,
        books: Books,
        on_release: Callable[[], None],
    ) -> None:
        self._spawn = process.spawn
        self._ledger = ledger
        self._clock = market.clock
        self._max_wait_seconds = process.settings.max_wait_seconds
        self._departure = ScheduledRelease(process, ledger, market, books)
        self._on_release = on_release
        # By run, so that a run's orders leave in turn, and a slow one holds up no other run.
        self._leaving: dict[str, asyncio.Task[None]] = {}
        self._task = process.every(0.5, "schedule", self.run_once, Pending.SCHEDULED_ORDERS)

    async def run_once(self) -> int:
        now, room = self._clock.now(), _MAX_AT_ONCE - len(self._leaving)
        async with self._ledger.transaction() as tx:
            expired = await schedule.expire_late(tx, now, self._max_wait_seconds, _EXPIRY_BATCH)
            due = await schedule.claim_due(tx, now, list(self._leaving), room)
        for order in due:
            self._leaving[order.run_id] = self._spawn(self._take(order))
        return expired

    async def _take(self, order: Order) -> None:
        """An order that fails here is claimed again, until it leaves or expires."""
        try:
            with span("orchestrator.depart", order.traceparent, order.run_id):
                await self._departure.take(order)
            self._on_release()
        except (BadInput, *RETRYABLE) as error:
            await self._note_delay(order, describe(error))
        except Exception:
            log.exception("could not check a scheduled order", order_id=order.order_id)
            await self._note_delay(order, "Ordergate had a fault")
        finally:
            del self._leaving[order.run_id]
            self._task.wake()

    async def _note_delay(self, order: Order, why: str) -> None:
        with suppress(*RETRYABLE):
            async with self._ledger.session() as session:
                await schedule.note_delay(session, order, why)
