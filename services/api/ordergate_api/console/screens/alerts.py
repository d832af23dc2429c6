"""One's own alerts: listing, editing and deleting them, and dismissing their news."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from ordergate_api.console.pages import go_to, render_alone
from ordergate_api.console.screens.chat import chat_screen
from ordergate_api.console.visits import Trading
from ordergate_api.http.requests import Paging
from ordergate_api.routes.alerts import Terms, change_alert, check_alert, delete_alerts, read_alert
from ordergate_contracts.errors import BadInput
from ordergate_contracts.messages.refusals import Problem
from ordergate_contracts.values import Name
from ordergate_ledger.db.paging import Page
from ordergate_ledger.notifications import alerts
from ordergate_runtime.lifecycle.transient_errors import TransientError

router = APIRouter(prefix="/alerts")

# Those that were on the page, so that one that has come since is left alone.
Shown = Annotated[list[Name], Query(alias="id", max_length=alerts.MAX_ACTIVE)]


@router.get("")
async def listing(visit: Trading, page: Paging) -> Response:
    async with visit.context.ledger.snapshot() as session:
        active, _ = await alerts.listed(session, Page(alerts.MAX_ACTIVE), visit.user.name, "active")
        fired, older = await alerts.listed(session, page, visit.user.name, "fired")
    return await chat_screen(visit, "alerts", active=active[::-1], fired=fired, older=older)


@router.post("/delete")
async def delete(visit: Trading, shown: Shown) -> Response:
    await delete_alerts(visit.context, visit.user, shown)
    return go_to("/console/alerts")


@router.post("/dismiss")
async def dismiss(visit: Trading, shown: Shown) -> Response:
    async with visit.context.ledger.session() as session:
        await alerts.dismiss(session, visit.user.name, shown)
    return go_to(visit.form.text("back"))


@router.get("/{alert_id}")
async def edit(visit: Trading, alert_id: Name) -> Response:
    try:
        alert = await read_alert(visit.context, visit.user, alert_id)
    except Problem as gone:
        return await chat_screen(visit, "alert_edit", alert=None, gone=str(gone))
    terms = Terms(condition=alert.condition, threshold=alert.threshold)
    try:
        summary = await check_alert(visit.context, visit.user, alert.id, terms)
    except (BadInput, TransientError):  # it cannot be read just now, which the list says
        summary = f"Alert once when {alert.when}"
    return await chat_screen(visit, "alert_edit", alert=alert, summary=summary)


@router.post("/{alert_id}/check")
async def check(visit: Trading, alert_id: Name) -> Response:
    summary = await check_alert(visit.context, visit.user, alert_id, _terms(visit))
    return render_alone("chat_summary", summary=summary)


@router.post("/{alert_id}")
async def change(visit: Trading, alert_id: Name) -> Response:
    seen = visit.form.text("seen")
    await change_alert(visit.context, visit.user, alert_id, _terms(visit), seen)
    return go_to("/console/alerts")


def _terms(visit: Trading) -> Terms:
    form = visit.form
    return Terms.read({"condition": form.text("condition"), "threshold": form.number("threshold")})
