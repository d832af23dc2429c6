"""The paper broker. Its book is in Postgres, so replicas share it and a restart loses nothing.

It has no loop of its own: orders are tried against the prices whenever it is asked about them.
"""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Self

from ordergate_contracts.messages.orders import OrderReport
from ordergate_domain.orders.ticket import Ticket
from ordergate_gateway.brokers.paper_matching import FillModel, match
from ordergate_gateway.brokers.paper_prices import Prices, read_prices
from ordergate_ledger.db.database import Ledger, Transaction
from ordergate_ledger.paper_broker import paper_book
from ordergate_ledger.paper_broker.paper_book import PaperOrder
from ordergate_market.sources.base import MarketSource
from ordergate_runtime.lifecycle.process import Process

_NOTHING = Decimal(0)


class PaperBroker:
    name = "paper"
    poll_seconds = 0.5
    lag_seconds = 0.0

    def __init__(
        self, process: Process, ledger: Ledger, market: MarketSource, account: str
    ) -> None:
        settings = process.settings
        self._config = process.config
        self._ledger = ledger
        self._market = market
        self._account = account
        self._terms = FillModel(
            settings.paper_slippage_bps, settings.paper_fee_bps, settings.paper_fill_pct_adv
        )

    @classmethod
    async def open(
        cls, process: Process, ledger: Ledger, market: MarketSource, account: str
    ) -> Self:
        async with ledger.session() as session:
            await paper_book.open_once(session, account)
        return cls(process, ledger, market, account)

    async def submit(self, ticket: Ticket) -> OrderReport:
        prices = await self._prices_for(ticket.symbol)
        is_day, hours = ticket.time_in_force == "day", prices.instrument.hours
        ends_at = hours.next_close(prices.now) if is_day else None
        async with self._ledger.transaction() as tx:
            await paper_book.lock(tx, self._account)
            if first := await paper_book.find(tx, self._account, ticket.client_id):
                return first.report()
            order = PaperOrder(ticket=ticket, placed_at=prices.now, ends_at=ends_at)
            return (await self._match(tx, prices, order))[-1].report()

    async def find(self, client_id: str) -> OrderReport | None:
        async with self._ledger.session() as session:
            order = await paper_book.find(session, self._account, client_id)
        return order.report() if order else None

    async def cancel(self, client_id: str) -> OrderReport | None:
        """Too late for a price that has already passed, but ahead of the present one."""
        async with self._ledger.session() as session:
            order = await paper_book.find(session, self._account, client_id)
        if order and order.is_open:
            prices = await self._prices_for(order.ticket.symbol)
            async with self._ledger.transaction() as tx:
                await paper_book.lock(tx, self._account)
                await self._match(tx, replace(prices, quote=None))
                order = await paper_book.find(tx, self._account, client_id)
                if order and order.is_open:
                    await paper_book.store(tx, self._account, order := order.ended("cancelled"))
        return order.report() if order else None

    async def open_orders(self) -> list[OrderReport]:
        resting: dict[str, list[PaperOrder]] = defaultdict(list)
        async with self._ledger.session() as session:
            for order in await paper_book.open_orders(session, self._account):
                resting[order.ticket.symbol].append(order)
            held = await paper_book.positions(session, self._account) if resting else {}
        # Asked together, they share a request to a source that makes one.
        priced = await asyncio.gather(*(self._prices(*each) for each in resting.items()))
        reports = []
        for (symbol, orders), prices in zip(resting.items(), priced, strict=True):
            # Mostly nothing happens, and then nothing is locked or written.
            if match(orders, held.get(symbol, _NOTHING), prices, self._terms)[0] != orders:
                async with self._ledger.transaction() as tx:
                    await paper_book.lock(tx, self._account)
                    orders = await self._match(tx, prices)
            reports += [order.report() for order in orders if order.is_open]
        return reports

    async def positions(self) -> dict[str, Decimal]:
        async with self._ledger.session() as session:
            return await paper_book.positions(session, self._account)

    async def aclose(self) -> None:
        """The ledger and the market source are the gateway's to close."""

    async def _prices_for(self, symbol: str) -> Prices:
        async with self._ledger.session() as session:
            orders = await paper_book.open_orders(session, self._account, symbol)
        return await self._prices(symbol, orders)

    async def _prices(self, symbol: str, orders: Sequence[PaperOrder]) -> Prices:
        since = min((each.placed_at for each in orders), default=self._market.clock.now())
        return await read_prices(self._market, self._config.current.instruments.find(symbol), since)

    async def _match(self, tx: Transaction, prices: Prices, *new: PaperOrder) -> list[PaperOrder]:
        account, symbol = self._account, prices.instrument.symbol
        resting = await paper_book.open_orders(tx, account, symbol)
        position = (await paper_book.positions(tx, account)).get(symbol, _NOTHING)
        orders, trades = match([*resting, *new], position, prices, self._terms)
        for index, order in enumerate(orders):
            if index >= len(resting) or order != resting[index]:
                await paper_book.store(tx, account, order)
        for trade in trades:
            await paper_book.book_fill(
                tx, account, symbol, trade.quantity, trade.value_usd + trade.fee_usd
            )
        return orders
