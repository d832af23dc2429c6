"""What a sender may do. It is read afresh each time, as a run can outlive its sender's rights."""

from collections.abc import Iterable
from datetime import datetime

from ordergate_contracts.messages.refusals import Problem
from ordergate_contracts.messages.signals import BUS_SENDER
from ordergate_contracts.messages.tools import quota_of
from ordergate_contracts.users import includes, plan_includes
from ordergate_ledger.db.database import Session
from ordergate_ledger.identity import users
from ordergate_ledger.runs import steps
from ordergate_ledger.runs.runs import Run


async def require(
    session: Session,
    sender: str,
    agent: str | None,
    tools: Iterable[str],
    asked_at: datetime | None = None,
) -> None:
    """Refuse unless the sender may use these tools and, if one is named, address the agent.

    What was asked with a token that has since been revoked does not come back with a new one.
    """
    if sender == BUS_SENDER:
        return
    user = await users.find(session, sender)
    if not user or user.revoked_at:
        raise Problem("forbidden", f"{sender} has been revoked")
    if asked_at and user.last_revoked_at and asked_at <= user.last_revoked_at:
        raise Problem("forbidden", f"the token of {sender} that asked for this has been revoked")
    if agent and not includes(user.role, "trader"):
        raise Problem("forbidden", f"this needs the role trader, and {sender} has {user.role}")
    if agent and user.agents is not None and agent not in user.agents:
        raise Problem("forbidden", f"{sender} may only address {', '.join(user.agents)}")
    for tool in tools:
        if not plan_includes(user.plan, needed := quota_of(tool).plan):
            detail = f"{tool} comes with the {needed} plan, and {sender} has {user.plan}"
            raise Problem("forbidden", detail)


async def require_for(session: Session, run: Run) -> None:
    """Refuse unless a run's sender could still send it, and use each tool that it has used."""
    if run.sender != BUS_SENDER:
        used = await steps.tools_used(session, run.id) if run.usage and run.usage.tool_calls else []
        await require(session, run.sender, run.agent, [*run.mandate.tools, *used], run.received_at)
