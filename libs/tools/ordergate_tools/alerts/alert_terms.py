"""What creating an alert and changing one have in common."""

from decimal import Decimal

from ordergate_contracts.errors import BadInput
from ordergate_contracts.messages.refusals import Problem
from ordergate_contracts.values import grouped, plain
from ordergate_domain.wording.card_words import FIRES_AT_ONCE
from ordergate_ledger.db.database import Transaction
from ordergate_ledger.halts import halts
from ordergate_ledger.notifications.alerts import AlertSource, Condition, NewAlert
from ordergate_tools.alerts import alert_readings
from ordergate_tools.base import Scope
from ordergate_tools.market_data import Stale


async def checked(
    scope: Scope, source: AlertSource, condition: Condition, threshold: Decimal
) -> str:
    """The alert's terms in words, with where it stands now. Refuses one that could never fire."""
    if source.indicator == "rsi" and not 0 < threshold < 100:
        raise BadInput("must be between 0 and 100 for the RSI", ("threshold",))
    if threshold <= 0 and not (source.indicator or "").startswith("macd"):
        raise BadInput(f"must be positive, not {plain(threshold)}", ("threshold",))
    try:
        now = await alert_readings.read(scope.market, scope.config.instruments, source)
        at_once = f", so {FIRES_AT_ONCE}" if now.meets(condition, threshold) else ""
        current = f"now {grouped(now.value)}{at_once}"
    except Stale as stale:
        current = str(stale)
    return f"{source.when(condition, threshold)} ({current})"


async def changed(scope: Scope, new: NewAlert) -> str:
    """What an alert will do once it has these terms."""
    terms = await checked(scope, new.gauge, new.condition, new.threshold)
    return f"when {terms}" + (f"; it sends a signal to {new.agent}" if new.agent else "")


def budget_usd(scope: Scope) -> Decimal:
    """The most that a run may cost, which is the most that it can hand on to an alert."""
    if not (run := scope.run):
        raise TypeError("a confirmation has a run")
    own = scope.config.definition(run.agent, run.agent_version).budget.max_cost_usd
    lowered = run.mandate.max_cost_usd
    return own if lowered is None else min(own, lowered)


async def refuse_if_halted(tx: Transaction, scope: Scope, alert: NewAlert) -> None:
    """An alert that signals can trade at once, so it must not carry a request past a halt."""
    if not alert.agent:
        return
    run, account = scope.run, scope.config.agent(alert.agent).active.account
    related = scope.config.instruments.find(alert.symbol).related
    for halt in await halts.since(tx, run.received_at if run else await tx.now()):
        if halt.applies_to(account, alert.agent, alert.symbol, related) or (
            run and halt.applies_to(run.account, run.agent)
        ):
            raise Problem("halted", str(halt))
