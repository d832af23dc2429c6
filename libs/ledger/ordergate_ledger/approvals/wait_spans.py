"""The wait for a person, as a span. Its times are the ledger's, so it outlasts any restart."""

from ordergate_ledger.db.database import Ledger
from ordergate_runtime.observability.telemetry import is_exporting, past_span


async def trace_wait(ledger: Ledger, run_id: str) -> None:
    """Call this once for each `approvals.decided`, which every end of a wait sends."""
    if not is_exporting():
        return
    async with ledger.session() as session:
        wait = await session.row(
            """SELECT traceparent, agent, reason, asked.at AS began, decided.at AS ended,
                      decided.kind AS outcome
               FROM runs
               JOIN events asked ON asked.run_id = id AND asked.kind = 'approval_requested'
               JOIN events decided ON decided.run_id = id AND decided.seq > asked.seq
                AND decided.kind IN ('approved', 'rejected', 'expired', 'cancelled')
               WHERE id = %(id)s ORDER BY asked.seq DESC, decided.seq LIMIT 1""",
            id=run_id,
        )
    if wait:
        past_span(
            "hitl.wait",
            wait["traceparent"],
            wait["began"],
            wait["ended"],
            run_id,
            agent=wait["agent"],
            outcome=wait["outcome"],
            reason=None if wait["outcome"] == "approved" else wait["reason"],
        )
