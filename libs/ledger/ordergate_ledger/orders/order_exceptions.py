"""Orders that a person should be told of. The ledger alone says so, whichever OMS has them."""

from ordergate_domain.orders.order import Order
from ordergate_ledger.db.database import Session, Transaction
from ordergate_ledger.notifications import notifications
from ordergate_ledger.notifications.notifications import ExceptionKind, OrderNotice
from ordergate_ledger.orders.orders import WORKING

_CONDITIONS: dict[ExceptionKind, str] = {
    "uncertain": "status = 'uncertain'",
    "not_cancelled": f"{WORKING} AND cancel_requested_at IS NOT NULL",
    "filled_first": """status = 'filled'
        AND order_id = ANY(ARRAY(SELECT unnest(order_ids) FROM halts WHERE in_force))""",
    "stop_held": "status = 'scheduled' AND replaces IS NOT NULL AND parent_id IS NOT NULL",
}
_BATCH = 1000


async def try_lock(tx: Transaction) -> bool:
    """False while another replica is looking."""
    sql = "SELECT pg_try_advisory_xact_lock(hashtextextended('ordergate.order_exceptions', 0))"
    return bool(await tx.value(sql))


async def queue_notice(
    tx: Transaction, kind: ExceptionKind, after_seconds: float, quiet_seconds: float
) -> int:
    """Queue one notice for all that have been so for that long, unless one has just gone."""
    rows = await tx.rows(
        f"""WITH troubled AS (SELECT order_id FROM orders WHERE {_CONDITIONS[kind]}),
            untold AS (
                SELECT *, order_id IN (TABLE troubled) AS lasts FROM order_troubles
                WHERE trouble = %(trouble)s AND told_at IS NULL),
            passed AS (
                DELETE FROM order_troubles WHERE trouble = %(trouble)s
                  AND order_id IN (SELECT order_id FROM untold WHERE NOT lasts)),
            seen AS (
                INSERT INTO order_troubles SELECT %(trouble)s, order_id FROM troubled
                ON CONFLICT DO NOTHING)
            UPDATE order_troubles SET told_at = now()
            WHERE trouble = %(trouble)s AND order_id IN (
                SELECT order_id FROM untold
                WHERE lasts AND seen_at <= now() - make_interval(secs => %(after)s) LIMIT {_BATCH}
            ) AND NOT EXISTS (
                SELECT FROM order_troubles
                WHERE trouble = %(trouble)s AND told_at > now() - make_interval(secs => %(quiet)s))
            RETURNING order_id""",
        trouble=kind,
        after=after_seconds,
        quiet=quiet_seconds,
    )
    if order_ids := [row["order_id"] for row in rows]:
        notifications.queue(tx, OrderNotice(kind=kind, order_ids=order_ids))
    return len(order_ids)


async def still_affected(session: Session, notice: OrderNotice) -> list[Order]:
    """Those of its orders that the news is still true of. A fill stays true after a resume."""
    condition = "true" if notice.kind == "filled_first" else _CONDITIONS.get(notice.kind, "true")
    rows = await session.rows(
        f"SELECT * FROM orders WHERE order_id = ANY(%(ids)s) AND {condition} ORDER BY seq",
        ids=notice.order_ids,
    )
    return [Order.model_validate(row) for row in rows]
