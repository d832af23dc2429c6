"""How a position is shared among its exits, so that none of them can open one.

Stops share it among themselves, and so do the other exits. A stop and a limit order may be for the
same shares: whichever fills first shrinks the position, and the other then no longer fits.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal

from ordergate_contracts.messages.orders import ENDED
from ordergate_domain.orders.order import Order

_NOTHING = Decimal(0)


@dataclass(frozen=True)
class Cover:
    """What a protective stop is for."""

    stop_id: str
    quantity: Decimal  # what its parent has filled, less what the stop has
    is_triggered: bool = False
    # What its parent never filled. An own OMS may have placed the stop for that too.
    surplus: Decimal = _NOTHING

    @classmethod
    def of(cls, stop: Order, parent: Order) -> "Cover":
        """Of a stop that an own OMS has, or that the gate holds in its place."""
        size = max(stop.unfilled - still_to_fill(parent), _NOTHING)
        is_cut_short = parent.status in ENDED and not stop.message.replaces
        surplus = min(parent.unfilled, size) if is_cut_short else _NOTHING
        return cls(stop.order_id, size - surplus, bool(stop.filled_quantity), surplus)


def still_to_fill(order: Order) -> Decimal:
    return _NOTHING if order.status in ENDED else order.unfilled


def share_out(room: Decimal, claims: Iterable[Decimal]) -> list[Decimal]:
    shares = []
    for claim in claims:
        shares.append(share := max(min(claim, room), _NOTHING))
        room -= share
    return shares


def cuts(held: Decimal, stops: Sequence[Cover], orders: Sequence[Order]) -> dict[str, Decimal]:
    """By id, what is left for each exit that does not fit into `held`.

    All are on one side, and oldest first. The oldest shares are sold first, so the oldest stops
    are the first to shrink. The other exits keep their turn.
    """
    left = {}
    stops = sorted(stops, key=lambda stop: stop.is_triggered)[::-1]
    shares = share_out(held, (stop.quantity for stop in stops))
    uncovered = held - sum(shares)
    for stop, share in zip(stops, shares, strict=True):
        if share < stop.quantity or stop.surplus > (uncovered if share else 0):
            left[stop.stop_id] = share
        else:
            uncovered -= stop.surplus
        if stop.is_triggered:  # it is a market order now, and will take its share
            held -= share
    for order in sorted(orders, key=_turn):
        reducing = max(order.unfilled - order.opening_quantity, _NOTHING)
        if reducing <= held:
            held -= reducing
        elif order.opening_quantity:
            # It was approved as a reversal from a position that is no longer there.
            left[order.order_id] = _NOTHING
        else:
            left[order.order_id], held = held, _NOTHING
    return left


def _turn(order: Order) -> tuple[bool, bool, float]:
    """What is likely to trade first comes first."""
    terms = order.message
    leaves_at = order.not_before.timestamp() if order.not_before else 0
    waits = order.status == "scheduled" and not terms.replaces
    return waits, terms.limit_price is not None, leaves_at if waits else 0


def is_triggered(stop: Order, price: Decimal) -> bool:
    level = stop.message.stop_price
    return level is not None and (price <= level if stop.message.side == "sell" else price >= level)


def is_marketable(order: Order, price: Decimal) -> bool:
    return order.message.model_copy(update={"reference_price": price}).trades_at_once
