"""Requests for approval."""

from typing import Literal

from fastapi import APIRouter, Request

from ordergate_api.http.requests import Approver, Paging, Using, Viewer, documented_body, read_body
from ordergate_api.operations import approval_operations
from ordergate_api.views.run_views import ApprovalView, Listing, approval_view
from ordergate_contracts.messages.approvals import ApprovalStatus, Decision
from ordergate_contracts.messages.verdicts import Verdict
from ordergate_ledger.approvals.approvals import Approval
from ordergate_ledger.db.paging import read_page
from ordergate_ledger.runs import runs

router = APIRouter(tags=["approvals"])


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
async def read_approval(approval_id: str, context: Using, user: Viewer) -> ApprovalView:
    return await approval_operations.read(context, user, approval_id)


@router.post("/approvals/{approval_id}/decision", openapi_extra=documented_body(Decision))
async def decide(
    approval_id: str, request: Request, context: Using, user: Approver
) -> ApprovalView:
    """Approve, edit or reject. 409 if it is settled or has changed; 422 for a blocked edit."""
    decision = Decision.read(await read_body(request))
    return await approval_operations.decide(context, user, approval_id, decision)


@router.post("/approvals/{approval_id}/check", openapi_extra=documented_body(Decision, "outcome"))
async def check(approval_id: str, request: Request, context: Using, user: Approver) -> Verdict:
    """The verdict on an edit or a subset, at the current prices. It decides nothing."""
    decision = Decision.read({"outcome": "approve"} | await read_body(request))
    return await approval_operations.check(context, user, approval_id, decision)
