"""Takes in what an OMS reports of its orders and its accounts."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import timedelta
from typing import Any

from ordergate_contracts.errors import BadInput, quoted
from ordergate_contracts.json_text import parse_json
from ordergate_contracts.messages.book import Activity, Snapshot
from ordergate_contracts.messages.orders import OrderReport
from ordergate_contracts.messages.refusals import Problem
from ordergate_contracts.subjects import Subject
from ordergate_domain.orders.doubts import tells_of_fill
from ordergate_domain.reconciliation.breaks import Difference, Remedy
from ordergate_ledger.book import accounts
from ordergate_ledger.db.database import Ledger
from ordergate_ledger.orders import orders, reports
from ordergate_ledger.orders.orders import kept_reason
from ordergate_ledger.reconciliation import breaks, follow_up, reconciliations
from ordergate_portfolio.activity import Bookkeeper
from ordergate_portfolio.reconciler import SNAPSHOT_SUBJECT, TOLD_ON, Reconciler
from ordergate_runtime.bus.backlog import catch_up
from ordergate_runtime.bus.delivery import Delivery, compute
from ordergate_runtime.config.loading import RELOAD_ATTEMPTS, Config
from ordergate_runtime.lifecycle.process import Process
from ordergate_runtime.lifecycle.transient_errors import TransientError
from ordergate_runtime.observability.telemetry import past_span


async def take_activity(process: Process, bookkeeper: Bookkeeper, delivery: Delivery) -> None:
    activity = delivery.read(Activity)
    config = _config_with(process, activity.account, delivery)
    sent_at = process.clock.at(delivery.time)
    try:
        await bookkeeper.book(config, activity.account, [activity], "oms", sent_at)
    except Problem as refusal:
        raise BadInput(str(refusal)) from None


async def take_snapshot(process: Process, reconciler: Reconciler, delivery: Delivery) -> None:
    theirs = await compute(len(delivery.body), lambda: delivery.read(Snapshot))
    config = _config_with(process, theirs.account, delivery)
    theirs = theirs.model_copy(update={"time": theirs.time or process.clock.at(delivery.time)})
    is_behind = not await catch_up(process.bus, TOLD_ON)
    await reconciler.compare(config, theirs, "oms", is_behind=is_behind)


def _config_with(process: Process, account: str, delivery: Delivery) -> Config:
    config = process.config.current
    if account not in config.accounts and delivery.attempt < RELOAD_ATTEMPTS:
        raise TransientError(f"this replica has yet to see the account {account}")
    return config


async def follow_breaks(process: Process, ledger: Ledger) -> None:
    await follow_up.restrict(ledger)
    if await catch_up(process.bus, TOLD_ON):
        await follow_up.conclude(ledger, timedelta(seconds=process.settings.reconcile_seconds))
        await follow_up.restrict(ledger)


async def with_break_if_refused(
    process: Process,
    ledger: Ledger,
    take: Callable[[Delivery], Awaitable[None]],
    delivery: Delivery,
) -> None:
    """What could not be taken in may be true, so the book no longer says that it is right."""
    try:
        await take(delivery)
    except BadInput as fault:
        body = None
        with suppress(BadInput):
            body = parse_json(delivery.body)
        is_readable = isinstance(body, dict)
        if delivery.subject != Subject.ORDERS_REPORTED or not is_readable or tells_of_fill(body):
            await _open_break(
                process, ledger, delivery, body if isinstance(body, dict) else {}, fault
            )
        raise


async def _open_break(
    process: Process, ledger: Ledger, delivery: Delivery, body: dict[str, Any], fault: BadInput
) -> None:
    def text(key: str) -> str:
        return kept_reason(value) or "" if isinstance(value := body.get(key), str) else ""

    config, now = process.config.current, process.clock.now()
    subject, what = {
        Subject.ACCOUNT_SNAPSHOT: (SNAPSHOT_SUBJECT, "a snapshot"),
        Subject.ACCOUNT_ACTIVITY: (text("id"), f"the activity {quoted(text('id'))}"),
    }.get(delivery.subject, (text("order_id"), f"a fill of {quoted(text('order_id'))}"))
    async with ledger.session() as session:
        order = await orders.find(session, text("order_id"))
        likeliest = await reconciliations.behind_oms(session, config.accounts)
    named = order.message.account if order else text("account")
    account = named if named in config.accounts else likeliest[0]
    refused = Difference(
        kind="refused",
        subject=subject or f"{delivery.subject} {delivery.sequence}",
        message=f"{what if subject else f'a message on {delivery.subject}'} was refused: "
        f"{kept_reason(str(fault))}",
        cause="nothing of it is booked, and its text is among the dead letters"
        + "; it may be another account's" * (account != named),
        as_of=now,
        remedy=Remedy(how="dismiss"),
    )
    await accounts.open_book(ledger, account, config.account(account), now)
    async with ledger.transaction() as tx:
        await accounts.lock(tx, account)
        await breaks.change(tx, account, [refused], actor="oms")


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
