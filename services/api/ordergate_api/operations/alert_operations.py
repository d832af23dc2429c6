"""What users do to their own alerts directly, with no agent and so no card."""

from ordergate_api.context import Context
from ordergate_contracts.config.accounts import PAPER_ACCOUNT
from ordergate_contracts.models import StrictModel
from ordergate_contracts.values import Amount
from ordergate_domain.events.alerts import AlertChanged, AlertDeleted
from ordergate_domain.wording.card_words import require_seen
from ordergate_ledger.halts import halts
from ordergate_ledger.identity import rights
from ordergate_ledger.identity.users import User
from ordergate_ledger.notifications import alerts
from ordergate_ledger.notifications.alerts import Alert, Condition
from ordergate_tools.alerts import alert_terms


class Terms(StrictModel):
    condition: Condition
    threshold: Amount


async def read(context: Context, user: User, alert_id: str) -> Alert:
    async with context.ledger.session() as session:
        return await alerts.own_active(session, user.name, alert_id)


async def check(context: Context, user: User, alert_id: str, terms: Terms) -> str:
    """The summary of an alert under new terms. Nothing changes."""
    new = (await read(context, user, alert_id)).model_copy(update=dict(terms))
    scope = context.toolbox.scope(user.name, PAPER_ACCOUNT)
    return f"Alert once {await alert_terms.changed(scope, new)}"


async def change(context: Context, user: User, alert_id: str, terms: Terms, seen: str) -> None:
    require_seen(await check(context, user, alert_id, terms), seen)
    async with context.ledger.transaction() as tx:
        await halts.hold(tx)
        alert = await alerts.own_active(tx, user.name, alert_id)
        await rights.require(tx, user.name, alert.agent, ["manage_alerts"])
        scope = context.toolbox.scope(user.name, PAPER_ACCOUNT)
        await alert_terms.refuse_if_halted(tx, scope, alert)
        await alerts.change(tx, alert.model_copy(update=dict(terms)))
        tx.record(None, AlertChanged(alert_id=alert.id), user.name)


async def delete(context: Context, user: User, alert_ids: list[str]) -> None:
    async with context.ledger.transaction() as tx:
        await alerts.delete(tx, found := await alerts.still_active(tx, user.name, alert_ids))
        for alert in found:
            tx.record(None, AlertDeleted(alert_id=alert.id), user.name)
