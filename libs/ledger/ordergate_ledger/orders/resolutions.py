"""A person resolves an uncertain order, from what they found at the OMS or the broker."""

from decimal import Decimal
from typing import Annotated, Literal

from pydantic import StringConstraints

from ordergate_contracts.errors import BadInput
from ordergate_contracts.messages.orders import ENDED, OrderReport
from ordergate_contracts.messages.refusals import Problem
from ordergate_contracts.models import StrictModel
from ordergate_contracts.values import NotNegative, Positive, plain
from ordergate_domain.events.orders import OrderResolved
from ordergate_domain.orders.order import Order
from ordergate_ledger.book import accounts
from ordergate_ledger.db.database import Transaction
from ordergate_ledger.orders import cancels, intents, orders, reports
from ordergate_ledger.orders.orders import kept_reason

GivenReason = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=400)]

# Nothing doubts a person's figures later, so a slipped decimal point must not get in.
_PRICE_FACTOR = 5


class Resolution(StrictModel):
    """`accepted` and `partially_filled` are still working. The figures are totals so far."""

    status: Literal["filled", "partially_filled", "cancelled", "rejected", "accepted"]
    filled_quantity: NotNegative | None = None
    average_price: Positive | None = None
    reason: GivenReason


async def resolve(tx: Transaction, known: Order, found: Resolution, actor: str) -> None:
    """It goes in as a report, so the OMS's own report of the same fill books nothing more."""
    await accounts.lock(tx, known.message.account)
    order = await orders.lock(tx, known.order_id)
    if order.status != "uncertain":
        detail = f"the order is {order.status.replace('_', ' ')}, and only an uncertain one can be"
        raise Problem("already_settled", f"{detail} resolved")
    report = as_report(order, found, actor)
    if report.status not in ENDED:
        # Nothing could end it after that: the broker has no more to say, and it is not uncertain.
        for intent in (await intents.of_orders(tx, [order.order_id]))[order.order_id]:
            if (intent.state, intent.status) == ("placed", "uncertain"):
                raise BadInput("cannot be working, as the broker has lost it", ("status",))
    said = dict(report) | {"reason": None, "why": kept_reason(found.reason)}
    tx.record(order.run_id, OrderResolved(**said), actor)
    await reports.apply_report(tx, order, report, actor, vouched={})
    if found.status in ("cancelled", "rejected"):
        # Its exposure is free from here on, so it must not be alive anywhere.
        cancels.ask_oms(tx, order, f"resolved as {found.status}")


def as_report(order: Order, found: Resolution, actor: str) -> OrderReport:
    filled = _filled(order, found)
    return OrderReport(
        order_id=order.order_id,
        status=found.status,
        filled_quantity=filled,
        average_price=_price(order, filled, found.average_price),
        reason=f"resolved by {actor}: {found.reason}",
    )


def _filled(order: Order, found: Resolution) -> Decimal:
    whole, booked, status = order.message.quantity, order.filled_quantity, found.status
    filled = found.filled_quantity
    if filled is None:
        filled = whole if status == "filled" else booked
    if filled > whole:
        fault = f"{plain(filled)} is more than the order's {plain(whole)}"
    elif filled < booked:
        fault = f"{plain(booked)} have already been reported as filled"
    elif status == "filled" and filled < whole:
        fault = f"a filled order has all {plain(whole)}; if the rest is gone, it is cancelled"
    elif status != "filled" and filled == whole:
        fault = f"with all {plain(whole)}, the order is filled"
    elif status == "partially_filled" and not filled:
        fault = "is needed for an order that is partly filled"
    elif status == "rejected" and filled:
        fault = "an order that has a fill is cancelled, not rejected"
    elif status == "accepted" and filled:
        fault = "a working order that has a fill is partly filled"
    else:
        return filled
    raise BadInput(fault, ("filled_quantity",))


def _price(order: Order, filled: Decimal, price: Decimal | None) -> Decimal | None:
    terms = order.message
    expected = terms.stop_price or terms.reference_price
    if filled == order.filled_quantity:
        if price in (None, order.average_price):
            return order.average_price
        fault = "would price nothing, as no new fill is given"
    elif price is None:
        fault = "is needed for a fill"
    elif not expected / _PRICE_FACTOR <= price <= expected * _PRICE_FACTOR:
        fault = f"{plain(price)} is too far from the order's {plain(expected)} to be its price"
    else:
        return price
    raise BadInput(fault, ("average_price",))
