"""One symbol's position, at average cost, and each agent's share of it."""

from collections.abc import MutableMapping
from dataclasses import dataclass, field
from datetime import datetime
from decimal import ROUND_HALF_EVEN, Decimal

from ordergate_contracts.currencies import rounded
from ordergate_contracts.values import to_step
from ordergate_domain.book.entries import ContractSpec

NO_AGENT = ""  # the owner of opening balances, and of what was traded elsewhere
Money = dict[str, Decimal]  # by currency

_NOTHING = Decimal(0)
_SMALLEST_SHARE = Decimal("1e-9")


def add(money: MutableMapping[str, Decimal], currency: str, amount: Decimal) -> None:
    if total := money.pop(currency, _NOTHING) + amount:
        money[currency] = total


def after_split(quantity: Decimal, new: Decimal, old: Decimal) -> Decimal:
    return to_step(quantity * new / old, _SMALLEST_SHARE, ROUND_HALF_EVEN).normalize() + 0


@dataclass
class Lot:
    quantity: Decimal = _NOTHING
    cost_price: Decimal | None = None  # the average, as it is quoted; None while it is unknown
    realised_points: Decimal = _NOTHING  # times the point value, it is the gain before fees

    def trade(self, quantity: Decimal, price: Decimal | None) -> None:
        """With no price, it trades at cost."""
        cost = price if self.cost_price is None else self.cost_price
        price = cost if price is None else price
        before, self.quantity = self.quantity, self.quantity + quantity
        if cost is None or price is None or not quantity:
            return
        if before * quantity >= 0:
            self.cost_price = cost + (price - cost) * quantity / self.quantity
        else:
            closed = min(abs(before), abs(quantity)).copy_sign(before)
            self.realised_points += closed * (price - cost)
            self.cost_price = cost if before * self.quantity > 0 else price
        if not self.quantity:
            self.cost_price = None


@dataclass
class AgentLot(Lot):
    fees: Money = field(default_factory=dict)
    income: Money = field(default_factory=dict)


@dataclass
class Position(Lot):
    spec: ContractSpec | None = None
    lots: dict[str, AgentLot] = field(default_factory=dict)  # their quantities add up to its own
    cash: Money = field(default_factory=dict)  # all that its entries have paid and received
    time: datetime | None = None  # of its latest entry
    restructured_at: datetime | None = None  # of its latest split, change of symbol or expiry

    def lot(self, agent: str | None) -> AgentLot:
        return self.lots.setdefault(agent or NO_AGENT, AgentLot())

    def move(self, quantity: Decimal, price: Decimal | None, agent: str | None) -> None:
        """Change the position, but not the cash.

        An agent closes its own lot first. The gain on another's lot is that other's.
        """
        left = quantity
        for owner in dict.fromkeys((agent or NO_AGENT, NO_AGENT, *sorted(self.lots))):
            if (lot := self.lots.get(owner)) and lot.quantity * left < 0:
                part = min(abs(lot.quantity), abs(left)).copy_sign(left)
                lot.trade(part, price)
                left -= part
        if left:
            self.lot(agent).trade(left, price)
        self.trade(quantity, price)

    def fill(self, quantity: Decimal, price: Decimal, agent: str | None) -> None:
        self.set_unknown_cost(price)
        realised = self.realised_points
        self.move(quantity, price, agent)
        if not (spec := self.spec):
            return

        def as_cash(points: Decimal) -> Decimal:
            return rounded(points * spec.point_value, spec.currency)

        if spec.is_future:  # by its running total, so that no rounding adds up
            add(self.cash, spec.currency, as_cash(self.realised_points) - as_cash(realised))
        else:
            add(self.cash, spec.currency, as_cash(-quantity * price))

    def set_unknown_cost(self, price: Decimal) -> None:
        for lot in (self, *self.lots.values()):
            if lot.quantity and lot.cost_price is None:
                lot.cost_price = price

    def set_cost(self, price: Decimal) -> None:
        """Agents keep their own costs, if what belongs to none can make up the difference."""
        unowned = self.lot(None)
        owned = (lot for agent, lot in self.lots.items() if agent != NO_AGENT)
        rest = self.quantity * price - sum(lot.quantity * (lot.cost_price or 0) for lot in owned)
        if unowned.quantity and rest / unowned.quantity >= 0:
            self.cost_price, unowned.cost_price = price, rest / unowned.quantity
            return
        for lot in (self, *self.lots.values()):
            lot.cost_price = price if lot.quantity else None

    def receive(self, amount: Decimal, currency: str) -> None:
        """Income is shared among those who hold the position."""
        add(self.cash, currency, amount)
        if not self.quantity:
            add(self.lot(None).income, currency, amount)
            return
        for lot in self.lots.values():
            add(lot.income, currency, amount * lot.quantity / self.quantity)

    def split(self, new: Decimal, old: Decimal) -> None:
        for lot in (self, *self.lots.values()):
            lot.quantity = after_split(lot.quantity, new, old)
            lot.cost_price = lot.cost_price and lot.cost_price * old / new
        if rest := self.quantity - sum(lot.quantity for lot in self.lots.values()):
            self.lot(self.largest_holder()).quantity += rest

    def largest_holder(self) -> str:
        return max(sorted(self.lots), key=lambda a: abs(self.lots[a].quantity), default=NO_AGENT)

    def hand_over(self, other: "Position") -> None:
        """What is held moves to another symbol, at its cost. What was realised stays."""
        other.spec = other.spec or self.spec
        other.trade(self.quantity, self.cost_price)
        for agent, lot in self.lots.items():
            other.lot(agent).trade(lot.quantity, lot.cost_price)
        for each in (self, *self.lots.values()):
            each.quantity, each.cost_price = _NOTHING, None
