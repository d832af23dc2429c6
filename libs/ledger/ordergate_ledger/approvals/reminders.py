"""A request with a deadline gets one reminder and one escalation, however often it opens."""

from typing import Literal

from ordergate_domain.events.approvals import Escalated, Reminded
from ordergate_ledger.db.database import Transaction
from ordergate_ledger.notifications import notifications
from ordergate_ledger.notifications.notifications import RequestNotice
from ordergate_ledger.runs.runs import Run

Step = Literal["reminded", "escalated"]
# Of the time from a request to its deadline. Two indexes have these very figures.
_SHARE_GONE: dict[Step, float] = {"reminded": 0.5, "escalated": 0.8}


async def lock_due(tx: Transaction, step: Step, limit: int) -> list[Run]:
    """The runs whose open requests are due this step, and have not had it."""
    # The request is locked too, so that Postgres looks again at one that a replica just marked.
    rows = await tx.rows(
        f"""SELECT runs.* FROM approvals JOIN runs ON runs.id = run_id
            WHERE approvals.status = 'pending' AND NOT {step} AND approvals.expires_at > now()
              AND timezone('UTC', requested_at) + (approvals.expires_at - requested_at)
                  * {_SHARE_GONE[step]} <= timezone('UTC', now())
            LIMIT %(limit)s FOR NO KEY UPDATE OF runs, approvals SKIP LOCKED""",
        limit=limit,
    )
    return [Run.model_validate(row) for row in rows]


async def remind(tx: Transaction, run: Run) -> None:
    await tx.execute("UPDATE approvals SET reminded = true WHERE run_id = %(id)s", id=run.id)
    tx.record(run.id, Reminded(detail="half the time to decide has gone"))
    notifications.queue(tx, RequestNotice(kind="reminded", run_id=run.id))


async def escalate(tx: Transaction, run: Run, owner: str | None) -> None:
    await tx.execute("UPDATE approvals SET escalated = true WHERE run_id = %(id)s", id=run.id)
    tx.record(run.id, Escalated(owner=owner, detail=f"to {owner or 'the desk'}"))
    notifications.queue(tx, RequestNotice(kind="escalated", run_id=run.id, owner=owner))
