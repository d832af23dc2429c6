"""Tells the quotes from before a split from those after it, and which entries explain a jump."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime, timedelta
from decimal import Decimal

from ordergate_contracts.messages.quotes import Quote
from ordergate_domain.book.entries import Entry
from ordergate_domain.book.holding import Holding
from ordergate_domain.book.jumps import RECENT, Jump, is_large
from ordergate_domain.book.marks import LastPrices, Mark
from ordergate_domain.book.splits import Ratio, likely_split
from ordergate_domain.orders.order import Order
from ordergate_ledger.book import jumps
from ordergate_ledger.book.jumps import Watched
from ordergate_ledger.db.database import Session, Transaction

_INSTANT = timedelta(microseconds=1)


def jump_of(split: Ratio, time: datetime, held: Watched) -> Jump | None:
    """The jump that this split caused, if it was seen."""
    jump = held.jump
    if not jump or not jump.time or not split.is_nearer_than_none(jump.before_usd / jump.after_usd):
        return None
    is_near = abs(jump.time - time) < RECENT
    return jump if is_near or (held.is_unexplained and held.was_quoted_before(time)) else None


async def follow_split(
    tx: Transaction, entry: Entry, split: Ratio, time: datetime, mark: Mark | None
) -> datetime | None:
    """Once it is booked. Gives the time from which quotes count, or None for history."""
    held = await jumps.watched(tx, entry.account, entry.symbol)
    is_recent, jump = time > tx.market_time() - RECENT, jump_of(split, time, held)
    quoted_at = mark.time if mark else None
    was_held = held.was_quoted_before(time)
    if not (is_recent or jump or (entry.reverses and was_held) or (quoted_at and quoted_at < time)):
        return None
    last, marked = held.quoted_usd if held.quantity else None, None
    priced_from: datetime | None = time
    if entry.reverses:
        priced_from, last = None, last / split.factor if last and was_held else last
    elif jump or (mark and last and split.is_nearer_than_none(last / mark.usd)):
        priced_from = min(time, (jump.quoted_at if jump else quoted_at) or time)
        last = marked = mark.usd if mark else jump.after_usd if jump else None
    elif (
        not quoted_at
        or quoted_at < time
        or entry.time_is_estimate
        # The price would have jumped, so the feed has yet to catch up.
        or (last and was_held and is_large(split.factor))
    ):
        priced_from = max(time, quoted_at + _INSTANT) if quoted_at else time
        if mark and quoted_at and not held.is_unexplained and held.counts(quoted_at):
            marked = mark.usd / split.factor
        last = last and (marked or last / split.factor)
    why = f"the {entry.type} {entry.id} has been booked"
    await jumps.explain(tx, entry.account, [entry.symbol], why, entry.source)
    await tx.execute(
        """UPDATE positions SET priced_from = %(since)s, quoted_usd = %(last)s, jump = NULL,
               last_mark_usd = coalesce(%(marked)s, last_mark_usd)
           WHERE account = %(account)s AND symbol = %(symbol)s""",
        account=entry.account,
        symbol=entry.symbol,
        since=priced_from,
        last=last,
        marked=marked,
    )
    return priced_from


async def explain_others(
    tx: Transaction, account: str, entries: Sequence[Entry], prices: LastPrices
) -> set[str]:
    """Before they are booked: a dividend as large as the fall, or shares that make up for it.

    Gives the symbols of the latter, whose jumps are no P&L.
    """
    flagged = {each.symbol for each in await jumps.unexplained(tx) if each.account == account}
    adjusted = set()
    for entry in (each for each in entries if each.symbol in flagged):
        held = await jumps.watched(tx, account, entry.symbol)
        if not (jump := held.jump) or not jump.time or entry.time < jump.time - RECENT:
            continue
        if entry.type == "dividend":
            paid_usd = prices.cash_usd({entry.currency or "USD": entry.amount or Decimal(0)})
            if (jump.after_usd + paid_usd / held.quantity) / jump.before_usd < Decimal("0.8"):
                continue
        elif entry.type == "adjustment" and jump.likely_split:
            if likely_split(1 + (entry.quantity or 0) / held.quantity) != jump.likely_split:
                continue
            adjusted.add(entry.symbol)
        else:
            continue
        why = f"the {entry.type} {entry.id} has been booked"
        await jumps.explain(tx, account, [entry.symbol], why, entry.source)
    return adjusted


async def watch_from_quotes(
    tx: Transaction, account: str, symbols: Collection[str], marks: Mapping[str, Mark]
) -> None:
    """For positions that activity has just opened, at prices that may be years old."""
    await tx.execute(
        """UPDATE positions SET quoted_usd = seen.usd, quoted_since = %(now)s
           FROM unnest(%(symbols)s::text[], %(marks)s::numeric[]) AS seen (symbol, usd)
           WHERE account = %(name)s AND positions.symbol = seen.symbol
             AND quoted_usd IS NOT NULL""",
        name=account,
        now=tx.market_time(),
        symbols=list(symbols),
        marks=[marks[each].usd if each in marks else None for each in symbols],
    )


async def why_not_trigger(session: Session, stop: Order, quote: Quote) -> str | None:
    """A real crash must set a stop off. But after a reverse split, it would open a position."""
    symbol = stop.message.symbol
    held = await jumps.watched(session, stop.message.account, symbol)
    if not held.counts(quote.time):
        return f"it cannot be triggered, as the last price of {symbol} is from before its split"
    known = held.jump if held.is_unexplained else None
    holding = Holding(position=held.quantity, quoted_usd=held.quoted_usd, jump=known)
    jump = holding.jump_at(quote.price * stop.point_value_usd)
    if jump and jump.likely_split and jump.likely_split.factor < 1:
        return f"it waits for an explanation, as {jump.describe(symbol)}"
    return None
