"""How a run ends. Its row is locked, or new."""

from collections.abc import Sequence
from datetime import datetime
from functools import partial
from typing import Any

import structlog

from ordergate_contracts.codes import Reason
from ordergate_contracts.messages.approvals import ApprovalDecided
from ordergate_contracts.messages.verdicts import Verdict
from ordergate_contracts.states import LIVE, RunStatus, ending
from ordergate_contracts.subjects import Subject
from ordergate_contracts.users import SYSTEM
from ordergate_domain.events.runs import STOPPED_AS, RunCompleted
from ordergate_ledger.db.database import Transaction
from ordergate_ledger.runs import runs
from ordergate_ledger.runs.runs import Run, RunHead
from ordergate_runtime.observability.telemetry import past_span

log = structlog.get_logger()


def complete(tx: Transaction, run: Run, verdict: Verdict, detail: str, now: datetime) -> Run:
    _require_live(run)
    state = run.action_state if run.dry_run else "authorized"
    tx.record(run.id, RunCompleted(detail=detail))
    tx.afterwards(partial(_trace_end, run, "completed", None, detail))
    return runs.update(
        tx,
        run,
        status="completed",
        detail=detail,
        verdict=verdict,
        action_state=state,
        ended_at=now,
    )


async def end(tx: Transaction, run: Run, reason: Reason, detail: str, actor: str = SYSTEM) -> Run:
    return end_at(tx, run, await tx.now(), reason, detail, actor)


def end_at(
    tx: Transaction, run: Run, now: datetime, reason: Reason, detail: str, actor: str = SYSTEM
) -> Run:
    return run.model_copy(update=_end(tx, run, now, reason, detail, actor, logged=True))


async def end_all(
    tx: Transaction, live: Sequence[RunHead], reason: Reason, detail: str, actor: str
) -> None:
    if live:
        now = await tx.now()
        for run in live:
            _end(tx, run, now, reason, detail, actor, logged=len(live) == 1)


def _end(
    tx: Transaction,
    run: RunHead,
    now: datetime,
    reason: Reason,
    detail: str,
    actor: str,
    *,
    logged: bool,
) -> dict[str, Any]:
    """End a live run without orders, and close the request that it was waiting on."""
    _require_live(run)
    status = ending(reason)
    state = "denied" if status in ("blocked", "rejected") else "cancelled"
    if run.status == "awaiting_approval":
        closed_as = status if status in ("rejected", "expired") else "cancelled"
        decided = {"decided_by": actor, "decided_at": now, "reason": detail}
        tx.update("approvals", {"run_id": run.id}, status=closed_as, **decided)
        wake(tx, run)
    tx.record(run.id, STOPPED_AS[status](reason=reason, detail=detail), actor)
    tx.afterwards(partial(_trace_end, run, status, reason, detail, logged))
    ended = {"status": status, "reason": reason, "detail": detail, "action_state": state}
    tx.update("runs", {"id": run.id}, **ended, ended_at=now)
    return ended | {"ended_at": now}


def _require_live(run: RunHead) -> None:
    if run.status not in LIVE:
        raise RuntimeError(f"{run.id} has already ended")


def _trace_end(
    run: RunHead, status: RunStatus, reason: Reason | None, detail: str, logged: bool = True
) -> None:
    parent, agent = run.traceparent, run.agent
    past_span("run.end", parent, None, None, run.id, agent=agent, outcome=status, reason=reason)
    if logged:
        log.info(f"run {status}", run_id=run.id, traceparent=parent, agent=agent, detail=detail)


def wake(tx: Transaction, run: RunHead) -> None:
    """Its wait for a person is over."""
    headers = {"traceparent": run.traceparent}
    tx.queue(Subject.APPROVALS_DECIDED, ApprovalDecided(run_id=run.id), headers=headers)
