"""Ends the requests that nobody answered before their deadlines."""

from datetime import datetime

from ordergate_contracts.codes import Reason
from ordergate_ledger.db.database import Transaction
from ordergate_ledger.runs import endings
from ordergate_ledger.runs.runs import Run


async def lock_overdue(tx: Transaction, limit: int) -> list[Run]:
    """The runs whose requests are past their deadlines."""
    rows = await tx.rows(
        """SELECT runs.* FROM approvals JOIN runs ON runs.id = run_id
           WHERE approvals.status = 'pending' AND approvals.expires_at <= now()
             AND runs.status = 'awaiting_approval'
           LIMIT %(limit)s FOR NO KEY UPDATE OF runs SKIP LOCKED""",
        limit=limit,
    )
    return [Run.model_validate(row) for row in rows]


def expire(tx: Transaction, run: Run, now: datetime) -> None:
    endings.end_at(tx, run, now, Reason.HITL_SLA_EXPIRED, "nobody decided before the deadline")
