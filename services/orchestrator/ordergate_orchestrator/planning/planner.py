"""Plans that need no model: a rules planner's, or the actions that a signal brought."""

from typing import Any

from pydantic_core import to_json

from ordergate_contracts.config.agents import AgentDefinition
from ordergate_contracts.errors import BadInput, suggest
from ordergate_contracts.messages.signals import Signal
from ordergate_contracts.messages.usage import Usage
from ordergate_orchestrator.planning.context import PlanningContext
from ordergate_orchestrator.planning.llm.prompt import facts_step
from ordergate_orchestrator.planning.plan import Plan
from ordergate_orchestrator.planning.rules import (
    execution_planner,
    portfolio_rebalancer,
    risk_monitor,
    signal_analyzer,
)
from ordergate_runtime.bus.delivery import compute
from ordergate_runtime.privacy.masking import mask

_PLANNERS = {
    "execution_planner": execution_planner.plan,
    "portfolio_rebalancer": portfolio_rebalancer.plan,
    "risk_monitor": risk_monitor.plan,
    "signal_analyzer": signal_analyzer.plan,
}
# Any plan's facts list the largest holdings, which costs about as much as planning this many.
_LISTED_HOLDINGS = 50


def positions_read(name: str, signal: Signal, context: PlanningContext) -> int:
    """About how many instruments a plan will work through, beyond the one of its signal."""
    if name not in ("portfolio_rebalancer", "risk_monitor"):
        return min(len(context.book.holdings), _LISTED_HOLDINGS)
    data = signal.data if isinstance(signal.data, dict) else {}
    positions = data.get("positions")
    parts = (context.book.holdings if positions is None else positions, data.get("target_weights"))
    return sum(len(part) for part in parts if isinstance(part, dict | list))


def plan_as_given(actions: list[Any]) -> Plan:
    """They were masked on arrival."""
    return Plan({"proposed_actions": actions}, [], Usage(provider="external"))


async def plan_without_model(
    signal: Signal, definition: AgentDefinition, context: PlanningContext
) -> Plan:
    name = definition.llm.planner or signal.agent
    if name not in _PLANNERS:
        raise BadInput(
            f"there is no rules planner '{name}'. Set a model's API key to plan with it, "
            f"or name a planner under llm.planner; {suggest(name, _PLANNERS)}"
        )
    output = await _PLANNERS[name](signal, context)
    facts = await facts_step(context, list(context.consulted))
    masked = await compute(len(to_json(output)), lambda: mask(output))
    return Plan(*masked, Usage(provider="rules"), facts=facts)
