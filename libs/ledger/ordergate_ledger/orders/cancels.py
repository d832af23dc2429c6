"""Stops orders: for certain if they have not left, and otherwise by asking whoever has them."""

from dataclasses import dataclass, field

from psycopg.rows import DictRow

from ordergate_contracts.codes import Reason
from ordergate_contracts.messages.halts import HaltRecord
from ordergate_contracts.messages.orders import Cancel, subjects_for
from ordergate_ledger.db.database import Session, Transaction
from ordergate_ledger.db.paging import of_agents
from ordergate_ledger.orders.orders import WORKING, Order, kept_reason, orders_in_turn


@dataclass(frozen=True)
class Cancels:
    cancelled: list[str] = field(default_factory=list)  # they had not left
    cancelling: list[str] = field(default_factory=list)  # the OMS is asked, and may yet fill them
    in_doubt: list[str] = field(default_factory=list)  # of those, the ones that may still arrive


async def for_halt(tx: Transaction, halt: HaltRecord) -> Cancels:
    """Protective stops are kept."""
    rows = await tx.rows(
        f"""SELECT order_id, account, symbol, message ->> 'agent' AS agent,
                   message ->> 'position_effect' AS effect
            FROM orders WHERE {WORKING} AND NOT is_stop"""
    )
    covered = [
        row["order_id"]
        for row in rows
        if halt.covers(row["account"], row["agent"], row["symbol"], row["effect"])
    ]
    return await request(tx, covered, Reason.KILL_SWITCH_ACTIVATED, halt.by, halt.reason)


async def request(
    tx: Transaction, order_ids: list[str], reason: str, actor: str, words: str = ""
) -> Cancels:
    """Those that have ended are left as they are. `words` explain a reason that is a code."""
    rows = await tx.rows(
        f"""UPDATE orders SET
                cancel_requested_at = coalesce(cancel_requested_at, clock_timestamp()),
                cancel_reason = coalesce(cancel_reason, %(explained)s),
                status = CASE WHEN attempts = 0 THEN 'cancelled'
                              WHEN published_at IS NULL THEN 'uncertain' ELSE status END,
                reason = CASE WHEN published_at IS NULL THEN %(reason)s ELSE reason END
            WHERE {WORKING} AND {orders_in_turn("order_id = ANY(%(ids)s)")}
            RETURNING seq, order_id, run_id, account, status, traceparent,
                published_at IS NULL OR status = 'uncertain' OR EXISTS (
                    SELECT FROM intents WHERE client_id = orders.order_id AND state = 'sending'
                ) AS in_doubt""",
        ids=order_ids,
        reason=str(reason),
        explained=kept_reason(f"{reason}: {words}") if words else str(reason),
    )
    done = Cancels()
    for row in sorted(rows, key=lambda row: row["seq"]):
        order_id, kind = row["order_id"], "order_cancel_requested"
        if row["status"] == "cancelled":
            done.cancelled.append(order_id)
            tx.record(row["run_id"], "order_cancelled", actor, order_id=order_id, why=reason)
            continue
        done.cancelling.append(order_id)
        if row["in_doubt"]:
            done.in_doubt.append(order_id)
        tx.record(row["run_id"], kind, actor, order_id=order_id, why=reason, status=row["status"])
        ask_oms(tx, row, reason)
    return done


def ask_oms(tx: Transaction, row: DictRow, reason: str) -> None:
    _, subject = subjects_for(row["account"])
    cancel = Cancel(order_id=row["order_id"], reason=reason)
    tx.queue(subject, cancel, headers={"traceparent": row["traceparent"]})


async def fail(tx: Transaction, order: Order, why: str, actor: str) -> None:
    """Record why an order was not cancelled, once however often that is said."""
    kept = kept_reason(f"not cancelled: {why}")
    if await tx.execute(
        """UPDATE orders SET reason = %(why)s
           WHERE order_id = %(id)s AND reason IS DISTINCT FROM %(why)s""",
        id=order.order_id,
        why=kept,
    ):
        tx.record(order.run_id, "order_not_cancelled", actor, order_id=order.order_id, why=kept)


async def outstanding(session: Session, agents: list[str] | None, limit: int) -> list[Order]:
    """The orders that were to be cancelled, and are still working."""
    rows = await session.rows(
        f"""SELECT * FROM orders WHERE {WORKING} AND cancel_requested_at IS NOT NULL
              AND {of_agents(agents)} ORDER BY seq LIMIT %(limit)s""",
        agents=agents,
        limit=limit,
    )
    return [Order.model_validate(row) for row in rows]
