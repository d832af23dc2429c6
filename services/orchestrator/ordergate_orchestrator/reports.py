"""Takes in what an OMS reports of its orders."""

from ordergate_contracts.errors import BadInput, quoted
from ordergate_contracts.messages.orders import OrderReport
from ordergate_ledger.db.database import Ledger
from ordergate_ledger.orders import orders, reports
from ordergate_runtime.observability.telemetry import past_span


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
