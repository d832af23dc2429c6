"""The record of what was judged, for replaying it under another policy."""

from typing import Annotated

from fastapi import APIRouter, Query

from ordergate_api.http.requests import Paging, Using, Viewer
from ordergate_api.views import visibility
from ordergate_api.views.run_views import Listing
from ordergate_contracts.config.agents import AgentDefinition, AgentIndex
from ordergate_contracts.errors import BadInput
from ordergate_contracts.models import Model
from ordergate_contracts.values import to_time
from ordergate_ledger.runs import checks
from ordergate_ledger.runs.checks import CheckedRun

router = APIRouter(tags=["checks"])


class AgentInForce(Model):
    index: AgentIndex
    versions: dict[str, AgentDefinition]


@router.get("/checks")
async def list_checks(
    context: Using,
    user: Viewer,
    page: Paging,
    since: Annotated[str | None, Query(description="Received at or after this ISO time.")] = None,
    with_dry_runs: bool = False,
) -> Listing[CheckedRun]:
    """Each screened run, with its verdicts and the prices and positions that they rested on."""
    try:
        start = None if since is None else to_time(since)
    except ValueError as error:
        raise BadInput(str(error), ("?since",)) from None
    async with context.ledger.snapshot() as session:
        runs, cursor = await checks.page_of(session, page, user.agents, start, with_dry_runs)
    return Listing(items=[visibility.checked_run_for(user, run) for run in runs], next=cursor)


@router.get("/checks/agents")
async def list_agents_in_force(context: Using, user: Viewer) -> Listing[AgentInForce]:
    """Every published version of every agent, as a run keeps the version that it began with."""
    agents = visibility.config_for(context, user).agents.values()
    return Listing(items=[AgentInForce(index=a.index, versions=a.versions) for a in agents])
