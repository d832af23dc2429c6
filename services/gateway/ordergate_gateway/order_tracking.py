"""Follows an account's orders at its broker: fills, cancels, and whatever is in doubt."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

from ordergate_contracts.errors import BadInput
from ordergate_contracts.messages.orders import ENDED, OrderReport
from ordergate_gateway import protective_stops
from ordergate_gateway.broker_session import Line
from ordergate_gateway.sending import decline
from ordergate_ledger.orders import intents, stops
from ordergate_ledger.orders.intents import NEVER_ARRIVED, Intent

_BATCH = 100
_STRAGGLERS_WITHIN = timedelta(minutes=15)


async def run_once(line: Line) -> None:
    """One order's trouble holds up no other. The first fault is raised at the end."""
    async with line.ledger.session() as session:
        unsent = await intents.never_stored(session, line.account, _BATCH)
        live = await intents.live(session, line.account, line.broker.name)
        doubted = await intents.doubted(session, line.account) if live else set()
    for order in unsent:
        if order.cancel_requested_at:
            await decline(line.ledger, order, "cancelled", "it was cancelled first")
        else:
            await decline(line.ledger, order, "expired", "it did not reach the gateway")
    line.forget_all_but({intent.client_id for intent in live})
    for intent in live:
        if not intent.status and intent.age_seconds > line.overdue_seconds:
            await line.conclude(intent, "uncertain", "the gateway stopped before the reply came")
    faults: list[Exception] = []
    listed: dict[str, OrderReport] = {}
    if live or line.is_down:
        with _kept_in(faults):
            listed = await _open_orders(line)
    if faults:
        # Without the list each order costs a request, which only the urgent are worth.
        live = [intent for intent in live if intent.is_unwanted or intent.state == "sending"]
    for intent in sorted(live, key=lambda intent: not intent.is_unwanted):
        is_being_sent = not intent.status and intent.age_seconds <= line.overdue_seconds
        if is_being_sent and not intent.is_unwanted and intent.client_id not in listed:
            continue
        with _kept_in(faults):
            seen = await _follow(line, intent, listed, intent.order_id in doubted)
            if seen and intent.is_unwanted and seen.status not in ENDED:
                await line.cancel_when_due(intent)
    async with line.ledger.session() as session:
        protected = [] if line.is_down else await stops.symbols(session, line.account)
    for symbol in protected:
        with _kept_in(faults):
            await protective_stops.tend(line, symbol)
    if faults:
        raise faults[0]


async def catch_up(line: Line) -> list[OrderReport]:
    """Record every fill that the broker has made so far, and give its open orders.

    Those of ours that came late are cancelled here, and left out.
    """
    async with line.ledger.session() as session:
        live = await intents.live(session, line.account, line.broker.name)
        since = await session.now() - _STRAGGLERS_WITHIN
        given_up = await intents.given_up_since(session, line.account, line.broker.name, since)
    listed = await _open_orders(line)
    # Also those that are being sent: a reply that is still on its way can be older than a fill.
    for intent in live:
        # A fill that the ledger refuses, such as one that is too large, shows as a break.
        with suppress(BadInput):
            await _follow(line, intent, listed, is_doubted=False)
    for intent in given_up:
        # A frozen sender or a slow broker can deliver an order after all.
        if seen := await line.ask(line.broker.find(intent.client_id)):
            await (line.record(intent, seen) if seen.status in ENDED else line.cancel(intent))
            listed.pop(intent.client_id, None)
    return list(listed.values())


async def _open_orders(line: Line) -> dict[str, OrderReport]:
    return {each.order_id: each for each in await line.ask(line.broker.open_orders())}


async def _follow(
    line: Line, intent: Intent, listed: dict[str, OrderReport], is_doubted: bool
) -> OrderReport | None:
    seen = listed.get(intent.client_id) or await line.ask(line.broker.find(intent.client_id))
    if seen:
        if is_doubted or intent.learns_from(seen):
            await line.record(intent, seen)
    elif intent.state == "placed" and intent.is_settled:
        await line.conclude(intent, "cancelled", "the broker no longer knows it")
    elif intent.state == "placed":
        await line.conclude(intent, "uncertain", "the broker took it, and no longer knows it")
    elif intent.age_seconds > line.lost_seconds:
        await line.conclude(intent, "cancelled", NEVER_ARRIVED)
    return seen


@contextmanager
def _kept_in(faults: list[Exception]) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        faults.append(error)
