"""Sets a run up for the loop: its prompt, its conversation and its tools."""

import asyncio
import time
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

from ordergate_contracts.codes import Reason
from ordergate_contracts.config.agents import AgentDefinition
from ordergate_contracts.errors import BadInput
from ordergate_contracts.messages.tools import ToolResult
from ordergate_contracts.messages.trajectory import ModelStep, ToolCall, ToolStep
from ordergate_contracts.messages.usage import Usage
from ordergate_ledger.chat import conversations
from ordergate_ledger.db.database import Ledger
from ordergate_ledger.runs.runs import Run
from ordergate_orchestrator.planning.context import PlanningContext
from ordergate_orchestrator.planning.llm.journal import Journal, total_usage
from ordergate_orchestrator.planning.llm.loop import LoopContext, run_loop
from ordergate_orchestrator.planning.llm.model_calls import ModelCaller
from ordergate_orchestrator.planning.llm.model_output import answer_schema
from ordergate_orchestrator.planning.llm.prompt import facts_step, opening_turns, symbols_of
from ordergate_orchestrator.planning.llm.spans import agent_span, note_total
from ordergate_orchestrator.planning.llm.transcript import step_of
from ordergate_orchestrator.planning.plan import Plan, PlanFailed
from ordergate_orchestrator.providers.base import Request, ToolOffer, Turn
from ordergate_orchestrator.providers.registry import Providers
from ordergate_runtime.bus.client import Bus
from ordergate_runtime.config.output_schema import check_schema
from ordergate_runtime.observability.telemetry import is_exporting
from ordergate_tools.base import Tool
from ordergate_tools.catalog import find_tool
from ordergate_tools.remote.tools import remote_tools
from ordergate_tools.toolbox import Toolbox

_DEFAULT_PROMPT = "Propose trading actions for the signal."


@dataclass(frozen=True)
class ModelPlanner:
    providers: Providers
    toolbox: Toolbox
    ledger: Ledger
    bus: Bus

    async def plan(
        self, journal: Journal, definition: AgentDefinition, context: PlanningContext
    ) -> Plan:
        """Raises PlanFailed. Cancelling it hangs up on the model."""
        with agent_span(journal.run, self.providers.name_for(definition.llm)) as current:
            try:
                return await self._plan(journal, definition, context)
            finally:
                if is_exporting() and (usage := total_usage(journal.steps)):
                    note_total(current, usage)

    async def _plan(
        self, journal: Journal, definition: AgentDefinition, context: PlanningContext
    ) -> Plan:
        run, budget, chat = journal.run, definition.budget, definition.chat
        schema = None if chat else definition.output_schema
        try:
            check_schema(schema or {})
        except BadInput as error:
            raise error.under("output_schema") from None
        if not journal.steps:
            # A chat sees the account only through tools, which its user's plan may lack.
            await journal.add(
                await facts_step(context, None if chat else symbols_of(run.signal, context))
            )
        facts = journal.steps[0]
        assert isinstance(facts, ToolStep)
        tools = await self._tools(journal, definition)
        opening = Request(
            model=definition.llm.model,
            system=definition.system_prompt.strip() or _DEFAULT_PROMPT,
            turns=[*await self._history(run), *opening_turns(run.signal, facts, chat=chat)],
            tools=[_offer(tool) for tool in tools.values()],
            schema=None if chat else answer_schema(definition.output_schema),
            max_output_tokens=budget.max_tokens,
            temperature=definition.llm.temperature,
            reasoning=definition.llm.reasoning,
        )
        left_seconds = budget.timeout_seconds - sum(step.seconds for step in journal.steps)
        read, deadline = partial(step_of, schema), time.monotonic() + left_seconds
        caller = ModelCaller(self.providers, self.bus, journal, definition, read, deadline)
        await run_loop(LoopContext(journal, caller, opening, self.toolbox, tools, budget))
        await journal.check_spent()
        answer, usage = journal.answers[-1], total_usage(journal.steps)
        assert answer.output is not None
        assert usage
        found = [v for step in journal.steps if isinstance(step, ToolStep) for v in step.violations]
        return Plan(answer.output, answer.masked, usage, list(dict.fromkeys(found)))

    async def _history(self, run: Run) -> list[Turn]:
        if run.mandate.via != "chat":
            return []
        async with self.ledger.session() as session:
            messages = await conversations.history(session, run)
        earlier = Usage(provider="history")
        return [
            text if who == "user" else ModelStep(usage=earlier, text=text, stop="end")
            for who, text in messages
        ]

    async def _tools(self, journal: Journal, definition: AgentDefinition) -> dict[str, Tool[Any]]:
        # Their modules are imported on first use.
        tools = await asyncio.to_thread(lambda: [find_tool(name) for name in definition.tools])
        try:
            remote = await remote_tools(definition.mcp_servers)
        except BadInput as fault:
            raise PlanFailed(Reason.TOOL_UNAVAILABLE, str(fault)) from None
        tools += [tool for tool in remote if await self._passes_screening(journal, tool)]
        return {tool.name: tool for tool in tools}

    async def _passes_screening(self, journal: Journal, tool: Tool[Any]) -> bool:
        """A remote tool's description is outside text too. If any is withheld, so is the tool."""
        run, listed = journal.run, ToolResult(success=True, data=asdict(_offer(tool)))
        screened = await self.toolbox.screened(listed, tool.name, run.agent, run.agent_version)
        step = ToolStep(call=ToolCall(id="", name=tool.name, arguments={}), **dict(screened))
        if (screened.violations or screened.result != listed) and step not in journal.steps:
            await journal.add(step)
        return screened.result == listed


def _offer(tool: Tool[Any]) -> ToolOffer:
    return ToolOffer(tool.name, tool.description, tool.input_schema())
