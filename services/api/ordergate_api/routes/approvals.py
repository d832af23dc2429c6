"""Reading and deciding requests for approval."""

from datetime import timedelta
from typing import Literal

from fastapi import APIRouter, Request

from ordergate_api.context import Context
from ordergate_api.http.requests import (
    Approver,
    Body,
    Paging,
    Using,
    Viewer,
    documented_body,
    read_body,
)
from ordergate_api.views import visibility
from ordergate_api.views.run_views import ApprovalView, Listing, approval_view
from ordergate_contracts.errors import quoted
from ordergate_contracts.messages.approvals import ApprovalStatus, Decision, Submission
from ordergate_contracts.messages.refusals import Answer, Problem
from ordergate_contracts.messages.verdicts import Verdict
from ordergate_contracts.subjects import Subject
from ordergate_ledger.approvals import approvals
from ordergate_ledger.approvals.approvals import Approval
from ordergate_ledger.db.paging import read_page
from ordergate_ledger.identity.users import User
from ordergate_ledger.runs import runs
from ordergate_runtime.lifecycle import side_effects
from ordergate_runtime.lifecycle.transient_errors import TransientError
from ordergate_runtime.privacy.masking import mask_text

router = APIRouter(tags=["approvals"])

_VALID_SECONDS = 6


@router.get("/approvals")
async def list_approvals(
    context: Using, user: Viewer, page: Paging, status: Literal[ApprovalStatus, "all"] = "pending"
) -> Listing[ApprovalView]:
    async with context.ledger.snapshot() as session:
        wanted = None if status == "all" else status
        rows, cursor = await read_page(session, "approvals", page, user.agents, status=wanted)
        of_id = await runs.find_all(session, [row["run_id"] for row in rows])
    views = [
        approval_view(user, Approval.model_validate(row), of_id[row["run_id"]]) for row in rows
    ]
    return Listing(items=views, next=cursor)


@router.get("/approvals/{approval_id}")
async def read_approval(context: Using, user: Viewer, approval_id: str) -> ApprovalView:
    found = await context.lookups.approval(approval_id)
    if not found or not visibility.sees_agent(user, found[1].agent):
        raise _no_such_request(approval_id)
    return approval_view(user, *found)


async def soonest_approvals(context: Context, user: User, limit: int) -> list[ApprovalView]:
    """The pending requests, nearest deadline first."""
    async with context.ledger.snapshot() as session:
        pending = await approvals.soonest(session, user.agents, limit)
        of_id = await runs.find_all(session, [approval.run_id for approval in pending])
    return [approval_view(user, approval, of_id[approval.run_id]) for approval in pending]


@router.post("/approvals/{approval_id}/decision")
async def decide(
    context: Using, user: Approver, approval_id: str, decision: Body[Decision]
) -> ApprovalView:
    """Approve, edit or reject. 409 if it is settled or has changed; 422 for a blocked edit."""
    await _submit(context, user, approval_id, decision, only_check=False)
    side_effects.note()
    return await read_approval(context, user, approval_id)


@router.post("/approvals/{approval_id}/check", openapi_extra=documented_body(Decision, "outcome"))
async def check(approval_id: str, request: Request, context: Using, user: Approver) -> Verdict:
    """The verdict on an edit or a subset, at the current prices. It decides nothing."""
    decision = Decision.read({"outcome": "approve"} | await read_body(request))
    return await check_decision(context, user, approval_id, decision)


async def check_decision(
    context: Context, user: User, approval_id: str, decision: Decision
) -> Verdict:
    """What policy makes of an edit or a subset now. Nothing is decided or recorded."""
    answer = await _submit(context, user, approval_id, decision, only_check=True)
    if not answer.verdict:
        raise RuntimeError("hitl answered a check with no verdict")
    return answer.verdict


async def _submit(
    context: Context, user: User, approval_id: str, decision: Decision, *, only_check: bool
) -> Answer:
    if decision.reason:
        # Cut again, as a marker can be longer than what it masks.
        decision = decision.model_copy(update={"reason": mask_text(decision.reason)[0][:2000]})
    valid_until = await context.lookups.now() + timedelta(seconds=_VALID_SECONDS)
    submission = Submission(
        approval_id=approval_id,
        user=user.name,
        decision=decision,
        valid_until=valid_until,
        only_check=only_check,
    )
    try:
        answer = await context.process.bus.request(
            Subject.APPROVALS_SUBMITTED, submission, Answer, _VALID_SECONDS + 1
        )
    except TransientError as silence:
        if only_check:
            raise
        await _withdraw_unless_counted(context, submission, silence)
        return Answer()
    if refusal := answer.refusal:
        violations = [violation.as_json() for violation in refusal.violations]
        view = await read_approval(context, user, approval_id)
        raise Problem(refusal.code, refusal.detail, violations=violations, approval=view.as_json())
    return answer


async def _withdraw_unless_counted(
    context: Context, submission: Submission, silence: TransientError
) -> None:
    """The decision may still be on its way, or only its answer lost. The ledger says which."""
    try:
        async with context.ledger.transaction() as tx:
            locked, _ = await approvals.lock_runs(tx, [submission.approval_id], wait=True)
            if not locked:
                raise _no_such_request(submission.approval_id)
            approval, _ = locked[submission.approval_id]
            if approval.submissions.get(submission.id):
                return
            approvals.close_submission(tx, approval, submission.id, counted=False)
    except TransientError as error:
        detail = f"your decision may have counted, so read the request again ({silence}; {error})"
        raise Problem("outcome_unknown", detail) from None
    raise Problem("unavailable", f"your decision did not count, as {silence}. Decide again")


def _no_such_request(approval_id: str) -> Problem:
    return Problem("not_found", f"there is no request for approval {quoted(approval_id)}")
