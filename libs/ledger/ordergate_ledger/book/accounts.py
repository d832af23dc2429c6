"""Cash, positions, and how much of its limits an account has used."""

import json
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime
from decimal import Decimal

from psycopg.rows import DictRow

from ordergate_contracts.config.accounts import AccountDefinition
from ordergate_contracts.messages.actions import Action
from ordergate_domain.book.cost_basis import Cost
from ordergate_domain.book.exposure import Book, Holding, Opening
from ordergate_domain.events.accounts import AccountOpened
from ordergate_ledger.db.database import Ledger, Session, Transaction

# One statement, so that a fill is never seen both as working and as a position.
_BOOK = """
    WITH working AS (
        SELECT symbol, side, quantity - filled_quantity AS unfilled, unit_value_usd AS unit
        FROM orders WHERE account = %(name)s AND parent_id IS NULL
          AND status IN ('scheduled', 'queued', 'sent', 'accepted', 'partially_filled', 'uncertain')
          AND NOT (status = 'scheduled' AND run_id = %(run)s)
    ), parts AS (
        SELECT symbol, quantity AS position, last_mark_usd, cost_usd, cost_price,
            NULL AS side, 0 AS unfilled, 0 AS unit
        FROM positions WHERE account = %(name)s AND CASE WHEN %(since)s::bigint IS NULL
            THEN quantity <> 0
            ELSE revision > %(since)s::bigint OR symbol IN (
                SELECT unnest(%(listed)s::text[]) UNION ALL SELECT symbol FROM working) END
        UNION ALL
        SELECT symbol, 0, NULL, NULL, NULL, side, unfilled, unit FROM working
    ), holdings AS (
        SELECT symbol, sum(position) AS position, max(last_mark_usd) AS carried_at_usd,
            max(cost_usd) AS cost_usd, max(cost_price) AS cost_price,
            coalesce(sum(unfilled) FILTER (WHERE side = 'buy'), 0) AS working_buys,
            coalesce(sum(unfilled) FILTER (WHERE side = 'sell'), 0) AS working_sells,
            coalesce(sum(unfilled * unit) FILTER (WHERE side = 'buy'), 0) AS working_buys_usd,
            coalesce(sum(unfilled * unit) FILTER (WHERE side = 'sell'), 0) AS working_sells_usd
        FROM parts GROUP BY symbol
    )
    SELECT name AS account, cash_usd, revision, opening_cash_usd,
        CASE WHEN %(since)s::bigint IS NULL THEN opening_positions END AS opening_positions,
        CASE WHEN %(since)s::bigint IS NULL THEN opening_marks END AS opening_marks,
        (SELECT json_agg(holdings ORDER BY symbol)::text FROM holdings) AS holdings,
        -- An order that ended gives back the part of its new exposure that never filled.
        coalesce(released_usd, 0) - (
            SELECT coalesce(sum(
                least(opening_quantity, quantity - filled_quantity) * unit_value_usd), 0)
            FROM orders WHERE account = %(name)s AND day = %(day)s
              AND status IN ('cancelled', 'rejected', 'expired')
        ) + (
            -- A scheduled order holds its room on every day until it leaves.
            SELECT coalesce(sum(opening_quantity * unit_value_usd
                * ((run_id <> %(run)s)::int - (day = %(day)s)::int)), 0)
            FROM orders WHERE account = %(name)s AND status = 'scheduled'
        ) AS daily_notional_usd,
        -- Orders are numbered as they are released, so a busy minute need not be counted.
        coalesce(orders_released + 1 - (
            SELECT tally FROM orders WHERE account = %(name)s AND tally IS NOT NULL
              AND released_at > statement_timestamp() - interval '1 minute'
            ORDER BY released_at, tally LIMIT 1), 0) AS orders_last_minute,
        (SELECT count(*) FROM orders WHERE %(run)s = '' AND account = %(name)s
           AND status = 'scheduled' AND not_before <= %(now)s) AS orders_due,
        orders_released, released_usd, statement_timestamp() AS now
    FROM accounts
    LEFT JOIN account_days ON account_days.account = name AND day = %(day)s
    WHERE name = %(name)s"""

# An order that ended with nothing filled may fairly be sent again.
_RECENT = """
    SELECT symbol, side, quantity,
           extract(epoch FROM statement_timestamp() - max(released_at))::float AS age_seconds
    FROM orders WHERE account = %(name)s AND parent_id IS NULL
      AND released_at > statement_timestamp() - make_interval(secs => %(window)s)
      AND (status NOT IN ('cancelled', 'rejected', 'expired') OR filled_quantity > 0)
      AND (%(run)s = '' OR run_id <> %(run)s AND status <> 'scheduled')
      -- With IS TRUE it is a look in a hash table, and not a join.
      AND ((symbol, quantity) IN (
          SELECT * FROM unnest(%(symbols)s::text[], %(quantities)s::numeric[]))) IS TRUE
    GROUP BY symbol, side, quantity"""
_BOOK_AND_RECENT = f"""
    SELECT *, (SELECT json_agg(each)::text FROM ({_RECENT}) AS each) AS recent
    FROM ({_BOOK}) AS book"""


@dataclass(frozen=True)
class HoldingFilter:
    """Which holdings to read. Those with working orders are always among them."""

    day: date
    symbols: Collection[str] = ()
    # Also each position that has changed since this revision, even to nothing. None: all of them.
    since: int | None = None
    # For a run whose next order is due, the book leaves out what that run has reserved.
    due_run_id: str = ""


@dataclass(frozen=True)
class AccountSnapshot:
    book: Book
    day: date
    revision: int
    read_at: datetime
    orders_released: int  # ever
    released_usd: Decimal  # that day's new exposure, before any was cancelled


async def read_book(
    session: Session, name: str, definition: AccountDefinition, market_time: datetime
) -> Book:
    whole = HoldingFilter(definition.trading_day(market_time))
    return (await read_snapshot(session, name, definition, market_time, whole)).book


async def read_snapshot(
    session: Session,
    name: str,
    definition: AccountDefinition,
    market_time: datetime,
    part: HoldingFilter,
    actions: Sequence[Action] = (),
    window_seconds: float | None = None,
) -> AccountSnapshot:
    """Its book has the orders of that window that these actions could be duplicates of.

    For a run whose next order is due, those are the other runs' orders that have left.
    """
    row = await session.row(
        _BOOK_AND_RECENT if window_seconds else _BOOK,
        name=name,
        day=part.day,
        run=part.due_run_id,
        since=part.since,
        listed=list(part.symbols),
        now=market_time,
        window=float(window_seconds or 0),
        symbols=[action.target for action in actions],
        quantities=[action.quantity for action in actions],
    )
    if not row:
        raise LookupError(f"the account {name} has not been opened")
    book, released_usd = _book(row, definition), Decimal(row["released_usd"] or 0)
    return AccountSnapshot(
        book, part.day, row["revision"], row["now"], row["orders_released"], released_usd
    )


def _book(row: DictRow, definition: AccountDefinition) -> Book:
    holdings = {}
    for held in json.loads(row["holdings"] or "[]", parse_float=Decimal):
        if not held["position"]:  # the prices are those of a position that is gone
            held |= {"carried_at_usd": None, "cost_usd": None}
        carried = held["carried_at_usd"] or definition.carried_at_usd.get(held["symbol"])
        holdings[held["symbol"]] = held | {"carried_at_usd": carried, "cost": cost_in(held)}
    opening = {key: row[f"opening_{key}"] for key in Opening.model_fields}
    opened = opening["positions"] is not None
    recent = json.loads(row.get("recent") or "[]", parse_float=Decimal)
    return Book.model_validate(
        row
        | {"holdings": holdings, "opening": opening if opened else None, "recent_orders": recent}
    )


async def exits_last_minute(session: Session, name: str) -> Counter[str]:
    """By agent. It reads the minute's orders, so it is for an account that is near its rate."""
    rows = await session.rows(
        """SELECT message->>'agent' AS agent, count(*) FROM orders
           WHERE account = %(name)s AND tally IS NOT NULL AND opening_quantity = 0
             AND released_at > statement_timestamp() - interval '1 minute'
           GROUP BY 1""",
        name=name,
    )
    return Counter({row["agent"]: row["count"] for row in rows})


async def read_holdings(session: Session, name: str) -> dict[str, Holding]:
    undated = AccountDefinition(cash_usd=Decimal(0))
    return (await read_book(session, name, undated, datetime.now(UTC))).holdings


async def open_book(
    ledger: Ledger, name: str, definition: AccountDefinition, market_time: datetime
) -> Book:
    return (await open_snapshot(ledger, name, definition, market_time)).book


async def open_snapshot(
    ledger: Ledger, name: str, definition: AccountDefinition, market_time: datetime
) -> AccountSnapshot:
    """The account as it stands. Its opening balance is applied the first time, and only then."""
    whole = HoldingFilter(definition.trading_day(market_time))
    async with ledger.session() as session:
        with suppress(LookupError):
            return await read_snapshot(session, name, definition, market_time, whole)
        async with ledger.transaction(session) as tx:
            await _open(tx, name, definition)
        return await read_snapshot(session, name, definition, market_time, whole)


async def _open(tx: Transaction, name: str, definition: AccountDefinition) -> None:
    if await tx.execute(
        "INSERT INTO accounts VALUES (%(name)s, %(cash)s) ON CONFLICT DO NOTHING",
        name=name,
        cash=definition.cash_usd,
    ):
        await tx.execute(
            """INSERT INTO positions
               SELECT %(name)s, * FROM unnest(%(symbols)s::text[], %(quantities)s::numeric[])""",
            name=name,
            symbols=list(definition.positions),
            quantities=list(definition.positions.values()),
        )
        opening = definition.model_dump(mode="json", include={"cash_usd", "positions"})
        tx.record(None, AccountOpened(account=name, **opening))


async def lock(tx: Transaction, name: str) -> None:
    await tx.execute("SELECT FROM accounts WHERE name = %(name)s FOR NO KEY UPDATE", name=name)


async def positions(session: Session, name: str) -> dict[str, Decimal]:
    sql = "SELECT symbol, quantity FROM positions WHERE account = %(name)s AND quantity <> 0"
    return {row["symbol"]: row["quantity"] for row in await session.rows(sql, name=name)}


def cost_in(row: DictRow) -> Cost | None:
    return Cost(usd=row["cost_usd"], price=row["cost_price"]) if row["cost_usd"] else None
