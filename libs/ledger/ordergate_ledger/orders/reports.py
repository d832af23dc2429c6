"""What an OMS or a broker says of orders, which moves positions and cash."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal

from psycopg.types.json import Json

from ordergate_contracts.errors import BadInput, quoted
from ordergate_contracts.messages.orders import STATE_OF, OrderReport, after_report
from ordergate_contracts.states import move
from ordergate_contracts.users import SYSTEM
from ordergate_contracts.values import cents
from ordergate_domain.book.fills import Fill
from ordergate_ledger.book import accounts
from ordergate_ledger.db.database import Transaction
from ordergate_ledger.orders.intents import NEVER_ARRIVED
from ordergate_ledger.orders.orders import Order, kept_reason


async def apply_report(
    tx: Transaction, known: Order, report: OrderReport, actor: str = SYSTEM
) -> None:
    (fault,) = await apply_reports(tx, [(known, report)], actor)
    if fault:
        raise fault


async def apply_reports(
    tx: Transaction, reports: Sequence[tuple[Order, OrderReport]], actor: str
) -> list[BadInput | None]:
    """Take in one report each on orders or their stops. What is known of them may be out of date.

    Gives what is wrong with each report.
    """
    faults = {report.order_id: _fault_in(known, report) for known, report in reports}
    sound = [(known, report) for known, report in reports if not faults[report.order_id]]
    names = sorted({known.message.account for known, _ in sound})
    for name in names:
        await accounts.lock(tx, name)
    for known, report in sound:
        if report.order_id != known.order_id:
            await add_stop(tx, known, report.order_id)
    rows = await tx.rows(
        """SELECT *, clock_timestamp() AS now FROM orders WHERE order_id = ANY(%(ids)s)
           ORDER BY seq FOR NO KEY UPDATE""",
        ids=[report.order_id for _, report in sound],
    )
    locked = {row["order_id"]: row for row in rows}
    takings = {name: _FillBatch() for name in names}
    for known, report in sound:
        row = locked[report.order_id]
        if not row["is_stop"]:
            row["message"] = known.message  # only a stop's changes once it has been sent
        try:
            _apply(tx, Order.model_validate(row), report, actor, row["now"], takings)
        except BadInput as fault:
            faults[report.order_id] = fault
    for name, taken in takings.items():
        if taken.fills:
            await accounts.book_fills(tx, name, taken.fills)
        if taken.fees_usd:
            await accounts.charge(tx, name, taken.fees_usd)
    return list(faults.values())


def _fault_in(known: Order, report: OrderReport) -> BadInput | None:
    """Found before anything is written, as the other reports will commit."""
    if not known.attempts:
        return BadInput(f"{quoted(report.order_id)} was never sent", ("order_id",))
    if report.order_id != known.order_id:  # the first word of its stop
        try:
            after_report("sent", Decimal(0), known.message.quantity, report)
        except BadInput as fault:
            return fault
    return None


@dataclass
class _FillBatch:
    fills: list[tuple[str, Fill]] = field(default_factory=list)
    fees_usd: Decimal = Decimal(0)


def _apply(
    tx: Transaction,
    order: Order,
    report: OrderReport,
    actor: str,
    now: datetime,
    takings: Mapping[str, _FillBatch],
) -> None:
    terms = order.message
    status, filled = after_report(order.status, order.filled_quantity, terms.quantity, report)
    fees_usd = max(order.fees_usd, cents(report.fees_usd or Decimal(0)))
    is_news = (status, filled, fees_usd) != (order.status, order.filled_quantity, order.fees_usd)
    if order.published_at and not is_news:
        return
    move(STATE_OF[order.status], STATE_OF[status])
    price, taken = order.average_price, takings[terms.account]
    if filled > order.filled_quantity and (price := report.average_price):
        taken.fills.append((terms.symbol, order.further_fill(filled, price)))
    taken.fees_usd += fees_usd - order.fees_usd
    reason = kept_reason(report.reason)
    still_true = None if order.reason == NEVER_ARRIVED else order.reason
    tx.update(
        "orders",
        {"order_id": order.order_id},
        status=status,
        filled_quantity=filled,
        average_price=price,
        fees_usd=fees_usd,
        reason=reason if status == report.status else still_true,
        # A report is proof that the order arrived, whatever became of the publish.
        published_at=order.published_at or now,
    )
    said = report.model_copy(update={"reason": reason}).model_dump(mode="json", exclude_none=True)
    tx.record(order.run_id, "order_reported", actor, **said)


async def add_stop(tx: Transaction, parent: Order, stop_order_id: str) -> None:
    """The OMS places a protective stop, so its first report is the first that we hear of it."""
    side = "sell" if parent.message.side == "buy" else "buy"
    terms = {
        "order_id": stop_order_id,
        "side": side,
        "order_type": "stop",
        "position_effect": "close",
        "limit_price": None,
        "stop_order_id": None,
    }
    await tx.execute(
        """INSERT INTO orders (order_id, run_id, action_id, is_stop, account, symbol, side,
               quantity, expires_at, point_value_usd, assume_fill, message, traceparent, status,
               attempts, unit_value_usd, opening_quantity, day, released_at)
           SELECT stop_order_id, run_id, action_id, true, account, symbol, %(side)s, quantity,
               expires_at, point_value_usd, false, %(message)s, traceparent, 'sent', 1,
               unit_value_usd, 0, day, released_at
           FROM orders WHERE order_id = %(id)s ON CONFLICT DO NOTHING""",
        id=parent.order_id,
        side=side,
        message=Json(parent.message.model_copy(update=terms)),
    )
