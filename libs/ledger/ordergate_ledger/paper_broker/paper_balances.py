"""The paper broker's own positions and cash. Whoever changes them holds `paper_book.lock`."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime
from decimal import Decimal

from psycopg.types.json import Json

from ordergate_contracts.models import Model
from ordergate_contracts.values import Number, Time
from ordergate_domain.book.entries import NO_SYMBOL, ContractSpec, Entry
from ordergate_domain.book.jumps import RECENT
from ordergate_domain.book.positions import Money, Position, add, after_split
from ordergate_ledger.db.database import Session, Transaction
from ordergate_ledger.paper_broker import paper_book


class PaperPosition(Model):
    symbol: str
    quantity: Number = Decimal(0)
    # A future is settled against these.
    cost_price: Number | None = None
    realised_points: Number = Decimal(0)
    actions_until: Time | None = None  # its splits and dividends have been applied up to then
    priced_from: Time | None = None  # the ledger's: an earlier quote is from before a split


async def open_once(tx: Transaction, account: str) -> None:
    """From the ledger's account, which is locked."""
    await tx.execute(
        """WITH opened AS (
               INSERT INTO paper_accounts VALUES (%(a)s) ON CONFLICT DO NOTHING RETURNING account
           ), paid_in AS (
               INSERT INTO paper_cash
               SELECT account, currency, amount FROM cash JOIN opened USING (account))
           INSERT INTO paper_positions
           SELECT account, symbol, quantity, cost_price,
               coalesce((detail ->> 'realised_points')::numeric, 0)
           FROM positions JOIN opened USING (account) WHERE quantity <> 0""",
        a=account,
    )
    await tx.execute(
        "UPDATE paper_positions SET actions_until = %(now)s"
        " WHERE account = %(a)s AND actions_until IS NULL",
        a=account,
        now=tx.market_time(),
    )


async def cash(session: Session, account: str) -> Money:
    rows = await session.rows("SELECT * FROM paper_cash WHERE account = %(a)s", a=account)
    return {row["currency"]: row["amount"] for row in rows}


async def quantities(session: Session, account: str) -> dict[str, Decimal]:
    sql = "SELECT symbol, quantity FROM paper_positions WHERE account = %(a)s AND quantity <> 0"
    return {row["symbol"]: row["quantity"] for row in await session.rows(sql, a=account)}


async def read(session: Session, account: str, symbols: Sequence[str]) -> dict[str, PaperPosition]:
    rows = await session.rows(
        """SELECT paper_positions.*, priced_from
           FROM paper_positions LEFT JOIN positions USING (account, symbol)
           WHERE account = %(a)s AND symbol = ANY(%(symbols)s)""",
        a=account,
        symbols=list(symbols),
    )
    found = {row["symbol"]: PaperPosition.model_validate(row) for row in rows}
    return {symbol: found.get(symbol) or PaperPosition(symbol=symbol) for symbol in symbols}


async def apply_actions_after(session: Session, account: str, symbol: str, time: datetime) -> None:
    await session.execute(
        """INSERT INTO paper_positions (account, symbol, quantity, actions_until)
           VALUES (%(account)s, %(symbol)s, 0, %(time)s)
           ON CONFLICT (account, symbol) DO UPDATE SET actions_until = excluded.actions_until""",
        account=account,
        symbol=symbol,
        time=time,
    )


async def book_fills(
    tx: Transaction,
    account: str,
    held: PaperPosition,
    spec: ContractSpec,
    fills: Sequence[tuple[Decimal, Decimal]],
    fees_usd: Decimal,
) -> None:
    """Each is a quantity, negative for a sale, and its price."""
    position = Position(held.quantity, held.cost_price, held.realised_points, spec)
    for quantity, price in fills:
        position.fill(quantity, price, None)
    add(position.cash, "USD", -fees_usd)
    await _write(tx, account, [_as_in(held, position)], position.cash)


async def follow(
    tx: Transaction,
    account: str,
    entries: Sequence[Entry],
    before: Mapping[str, Position],
    after: Mapping[str, Position],
) -> None:
    """Do what these entries did to the ledger. Any fill that it has yet to hear of stays."""
    if not await paper_book.lock(tx, account):
        return
    now, paid = tx.market_time(), Money()
    held = await read(tx, account, [symbol for symbol in after if symbol != NO_SYMBOL])
    ahead = defaultdict(
        Decimal, {s: each.quantity - before[s].quantity for s, each in held.items()}
    )
    for entry in (each for each in entries if each.time > now - RECENT):
        if entry.new and entry.old:
            ahead[entry.symbol] = after_split(ahead[entry.symbol], entry.new, entry.old)
        elif entry.type == "symbol_change" and entry.to_symbol:
            ahead[entry.to_symbol] += ahead.pop(entry.symbol, Decimal(0))
    for symbol, position in after.items():
        for currency in {*position.cash, *before[symbol].cash}:
            more = position.cash.get(currency, 0) - before[symbol].cash.get(currency, Decimal(0))
            add(paid, currency, more)
    changed = []
    for symbol, old in held.items():
        new = old if ahead[symbol] else _as_in(old, after[symbol])
        own = {"quantity": after[symbol].quantity + ahead[symbol]}
        since = {} if old.quantity else {"actions_until": now}
        changed.append(new.model_copy(update=own | since))
    await _write(tx, account, changed, paid)


def _as_in(held: PaperPosition, position: Position) -> PaperPosition:
    figures = ("quantity", "cost_price", "realised_points")
    return held.model_copy(update={name: getattr(position, name) for name in figures})


async def _write(
    tx: Transaction, account: str, positions: Sequence[PaperPosition], paid: Money
) -> None:
    await tx.execute(
        """WITH paid AS (
               INSERT INTO paper_cash
               SELECT %(account)s, * FROM unnest(%(currencies)s::text[], %(amounts)s::numeric[])
               ON CONFLICT (account, currency)
               DO UPDATE SET amount = paper_cash.amount + excluded.amount)
           INSERT INTO paper_positions
           SELECT %(account)s, symbol, quantity, cost_price, realised_points, actions_until
           FROM json_populate_recordset(NULL::paper_positions, %(rows)s)
           ON CONFLICT (account, symbol) DO UPDATE
           SET (quantity, cost_price, realised_points, actions_until) = (excluded.quantity,
               excluded.cost_price, excluded.realised_points, excluded.actions_until)""",
        account=account,
        currencies=list(paid),
        amounts=list(paid.values()),
        rows=Json(list(positions)),
    )
