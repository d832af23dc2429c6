"""Books activity together with all that follows from it, in one transaction."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from ordergate_contracts.codes import Reason
from ordergate_domain.book.entries import Entry
from ordergate_domain.book.jumps import RECENT
from ordergate_domain.book.marks import LastPrices
from ordergate_domain.book.splits import Ratio
from ordergate_domain.instruments.instrument import Instruments
from ordergate_domain.orders.restatements import NO_SPLIT, Change
from ordergate_ledger.book import journal, jumps
from ordergate_ledger.corporate_actions import price_alerts, quotes, split_fills, working_orders
from ordergate_ledger.corporate_actions.working_orders import Affected
from ordergate_ledger.db.database import Transaction
from ordergate_ledger.runs import endings
from ordergate_ledger.runs.runs import Run

TYPES = ("split", "symbol_change", "expiry")


@dataclass(frozen=True)
class _Action:
    entry: Entry
    affected: Affected
    change: Change


async def lock_waiting(tx: Transaction, account: str, symbols: Collection[str]) -> list[Run]:
    """The alerts, and the runs that approvers have been asked about. These precede an account."""
    await tx.execute(
        """SELECT FROM alerts WHERE status = 'active' AND symbol = ANY(%(symbols)s)
           ORDER BY seq FOR NO KEY UPDATE""",
        symbols=list(symbols),
    )
    rows = await tx.rows(
        """SELECT * FROM runs WHERE status IN ('running', 'awaiting_approval')
             AND account = %(account)s AND shown_verdict IS NOT NULL
             AND EXISTS (SELECT FROM json_array_elements(verdict -> 'actions') AS action
                         WHERE action ->> 'target' = ANY(%(symbols)s))
           ORDER BY seq FOR NO KEY UPDATE""",
        account=account,
        symbols=list(symbols),
    )
    return [Run.model_validate(row) for row in rows]


async def book(
    tx: Transaction,
    account: str,
    entries: Sequence[Entry],
    known: Mapping[str, Entry],
    prices: LastPrices,
    instruments: Instruments,
    *,
    at_broker: bool,
) -> None:
    """The account is locked. `known` has the entries that these reverse."""
    entries = [await _dated(tx, each, known) if each.new else each for each in entries]
    corporate = [each for each in entries if (each.reversed_type or each.type) in TYPES]
    corporate.sort(key=lambda each: each.time)
    actions = [
        await _action(tx, each, known.get(each.reverses or ""), instruments) for each in corporate
    ]
    if actions:
        # What the caller had not locked ahead of the account is out of turn, so this gives way.
        await tx.execute("SET LOCAL lock_timeout = '500ms'")
        waiting = await lock_waiting(tx, account, {each.affected.symbol for each in actions})
        await tx.execute("SET LOCAL lock_timeout TO DEFAULT")
        await _void(tx, waiting, actions)
    # Orders come first, as the journal cancels the exits that no longer fit their positions.
    restated = []
    for action in actions:
        if action.entry.type == "expiry":
            await working_orders.end(tx, action.affected, action.change.why)
        elif action.entry.reversed_type != "expiry":
            told = await split_fills.as_reported(tx, account, action.affected.symbol)
            order_ids = await working_orders.restate(tx, action.affected, action.change, told)
            restated.append((order_ids, told))
    adjusted = await quotes.explain_others(tx, account, entries, prices)
    entries = [*_valuations(entries, adjusted), *entries]
    changed = await journal.book(tx, account, entries, prices, at_broker=at_broker)
    renamed = {each.change.instrument.symbol for each in actions if each.entry.to_symbol}
    if opened := {symbol for symbol, (before, _) in changed.items() if not before} - renamed:
        await quotes.watch_from_quotes(tx, account, opened, prices.marks)
    for action in actions:
        await _follow_prices(tx, action, prices)
    for order_ids, told in restated:
        await split_fills.rebook(tx, order_ids, told)


async def _dated(tx: Transaction, entry: Entry, known: Mapping[str, Entry]) -> Entry:
    """A split that has no time happened when its price jumped: what traded since is in new shares.

    One that has a time still belongs to the P&L of the day of its jump.
    """
    held = await jumps.watched(tx, entry.account, entry.symbol)
    if wrong := known.get(entry.reverses or ""):
        is_history = not held.was_quoted_before(wrong.time)
        return entry.model_copy(update={"priced_at": wrong.time}) if is_history else entry
    if not (jump := quotes.jump_of(_ratio(entry), entry.time, held)) or not jump.time:
        return entry
    if entry.time_is_estimate and jump.time < entry.time:
        return entry.model_copy(update={"time": jump.time, "time_is_estimate": False})
    return entry.model_copy(update={"priced_at": max(entry.time, jump.time)})


def _ratio(entry: Entry) -> Ratio:
    return Ratio(entry.new, entry.old) if entry.new and entry.old else NO_SPLIT


async def _action(
    tx: Transaction, entry: Entry, wrong: Entry | None, instruments: Instruments
) -> _Action:
    first, time = wrong or entry, min((wrong or entry).time, tx.market_time())
    symbol, to_symbol = entry.symbol, entry.to_symbol or entry.symbol
    why = {
        "split": f"{symbol} has split {_ratio(first)}",
        "symbol_change": f"{symbol} has become {to_symbol}",
        "expiry": f"{symbol} has expired",
    }[first.type]
    if wrong:
        symbol, to_symbol, why = to_symbol, symbol, f"it was a mistake that {why}"
    before: datetime | None = None if wrong or entry.time_is_estimate else time
    if before and entry.type == "split":  # an order that came after its jump is in the new shares
        jump = quotes.jump_of(_ratio(entry), time, await jumps.watched(tx, entry.account, symbol))
        before = min(before, jump.time) if jump and jump.time else before
    return _Action(
        entry,
        Affected(entry.account, symbol, before, entry.reverses),
        Change(entry.id, time, _ratio(entry), instruments.find(to_symbol), why),
    )


async def _void(tx: Transaction, waiting: Sequence[Run], actions: Sequence[_Action]) -> None:
    """Also a request that came after a recent split, as it was sized from the book without it."""
    now = tx.market_time()
    for run in waiting:
        proposed = run.verdict.actions if run.verdict else []
        for action in actions:
            priced = (each for each in proposed if each.target == action.affected.symbol)
            times = [each.price_time or now for each in priced if each.makes_order]
            if times and action.change.time > min(*times, now - RECENT):
                detail = f"{action.change.why} since this was asked; propose it again"
                await endings.end(tx, run, Reason.CORPORATE_ACTION, detail, action.entry.source)
                break


def _valuations(entries: Sequence[Entry], symbols: Collection[str]) -> list[Entry]:
    """An adjustment that stands for a split is booked at the new price, and so makes no P&L."""
    adjustments = {e.symbol: e for e in entries if e.symbol in symbols and e.type == "adjustment"}
    kept = {"account", "time", "source", "symbol", "price"}
    return [Entry(type="valuation", **e.model_dump(include=kept)) for e in adjustments.values()]


async def _follow_prices(tx: Transaction, action: _Action, prices: LastPrices) -> None:
    entry, change, priced_from = action.entry, action.change, None
    if change.ratio != NO_SPLIT:
        mark = prices.marks.get(entry.symbol)
        priced_from = await quotes.follow_split(tx, entry, change.ratio, change.time, mark)
    if change.ratio != NO_SPLIT or entry.to_symbol:
        await price_alerts.restate(tx, action.affected, change, priced_from)
