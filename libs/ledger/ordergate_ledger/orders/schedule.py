"""Orders from their authorisation until the relay may send them: at once, or at their time."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Any

from ordergate_contracts.messages.actions import Action
from ordergate_contracts.messages.orders import ApprovedAction
from ordergate_contracts.messages.verdicts import Verdict
from ordergate_contracts.users import SYSTEM
from ordergate_domain.risk.proposals import Proposal
from ordergate_ledger.book.accounts import AccountSnapshot
from ordergate_ledger.db.database import Session, Transaction
from ordergate_ledger.orders.orders import Order, kept_reason
from ordergate_runtime.observability.telemetry import traceparent

_TERMS = (
    "order_id",
    "run_id",
    "action_id",
    "account",
    "symbol",
    "side",
    "quantity",
)
_RETRY_SECONDS = 2
# Until an order is queued, `attempted_at` is when it was last taken up to be checked.
_DUE = f"""status = 'scheduled' AND not_before <= %(now)s
    AND (attempted_at IS NULL OR attempted_at < now() - interval '{_RETRY_SECONDS} seconds')"""


@dataclass(frozen=True)
class Release:
    """An order's message, and what it uses of its account's limits."""

    message: ApprovedAction
    action: Action
    opening_quantity: Decimal
    day: date

    def columns(self) -> dict[str, Any]:
        """Those that a scheduled order gets anew when it leaves."""
        return {
            "message": self.message,
            "stop_order_id": self.message.stop_order_id,
            "released_at": self.message.released_at,
            "expires_at": self.message.expires_at,
            "point_value_usd": self.action.point_value_usd,
            "unit_value_usd": self.action.unit_value_usd,
            "opening_quantity": self.opening_quantity,
            "day": self.day,
        }

    @property
    def opening_usd(self) -> Decimal:
        return self.opening_quantity * (self.action.unit_value_usd or 0)


class Releases:
    """The orders that one transaction authorises for a locked account."""

    def __init__(self, tx: Transaction, standing: AccountSnapshot, *, assume_fill: bool) -> None:
        self._tx = tx
        self._account = standing.book.account
        self._assume_fill = assume_fill
        self._tally = standing.orders_released
        self._usd = standing.released_usd

    def add(self, release: Release, waits_until: datetime | None) -> None:
        """Authorise an order. It counts against the limits from here on."""
        order, tx, waits = release.message, self._tx, waits_until is not None
        self._usd += release.opening_usd
        tx.update(
            "account_days", {"account": order.account, "day": release.day}, released_usd=self._usd
        )
        tx.insert(
            "orders",
            **{name: getattr(order, name) for name in _TERMS},
            **release.columns(),
            not_before=waits_until or release.action.not_before,
            assume_fill=self._assume_fill,
            traceparent=traceparent(),
            status="scheduled" if waits else "queued",
            tally=None if waits else self._count(),
        )
        if waits:
            when = {"order_id": order.order_id, "not_before": waits_until}
            tx.record(order.run_id, "order_scheduled", SYSTEM, order=order, **when)
        else:
            tx.record(order.run_id, "order_authorized", order=order)

    async def queue(self, release: Release) -> None:
        """Hand a locked, scheduled order to the relay. It now counts on this day, at this price."""
        order, tx = release.message, self._tx
        await tx.execute(
            """UPDATE account_days
               SET released_usd = released_usd - opening_quantity * unit_value_usd
               FROM orders WHERE order_id = %(id)s
                 AND (account_days.account, account_days.day) = (orders.account, orders.day)""",
            id=order.order_id,
        )
        await tx.execute(
            """UPDATE account_days SET released_usd = released_usd + %(usd)s
               WHERE account = %(account)s AND day = %(day)s""",
            account=order.account,
            day=release.day,
            usd=release.opening_usd,
        )
        tx.update(
            "orders",
            {"order_id": order.order_id},
            **release.columns(),
            assume_fill=self._assume_fill,
            status="queued",
            tally=self._count(),
            attempted_at=None,
            reason=None,
        )
        tx.record(order.run_id, "order_authorized", order=order)

    def _count(self) -> int:
        self._tally += 1
        self._tx.update("accounts", {"name": self._account}, orders_released=self._tally)
        return self._tally


async def claim_due(
    session: Session, market_time: datetime, but_runs: list[str], limit: int
) -> list[Order]:
    """The next due order of each run. One that was tried in vain goes to the back of the line."""
    rows = await session.rows(
        f"""WITH heads AS (
                SELECT DISTINCT ON (run_id) order_id FROM orders
                WHERE {_DUE} AND run_id <> ALL(%(runs)s)
                ORDER BY run_id, attempted_at NULLS FIRST, not_before, seq)
            UPDATE orders SET attempted_at = clock_timestamp() WHERE order_id IN (
                SELECT order_id FROM orders WHERE order_id IN (TABLE heads) AND {_DUE}
                ORDER BY attempted_at NULLS FIRST, not_before, seq
                LIMIT %(limit)s FOR NO KEY UPDATE SKIP LOCKED)
            RETURNING *""",
        now=market_time,
        runs=but_runs,
        limit=limit,
    )
    return [Order.model_validate(row) for row in rows]


def record_check(tx: Transaction, order: Order, proposal: Proposal, verdict: Verdict) -> None:
    kept = {"actions", "book", "quotes", "price_problems", "market_time", "seen_prices"}
    basis = proposal.model_dump(mode="json", include=kept, exclude_defaults=True)
    tx.record(order.run_id, "order_checked", order_id=order.order_id, verdict=verdict, **basis)


async def refuse(tx: Transaction, order: Order, why: str) -> None:
    """End a locked, scheduled order, which frees what it had reserved."""
    sql = "UPDATE orders SET status = 'cancelled', reason = %(why)s WHERE order_id = %(id)s"
    await tx.execute(sql, id=order.order_id, why=kept_reason(why))
    tx.record(order.run_id, "order_cancelled", order_id=order.order_id, why=kept_reason(why))


async def note_delay(session: Session, order: Order, why: str) -> None:
    await session.execute(
        "UPDATE orders SET reason = %(why)s WHERE order_id = %(id)s AND status = 'scheduled'",
        id=order.order_id,
        why=kept_reason(why),
    )


async def expire_late(
    tx: Transaction, market_time: datetime, max_wait_seconds: float, limit: int
) -> int:
    """By either clock, as a restart can move the market's. So an outage never ends in a burst."""
    rows = await tx.rows(
        """UPDATE orders SET status = 'expired', reason = CASE
               WHEN (SELECT expires_at FROM runs WHERE id = run_id) <= now()
               THEN 'signal_expired: the signal''s expires_at passed before it left'
               ELSE 'waited_too_long: it could not leave at its time'
                    || coalesce(', as ' || reason, '') END
           WHERE order_id IN (
               SELECT order_id FROM orders
               WHERE status = 'scheduled' AND (expires_at <= now() OR not_before < %(earliest)s)
               LIMIT %(limit)s FOR NO KEY UPDATE SKIP LOCKED)
           RETURNING seq, order_id, run_id, reason""",
        earliest=market_time - timedelta(seconds=max_wait_seconds),
        limit=limit,
    )
    for row in sorted(rows, key=lambda row: row["seq"]):
        tx.record(row["run_id"], "order_expired", order_id=row["order_id"], why=row["reason"])
    return len(rows)


async def waiting(session: Session, run_id: str) -> list[str]:
    """The ids of a run's scheduled orders. None leaves while the run is locked."""
    sql = "SELECT order_id FROM orders WHERE run_id = %(run)s AND status = 'scheduled'"
    return [row["order_id"] for row in await session.rows(sql, run=run_id)]


async def standing(session: Session, run_id: str) -> set[str]:
    """The ids of a run's actions that have traded, or still may."""
    rows = await session.rows(
        """SELECT action_id FROM orders WHERE run_id = %(run)s AND NOT is_stop
             AND (status NOT IN ('cancelled', 'rejected', 'expired') OR filled_quantity > 0)""",
        run=run_id,
    )
    return {row["action_id"] for row in rows}
