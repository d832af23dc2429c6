"""Fetches what a replay needs from a running stack."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from ordergate.calls.api import Api
from ordergate_contracts.config.agents import AgentDefinition, AgentIndex
from ordergate_contracts.errors import BadInput
from ordergate_contracts.values import iso
from ordergate_ledger.runs.checks import CheckedRun
from ordergate_runtime.config.loading import Config, check_references
from ordergate_runtime.config.registry import Agent

_PAGE_RUNS = 100


def recorded_runs(api: Api, since: datetime, with_dry_runs: bool) -> Iterator[CheckedRun]:
    query = {"since": iso(since), "with_dry_runs": with_dry_runs}
    return map(CheckedRun.read, api.items("/checks", _PAGE_RUNS, **query))


def with_agents_in_force(api: Api, config: Config) -> Config:
    agents = {}
    for item in api.get("/checks/agents")["items"]:
        versions = {name: AgentDefinition.read(each) for name, each in item["versions"].items()}
        agent = Agent(Path(), AgentIndex.read(item["index"]), versions)
        try:
            check_references(agent.active, config.policies, config.accounts)
        except BadInput as error:
            raise BadInput(f"the candidate cannot serve agent '{agent.name}': {error}") from None
        agents[agent.name] = agent
    return replace(config, agents=agents)
