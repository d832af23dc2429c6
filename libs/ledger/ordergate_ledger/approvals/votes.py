"""Takes a revoked user's votes off the requests that are still open."""

from ordergate_domain.events.approvals import VoteVoided
from ordergate_ledger.approvals import approvals
from ordergate_ledger.db.database import Transaction
from ordergate_ledger.halts import halts


async def void(tx: Transaction, user: str, actor: str) -> None:
    """A vote that is being cast meanwhile is left to release, which checks every voter."""
    rows = await tx.rows(
        "SELECT id FROM approvals WHERE status = 'pending' AND %(user)s = ANY(votes)", user=user
    )
    if not rows:
        return
    await halts.lock_shared(tx)  # a halt locks the same runs, in another order
    locked, _ = await approvals.lock_runs(tx, [row["id"] for row in rows], wait=True)
    for approval, run in locked.values():
        if approval.status == "pending" and user in approval.votes:
            others = [each for each in approval.votes if each != user]
            tx.update("approvals", {"run_id": run.id}, votes=others)
            tx.record(run.id, VoteVoided(detail=f"the token of {user} was revoked"), actor)
