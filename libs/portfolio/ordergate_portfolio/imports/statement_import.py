"""Shows what a statement would change in an account, and books it."""

import asyncio
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from ordergate_contracts.errors import BadInput
from ordergate_contracts.messages.book import Activity
from ordergate_contracts.messages.refusals import Problem
from ordergate_contracts.messages.statements import StatementImport
from ordergate_contracts.models import Model
from ordergate_contracts.values import Number
from ordergate_domain.book.entries import NO_SYMBOL
from ordergate_domain.book.positions import Position
from ordergate_ledger.book import journal, positions
from ordergate_ledger.db.database import Ledger
from ordergate_ledger.orders import orders
from ordergate_portfolio.activity import Bookkeeper, Priced
from ordergate_portfolio.imports.plan import (
    POSITIONS_ID,
    Journal,
    Plan,
    Planner,
    cash_of,
    fees_id,
    time_of_positions,
)
from ordergate_runtime.config.loading import Config

_MOST_NAMED = 30


class PositionChange(Model):
    symbol: str
    before: Number
    after: Number
    cost_before: Number | None
    cost_after: Number | None


class CashChange(Model):
    currency: str
    before: Number
    after: Number


class Imported(Model):
    account: str
    dry_run: bool
    booked: int  # entries; in a dry run, those that would be
    by_type: dict[str, int]
    repeated: int  # rows that an earlier import booked
    matched: int  # rows that the journal has from elsewhere, such as our own orders' fills
    in_positions: int  # rows from before a statement of positions, which includes them
    unreported: int  # trades that may be fills of our working orders, whose reports will book them
    positions: list[PositionChange]
    cash: list[CashChange]
    refused: list[str]  # rows that cannot be booked, and were skipped as asked
    warnings: list[str]
    fingerprint: str


async def import_statement(
    ledger: Ledger,
    bookkeeper: Bookkeeper,
    config: Config,
    account: str,
    statement: StatementImport,
    source: str,
) -> Imported:
    """All or nothing. The plan is made before the account is locked, so orders need not wait."""
    rows = [row.activity for row in statement.activity]
    if other := next((each for each in rows if each.account != account), None):
        raise BadInput(f"{other.id} is for {other.account}, but the URL names {account}")
    # These are never booked, but have the holdings priced too.
    held = [
        Activity.model_construct(id="", account=account, type="adjustment", symbol=each.symbol)
        for each in statement.positions or []
    ]
    priced = replace(await bookkeeper.priced(config, account, rows + held), activities=rows)
    before = await _read(ledger, statement, priced)
    plan, result = await asyncio.to_thread(_planned, statement, before, priced)
    if plan.refused and not statement.skip_refused:
        more = [f"and {len(plan.refused) - _MOST_NAMED:,} more"] * (len(plan.refused) > _MOST_NAMED)
        lines = ["some rows cannot be booked, so none was:", *plan.refused[:_MOST_NAMED], *more]
        raise Problem("bad_input", "\n".join(lines), refused=plan.refused)
    if statement.fingerprint not in (None, result.fingerprint):
        raise Problem("fingerprint_mismatch", "the book has changed meanwhile; import it again")
    if plan.activities and not statement.dry_run:
        await bookkeeper.book(config, account, plan.activities, source)
    return result


async def _read(ledger: Ledger, statement: StatementImport, priced: Priced) -> Journal:
    account, now = priced.account, ledger.market_time()
    ids = {i for each in priced.activities for i in (each.id, each.reverses, fees_id(each)) if i}
    async with ledger.snapshot() as session:
        by_id = await journal.find(session, account, ids)
        symbols = set(_symbols(priced.activities, priced))
        symbols.update(s for entry in by_id.values() for s in entry.symbols)
        if (as_of := time_of_positions(statement, now)) < now:
            symbols |= await journal.symbols_after(session, account, as_of)
        history, _ = await journal.history(session, account, symbols)
        later = {each.order_id for each in history if each.order_id and each.time > as_of}
        filled = await orders.where(session, "order_id = ANY(%(ids)s)", ids=list(later))
        return Journal(
            now,
            dict((await positions.read(session, account, None)).positions),
            history,
            by_id,
            await journal.times_by_id(session, account, POSITIONS_ID),
            await orders.at_broker(session, account),
            {each.order_id for each in filled if each.message.price_time <= as_of},
        )


def _symbols(activities: Sequence[Activity], priced: Priced) -> Iterator[str]:
    named = {s for each in activities for s in (each.symbol, each.new_symbol) if s}
    for instrument in map(priced.instruments.find, named):
        yield instrument.symbol
        yield instrument.underlying or instrument.symbol
    if activities:
        yield NO_SYMBOL


def _planned(statement: StatementImport, before: Journal, priced: Priced) -> tuple[Plan, Imported]:
    plan = Planner(statement, before, priced).plan()
    after = before.after(plan.entries)
    changes = list(_changes(before.positions, after))
    added = (each.symbol for each in changes if each.after and not each.before)
    if unpriced := [symbol for symbol in added if symbol not in priced.quotes]:
        more = f" and {len(unpriced) - 5:,} more" if unpriced[5:] else ""
        plan.warnings.append(
            f"there is no price for {', '.join(unpriced[:5])}{more}, so the account's limits "
            "cannot be checked, and new exposure is blocked until each has a price or is listed "
            "under carried_at_usd in accounts.yaml"
        )
    old_cash, new_cash = cash_of(before.positions), cash_of(after)
    cash = [
        CashChange(currency=name, before=old_cash.get(name, 0), after=new_cash.get(name, 0))
        for name in sorted({*old_cash, *new_cash})
    ]
    return plan, Imported(
        account=priced.account,
        dry_run=statement.dry_run,
        booked=len(plan.entries),
        by_type=Counter(entry.type for entry in plan.entries),
        repeated=plan.left_out["repeated"],
        matched=plan.left_out["matched"],
        in_positions=plan.left_out["in_positions"],
        unreported=plan.left_out["unreported"],
        positions=changes,
        cash=[each for each in cash if each.before != each.after],
        refused=plan.refused,
        warnings=plan.warnings,
        fingerprint=plan.fingerprint,
    )


def _changes(
    before: Mapping[str, Position], after: Mapping[str, Position]
) -> Iterator[PositionChange]:
    for symbol, new in sorted(after.items()):
        old = before.get(symbol, Position())
        costs = [each.cost_price and round(each.cost_price, 8) for each in (old, new)]
        if old.quantity != new.quantity or costs[0] != costs[1]:
            yield PositionChange(
                symbol=symbol,
                before=old.quantity,
                after=new.quantity,
                cost_before=costs[0],
                cost_after=costs[1],
            )
