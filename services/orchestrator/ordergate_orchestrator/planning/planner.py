"""Plans that need no model: a rules planner's, or the actions that a signal brought."""

from typing import Any

from pydantic_core import to_json

from ordergate_contracts.config.agents import AgentDefinition
from ordergate_contracts.messages.signals import Signal
from ordergate_contracts.messages.usage import Usage
from ordergate_orchestrator.planning.context import PlanningContext
from ordergate_orchestrator.planning.llm.briefing import briefing_step
from ordergate_orchestrator.planning.plan import Plan
from ordergate_orchestrator.planning.rules import plan_by_rules
from ordergate_runtime.bus.delivery import compute
from ordergate_runtime.privacy.masking import mask


def plan_as_given(actions: list[Any]) -> Plan:
    """The door has masked them."""
    return Plan({"proposed_actions": actions}, [], Usage(provider="external"))


async def plan_without_model(
    signal: Signal, definition: AgentDefinition, context: PlanningContext
) -> Plan:
    output = await plan_by_rules(definition.llm.planner or signal.agent, signal, context)
    briefing = await briefing_step(context, list(context.consulted))
    masked = await compute(len(to_json(output)), lambda: mask(output))
    return Plan(*masked, Usage(provider="rules"), briefing=briefing)
