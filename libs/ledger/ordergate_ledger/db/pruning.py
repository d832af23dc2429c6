"""Working state that guards nothing any more."""

from datetime import datetime

from ordergate_ledger.db.database import Session
from ordergate_ledger.orders.orders import WORKING

_BATCH = 1000
# Each margin is far longer than its row can matter, or than a frozen worker could be late.
_OBSOLETE = {
    "sign_ins": "expires_at < now()",
    "rate_uses": "at < now() - interval '1 hour'",
    "webhook_receipts": "seen_at < now() - interval '1 hour'",
    "plan_leases": """held_until < now() - interval '1 hour'
        AND (SELECT ended_at IS NOT NULL FROM runs WHERE id = run_id)""",
    # An order that has ended can be notified again only while a halt lists it.
    "order_troubles": f"""told_at < now() - interval '1 day'
        AND order_id NOT IN (SELECT order_id FROM orders WHERE {WORKING})
        AND order_id NOT IN (SELECT unnest(order_ids) FROM halts)""",
    # Every service that starts reads all that the stream still holds. A key ends with its time.
    "control_messages": """substring(key FROM '^[^:]*:[0-9]+:(.*)')::timestamptz
        < %(oldest)s::timestamptz - interval '7 days'""",
}


async def prune(session: Session, oldest_control_message_at: datetime | None) -> int:
    """How many rows went, if more are waiting."""
    counts = [
        await session.execute(
            f"""DELETE FROM {table} WHERE ctid = ANY(ARRAY(
                    SELECT ctid FROM {table} WHERE {condition}
                    LIMIT {_BATCH} FOR UPDATE SKIP LOCKED))""",
            oldest=oldest_control_message_at,
        )
        for table, condition in _OBSOLETE.items()
    ]
    return sum(counts) if _BATCH in counts else 0
