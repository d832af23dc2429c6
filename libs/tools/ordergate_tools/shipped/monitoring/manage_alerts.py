"""Lists a user's alerts, changes an active one, or deletes some."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from ordergate_contracts.errors import BadInput
from ordergate_contracts.messages.tools import Confirmation
from ordergate_contracts.models import StrictModel
from ordergate_contracts.values import Amount, Name
from ordergate_domain.wording.card_words import deletions
from ordergate_ledger.db.database import Session, Transaction
from ordergate_ledger.db.paging import Page
from ordergate_ledger.notifications import alerts
from ordergate_ledger.notifications.alerts import Alert, Condition
from ordergate_tools.alerts import alert_terms
from ordergate_tools.base import Change, Scope, tool
from ordergate_tools.results import stamp

_FIRED_SHOWN = 10


class Arguments(StrictModel):
    action: Literal["list", "change", "delete"] = Field(description="What to do.")
    alert_id: Name | None = Field(None, description="For change and delete; list gives it.")
    alert_ids: list[Name] | None = Field(
        None, max_length=alerts.MAX_ACTIVE, description="To delete several, in place of alert_id."
    )
    condition: Condition | None = Field(None, description="For change: the new condition.")
    threshold: Amount | None = Field(None, description="For change: the new threshold.")

    @model_validator(mode="after")
    def _fits_its_action(self) -> Self:
        if self.alert_ids and (self.action != "delete" or self.alert_id):
            raise BadInput("only goes with the action 'delete', and no alert_id", ("alert_ids",))
        if self.action != "list" and not (self.alert_id or self.alert_ids):
            raise BadInput(f"is required to {self.action} an alert", ("alert_id",))
        given = [name for name in ("condition", "threshold") if getattr(self, name) is not None]
        if self.action == "change" and not given:
            raise BadInput("is required, unless there is a new condition", ("threshold",))
        if self.action != "change" and given:
            raise BadInput("only goes with the action 'change'", (given[0],))
        return self

    def applied_to(self, alert: Alert) -> Alert:
        terms = self.model_dump(include={"condition", "threshold"}, exclude_none=True)
        return alert.model_copy(update=terms)


@tool(Arguments, editable=("threshold",))
async def manage_alerts(scope: Scope, asked: Arguments) -> Change | dict[str, Any]:
    """List the user's alerts, or ask the user to confirm changing an active one or deleting some.
    List them to find the ids of those that the user means; never ask the user for an id.
    """
    if asked.action == "list":
        return await _listing(scope)
    async with scope.ledger.session() as session:
        named = await _named(session, scope, asked)
    if asked.action == "delete":
        left = {"alert_ids": [each.id for each in named]} if asked.alert_ids else {}
        return Change(deletions([each.when for each in named]), asked.model_copy(update=left))
    new = asked.applied_to(alert := named[0])
    after = await alert_terms.changed(scope, new)
    # Both terms are fixed here, so that the alert ends as the card says whatever came between.
    whole = asked.model_copy(update={"condition": new.condition, "threshold": new.threshold})
    return Change(f"Change the alert for when {alert.when} to {after}", whole)


async def _named(session: Session, scope: Scope, asked: Arguments) -> list[Alert]:
    if asked.alert_ids:
        return await alerts.still_active(session, scope.user, asked.alert_ids)
    return [await alerts.own_active(session, scope.user, asked.alert_id or "")]


async def _listing(scope: Scope) -> dict[str, Any]:
    async with scope.ledger.snapshot() as session:
        active, _ = await alerts.listed(session, Page(alerts.MAX_ACTIVE), scope.user, "active")
        fired, _ = await alerts.listed(session, Page(_FIRED_SHOWN), scope.user, "fired")
    return {"active": [_line(each) for each in active], "fired": [_line(each) for each in fired]}


def _line(alert: Alert) -> dict[str, str]:
    line = {
        "alert_id": alert.id,
        "when": alert.when,
        "agent": alert.agent,
        "problem": alert.problem and alert.problem[:200],
        "fired_at": alert.fired_at and stamp(alert.fired_at),
        "news": alert.news,
    }
    return {key: text for key, text in line.items() if text}


@manage_alerts.on_confirm
async def _apply(
    tx: Transaction, scope: Scope, asked: Arguments, _: Confirmation
) -> dict[str, Any]:
    alert, *_others = named = await _named(tx, scope, asked)
    if asked.action == "delete":
        await alerts.delete(tx, named)
    else:
        await alert_terms.refuse_if_halted(tx, scope, alert)
        budget = min(alert.max_cost_usd, alert_terms.budget_usd(scope))
        await alerts.change(tx, asked.applied_to(alert).model_copy(update={"max_cost_usd": budget}))
    return {"alert_ids": [each.id for each in named]} if asked.alert_ids else {"alert_id": alert.id}
