"""An order's row."""

from collections import defaultdict
from decimal import Decimal

from ordergate_contracts.json_text import storable
from ordergate_contracts.messages.orders import ApprovedAction, OrderStatus
from ordergate_contracts.models import Model
from ordergate_contracts.values import Number, Time
from ordergate_domain.book.fills import Fill, is_foreign_pair
from ordergate_ledger.db.database import Session, Transaction
from ordergate_ledger.db.paging import of_agents
from ordergate_runtime.privacy.masking import mask_text

# Whatever counts against the limits. An index has these very words.
WORKING = "status IN ('scheduled', 'queued', 'sent', 'accepted', 'partially_filled', 'uncertain')"
_MAX_REASON_LENGTH = 500


class Order(Model):
    order_id: str
    run_id: str
    is_stop: bool
    message: ApprovedAction
    point_value_usd: Number
    opening_quantity: Number
    assume_fill: bool
    traceparent: str | None
    status: OrderStatus
    attempts: int
    published_at: Time | None
    not_before: Time | None
    cancel_requested_at: Time | None
    cancel_reason: str | None = None
    ended_at: Time | None = None
    filled_quantity: Number
    average_price: Number | None
    fees_usd: Number
    reason: str | None

    @property
    def unfilled(self) -> Decimal:
        return self.message.quantity - self.filled_quantity

    def further_fill(self, filled: Decimal, average_price: Decimal) -> Fill:
        """What has traded since the last report, from the new totals."""
        terms, more = self.message, filled - self.filled_quantity
        price = (filled * average_price - self.filled_quantity * (self.average_price or 0)) / more
        point_usd = self.point_value_usd
        if terms.symbol == f"USD/{terms.currency}":
            # Its own price is the exchange rate, so it cannot be nothing, whatever was reported.
            price = price if price > 0 else average_price
            point_usd = point_usd * terms.reference_price / price
        foreign = is_foreign_pair(terms.asset_class, terms.currency)
        return Fill(more if terms.side == "buy" else -more, price, point_usd, foreign)


def orders_in_turn(condition: str) -> str:
    """A condition for an UPDATE. Whoever locks several orders does so oldest first."""
    return f"""order_id = ANY(ARRAY(
        SELECT order_id FROM orders WHERE {condition} ORDER BY seq FOR NO KEY UPDATE))"""


async def find(session: Session, order_id: str) -> Order | None:
    """The order with this id, or else the one whose stop has it."""
    row = await session.row(
        """SELECT * FROM orders WHERE order_id = %(id)s
           UNION ALL SELECT * FROM orders WHERE stop_order_id = %(id)s
           ORDER BY is_stop DESC LIMIT 1""",
        id=order_id,
    )
    return Order.model_validate(row) if row else None


async def lock(tx: Transaction, order_id: str) -> Order:
    sql = "SELECT * FROM orders WHERE order_id = %(id)s FOR NO KEY UPDATE"
    return Order.model_validate(await tx.row(sql, id=order_id))


async def of_runs(session: Session, run_ids: list[str]) -> dict[str, list[Order]]:
    rows = await session.rows(
        "SELECT * FROM orders WHERE run_id = ANY(%(ids)s) ORDER BY seq", ids=run_ids
    )
    orders = defaultdict(list)
    for row in rows:
        orders[row["run_id"]].append(Order.model_validate(row))
    return orders


async def find_all(session: Session, order_ids: list[str]) -> dict[str, Order]:
    """As `find` for each. Those that are unknown are left out."""
    sql = "SELECT * FROM orders WHERE order_id = ANY(%(ids)s)"
    found = {r["order_id"]: Order.model_validate(r) for r in await session.rows(sql, ids=order_ids)}
    for order_id in order_ids:
        if order_id not in found and (parent := await find(session, order_id)):
            found[order_id] = parent
    return found


def kept_reason(reason: str | None) -> str | None:
    return storable(mask_text(reason)[0])[:_MAX_REASON_LENGTH] if reason else None


async def working(
    session: Session, account: str, agents: list[str] | None, limit: int
) -> list[Order]:
    rows = await session.rows(
        f"""SELECT * FROM orders WHERE account = %(account)s AND {WORKING} AND {of_agents(agents)}
           ORDER BY status <> 'uncertain', seq DESC LIMIT %(limit)s""",
        agents=agents,
        account=account,
        limit=limit,
    )
    return [Order.model_validate(row) for row in rows]
