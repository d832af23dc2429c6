"""Changes that wait for their users, and the alerts that they set."""

from typing import Any, Literal

from fastapi import APIRouter, Request
from pydantic import Field

from ordergate_api.http.requests import Paging, Trader, Using, Viewer, documented_body, read_body
from ordergate_api.operations import confirmation_operations
from ordergate_api.operations.confirmation_operations import Outcome
from ordergate_api.views import visibility
from ordergate_api.views.run_views import Listing
from ordergate_contracts.messages.tools import Confirmation, ConfirmationStatus
from ordergate_contracts.models import Model, StrictModel
from ordergate_contracts.values import Name
from ordergate_ledger.chat import confirmations
from ordergate_ledger.notifications import alerts
from ordergate_ledger.notifications.alerts import Alert, AlertStatus

router = APIRouter(tags=["confirmations"])


class ConfirmationEdits(StrictModel):
    edits: dict[str, Any] = {}


class ConfirmationDecision(ConfirmationEdits):
    outcome: Outcome
    seen: str | None = Field(
        None,
        description="The summary that was shown. 409 if it lacks a warning that now applies, "
        "or if the price has moved more than 0.5% from it.",
    )


class CheckedConfirmation(Model):
    summary: str


class Dismissal(StrictModel):
    ids: list[Name] = Field(max_length=alerts.MAX_ACTIVE)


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
    "/confirmations/{confirmation_id}/check", openapi_extra=documented_body(ConfirmationEdits)
)
async def check_confirmation(
    confirmation_id: str, request: Request, context: Using, user: Trader
) -> CheckedConfirmation:
    """The summary that your own would have now, with these edits. Nothing changes."""
    edits = ConfirmationEdits.read(await read_body(request)).edits
    summary = await confirmation_operations.check(context, user, confirmation_id, edits)
    return CheckedConfirmation(summary=summary)


@router.post(
    "/confirmations/{confirmation_id}/decision", openapi_extra=documented_body(ConfirmationDecision)
)
async def decide_confirmation(
    confirmation_id: str, request: Request, context: Using, user: Trader
) -> Confirmation:
    """Confirm or decline your own. 409 if it is settled; any other refusal leaves it pending."""
    decision = ConfirmationDecision.read(await read_body(request))
    return await confirmation_operations.decide(
        context, user, confirmation_id, decision.outcome, decision.edits, decision.seen
    )


@router.get("/alerts")
async def list_alerts(
    context: Using, user: Viewer, page: Paging, status: AlertStatus | None = None
) -> Listing[Alert]:
    """Your own price and indicator alerts."""
    async with context.ledger.session() as session:
        items, cursor = await alerts.listed(session, page, user.name, status)
    return Listing(items=items, next=cursor)


@router.get("/alerts/unread")
async def list_unread_alerts(context: Using, user: Viewer) -> Listing[Alert]:
    """The first 50 of your own that have fired, and that you have yet to dismiss."""
    async with context.ledger.session() as session:
        return Listing(items=await alerts.unread(session, user.name), next=None)


@router.post("/alerts/dismiss", openapi_extra=documented_body(Dismissal))
async def dismiss_alerts(request: Request, context: Using, user: Trader) -> Listing[Alert]:
    """Mark the news of your own alerts as read, and give those still unread."""
    dismissal = Dismissal.read(await read_body(request))
    async with context.ledger.session() as session:
        await alerts.dismiss(session, user.name, dismissal.ids)
    return await list_unread_alerts(context, user)
