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

Move = Literal["think", "act", "__end__"]

_STOPS = {"truncated": Reason.MODEL_OUTPUT_TRUNCATED, "refused": Reason.MODEL_REFUSED}


@dataclass(frozen=True)
class Work:
    journal: Journal
    asker: ModelCaller
    opening: Request  # the turns are those before the model's first
    toolbox: Toolbox
    tools: dict[str, Tool[Any]]
    budget: Budget


class LoopState(TypedDict):
    move: Move


async def run_loop(work: Work) -> None:
    """Returns once the journal's last answer has an output. Raises PlanFailed."""
    most_moves = work.budget.max_iterations + work.budget.max_tool_calls
    await _GRAPH.ainvoke(_next(work), {"recursion_limit": most_moves + 2}, context=work)


def next_move(trajectory: list[Step], budget: Budget) -> Move:
    answers = [step for step in trajectory if isinstance(step, ModelStep) and step.stop]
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


def _next(work: Work) -> LoopState:
    return LoopState(move=next_move(work.journal.steps, work.budget))


async def _think(state: LoopState, runtime: Runtime[Work]) -> LoopState:
    work = runtime.context
    turns = [*work.opening.turns, *turns_of(work.journal.steps)]
    await work.asker.ask(replace(work.opening, turns=turns))
    return _next(work)


async def _act(state: LoopState, runtime: Runtime[Work]) -> LoopState:
    work, began = runtime.context, time.monotonic()
    run, call = work.journal.run, _unanswered(work.journal.steps)
    assert call
    name = call.name if call.name in work.tools else "unknown"
    with tool_span(name, call) as current:
        try:
            async with asyncio.timeout(work.asker.deadline - began):
                result = await _result_of(call, work)
        except TimeoutError:
            raise work.asker.out_of_time(f"while waiting for {name}") from None
        cleared = await work.toolbox.screened(result, name, run.agent, run.agent_version)
        if not cleared.result.success:
            current.fail("tool_error")
    seconds = round(time.monotonic() - began, 3)
    await work.journal.add(ToolStep(call=call, **dict(cleared), seconds=seconds))
    return _next(work)


async def _result_of(call: ToolCall, work: Work) -> ToolResult:
    if not (tool := work.tools.get(call.name)):
        hint = suggest(call.name, work.tools)
        return ToolResult(success=False, error=f"you have no tool {quoted(call.name)}; {hint}")
    return await work.toolbox.call(tool, call.arguments, work.toolbox.scope_of(work.journal.run))


async def _route(state: LoopState) -> Move:
    return state["move"]


_builder = StateGraph(LoopState, context_schema=Work)
_builder.add_node("think", _think)
_builder.add_node("act", _act)
for _node in (START, "think", "act"):
    _builder.add_conditional_edges(_node, _route)
_GRAPH = _builder.compile()
