"""The LangGraph graph of a run that needs a person: wait for a decision, then check again.

A run that needs nobody has no state to keep, so it is checked without the graph. LangGraph does
not promise that a step happens once. The ledger does, as it applies a verdict only to the run that
it was given for.
"""

from typing import Any, Literal, TypedDict

from langchain_core.runnables import RunnableConfig
from langgraph.graph import START, StateGraph
from langgraph.runtime import Runtime
from langgraph.types import Command, interrupt

from ordergate_contracts.states import RunStatus
from ordergate_ledger.runs.runs import Run
from ordergate_orchestrator.release.checkpoints import Checkpoints
from ordergate_orchestrator.release.gate import Gate
from ordergate_runtime.concurrency.pacing import yield_to_halts


class ApprovalState(TypedDict):
    status: RunStatus


class ApprovalGraph:
    def __init__(self, gate: Gate, checkpoints: Checkpoints) -> None:
        self._gate = gate
        graph = StateGraph(ApprovalState, context_schema=Run)
        graph.add_node("wait", _wait)
        graph.add_node("check", self._check_again)
        graph.add_edge(START, "wait")
        graph.add_edge("wait", "check")
        graph.add_conditional_edges("check", _after_check)
        self._graph = graph.compile(checkpointer=checkpoints)

    async def advance(self, run: Run) -> None:
        """Take a planned run as far as it can go."""
        if run.status == "running":
            if run.verdict and await self._invoke(Command(resume=run.status), run):
                return
            # The run is new, or its checkpoint is late or lost. A check needs only the ledger.
            run = await self._gate.check(run)
        if run.status == "awaiting_approval":
            await self._invoke(ApprovalState(status=run.status), run)

    async def _invoke(self, start: ApprovalState | Command[Any], run: Run) -> bool:
        """Says whether the graph had the run's state. It has none if no checkpoint was found."""
        await yield_to_halts()
        thread = {"thread_id": run.id, "starts_afresh": not isinstance(start, Command)}
        config: RunnableConfig = {"configurable": thread, "recursion_limit": 10}
        state = await self._graph.ainvoke(start, config, context=run, durability="exit")
        return "status" in state

    async def _check_again(self, state: ApprovalState, runtime: Runtime[Run]) -> ApprovalState:
        return ApprovalState(status=(await self._gate.check(runtime.context)).status)


async def _wait(state: ApprovalState) -> ApprovalState:
    """The answer only wakes the run. What was decided is read from the ledger."""
    return ApprovalState(status=interrupt("a decision"))


async def _after_check(state: ApprovalState) -> Literal["wait", "__end__"]:
    return "wait" if state["status"] == "awaiting_approval" else "__end__"
