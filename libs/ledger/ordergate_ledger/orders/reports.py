"""Takes in execution reports from an OMS or a broker, and books their fills and fees."""

from collections.abc import Sequence

from ordergate_contracts.errors import BadInput
from ordergate_contracts.messages.orders import OrderReport
from ordergate_contracts.users import SYSTEM
from ordergate_domain.events.orders import OrderReported
from ordergate_domain.orders.order import Order
from ordergate_ledger.book import accounts
from ordergate_ledger.book.fills import book_reports
from ordergate_ledger.db.database import Transaction
from ordergate_ledger.orders import create, orders
from ordergate_ledger.orders.orders import kept_reason


async def apply_report(
    tx: Transaction, known: Order, report: OrderReport, actor: str = SYSTEM
) -> None:
    (fault,) = await apply_reports(tx, [(known, report)], actor)
    if fault:
        raise fault


async def apply_reports(
    tx: Transaction, reports: Sequence[tuple[Order, OrderReport]], actor: str
) -> list[BadInput | None]:
    """One report each, with what `orders.find` gave for its id. Gives what is wrong with each."""
    faults: dict[str, BadInput] = {}
    for name in sorted({known.message.account for known, _ in reports}):
        await accounts.lock(tx, name)
    reports = await _in_own_shares(tx, reports)
    events = [OrderReported(**dict(r) | {"reason": kept_reason(r.reason)}) for _, r in reports]
    times = {report.order_id: report.time for _, report in reports}
    for (known, _), event in zip(reports, events, strict=True):
        if event.order_id != known.order_id:  # the first report of its stop
            try:
                known.check_report(event)
                await create.add_stop(tx, known)
            except BadInput as fault:
                faults[event.order_id] = fault
    sound = [event for event in events if event.order_id not in faults]
    locked, changes = await orders.lock_all(tx, (event.order_id for event in sound)), []
    for event in sound:
        order = locked[event.order_id]
        try:
            changes.append((order, orders.apply(tx, order, event, actor), times[event.order_id]))
        except BadInput as fault:
            faults[event.order_id] = fault
    await book_reports(tx, changes, actor)
    return [faults.get(event.order_id) for event in events]


async def _in_own_shares(
    tx: Transaction, reports: Sequence[tuple[Order, OrderReport]]
) -> list[tuple[Order, OrderReport]]:
    """A split may have been booked since the orders were read."""
    ids = [i for known, r in reports if r.filled_quantity for i in (known.order_id, r.order_id)]
    condition = "order_id = ANY(%(ids)s) AND restatement IS NOT NULL"
    found = {o.order_id: o for o in await orders.where(tx, condition, ids=ids)} if ids else {}
    fresh = [(found.get(r.order_id) or found.get(k.order_id, k), r) for k, r in reports]
    return [(known, known.in_own_shares(report)) for known, report in fresh]
