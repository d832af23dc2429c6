"""An alert on a price or an indicator, which the sla service watches."""

from typing import Any

from pydantic import Field

from ordergate_contracts.errors import BadInput
from ordergate_contracts.json_text import storable
from ordergate_contracts.messages.signals import derived_id
from ordergate_contracts.messages.tools import Confirmation
from ordergate_contracts.models import StrictModel
from ordergate_contracts.symbols import Symbol
from ordergate_contracts.values import Amount, Name
from ordergate_ledger.db.database import Transaction
from ordergate_ledger.identity import rights
from ordergate_ledger.notifications import alerts
from ordergate_ledger.notifications.alerts import AlertSource, Condition, NewAlert
from ordergate_runtime.privacy.masking import mask_text
from ordergate_tools.alerts import alert_terms
from ordergate_tools.alerts.alert_readings import Line
from ordergate_tools.analytics.indicators import DEFAULT_PERIODS, MAX_PERIOD, MIN_PERIOD
from ordergate_tools.base import Change, Scope, tool


class Arguments(StrictModel):
    symbol: Symbol = Field(description="Such as AAPL, EUR/USD or BTC/USD.")
    condition: Condition = Field(description="Which side of the threshold fires it.")
    threshold: Amount = Field(description="A price, or a level of the indicator.")
    indicator: Line | None = Field(None, description="Of daily bars. Leave out for the price.")
    period: int | None = Field(
        None, ge=MIN_PERIOD, le=MAX_PERIOD, description="In days. Leave out for the usual one."
    )
    agent: Name | None = Field(
        None, description="An agent to send a signal to when it fires. Only if the user asks."
    )
    message: str | None = Field(None, max_length=300, description="What to tell that agent.")


@tool(Arguments, editable=("threshold",))
async def create_alert(scope: Scope, asked: Arguments) -> Change:
    """Ask the user to confirm an alert on a price or an indicator. It fires once, notifies the
    user, and can send a signal to an agent.
    """
    if asked.period and not asked.indicator:
        raise BadInput("needs an indicator", ("period",))
    if asked.message and not asked.agent:
        raise BadInput("needs an agent to go to", ("message",))
    if asked.agent and scope.config.agent(asked.agent).active.llm.provider == "external":
        raise BadInput(f"'{asked.agent}' has no model, so it cannot act on an alert", ("agent",))
    async with scope.ledger.session() as session:
        await rights.require(session, scope.user, asked.agent, ())
        await alerts.require_room(session, scope.user)
    usual = DEFAULT_PERIODS.get((asked.indicator or "").partition("_")[0])
    period, message = asked.period or usual, _one_line(asked.message or "") or None
    source = AlertSource(asked.symbol, asked.indicator, period)
    terms = await alert_terms.checked(scope, source, asked.condition, asked.threshold)
    then = ""
    if asked.agent:
        account = scope.config.agent(asked.agent).active.account
        then = f", and send a signal to {asked.agent}, which trades the account '{account}'"
        then += f": {message}" if message else ""
    resolved = asked.model_copy(update={"period": period, "message": message})
    return Change(f"Alert once when {terms}{then}", resolved)


def _one_line(message: str) -> str:
    """All that the agent will read must show on the card."""
    visible = "".join(filter(str.isprintable, " ".join(storable(message).split())))
    return mask_text(visible)[0][:300]


@create_alert.on_confirm
async def _apply(
    tx: Transaction, scope: Scope, asked: Arguments, confirmed: Confirmation
) -> dict[str, Any]:
    alert = NewAlert(
        id="alr_" + derived_id(confirmed.id).lower(),
        user=scope.user,
        run_id=confirmed.run_id,
        conversation=confirmed.conversation,
        max_cost_usd=alert_terms.budget_usd(scope),
        **dict(asked),
    )
    await alert_terms.refuse_if_halted(tx, scope, alert)
    await alerts.add(tx, alert)
    return {"alert_id": alert.id}
