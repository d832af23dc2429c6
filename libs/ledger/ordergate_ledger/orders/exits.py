"""Keeps an account's exits within its positions, behind any OMS. The account's lock guards this.

An exit is a protective stop, or an order that was released to reduce a position.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from decimal import Decimal
from typing import get_args

from ordergate_contracts.messages.orders import ENDED
from ordergate_contracts.messages.terms import Side
from ordergate_contracts.users import SYSTEM
from ordergate_contracts.values import plain
from ordergate_domain.book.holding import Holding
from ordergate_domain.events.orders import OrderReported, OrderResized
from ordergate_domain.orders.exits import Cover, cuts, still_to_fill
from ordergate_domain.orders.order import Order
from ordergate_domain.reconciliation.breaks import disputed
from ordergate_ledger.db.database import Session, Transaction
from ordergate_ledger.notifications import notifications
from ordergate_ledger.notifications.notifications import OrderNotice
from ordergate_ledger.orders import cancels, create, orders, stops
from ordergate_ledger.orders.orders import WORKING, LockedOrder

_EXITS = f"""account = %(account)s AND {WORKING} AND cancel_requested_at IS NULL
    AND opening_quantity < quantity - filled_quantity"""
# A stop's size is not in its row, so it counts as too large until it has been looked at.
_CLAIMS = f"""
    SELECT symbol, side, sum(quantity - filled_quantity - opening_quantity) AS quantity,
           bool_or(parent_id IS NOT NULL) AS has_stop
    FROM orders WHERE {_EXITS} AND symbol = ANY(%(symbols)s) GROUP BY symbol, side
    UNION ALL
    SELECT DISTINCT symbol, NULL::text, 0, true FROM stops JOIN orders USING (order_id)
    WHERE stops.account = %(account)s AND symbol = ANY(%(symbols)s)
    UNION ALL
    SELECT DISTINCT symbol, NULL::text, 0, true FROM unreported_stops
    WHERE account = %(account)s AND symbol = ANY(%(symbols)s)"""
_SIDES: tuple[Side, ...] = get_args(Side)
_NOTHING = Decimal(0)


async def fit(tx: Transaction, account: str, symbols: Collection[str]) -> None:
    """Cancel or resize the exits that no longer fit. Call it once these positions have shrunk.

    It costs one statement where the symbols have no exits.
    """
    claims = await tx.rows(_CLAIMS, account=account, symbols=list(symbols)) if symbols else []
    if not claims:
        return
    held = await holdings(tx, account, {row["symbol"] for row in claims})
    doubtful = {
        row["symbol"]
        for row in claims
        if row["has_stop"] or row["quantity"] > held[row["symbol"]].against(row["side"])
    }
    for symbol in sorted(doubtful):
        await _fit(tx, account, symbol, held[symbol])


async def holdings(session: Session, account: str, symbols: Collection[str]) -> dict[str, Holding]:
    """The positions that exits may take off: while one has a break, the smaller side."""
    rows = await session.rows(
        """SELECT positions.symbol, quantity, coalesce(gap, 0) AS gap FROM positions
           LEFT JOIN breaks ON (breaks.account, kind, subject, is_in_flight)
                             = (positions.account, 'position', positions.symbol, false)
           WHERE positions.account = %(account)s AND positions.symbol = ANY(%(symbols)s)""",
        account=account,
        symbols=list(symbols),
    )
    held = {}
    for row in rows:
        doubtful = disputed(row["quantity"], row["gap"]).copy_sign(row["quantity"])
        held[row["symbol"]] = Holding(position=row["quantity"] - doubtful)
    return {symbol: held.get(symbol, Holding()) for symbol in symbols}


async def _fit(tx: Transaction, account: str, symbol: str, holding: Holding) -> None:
    of_gateway = {stop.id: stop for stop in reversed(await stops.of_symbol(tx, account, symbol))}
    condition = f"{_EXITS} AND symbol = %(symbol)s ORDER BY seq"
    working = await orders.where(tx, condition, account=account, symbol=symbol)
    of_oms = {o.parent_id: o for o in working if o.parent_id and o.order_id not in of_gateway}
    parents = await orders.where(
        tx,
        """order_id = ANY(%(ids)s::text[] || ARRAY(
               SELECT order_id FROM unreported_stops
               WHERE account = %(account)s AND symbol = %(symbol)s)) ORDER BY seq""",
        account=account,
        symbol=symbol,
        ids=list(of_oms),
    )
    covers: dict[Side, list[Cover]] = defaultdict(list)
    parent_of = {}
    for parent in parents:
        stop = of_oms.get(parent.order_id) or parent.unreported_stop()
        covers[stop.message.side].append(Cover.of(stop, parent))
        parent_of[stop.order_id] = parent
    for each in of_gateway.values():
        covers[each.terms.side].append(Cover(each.id, each.remaining, bool(each.filled)))
    left: dict[str, Decimal] = {}
    for side in _SIDES:
        others = [o for o in working if not o.parent_id and o.message.side == side]
        left |= cuts(holding.against(side), covers[side], others)

    for stop_id in left.keys() & of_gateway.keys():
        await stops.give_up(tx, of_gateway[stop_id], of_gateway[stop_id].remaining - left[stop_id])
        del left[stop_id]
    for stop_id in left.keys() & parent_of.keys():
        if (parent := parent_of[stop_id]).order_id not in of_oms:
            await create.add_stop(tx, parent, is_unreported=True)
        left[stop_id] += still_to_fill(parent)
    now = f"now {plain(holding.position)}" if holding.position else "closed"
    for order in await _lock(tx, list(left)):
        await cut(tx, order, left[order.order_id], f"the position in {symbol} is {now}")


async def _lock(tx: Transaction, order_ids: list[str]) -> list[LockedOrder]:
    """Those that are still wanted.

    The caller may hold newer orders already, and so could deadlock with a halt. It gives way
    before Postgres would look for a victim, and is tried again.
    """
    if not order_ids:
        return []
    await tx.execute("SET LOCAL lock_timeout = '500ms'")
    condition = f"order_id = ANY(%(ids)s) AND {WORKING} AND cancel_requested_at IS NULL"
    locked = await orders.lock_where(tx, condition, ids=order_ids)
    await tx.execute("SET LOCAL lock_timeout TO DEFAULT")
    return locked


async def cut(tx: Transaction, order: LockedOrder, left: Decimal, why: str) -> None:
    """One that has left cannot be changed, so it is cancelled, and a remainder waits for that."""
    if left and not order.attempts:
        orders.apply(tx, order, OrderResized(order_id=order.order_id, quantity=left, why=why))
        return
    await cancels.request(tx, [order.order_id], why, SYSTEM)
    if order.assume_fill and order.parent_id:
        # Its OMS reports nothing, so whether the stop filled first will never be known.
        cancelled = OrderReported(order_id=order.order_id, status="cancelled")
        orders.apply(tx, await orders.lock(tx, order.order_id), cancelled, "assumed")
        if left:
            notifications.queue(tx, OrderNotice(kind="exit_lost", order_ids=[order.order_id]))
    elif left:
        await create.add_remainder(tx, order, left, why)


async def follow_reports(
    tx: Transaction, changes: Sequence[tuple[Order, Order]]
) -> dict[str, set[str]]:
    """What reports do to other orders, apart from moving a position.

    Each is an order before and after its report. Call it before their fills are booked. It gives,
    by account, the symbols to `fit` after that, even if their positions have not shrunk.
    """
    symbols, protected = defaultdict(set), []
    for before, after in changes:
        has_filled = after.filled_quantity > before.filled_quantity
        has_ended = after.status in ENDED and before.status not in ENDED
        if after.cancel_requested_at and (has_filled or has_ended):
            await _follow_replaced(tx, after)
        if after.message.stop_order_id and has_filled and not before.filled_quantity:
            protected.append(after.order_id)
        if after.message.stop_order_id and has_ended and after.unfilled:
            await _follow_parent(tx, after)
            symbols[after.message.account].add(after.message.symbol)
        if after.parent_id and (has_filled or before.status == "sent"):
            (parent,) = await orders.where(tx, "order_id = %(id)s", id=after.parent_id)
            if parent.unfilled:
                symbols[after.message.account].add(after.message.symbol)
            if has_filled:
                await cancel_rest(tx, parent)
    if protected:
        await stops.expect_reports(tx, protected)
    return symbols


async def cancel_rest(tx: Transaction, parent: Order) -> None:
    """Once a stop has been triggered, its own order must not add to the position."""
    if still_to_fill(parent) and await _lock(tx, [parent.order_id]):
        await cancels.request(tx, [parent.order_id], "its stop was triggered", SYSTEM)


async def _follow_replaced(tx: Transaction, order: Order) -> None:
    """An order and its remainder together never trade more than was authorised."""
    is_over = order.status in ("expired", "rejected") and not order.parent_id
    most = _NOTHING if is_over else order.unfilled
    why = f"the order that it replaces has {order.status if is_over else 'filled'}"
    for remainder in await _waiting(tx, "replaces", order):
        if remainder.unfilled > most:
            await cut(tx, remainder, most, why)


async def _follow_parent(tx: Transaction, parent: Order) -> None:
    """A stop that the gate holds was also for what its parent might still fill."""
    for stop in await _waiting(tx, "parent_id", parent):
        left = max(stop.unfilled - parent.unfilled, _NOTHING)
        await cut(tx, stop, left, "its order has ended before it was filled")


async def _waiting(tx: Transaction, column: str, order: Order) -> list[LockedOrder]:
    condition = f"status = 'scheduled' AND replaces IS NOT NULL AND {column} = %(id)s"
    return await orders.lock_where(tx, condition, id=order.order_id)
