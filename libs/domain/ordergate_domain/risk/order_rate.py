"""How many orders an account may release in a minute, and the room that is kept for exits."""

from bisect import bisect_right
from collections.abc import Sequence
from datetime import datetime, timedelta
from decimal import Decimal

from ordergate_contracts.codes import Code
from ordergate_contracts.config.accounts import Limits
from ordergate_contracts.messages.actions import Action
from ordergate_contracts.messages.violations import Violation
from ordergate_domain.book.exposure import Book
from ordergate_domain.book.holding import with_holdings

_MINUTE = timedelta(minutes=1)


def check_rate(
    actions: Sequence[Action], book: Book, limits: Limits, now: datetime, *, may_wait: bool = False
) -> list[Violation]:
    """Orders that may wait for room need only fit into a minute by themselves."""
    if (most := limits.max_orders_per_minute) is None:
        return []
    orders = list(with_holdings(actions, book.holdings))
    if any(holding.opens(*order.side_and_quantity()) for order, holding in orders):
        counted = [order for order, _ in orders]
        used, what = book.orders_last_minute + book.orders_due, "orders"
    else:
        # A position can be closed only once, so no loop is made of such orders.
        counted = [
            o for o, held in orders if o.quantity != held.reducible(o.side_and_quantity()[0])
        ]
        used, what = book.exits_last_minute, "exits by this agent"
    if (count := _busiest_minute(counted, 0 if may_wait else used, now)) <= most:
        return []
    violation = Violation(
        validator="account_limits",
        code=Code.MAX_ORDERS_PER_MINUTE,
        severity="block",
        message=f"this would make {count:,} {what} in a minute, over the limit of {most:,}",
        observed=Decimal(count),
        limit=Decimal(most),
    )
    return [violation]


def _busiest_minute(orders: list[Action], used: int, now: datetime) -> int:
    """An order counts when it leaves. What else leaves with a later one is known only then."""
    times = sorted(order.leaves_at(now) for order in orders)
    counts = (
        place - bisect_right(times, time - _MINUTE) + used * (time == now)
        for place, time in enumerate(times, 1)
    )
    return max(counts, default=0)
