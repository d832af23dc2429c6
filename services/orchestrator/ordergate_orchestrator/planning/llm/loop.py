"""The planner's loop: a model and its tools take turns until there is an answer.

The trajectory in the ledger is its only state, so a run that is taken up again after a crash goes
on from the last step that was stored.
"""

import asyncio
import time
from dataclasses import dataclass, replace
from typing import Any, Literal, TypedDict

from langgraph.graph import START, StateGraph
from langgraph.runtime import Runtime

from ordergate_contracts.codes import Reason
from ordergate_contracts.config.agents import Budget
from ordergate_contracts.errors import quoted, suggest
from ordergate_contracts.messages.tools import ToolResult
from ordergate_contracts.messages.trajectory import ModelStep, Step, ToolCall, ToolStep
from ordergate_orchestrator.planning.llm.journal import Journal, tool_answers
from ordergate_orchestrator.planning.llm.model_calls import ModelCaller
from ordergate_orchestrator.planning.llm.spans import tool_span
from ordergate_orchestrator.planning.llm.transcript import turns_of
from ordergate_orchestrator.planning.plan import PlanFailed
from ordergate_orchestrator.providers.base import Request
from ordergate_tools.base import Tool
from ordergate_tools.toolbox import Toolbox

Node = Literal["think", "act", "__end__"]

_STOPS = {"truncated": Reason.MODEL_OUTPUT_TRUNCATED, "refused": Reason.MODEL_REFUSED}


@dataclass(frozen=True)
class LoopContext:
    journal: Journal
    caller: ModelCaller
    opening: Request  # the turns are those before the model's first
    toolbox: Toolbox
    tools: dict[str, Tool[Any]]
    budget: Budget


class LoopState(TypedDict):
    node: Node


async def run_loop(context: LoopContext) -> None:
    """Returns once the journal's last answer has an output. Raises PlanFailed."""
    most_steps = context.budget.max_iterations + context.budget.max_tool_calls
    await _GRAPH.ainvoke(_next(context), {"recursion_limit": most_steps + 2}, context=context)


def next_node(journal: Journal, budget: Budget) -> Node:
    trajectory, answers = journal.steps, journal.answers
    if answers and answers[-1].output is not None:
        return "__end__"
    if answers and (last := answers[-1]).failure:
        # What was cut short is never asked for again: a quantity of 12 may have been 120.
        if reason := _STOPS.get(last.stop or ""):
            raise PlanFailed(reason, last.failure)
        if sum(bool(answer.failure) for answer in answers) > 1:
            detail = f"{last.usage.model}'s second answer cannot be used either: {last.failure}"
            raise PlanFailed(Reason.MODEL_OUTPUT_INVALID, detail)
    if len(answers) >= budget.max_iterations:
        detail = f"there was no answer within budget.max_iterations ({budget.max_iterations})"
        raise PlanFailed(Reason.ITERATION_BUDGET_EXCEEDED, detail)
    if not (call := _unanswered(trajectory)):
        return "think"
    if len(tool_answers(trajectory)) >= budget.max_tool_calls:
        raise PlanFailed(
            Reason.TOOL_BUDGET_EXCEEDED,
            f"the model asked for {quoted(call.name)} after all of budget.max_tool_calls "
            f"({budget.max_tool_calls})",
        )
    return "act"


def _unanswered(trajectory: list[Step]) -> ToolCall | None:
    asked = [call for step in trajectory if isinstance(step, ModelStep) for call in step.calls]
    return next(iter(asked[len(tool_answers(trajectory)) :]), None)


def _next(context: LoopContext) -> LoopState:
    return LoopState(node=next_node(context.journal, context.budget))


async def _think(state: LoopState, runtime: Runtime[LoopContext]) -> LoopState:
    context = runtime.context
    turns = [*context.opening.turns, *turns_of(context.journal.steps)]
    await context.caller.ask(replace(context.opening, turns=turns))
    return _next(context)


async def _act(state: LoopState, runtime: Runtime[LoopContext]) -> LoopState:
    context, began = runtime.context, time.monotonic()
    run, call = context.journal.run, _unanswered(context.journal.steps)
    assert call
    name = call.name if call.name in context.tools else "unknown"
    with tool_span(name, call) as current:
        try:
            async with asyncio.timeout(context.caller.deadline - began):
                result = await _result_of(call, context)
        except TimeoutError:
            raise context.caller.out_of_time(f"while waiting for {name}") from None
        screened = await context.toolbox.screened(result, name, run.agent, run.agent_version)
        if not screened.result.success:
            current.fail("tool_error")
    seconds = round(time.monotonic() - began, 3)
    await context.journal.add(ToolStep(call=call, **dict(screened), seconds=seconds))
    return _next(context)


async def _result_of(call: ToolCall, context: LoopContext) -> ToolResult:
    if not (tool := context.tools.get(call.name)):
        hint = suggest(call.name, context.tools)
        return ToolResult(success=False, error=f"you have no tool {quoted(call.name)}; {hint}")
    return await context.toolbox.call(
        tool, call.arguments, context.toolbox.scope_of(context.journal.run)
    )


async def _route(state: LoopState) -> Node:
    return state["node"]


_builder = StateGraph(LoopState, context_schema=LoopContext)
_builder.add_node("think", _think)
_builder.add_node("act", _act)
for _node in (START, "think", "act"):
    _builder.add_conditional_edges(_node, _route)
_GRAPH = _builder.compile()
