"""Puts into a split's shares the fills that were booked out of turn with it.

One that was reported in the new shares first may have looked too large, or far off its price, and
so became a break. One that followed a mistaken split was booked in that split's shares.
"""

from collections.abc import Collection
from decimal import Decimal

from ordergate_contracts.messages.orders import ENDED, OrderReport
from ordergate_contracts.users import SYSTEM
from ordergate_domain.orders.doubts import is_plausible
from ordergate_domain.orders.restatements import Fills
from ordergate_ledger.book import fills
from ordergate_ledger.db.database import Session, Transaction
from ordergate_ledger.orders import orders, reports
from ordergate_ledger.reconciliation import breaks

_FIELDS = ("quantity", "price")


async def as_reported(session: Session, account: str, symbol: str) -> dict[str, OrderReport]:
    """By order, the totals that were not believed."""
    told: dict[tuple[str, str], Decimal] = {}
    for each in (await breaks.read(session, account)).values():
        order_id, _, field = each.subject.rpartition(" ")
        is_bust = field == "quantity" and (each.theirs or 0) < (each.ours or 0)
        if each.kind == "report" and field in _FIELDS and each.theirs and not is_bust:
            told[order_id, field] = each.theirs
    condition = "order_id = ANY(%(ids)s) AND symbol = %(symbol)s AND filled_quantity > 0"
    ids = [order_id for order_id, _ in told]
    return {
        order.order_id: OrderReport(
            order_id=order.order_id,
            status=order.status
            if order.status in ENDED and (order.order_id, "quantity") not in told
            else "partially_filled",
            filled_quantity=told.get((order.order_id, "quantity"), order.filled_quantity),
            average_price=told.get((order.order_id, "price"), order.average_price),
        )
        for order in await orders.where(session, condition, ids=ids, symbol=symbol)
    }


async def rebook(tx: Transaction, restated: Collection[str], told: dict[str, OrderReport]) -> None:
    """Once the split is booked. A report that it does not explain stays a break."""
    for order in (await orders.lock_all(tx, restated)).values():
        if not (restatement := order.restatement):
            continue
        if report := told.get(order.order_id):
            report = restatement.convert(report, order.message, Fills(Decimal(0), None))
            filled, price = report.filled_quantity or 0, report.average_price
            if not (price and filled <= order.message.quantity and is_plausible(order, price)):
                continue
            await reports.apply_report(tx, order, report, vouched={"is_correction": True})
            mended = [f"{order.order_id} {field}" for field in _FIELDS]
            await breaks.change(tx, order.message.account, [], mended, SYSTEM)
        if report or restatement.has_later_fills(order.fills):
            await fills.book_again(tx, await orders.lock(tx, order.order_id), SYSTEM)
