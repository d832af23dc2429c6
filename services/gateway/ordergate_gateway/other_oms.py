"""Halts the accounts while anything else pulls their orders, as each puller would get only some."""

import math
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from nats.aio.msg import Msg

from ordergate_contracts.definitions import PAPER_ACCOUNT
from ordergate_contracts.halts import Halt, Scope
from ordergate_contracts.orders import ENDED
from ordergate_ledger import halts, intents, orders
from ordergate_ledger.database import Ledger
from ordergate_runtime.process import Process
from ordergate_runtime.streams import ORDER_PULLS

# Clients commonly leave a pull open for half a minute.
_GONE_AFTER_SECONDS = 60


class OtherOms:
    """Every pull is a message, whose reply subject tells whether a gateway like this sent it."""

    def __init__(self, process: Process, ledger: Ledger) -> None:
        self._process = process
        self._ledger = ledger
        self.tag = f"gateway-{process.settings.broker}"
        self._seen_at = -math.inf
        self._halted_for = -math.inf  # the last sighting that a halt has answered
        self._duty = process.every(1, "other OMS", self.halt_if_seen)

    @asynccontextmanager
    async def watching(self) -> AsyncIterator[None]:
        await self._process.bus.client.subscribe(ORDER_PULLS, cb=self._on_pull)
        yield

    async def may_have(self, order_id: str) -> bool:
        if time.monotonic() > self._seen_at + _GONE_AFTER_SECONDS:
            return False
        async with self._ledger.session() as session:
            order = await orders.find(session, order_id)
            is_ours = bool(await intents.of_orders(session, [order_id]))
        return order is not None and order.status not in ENDED and not is_ours

    async def _on_pull(self, request: Msg) -> None:
        if request.reply and not request.reply.endswith(f".{self.tag}"):
            self._seen_at = time.monotonic()
            self._duty.poke()

    async def halt_if_seen(self) -> None:
        if (seen_at := self._seen_at) <= self._halted_for:
            return
        reason = (
            "another OMS is pulling orders beside the gateway, whose broker is "
            f"{self._process.settings.broker}, so each would get only some. Stop that OMS, or "
            "restart the gateway with ORDERGATE_BROKER=none; then resume"
        )
        async with self._ledger.session() as session:
            halted = [h.scope for h in (await halts.state(session)).halts if h.mode == "halt"]
        for account in self._process.config.current.accounts:
            if account != PAPER_ACCOUNT and (scope := Scope(account=account)) not in halted:
                await halts.trip(self._ledger, Halt(halted=True, reason=reason, scope=scope))
        self._halted_for = max(self._halted_for, seen_at)
