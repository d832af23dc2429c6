"""Changes that wait for their users, and the alerts that they set."""

from typing import Any, Literal

from fastapi import APIRouter, Request

from ordergate_api import confirmation_operations, visibility
from ordergate_api.confirmation_operations import Outcome
from ordergate_api.requests import Paging, Trader, Using, Viewer, documented_body, read_body
from ordergate_api.views import Listing
from ordergate_contracts.models import StrictModel
from ordergate_contracts.tools import Confirmation, ConfirmationStatus
from ordergate_ledger import alerts, confirmations
from ordergate_ledger.alerts import Alert, AlertStatus

router = APIRouter(tags=["confirmations"])


class ConfirmationDecision(StrictModel):
    outcome: Outcome
    edits: dict[str, Any] = {}


@router.get("/confirmations")
async def list_confirmations(
    context: Using,
    user: Viewer,
    page: Paging,
    status: Literal[ConfirmationStatus, "all"] = "pending",
) -> Listing[Confirmation]:
    """Your own. An admin sees everyone's."""
    whose = None if user.role == "admin" else user.name
    async with context.ledger.session() as session:
        wanted = None if status == "all" else status
        items, cursor = await confirmations.listed(session, page, whose, wanted)
    return Listing(items=[visibility.card_for(user, each) for each in items], next=cursor)


@router.get("/confirmations/{confirmation_id}")
async def read_confirmation(confirmation_id: str, context: Using, user: Viewer) -> Confirmation:
    return await confirmation_operations.read(context, user, confirmation_id)


@router.post(
    "/confirmations/{confirmation_id}/decision", openapi_extra=documented_body(ConfirmationDecision)
)
async def decide_confirmation(
    confirmation_id: str, request: Request, context: Using, user: Trader
) -> Confirmation:
    """Confirm or decline your own. 409 if it is settled; any other refusal leaves it pending."""
    decision = ConfirmationDecision.read(await read_body(request))
    return await confirmation_operations.decide(
        context, user, confirmation_id, decision.outcome, decision.edits
    )


@router.get("/alerts")
async def list_alerts(
    context: Using, user: Viewer, page: Paging, status: AlertStatus | None = None
) -> Listing[Alert]:
    """Your own price and indicator alerts."""
    async with context.ledger.session() as session:
        items, cursor = await alerts.listed(session, page, user.name, status)
    return Listing(items=items, next=cursor)
