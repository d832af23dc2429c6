"""Compares an account with its broker. While they differ, the account may only reduce."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import timedelta
from decimal import Decimal

from ordergate_contracts.errors import quoted
from ordergate_contracts.messages.halts import Halt, Scope
from ordergate_contracts.messages.orders import ENDED
from ordergate_contracts.values import plain
from ordergate_domain.book.breaks import Break
from ordergate_gateway import order_tracking
from ordergate_gateway.broker_session import BrokerSession
from ordergate_ledger.book import accounts, reconciliations
from ordergate_ledger.db.database import Session
from ordergate_ledger.halts import halts
from ordergate_ledger.notifications import notifications
from ordergate_ledger.notifications.notifications import BreakNotice
from ordergate_ledger.orders import intents, stops
from ordergate_ledger.orders.intents import Intent
from ordergate_runtime.lifecycle.transient_errors import describe

_NOTHING = Decimal(0)


async def run_once(broker: BrokerSession) -> None:
    try:
        breaks = await _compare(broker)
    except Exception as error:
        async with broker.ledger.session() as session:
            await reconciliations.fail(session, broker.account, describe(error))
        raise
    if breaks:
        await _make_reduce_only(broker, breaks)
    async with broker.ledger.transaction() as tx:
        if new := await reconciliations.store(tx, broker.account, breaks):
            messages = [each.message for each in new]
            notice = BreakNotice(kind="break", account=broker.account, messages=messages)
            notifications.queue(tx, notice)


async def _make_reduce_only(broker: BrokerSession, breaks: list[Break]) -> None:
    scope = Scope(account=broker.account)
    async with broker.ledger.session() as session:
        in_force = (await halts.state(session)).halts
    if any(halt.scope == scope and halt.mode == "reduce_only" for halt in in_force):
        return
    more = f", and {len(breaks) - 1} more" if breaks[1:] else ""
    reason = f"it does not reconcile with {broker.adapter.name}: {breaks[0].message}{more}"
    await halts.trip(
        broker.ledger, Halt(halted=True, reason=reason, scope=scope, mode="reduce_only")
    )


async def _compare(broker: BrokerSession) -> list[Break]:
    async with broker.ledger.session() as session:
        began = await session.now() - timedelta(seconds=broker.adapter.lag_seconds)
    theirs = await broker.ask(broker.adapter.positions())
    # After this, the ledger has every fill that those positions can have counted.
    open_there = await order_tracking.catch_up(broker)
    async with broker.ledger.snapshot() as session:
        ours = await accounts.positions(session, broker.account)
        live = await intents.live(session, broker.account, broker.adapter.name)
        active = await intents.recently_active(session, broker.account, began)
        unprotected = await _missing_stops(session, broker.account, active)
        before = await reconciliations.last_breaks(session, broker.account)
    known = {intent.client_id for intent in (*live, *active)}
    return [
        *position_breaks(ours, theirs, active, {each.subject for each in before}),
        *(
            Break(
                kind="unknown_order",
                subject=each.order_id,
                message=f"the broker has an open order {quoted(each.order_id)} that is not ours",
            )
            for each in open_there
            if each.order_id not in known
        ),
        *(
            Break(
                kind="missing_order",
                subject=each.order_id,
                message=f"the broker cannot account for {each.order_id}: {each.reason}",
            )
            for each in live
            if (each.state, each.status) == ("placed", "uncertain")
        ),
        *unprotected,
    ]


def position_breaks(
    ours: Mapping[str, Decimal],
    theirs: Mapping[str, Decimal],
    active: Sequence[Intent],
    broken: Collection[str],
) -> Iterator[Break]:
    """The two books are read at different moments, so what traded between them is allowed for.

    Not so in a symbol that is already broken, or trading in it would seem to mend it.
    """
    slack: dict[str, Decimal] = defaultdict(Decimal)
    for intent in active:
        most = intent.ticket.quantity if intent.state == "sending" else intent.filled_quantity
        slack[intent.ticket.symbol] += most
    for symbol in sorted(ours.keys() | theirs.keys()):
        here, there = ours.get(symbol, _NOTHING), theirs.get(symbol, _NOTHING)
        if abs(here - there) > (0 if symbol in broken else slack[symbol]):
            message = f"the ledger has {plain(here)} {symbol}, and the broker {plain(there)}"
            yield Break(kind="position", subject=symbol, message=message, ours=here, theirs=there)


async def _missing_stops(session: Session, account: str, active: Sequence[Intent]) -> list[Break]:
    # A broker may refuse a stop while its order is open, and take it a moment after.
    just_ended = {intent.client_id for intent in active}
    return [
        Break(
            kind="missing_stop",
            subject=stop.id,
            message=f"the broker refused the stop on {plain(stop.remaining)} {symbol}: "
            f"{stop.placements[-1].reason}",
        )
        for symbol in await stops.symbols(session, account)
        for stop in await stops.of_symbol(session, account, symbol)
        if stop.remaining
        and stop.parent.status in ENDED
        and stop.parent.order_id not in just_ended
        and [each.status for each in stop.placements[-1:]] == ["rejected"]
    ]
