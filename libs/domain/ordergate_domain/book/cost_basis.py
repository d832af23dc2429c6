"""What a position cost, and what a fill does to that and to cash.

An FX pair that is not quoted in dollars is a bet on its own rate. One USD/JPY is always a dollar,
so its gain is the change in the rate, in yen, turned into dollars now.
"""

from dataclasses import dataclass
from decimal import Decimal

from ordergate_contracts.models import Model
from ordergate_contracts.values import Number


class Cost(Model):
    """The average for one unit."""

    usd: Number
    price: Number  # in the currency of its quotes

    def moved_to(self, price: Decimal, point_value_usd: Decimal) -> Decimal:
        return self.usd + (price - self.price) * point_value_usd


def is_foreign_pair(asset_class: str, currency: str) -> bool:
    return asset_class == "fx" and currency != "USD"


@dataclass(frozen=True)
class Fill:
    quantity: Decimal  # negative for a sale
    price: Decimal
    point_value_usd: Decimal
    is_foreign_pair: bool

    @property
    def unit_usd(self) -> Decimal:
        return self.price * self.point_value_usd

    def closing_usd(self, cost: Cost | None) -> Decimal:
        """What a unit that was already held is worth at this price."""
        if self.is_foreign_pair and cost:
            return cost.moved_to(self.price, self.point_value_usd)
        return self.unit_usd

    def paid_usd(self, position: Decimal, cost: Cost | None) -> Decimal:
        closed = Decimal(0)
        if position * self.quantity < 0:
            closed = min(abs(position), abs(self.quantity)).copy_sign(self.quantity)
        return closed * self.closing_usd(cost) + (self.quantity - closed) * self.unit_usd

    def cost_after(self, position: Decimal, cost: Cost | None) -> Cost:
        """A position whose cost was never known takes this fill's."""
        own = Cost(usd=self.unit_usd, price=self.price)
        if cost is None or position * (position + self.quantity) <= 0:
            return own
        if position * self.quantity < 0:
            return cost
        share = self.quantity / (position + self.quantity)
        return Cost(
            usd=cost.usd + share * (own.usd - cost.usd),
            price=cost.price + share * (own.price - cost.price),
        )
