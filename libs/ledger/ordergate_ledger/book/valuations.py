"""The prices that the ledger keeps: each holding's first of the day, and its last."""

from collections.abc import Mapping
from datetime import date
from decimal import Decimal

from psycopg.types.json import Jsonb

from ordergate_contracts.messages.quotes import Quote
from ordergate_domain.book.exposure import Book, Marks
from ordergate_ledger.book import accounts
from ordergate_ledger.db.database import Transaction

# A smaller move is not worth a write.
_NOTABLE_MOVE = Decimal("0.0005")


async def keep(
    tx: Transaction, book: Book, day: date, marks: Marks, quotes: Mapping[str, Quote]
) -> bool:
    """Says whether the day's opening or a position's cost was set, which `book` then lacks."""
    opening = book.opening
    held = {symbol: each for symbol, each in book.holdings.items() if each.position}
    wanted = opening.positions.keys() - opening.marks.keys() if opening else held.keys()
    first_marks = {symbol: marks[symbol] for symbol in wanted if symbol in marks}
    moved = [
        symbol
        for symbol, each in held.items()
        if (mark := marks.get(symbol))
        and (not each.cost or abs(mark - (each.carried_at_usd or 0)) > mark * _NOTABLE_MOVE)
    ]
    if opening and not first_marks and not moved:
        return False
    await accounts.lock(tx, book.account)
    # The day's loss is measured from this, so what it already holds never changes.
    await tx.execute(
        """INSERT INTO account_days VALUES (%(name)s, %(day)s, %(cash)s, %(held)s, %(marks)s)
           ON CONFLICT (account, day) DO UPDATE
           SET opening_marks = excluded.opening_marks || account_days.opening_marks""",
        name=book.account,
        day=day,
        cash=book.cash_usd,
        held=Jsonb({symbol: each.position for symbol, each in held.items()}),
        marks=Jsonb(first_marks),
    )
    # A position that the account opened with counts as bought at its first price.
    await tx.execute(
        """UPDATE positions SET last_mark_usd = seen.mark, cost_usd = coalesce(cost_usd, seen.mark),
                                cost_price = coalesce(cost_price, seen.price)
           FROM unnest(%(symbols)s::text[], %(marks)s::numeric[], %(prices)s::numeric[])
                AS seen (symbol, mark, price)
           WHERE account = %(name)s AND positions.symbol = seen.symbol""",
        name=book.account,
        symbols=moved,
        marks=[marks[symbol] for symbol in moved],
        prices=[quotes[symbol].price for symbol in moved],
    )
    return not opening or bool(first_marks) or any(not held[symbol].cost for symbol in moved)
