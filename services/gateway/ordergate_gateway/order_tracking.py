"""Follows an account's orders at its broker: fills, cancels, and whatever is in doubt."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

from ordergate_contracts.errors import BadInput
from ordergate_contracts.messages.orders import ENDED, OrderReport
from ordergate_domain.orders.order import NEVER_ARRIVED
from ordergate_gateway import protective_stops
from ordergate_gateway.broker_session import BrokerSession
from ordergate_gateway.sending import decline
from ordergate_ledger.orders import intents, stops
from ordergate_ledger.orders.intents import Intent

_BATCH = 100
_STRAGGLERS_WITHIN = timedelta(minutes=15)


async def run_once(broker_session: BrokerSession) -> None:
    """One order's trouble holds up no other. The first fault is raised at the end."""
    async with broker_session.ledger.session() as session:
        unsent = await intents.never_stored(session, broker_session.account, _BATCH)
        live = await intents.live(session, broker_session.account, broker_session.broker.name)
        doubted = await intents.uncertain_orders(session, broker_session.account) if live else set()
    for order in unsent:
        if order.cancel_requested_at:
            await decline(broker_session.ledger, order, "cancelled", "it was cancelled first")
        else:
            await decline(broker_session.ledger, order, "expired", "it did not reach the gateway")
    broker_session.forget_all_but({intent.client_id for intent in live})
    for intent in live:
        if not intent.status and intent.age_seconds > broker_session.overdue_seconds:
            await broker_session.conclude(
                intent, "uncertain", "the gateway stopped before the reply came"
            )
    faults: list[Exception] = []
    listed: dict[str, OrderReport] = {}
    if live or broker_session.is_down:
        with _kept_in(faults):
            listed = await _open_orders(broker_session)
    if faults:
        # Without the list each order costs a request, which only the urgent are worth.
        live = [intent for intent in live if intent.is_unwanted or intent.state == "sending"]
    for intent in sorted(live, key=lambda intent: not intent.is_unwanted):
        is_being_sent = not intent.status and intent.age_seconds <= broker_session.overdue_seconds
        if is_being_sent and not intent.is_unwanted and intent.client_id not in listed:
            continue
        with _kept_in(faults):
            seen = await _follow(broker_session, intent, listed, intent.order_id in doubted)
            if seen and intent.is_unwanted and seen.status not in ENDED:
                await broker_session.cancel_when_due(intent)
    async with broker_session.ledger.session() as session:
        protected = (
            [] if broker_session.is_down else await stops.symbols(session, broker_session.account)
        )
    for symbol in protected:
        with _kept_in(faults):
            await protective_stops.tend(broker_session, symbol)
    if faults:
        raise faults[0]


async def catch_up(broker_session: BrokerSession) -> list[OrderReport]:
    """Record every fill that the broker has made so far, and give its open orders.

    Those of ours that came late are cancelled here, and left out.
    """
    async with broker_session.ledger.session() as session:
        live = await intents.live(session, broker_session.account, broker_session.broker.name)
        since = await session.now() - _STRAGGLERS_WITHIN
        given_up = await intents.given_up_since(
            session, broker_session.account, broker_session.broker.name, since
        )
    listed = await _open_orders(broker_session)
    # Also those that are being sent: a reply that is still on its way can be older than a fill.
    for intent in live:
        # A fill that the ledger refuses, such as one that is too large, shows as a break.
        with suppress(BadInput):
            await _follow(broker_session, intent, listed, is_doubted=False)
    for intent in given_up:
        # A frozen sender or a slow broker can deliver an order after all.
        if seen := await broker_session.ask(broker_session.broker.find(intent.client_id)):
            await (
                broker_session.record(intent, seen)
                if seen.status in ENDED
                else broker_session.cancel(intent)
            )
            listed.pop(intent.client_id, None)
    return list(listed.values())


async def _open_orders(broker_session: BrokerSession) -> dict[str, OrderReport]:
    return {
        each.order_id: each
        for each in await broker_session.ask(broker_session.broker.open_orders())
    }


async def _follow(
    broker_session: BrokerSession, intent: Intent, listed: dict[str, OrderReport], is_doubted: bool
) -> OrderReport | None:
    seen = listed.get(intent.client_id) or await broker_session.ask(
        broker_session.broker.find(intent.client_id)
    )
    if seen:
        if is_doubted or intent.learns_from(seen):
            await broker_session.record(intent, seen)
    elif intent.state == "placed" and intent.is_settled:
        await broker_session.conclude(intent, "cancelled", "the broker no longer knows it")
    elif intent.state == "placed":
        await broker_session.conclude(
            intent, "uncertain", "the broker took it, and no longer knows it"
        )
    elif intent.age_seconds > broker_session.lost_seconds:
        await broker_session.conclude(intent, "cancelled", NEVER_ARRIVED)
    return seen


@contextmanager
def _kept_in(faults: list[Exception]) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        faults.append(error)
