"""Reading and deciding requests for approval."""

from datetime import timedelta

from ordergate_api import visibility
from ordergate_api.context import Context
from ordergate_api.views import ApprovalView, approval_view
from ordergate_contracts.approvals import Decision, Submission
from ordergate_contracts.errors import quoted
from ordergate_contracts.proposals import Verdict
from ordergate_contracts.refusals import Answer, Problem
from ordergate_contracts.subjects import Subject
from ordergate_ledger import approvals, runs
from ordergate_ledger.users import User
from ordergate_runtime.faults import NotYet
from ordergate_runtime.masking import mask_text

_VALID_SECONDS = 6


async def read(context: Context, user: User, approval_id: str) -> ApprovalView:
    found = await context.lookups.approval(approval_id)
    if not found or not visibility.sees_agent(user, found[1].agent):
        raise Problem("not_found", f"there is no request for approval {quoted(approval_id)}")
    return approval_view(user, *found)


async def soonest(context: Context, user: User, limit: int) -> list[ApprovalView]:
    """The pending requests, nearest deadline first."""
    async with context.ledger.snapshot() as session:
        pending = await approvals.soonest(session, user.agents, limit)
        of_id = await runs.find_all(session, [approval.run_id for approval in pending])
    return [approval_view(user, approval, of_id[approval.run_id]) for approval in pending]


async def decide(
    context: Context, user: User, approval_id: str, decision: Decision
) -> ApprovalView:
    await _submit(context, user, approval_id, decision, only_check=False)
    return await read(context, user, approval_id)


async def check(context: Context, user: User, approval_id: str, decision: Decision) -> Verdict:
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
        answer = await context.process.bus.ask(
            Subject.APPROVALS_SUBMITTED, submission, Answer, _VALID_SECONDS + 1
        )
    except NotYet as error:
        detail = f"{error}. Read the request to see whether it is still open, then decide again"
        raise Problem("unavailable", detail) from None
    if refusal := answer.refusal:
        violations = [violation.as_json() for violation in refusal.violations]
        view = await read(context, user, approval_id)
        raise Problem(refusal.code, refusal.detail, violations=violations, approval=view.as_json())
    return answer
