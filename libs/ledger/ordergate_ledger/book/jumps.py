"""Each held share's last quote, and any jump from it that nothing has explained yet.

A jump stays in its row once it is explained, as a split that is booked late may still be its cause.
"""

from collections.abc import Collection, Mapping
from datetime import datetime
from decimal import Decimal

from psycopg.types.json import Json

from ordergate_contracts.messages.quotes import Quote
from ordergate_contracts.models import Model
from ordergate_contracts.users import SYSTEM
from ordergate_contracts.values import Number, Time
from ordergate_domain.book.exposure import Marks
from ordergate_domain.book.jumps import RECENT, Jump
from ordergate_domain.book.splits import Ratio, distance
from ordergate_domain.events.accounts import JumpExplained, PriceJumped
from ordergate_domain.instruments.instrument import Instruments
from ordergate_domain.instruments.pricing import spec_of
from ordergate_ledger.book import accounts
from ordergate_ledger.book.accounts import AccountSnapshot
from ordergate_ledger.db.database import Session, Transaction
from ordergate_ledger.notifications import notifications
from ordergate_ledger.notifications.notifications import JumpNotice

_WORTH_A_WRITE = Decimal("1.01")


class PriceJump(Model):
    account: str
    symbol: str
    time: Time | None
    before_usd: Number  # for one share
    after_usd: Number
    likely_split: str | None  # as "1:10"; the jump is then left out of the position's value
    booked_split: str | None  # likewise, if the quotes are still those from before this split
    message: str

    @classmethod
    def of(cls, account: str, symbol: str, jump: Jump) -> "PriceJump":
        booked, ratio = jump.booked_split, None if jump.booked_split else jump.likely_split
        told = {"likely_split": ratio and str(ratio), "booked_split": booked and str(booked)}
        told["message"] = jump.describe(symbol)
        return cls.model_validate(dict(jump) | told | {"account": account, "symbol": symbol})


class Watched(Model):
    """A row of `positions`. Its times are on the market clock."""

    quantity: Number = Decimal(0)
    quoted_usd: Number | None = None
    quoted_since: Time | None = None
    jump: Jump | None = None
    is_unexplained: bool = False
    priced_from: Time | None = None

    def was_quoted_before(self, time: datetime) -> bool:
        return bool(self.quoted_since and self.quoted_since < time)

    def counts(self, quoted_at: datetime) -> bool:
        return not self.priced_from or quoted_at >= self.priced_from


async def watched(session: Session, account: str, symbol: str) -> Watched:
    sql = "SELECT * FROM positions WHERE account = %(account)s AND symbol = %(symbol)s"
    return Watched.model_validate(await session.row(sql, account=account, symbol=symbol) or {})


async def unexplained(session: Session) -> list[PriceJump]:
    rows = await session.rows(
        "SELECT account, symbol, jump FROM positions WHERE is_unexplained ORDER BY account, symbol"
    )
    return [PriceJump.of(r["account"], r["symbol"], Jump.model_validate(r["jump"])) for r in rows]


async def keep(
    tx: Transaction,
    whole: AccountSnapshot,
    marks: Marks,
    quotes: Mapping[str, Quote],
    instruments: Instruments,
) -> bool:
    """Says whether `whole` must be read again."""
    account, now = whole.book.account, tx.market_time()
    latest: dict[str, Decimal | None] = {}
    jumped, gone, restarted = {}, [], []
    for symbol, held in whole.book.holdings.items():
        if not held.position or not (mark := marks.get(symbol)):
            continue
        instrument, jump = instruments.find(symbol), held.jump_at(mark)
        is_share = instrument.asset_class == "equity"
        if not is_share or whole.specs[symbol] != spec_of(instrument) or not held.quoted_usd:
            if is_share or held.quoted_usd:
                latest[symbol] = mark if is_share else None
                restarted.append(symbol)
        elif jump and not held.jump:
            split = await _recent_split(tx, whole, symbol)
            jumped[symbol] = jump.model_copy(
                update={
                    "time": now,
                    "quoted_at": quotes[symbol].time,
                    "price": quotes[symbol].price,
                    "currency": instrument.currency,
                    "booked_split": split if split and jump.undoes(split) else None,
                }
            )
        elif held.jump:
            # This process may have yet to hear the quote that jumped.
            if not jump and quotes[symbol].time >= (held.jump.quoted_at or now):
                gone.append(symbol)
        elif distance(mark, held.quoted_usd) > _WORTH_A_WRITE:
            latest[symbol] = mark
    if not (latest or jumped or gone):
        return False
    await accounts.lock(tx, account)
    # A position that has changed meanwhile may have been split, and these prices not.
    await tx.execute(
        """UPDATE positions SET quoted_usd = seen.usd, quoted_since =
               CASE WHEN seen.symbol = ANY(%(restarted)s) THEN %(now)s ELSE quoted_since END
           FROM unnest(%(symbols)s::text[], %(marks)s::numeric[]) AS seen (symbol, usd)
           WHERE account = %(name)s AND positions.symbol = seen.symbol AND revision <= %(read)s""",
        name=account,
        read=whole.revision,
        now=now,
        restarted=restarted,
        symbols=list(latest),
        marks=list(latest.values()),
    )
    for symbol, jump in jumped.items():
        await _flag(tx, account, symbol, jump, whole.revision)
    await explain(tx, account, gone, "the price has come back", SYSTEM, is_real=False)
    return bool(jumped or gone or restarted)


async def _recent_split(tx: Transaction, whole: AccountSnapshot, symbol: str) -> Ratio | None:
    since = whole.book.priced_from.get(symbol)
    if not since or since < tx.market_time() - RECENT:
        return None
    row = await tx.row(
        """SELECT (entry ->> 'new')::numeric AS new, (entry ->> 'old')::numeric AS old FROM journal
           WHERE account = %(account)s AND symbol = %(symbol)s AND entry ->> 'type' = 'split'
           ORDER BY seq DESC LIMIT 1""",
        account=whole.book.account,
        symbol=symbol,
    )
    return Ratio(**row) if row else None


async def _flag(tx: Transaction, account: str, symbol: str, jump: Jump, revision: int) -> None:
    if await tx.execute(
        """WITH account AS (
               UPDATE accounts SET revision = revision + 1 WHERE name = %(name)s RETURNING revision)
           UPDATE positions SET jump = %(jump)s, is_unexplained = true, revision = account.revision
           FROM account
           WHERE account = %(name)s AND symbol = %(symbol)s AND positions.revision <= %(read)s""",
        name=account,
        symbol=symbol,
        jump=Json(jump),
        read=revision,
    ):
        told = PriceJump.of(account, symbol, jump)
        tx.record(None, PriceJumped(**dict(told)))
        notifications.queue(tx, JumpNotice(kind="jump", **dict(told)))


async def explain(
    tx: Transaction,
    account: str,
    symbols: Collection[str],
    why: str,
    actor: str,
    *,
    is_real: bool = True,
    seen_by: datetime | None = None,
) -> list[PriceJump]:
    """Those of these symbols' jumps that were unexplained. The account is locked.

    A jump that `is_real` counts as P&L from now on.
    """
    if not symbols:
        return []
    rows = await tx.rows(
        """WITH explained AS (
               UPDATE positions SET is_unexplained = false,
                   revision = (SELECT revision + 1 FROM accounts WHERE name = account),
                   quoted_usd = CASE WHEN %(is_real)s THEN (jump ->> 'after_usd')::numeric
                                     ELSE quoted_usd END,
                   jump = CASE WHEN %(is_real)s THEN jump END
               FROM (SELECT symbol AS name, jump AS was FROM positions
                     WHERE account = %(name)s AND is_unexplained) AS open
               WHERE account = %(name)s AND symbol = open.name AND symbol = ANY(%(symbols)s)
                 AND (was ->> 'quoted_at')::timestamptz <= coalesce(%(by)s::timestamptz, 'infinity')
                 -- A snapshot that agrees with a booked split does not make its old price real.
                 AND (%(by)s::timestamptz IS NULL OR was ->> 'booked_split' IS NULL)
               RETURNING symbol, was
           ), account AS (
               UPDATE accounts SET revision = revision + 1
               WHERE name = %(name)s AND EXISTS (SELECT FROM explained))
           TABLE explained""",
        name=account,
        symbols=list(symbols),
        is_real=is_real,
        by=seen_by,
    )
    for row in rows:
        tx.record(None, JumpExplained(account=account, symbol=row["symbol"], why=why), actor)
    return [PriceJump.of(account, row["symbol"], Jump.model_validate(row["was"])) for row in rows]


async def explain_by_snapshot(
    tx: Transaction, account: str, symbols: Collection[str], time: datetime, actor: str
) -> None:
    """The broker had as many of these as we do at that time, so no earlier jump was a split."""
    why = "a later snapshot agrees on the quantity"
    await explain(tx, account, symbols, why, actor, seen_by=time)
