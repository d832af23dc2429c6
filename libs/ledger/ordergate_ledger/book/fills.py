"""Books fills and fees, which is what moves an account's positions and cash."""

from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal

from psycopg.types.json import Json

from ordergate_contracts.values import cents
from ordergate_domain.book.cost_basis import Fill
from ordergate_domain.orders.order import Order
from ordergate_ledger.book.accounts import cost_in
from ordergate_ledger.db.database import Transaction


async def _charge(tx: Transaction, name: str, fees_usd: Decimal) -> None:
    sql = "UPDATE accounts SET cash_usd = cash_usd - %(fees)s WHERE name = %(name)s"
    await tx.execute(sql, name=name, fees=fees_usd)


async def book_fills(tx: Transaction, name: str, fills: Sequence[tuple[str, Fill]]) -> None:
    """Move the positions and the cash by each symbol's fills, in turn. The account is locked."""
    rows = await tx.rows(
        "SELECT * FROM positions WHERE account = %(name)s AND symbol = ANY(%(symbols)s)",
        name=name,
        symbols=list({symbol for symbol, _ in fills}),
    )
    held, paid_usd = {row["symbol"]: row for row in rows}, Decimal(0)
    for symbol, fill in fills:
        row = held.get(symbol)
        position, cost = (row["quantity"], cost_in(row)) if row else (Decimal(0), None)
        new_cost = fill.cost_after(position, cost)
        paid_usd += cents(fill.paid_usd(position, cost))
        held[symbol] = {
            "account": name,
            "symbol": symbol,
            "quantity": position + fill.quantity,
            "last_mark_usd": fill.closing_usd(new_cost),
            "cost_usd": new_cost.usd,
            "cost_price": new_cost.price,
        }
    await tx.execute(
        """WITH paid AS (
               UPDATE accounts SET cash_usd = cash_usd - %(paid)s, revision = revision + 1
               WHERE name = %(name)s RETURNING revision)
           INSERT INTO positions
           SELECT account, symbol, quantity, last_mark_usd, cost_usd, cost_price, paid.revision
           FROM json_populate_recordset(NULL::positions, %(held)s), paid
           ON CONFLICT (account, symbol) DO UPDATE
           SET quantity = excluded.quantity, last_mark_usd = excluded.last_mark_usd,
               cost_usd = excluded.cost_usd, cost_price = excluded.cost_price,
               revision = excluded.revision""",
        name=name,
        paid=paid_usd,
        held=Json(list(held.values())),
    )


async def book_reports(tx: Transaction, changes: Sequence[tuple[Order, Order]]) -> None:
    """Each is an order before and after a report. Their accounts are locked."""
    by_account = defaultdict(list)
    for before, after in changes:
        by_account[after.message.account].append((before, after))
    for name, pairs in by_account.items():
        fills = [(new.message.symbol, fill) for old, new in pairs if (fill := new.fill_since(old))]
        if fills:
            await book_fills(tx, name, fills)
        if fees_usd := sum(new.fees_usd - old.fees_usd for old, new in pairs):
            await _charge(tx, name, fees_usd)
