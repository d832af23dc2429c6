"""The drill's broker. It takes every order, also under an id that it has seen, and logs it."""

import asyncio
import time
from collections import Counter, defaultdict
from dataclasses import dataclass
from decimal import Decimal
from random import Random

from ordergate.drill import setup
from ordergate.drill.evidence import CASH, Balances, Entry, Event, Placed, Terms


@dataclass
class Order:
    placed: Placed
    status: str = "new"  # in Alpaca's words
    filled: Decimal = Decimal(0)
    value: Decimal = Decimal(0)  # of its fills

    @property
    def unfilled(self) -> Decimal:
        return self.placed.terms.quantity - self.filled


class Broker:
    def __init__(self, seed: int, log: list[Entry], fired: Counter[str]) -> None:
        self._random = Random(f"{seed} broker")
        self._log = log
        self._fired = fired
        self.to_drop: Counter[str] = Counter()  # by kind of fault: how many are waiting to fire
        self.orders: list[Order] = []
        self.open: dict[int, Order] = {}
        self.by_client_id: dict[str, Order] = {}
        self.positions: dict[str, Decimal] = defaultdict(Decimal)
        self.cash = Decimal(setup.CASH_USD)
        self.prices: dict[str, Decimal] = defaultdict(lambda: Decimal(setup.PRICE_USD))
        self.changes_being_told = 0

    def balances(self) -> Balances:
        return {**self.positions, CASH: self.cash}

    def settle(self, symbol: str, side: str, quantity: Decimal, value: Decimal) -> None:
        sign = 1 if side == "buy" else -1
        self.positions[symbol] += sign * quantity
        self.cash -= sign * value

    def drops(self, kind: str) -> bool:
        if is_due := self.to_drop[kind] > 0:
            self.to_drop[kind] -= 1
            self._fired[kind] += 1
        return is_due

    def take(self, client_id: str, terms: Terms) -> Order:
        order = Order(Placed(len(self.orders), client_id, terms))
        self.orders.append(order)
        self.open[order.placed.number] = order
        self.by_client_id.setdefault(client_id, order)
        self._record("received", order, terms.quantity)
        self._schedule_fills(order)
        return order

    def end(self, order: Order, status: str) -> bool:
        if is_open := bool(self.open.pop(order.placed.number, None)):
            order.status = status
            self._record("ended", order, order.unfilled)
        return is_open

    def _schedule_fills(self, order: Order) -> None:
        """Each order ends by itself within seconds. Even a stop's price is soon reached."""
        terms, later = order.placed.terms, asyncio.get_running_loop().call_later
        rest_seconds, roll = self._random.uniform(0.5, 3), self._random.random()
        if not terms.limit_price and not terms.stop_price and roll < 0.85:
            self._fill(order, terms.quantity)
            return
        if self._random.random() < 0.5:
            later(rest_seconds / 3, self._fill, order, terms.quantity // 2)
        if terms.limit_price and roll < 0.3:
            later(rest_seconds, self.end, order, "expired")
        else:
            later(rest_seconds, self._fill, order, terms.quantity)

    def _fill(self, order: Order, at_most: Decimal) -> None:
        if order.placed.number not in self.open or not (quantity := min(at_most, order.unfilled)):
            return
        terms = order.placed.terms
        value = quantity * (terms.limit_price or terms.stop_price or self.prices[terms.symbol])
        order.filled += quantity
        order.value += value
        order.status = "partially_filled" if order.unfilled else "filled"
        self.settle(terms.symbol, terms.side, quantity, value)
        self._record("filled", order, quantity)
        if not order.unfilled:
            del self.open[order.placed.number]

    def _record(self, event: Event, order: Order, quantity: Decimal) -> None:
        self._log.append(Entry(time.time(), event, order.placed, quantity))
