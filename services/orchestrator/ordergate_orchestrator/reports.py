"""Takes in what an OMS reports of its orders and its accounts."""

from ordergate_contracts.errors import BadInput, quoted
from ordergate_contracts.messages.book import Activity
from ordergate_contracts.messages.orders import OrderReport
from ordergate_contracts.messages.refusals import Problem
from ordergate_ledger.db.database import Ledger
from ordergate_ledger.orders import orders, reports
from ordergate_portfolio.activity import Bookkeeper
from ordergate_runtime.bus.delivery import Delivery
from ordergate_runtime.config.loading import RELOAD_ATTEMPTS
from ordergate_runtime.lifecycle.process import Process
from ordergate_runtime.lifecycle.transient_errors import TransientError
from ordergate_runtime.observability.telemetry import past_span


async def take_activity(process: Process, bookkeeper: Bookkeeper, delivery: Delivery) -> None:
    activity, config = delivery.read(Activity), process.config.current
    if activity.account not in config.accounts and delivery.attempt < RELOAD_ATTEMPTS:
        raise TransientError(f"this replica has yet to see the account {activity.account}")
    sent_at = process.clock.at(delivery.time)
    try:
        await bookkeeper.book(config, activity.account, [activity], "oms", sent_at)
    except Problem as refusal:
        raise BadInput(str(refusal)) from None


async def take_reports(ledger: Ledger, batch: list[OrderReport]) -> list[BadInput | None]:
    """No two are on the same order."""
    async with ledger.transaction() as tx:
        known = await orders.find_all(tx, [report.order_id for report in batch])
        of_ours = [(known[each.order_id], each) for each in batch if each.order_id in known]
        faults = iter(await reports.apply_reports(tx, of_ours, actor="oms"))
    for order, report in of_ours:
        about = {"order_id": report.order_id, "outcome": report.status}
        past_span("orchestrator.report", order.traceparent, None, None, order.run_id, **about)
    return [
        next(faults)
        if report.order_id in known
        else BadInput(f"there is no order {quoted(report.order_id)}", ("order_id",))
        for report in batch
    ]
