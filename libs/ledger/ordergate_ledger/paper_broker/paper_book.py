"""The paper broker's own book. Whoever changes it holds `lock`, and no lock of the ledger's."""

from decimal import Decimal

from psycopg.types.json import Json

from ordergate_contracts.messages.orders import ENDED, OrderReport, ReportStatus
from ordergate_contracts.models import Model
from ordergate_contracts.values import Number, Time
from ordergate_domain.orders.ticket import Ticket
from ordergate_ledger.db.database import Session, Transaction


class PaperOrder(Model):
    """Its times are on the market clock."""

    ticket: Ticket
    placed_at: Time
    ends_at: Time | None = None
    status: ReportStatus = "accepted"
    filled_quantity: Number = Decimal(0)
    average_price: Number | None = None
    fees_usd: Number = Decimal(0)
    filled_at: Time | None = None  # of its latest fill
    reason: str | None = None

    @property
    def unfilled(self) -> Decimal:
        return self.ticket.quantity - self.filled_quantity

    @property
    def is_open(self) -> bool:
        return self.status not in ENDED

    def ended(self, status: ReportStatus, reason: str | None = None) -> "PaperOrder":
        return self.model_copy(update={"status": status, "reason": reason})

    def report(self) -> OrderReport:
        return OrderReport(
            order_id=self.ticket.client_id,
            status=self.status,
            filled_quantity=self.filled_quantity,
            average_price=self.average_price,
            fees_usd=self.fees_usd,
            reason=self.reason,
        )


async def open_once(session: Session, account: str) -> None:
    """From the ledger's account. One statement, so that cash and positions are of one moment."""
    await session.execute(
        """WITH opened AS (
               INSERT INTO paper_accounts SELECT account, amount FROM cash
               WHERE account = %(a)s AND currency = 'USD'
               ON CONFLICT DO NOTHING RETURNING account)
           INSERT INTO paper_positions
           SELECT account, symbol, quantity
           FROM positions JOIN opened USING (account) WHERE quantity <> 0""",
        a=account,
    )


async def lock(tx: Transaction, account: str) -> None:
    sql = "SELECT FROM paper_accounts WHERE account = %(account)s FOR NO KEY UPDATE"
    await tx.execute(sql, account=account)


async def positions(session: Session, account: str) -> dict[str, Decimal]:
    sql = "SELECT symbol, quantity FROM paper_positions WHERE account = %(a)s AND quantity <> 0"
    return {row["symbol"]: row["quantity"] for row in await session.rows(sql, a=account)}


async def find(session: Session, account: str, client_id: str) -> PaperOrder | None:
    sql = "SELECT * FROM paper_orders WHERE account = %(account)s AND client_id = %(id)s"
    row = await session.row(sql, account=account, id=client_id)
    return PaperOrder.model_validate(row) if row else None


async def open_orders(
    session: Session, account: str, symbol: str | None = None
) -> list[PaperOrder]:
    """Oldest first."""
    rows = await session.rows(
        """SELECT * FROM paper_orders
           WHERE account = %(account)s AND status IN ('accepted', 'partially_filled')
             AND (%(symbol)s::text IS NULL OR ticket ->> 'symbol' = %(symbol)s)
           ORDER BY seq""",
        account=account,
        symbol=symbol,
    )
    return [PaperOrder.model_validate(row) for row in rows]


async def store(tx: Transaction, account: str, order: PaperOrder) -> None:
    await tx.execute(
        """INSERT INTO paper_orders (account, client_id, ticket, placed_at, ends_at, status,
               filled_quantity, average_price, fees_usd, filled_at, reason)
           VALUES (%(account)s, %(id)s, %(ticket)s, %(placed_at)s, %(ends_at)s, %(status)s,
               %(filled_quantity)s, %(average_price)s, %(fees_usd)s, %(filled_at)s, %(reason)s)
           ON CONFLICT (account, client_id) DO UPDATE
           SET (status, filled_quantity, average_price, fees_usd, filled_at, reason)
               = (excluded.status, excluded.filled_quantity, excluded.average_price,
                  excluded.fees_usd, excluded.filled_at, excluded.reason)""",
        **dict(order) | {"ticket": Json(order.ticket)},
        account=account,
        id=order.ticket.client_id,
    )


async def book_fill(
    tx: Transaction, account: str, symbol: str, quantity: Decimal, paid_usd: Decimal
) -> None:
    await tx.execute(
        """WITH paid AS (
               UPDATE paper_accounts SET cash_usd = cash_usd - %(paid)s WHERE account = %(account)s)
           INSERT INTO paper_positions VALUES (%(account)s, %(symbol)s, %(more)s)
           ON CONFLICT (account, symbol)
           DO UPDATE SET quantity = paper_positions.quantity + %(more)s""",
        account=account,
        symbol=symbol,
        more=quantity,
        paid=paid_usd,
    )
