"""The symbols that each user follows."""

from ordergate_contracts.errors import BadInput
from ordergate_ledger.db.database import Session, Transaction

MAX_SYMBOLS = 50


async def of_user(session: Session, user: str) -> list[str]:
    rows = await session.rows(
        'SELECT symbol FROM watchlists WHERE "user" = %(user)s ORDER BY symbol', user=user
    )
    return [row["symbol"] for row in rows]


def require_room(symbols: list[str]) -> None:
    if len(symbols) >= MAX_SYMBOLS:
        raise BadInput(f"the watchlist has {MAX_SYMBOLS} symbols, which is the limit; remove one")


async def add(tx: Transaction, user: str, symbol: str) -> None:
    await tx.execute("SELECT FROM users WHERE name = %(user)s FOR NO KEY UPDATE", user=user)
    if symbol not in (symbols := await of_user(tx, user)):
        require_room(symbols)
        await tx.execute(
            "INSERT INTO watchlists VALUES (%(user)s, %(symbol)s)", user=user, symbol=symbol
        )


async def remove(tx: Transaction, user: str, symbol: str) -> None:
    await tx.execute(
        'DELETE FROM watchlists WHERE "user" = %(user)s AND symbol = %(symbol)s',
        user=user,
        symbol=symbol,
    )
