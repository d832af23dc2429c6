"""Finds what a statement has that may be a fill of ours, which the OMS has yet to report."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime
from decimal import Decimal

from ordergate_domain.orders.order import Order

PRICE_TOLERANCE = Decimal("0.002")
_NEAR_STOP = Decimal("0.05")  # the price may have come back before a triggered stop filled
_NOTHING = Decimal(0)


class Unreported:
    """What the orders that have left can still be reported to have filled."""

    def __init__(self, working: Sequence[Order]) -> None:
        self._left = {order.order_id: order.unfilled for order in working}
        self._orders: dict[tuple[str, bool], list[Order]] = defaultdict(list)
        for order in working:
            self._orders[order.message.symbol, order.message.side == "buy"].append(order)

    def take(
        self,
        symbol: str,
        quantity: Decimal,
        until: datetime,
        price: Decimal | None = None,
        reported: Mapping[str, Decimal] | None = None,
    ) -> str | None:
        """The id of an order that may explain this change in a position, alone or with others.

        It happened no later than `until`. By order, `reported` is what has been booked of it
        and may be part of the same change.
        """
        able = [
            order.order_id
            for order in self._orders.get((symbol, quantity > 0), ())
            if order.message.price_time <= until and _can_fill_at(order, price)
        ]
        rest = abs(quantity) - sum((reported or {}).get(each, _NOTHING) for each in able)
        if not able or not quantity or rest > sum(self._left[each] for each in able):
            return None
        for order_id in able:
            part = max(min(rest, self._left[order_id]), _NOTHING)
            self._left[order_id] -= part
            rest -= part
        return able[0]


def _can_fill_at(order: Order, price: Decimal | None) -> bool:
    terms = order.message
    if price is None:
        return True
    sign = 1 if terms.side == "buy" else -1
    if terms.limit_price:
        return sign * (price - terms.limit_price) <= terms.limit_price * PRICE_TOLERANCE
    if terms.stop_price:
        return sign * (terms.stop_price - price) <= terms.stop_price * _NEAR_STOP
    return True
