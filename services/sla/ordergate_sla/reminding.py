"""Sends reminders for approval requests that are running late, and escalates them."""

from ordergate_contracts.errors import BadInput
from ordergate_ledger.approvals import reminders
from ordergate_ledger.db.database import Ledger
from ordergate_ledger.runs.runs import Run
from ordergate_runtime.config.loading import LiveConfig
from ordergate_runtime.observability.telemetry import span

_BATCH = 100


async def remind_and_escalate(config: LiveConfig, ledger: Ledger) -> int:
    """In one transaction, so that when both are due the escalation is the later news."""
    async with ledger.transaction() as tx:
        halfway = await reminders.lock_due(tx, "reminded", _BATCH)
        for run in halfway:
            with span("sla.remind", run.traceparent, run.id):
                await reminders.remind(tx, run)
        late = await reminders.lock_due(tx, "escalated", _BATCH)
        for run in late:
            with span("sla.escalate", run.traceparent, run.id):
                await reminders.escalate(tx, run, _owner(config, run))
    return len(halfway) + len(late)


def _owner(config: LiveConfig, run: Run) -> str | None:
    try:
        return config.current.definition(run.agent, run.agent_version).owner
    except BadInput:  # the agent's files have been removed since
        return None
