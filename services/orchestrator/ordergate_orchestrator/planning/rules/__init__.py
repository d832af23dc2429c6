"""Planners that need no model: the same signal, prices and account give the same plan."""

from collections.abc import Awaitable, Callable
from typing import Any

from ordergate_contracts.errors import BadInput, suggest
from ordergate_contracts.messages.signals import Signal
from ordergate_orchestrator.planning.context import PlanningContext
from ordergate_orchestrator.planning.rules import (
    execution_planner,
    portfolio_rebalancer,
    risk_monitor,
    signal_analyzer,
)

_PLANNERS: dict[str, Callable[[Signal, PlanningContext], Awaitable[dict[str, Any]]]] = {
    "execution_planner": execution_planner.plan,
    "portfolio_rebalancer": portfolio_rebalancer.plan,
    "risk_monitor": risk_monitor.plan,
    "signal_analyzer": signal_analyzer.plan,
}
# Any plan's briefing lists the largest holdings, which costs about as much as planning this many.
_BRIEFED = 50


def positions_read(name: str, signal: Signal, context: PlanningContext) -> int:
    """About how many instruments a plan will work through, beyond the one of its signal."""
    if name not in ("portfolio_rebalancer", "risk_monitor"):
        return min(len(context.book.holdings), _BRIEFED)
    data = signal.data if isinstance(signal.data, dict) else {}
    positions = data.get("positions")
    parts = (context.book.holdings if positions is None else positions, data.get("target_weights"))
    return sum(len(part) for part in parts if isinstance(part, dict | list))


async def plan_by_rules(name: str, signal: Signal, context: PlanningContext) -> dict[str, Any]:
    if name not in _PLANNERS:
        raise BadInput(
            f"there is no rules planner '{name}'. Set a model's API key to plan with it, "
            f"or name a planner under llm.planner; {suggest(name, _PLANNERS)}"
        )
    return await _PLANNERS[name](signal, context)
