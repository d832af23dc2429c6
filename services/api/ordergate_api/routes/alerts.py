"""What users do to their own alerts directly, with no agent and so no card."""

from fastapi import APIRouter
from pydantic import Field

from ordergate_api.context import Context
from ordergate_api.http.requests import Body, Paging, Trader, Using, Viewer
from ordergate_api.views.run_views import Listing
from ordergate_contracts.config.accounts import PAPER_ACCOUNT
from ordergate_contracts.models import StrictModel
from ordergate_contracts.values import Amount, Name
from ordergate_domain.events.alerts import AlertChanged, AlertDeleted
from ordergate_domain.wording.card_words import require_seen
from ordergate_ledger.halts import halts
from ordergate_ledger.identity import rights
from ordergate_ledger.identity.users import User
from ordergate_ledger.notifications import alerts
from ordergate_ledger.notifications.alerts import Alert, AlertStatus, Condition
from ordergate_tools.alerts import alert_terms

router = APIRouter(tags=["confirmations"])


class Dismissal(StrictModel):
    ids: list[Name] = Field(max_length=alerts.MAX_ACTIVE)


class Terms(StrictModel):
    condition: Condition
    threshold: Amount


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


@router.post("/alerts/dismiss")
async def dismiss_alerts(
    context: Using, user: Trader, dismissal: Body[Dismissal]
) -> Listing[Alert]:
    """Mark the news of your own alerts as read, and give those still unread."""
    async with context.ledger.session() as session:
        await alerts.dismiss(session, user.name, dismissal.ids)
    return await list_unread_alerts(context, user)


async def read_alert(context: Context, user: User, alert_id: str) -> Alert:
    async with context.ledger.session() as session:
        return await alerts.own_active(session, user.name, alert_id)


async def check_alert(context: Context, user: User, alert_id: str, terms: Terms) -> str:
    """The summary of an alert under new terms. Nothing changes."""
    new = (await read_alert(context, user, alert_id)).model_copy(update=dict(terms))
    scope = context.toolbox.scope(user.name, PAPER_ACCOUNT)
    return f"Alert once {await alert_terms.changed(scope, new)}"


async def change_alert(
    context: Context, user: User, alert_id: str, terms: Terms, seen: str
) -> None:
    require_seen(await check_alert(context, user, alert_id, terms), seen)
    async with context.ledger.transaction() as tx:
        await halts.lock_shared(tx)
        alert = await alerts.own_active(tx, user.name, alert_id)
        await rights.require(tx, user.name, alert.agent, ["manage_alerts"])
        scope = context.toolbox.scope(user.name, PAPER_ACCOUNT)
        await alert_terms.refuse_if_halted(tx, scope, alert)
        await alerts.change(tx, alert.model_copy(update=dict(terms)))
        tx.record(None, AlertChanged(alert_id=alert.id), user.name)


async def delete_alerts(context: Context, user: User, alert_ids: list[str]) -> None:
    async with context.ledger.transaction() as tx:
        await alerts.delete(tx, found := await alerts.still_active(tx, user.name, alert_ids))
        for alert in found:
            tx.record(None, AlertDeleted(alert_id=alert.id), user.name)
