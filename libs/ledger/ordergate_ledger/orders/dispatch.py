"""An order's way from the ledger to the stream."""

from typing import NamedTuple

from ordergate_contracts.messages.orders import OrderReport
from ordergate_ledger.db.database import Session, Transaction
from ordergate_ledger.db.paging import of_agents
from ordergate_ledger.orders import orders, reports
from ordergate_ledger.orders.orders import Order, orders_in_turn
from ordergate_ledger.recovery.restore_markers import NOT_REPLACED

_RETRY_SECONDS = 3
_DUE = f"""published_at IS NULL AND status IN ('queued', 'sent') AND expires_at > clock_timestamp()
    AND cancel_requested_at IS NULL AND NOT is_stop AND {NOT_REPLACED}
    AND (attempted_at IS NULL OR attempted_at < now() - interval '{_RETRY_SECONDS} seconds')"""


class Attempt(NamedTuple):
    order_id: str
    run_id: str
    account: str
    attempts: int
    assume_fill: bool
    traceparent: str | None
    body: str  # to be published as it is


async def any_due(session: Session) -> bool:
    return bool(await session.value(f"SELECT EXISTS (SELECT FROM orders WHERE {_DUE})"))


async def begin_attempts(
    session: Session, stream_id: str, limit: int, *, repeats: bool = True
) -> list[Attempt]:
    """Record an attempt at each order that is due.

    Only the stream that had the first attempt can drop a second as a duplicate.
    """
    rows = await session.rows(
        f"""UPDATE orders
            SET status = 'sent', attempts = attempts + 1, attempted_at = clock_timestamp(),
                stream_id = %(stream)s
            WHERE order_id = ANY(ARRAY(
                SELECT order_id FROM orders
                WHERE {_DUE} AND (attempts = 0 OR %(repeats)s AND stream_id = %(stream)s)
                ORDER BY seq LIMIT {limit:d} FOR UPDATE SKIP LOCKED))
            RETURNING seq, order_id, run_id, account, attempts, assume_fill, traceparent,
                      message::text AS body""",
        stream=stream_id,
        repeats=repeats,
    )
    rows.sort(key=lambda row: row["seq"])
    return [Attempt(*(row[name] for name in Attempt._fields)) for row in rows]


async def confirm(tx: Transaction, sent: list[Attempt]) -> None:
    """The stream has these orders."""
    for order in sent:
        tx.record(order.run_id, "order_sent", order_id=order.order_id, attempts=order.attempts)
    if assumed := [order.order_id for order in sent if order.assume_fill]:
        known = await orders.find_all(tx, assumed)
        fills = [(known[order_id], _in_full(known[order_id])) for order_id in assumed]
        await reports.apply_reports(tx, fills, actor="assumed")
    if others := [order.order_id for order in sent if not order.assume_fill]:
        await tx.execute(
            f"""UPDATE orders SET published_at = clock_timestamp()
                WHERE published_at IS NULL AND {orders_in_turn("order_id = ANY(%(ids)s)")}""",
            ids=others,
        )


def _in_full(order: Order) -> OrderReport:
    return OrderReport(
        order_id=order.order_id,
        status="filled",
        filled_quantity=order.message.quantity,
        average_price=order.message.reference_price,
    )


async def expire_unreported(tx: Transaction, limit: int) -> int:
    """Past its last moment, an order that never left has expired, and a silent one is unknown."""
    rows = await tx.rows(
        f"""UPDATE orders SET
               status = CASE status WHEN 'queued' THEN 'expired' ELSE 'uncertain' END,
               reason = CASE status WHEN 'queued' THEN 'not sent' ELSE 'not reported' END
                        || ' by its expires_at'
           WHERE order_id IN (SELECT order_id FROM orders
                              WHERE status IN ('queued', 'sent') AND expires_at <= now()
                                AND {NOT_REPLACED}
                              LIMIT %(limit)s FOR UPDATE SKIP LOCKED)
           RETURNING order_id, run_id, status, reason""",
        limit=limit,
    )
    for row in rows:
        kind = f"order_{row['status']}"
        tx.record(row["run_id"], kind, order_id=row["order_id"], why=row["reason"])
    return len(rows)


async def count_uncertain(session: Session, agents: list[str] | None) -> int:
    sql = f"SELECT count(*) FROM orders WHERE status = 'uncertain' AND {of_agents(agents)}"
    return int(await session.value(sql, agents=agents))
