"""Gets a model's next answer: within the budgets, with retries, and then from the fallback."""

import asyncio
import random
import time
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass, replace
from decimal import Decimal

from pydantic_core import to_json

from ordergate_contracts.codes import Reason
from ordergate_contracts.config.agents import AgentDefinition
from ordergate_contracts.config.llm import Endpoint
from ordergate_contracts.json_text import storable
from ordergate_contracts.messages.trajectory import ModelStep
from ordergate_contracts.messages.usage import Usage
from ordergate_ledger.runs.spending import Spent
from ordergate_orchestrator.planning.llm.cost import at_most, bound, cost_usd, tokens_in
from ordergate_orchestrator.planning.llm.drafts import publish_drafts
from ordergate_orchestrator.planning.llm.journal import Journal
from ordergate_orchestrator.planning.llm.spans import model_span, note_reply
from ordergate_orchestrator.planning.plan import PlanFailed
from ordergate_orchestrator.planning.rules.assistant import reply_by_rules
from ordergate_orchestrator.providers.base import CallFailed, OnProgress, Reply, Request
from ordergate_orchestrator.providers.registry import Providers
from ordergate_runtime.bus.client import Bus
from ordergate_runtime.config.schema_checks import run_in_lane
from ordergate_runtime.privacy.masking import mask_text

_FIRST_BACKOFF_SECONDS = 0.5
_LONGEST_BACKOFF_SECONDS = 8
_TIMER_SLACK_SECONDS = 0.05  # the event loop's clock is coarser than ours


@dataclass(frozen=True)
class ModelCaller:
    providers: Providers
    bus: Bus
    journal: Journal
    definition: AgentDefinition
    read: Callable[[Reply, Usage], ModelStep]
    deadline: float  # on the monotonic clock

    async def ask(self, request: Request) -> None:
        """Add an answer to the journal, after any attempts that failed. Raises PlanFailed."""
        llm = self.definition.llm
        if self.providers.name_for(llm) == "rules":
            reply = reply_by_rules(request)
            return await self.journal.add(self.read(reply, Usage(provider="rules")))
        try:
            own = self.providers.endpoint_for(llm)
            if not llm.fallback:
                return await self._ask_with_retries(own, request, self.deadline)
            if not any(step.usage.fell_back_from for step in self.journal.answers):
                halfway = (time.monotonic() + self.deadline) / 2
                try:
                    return await self._ask_with_retries(own, request, halfway)
                except CallFailed as failure:
                    if failure.reason == Reason.MODEL_REFUSED:
                        raise
            return await self._ask_with_retries(
                llm.fallback, request, self.deadline, instead_of=own.model
            )
        except CallFailed as failure:
            raise PlanFailed(failure.reason, failure.detail) from None

    def out_of_time(self, doing: str) -> PlanFailed:
        seconds = self.definition.budget.timeout_seconds
        detail = f"budget.timeout_seconds ({seconds:g}) ran out {doing}"
        return PlanFailed(Reason.TIME_BUDGET_EXCEEDED, detail)

    async def _ask_with_retries(
        self, endpoint: Endpoint, request: Request, until: float, instead_of: str | None = None
    ) -> None:
        call = Usage(provider=endpoint.provider, model=endpoint.model, fell_back_from=instead_of)
        for attempt in range(self.definition.llm.retries + 1):
            if time.monotonic() >= self.deadline:
                raise self.out_of_time(f"before {endpoint.model} had answered")
            if not (failure := await self._attempt(endpoint, call, request, until)):
                return
            if time.monotonic() >= self.deadline - _TIMER_SLACK_SECONDS:
                raise self.out_of_time(f"while waiting for {endpoint.model}")
            backoff_seconds = min(_FIRST_BACKOFF_SECONDS * 2**attempt, _LONGEST_BACKOFF_SECONDS)
            pause_seconds = max(
                failure.retry_after_seconds or 0, backoff_seconds * random.uniform(0.5, 1)
            )
            is_last = attempt == self.definition.llm.retries
            if is_last or not failure.retryable or time.monotonic() + pause_seconds >= until:
                raise failure
            await asyncio.sleep(pause_seconds)

    async def _attempt(
        self, endpoint: Endpoint, call: Usage, request: Request, until: float
    ) -> CallFailed | None:
        prompt = [request.system, request.turns, request.tools, request.schema]
        prompt_tokens = tokens_in(to_json(prompt, exclude_none=True).decode())
        allowance, tightest = await self.journal.reserve(call, prompt_tokens, endpoint.price)
        request = replace(request, model=endpoint.model, max_output_tokens=allowance)
        began = time.monotonic()
        try:
            reply = await self._call(endpoint, request, until)
        except CallFailed as failure:
            step = ModelStep(
                usage=call.model_copy(update={"cost_usd": None}) if failure.maybe_billed else call,
                failure=storable(mask_text(failure.detail)[0]),
                seconds=_since(began),
            )
            await self.journal.add(step, None if failure.maybe_billed else Spent(Decimal(0), 0))
            return failure
        if reply.tokens:
            counts = reply.tokens.model_dump(exclude={"provider", "model", "fell_back_from"})
            counted = call.model_copy(update=counts)
            usage = counted.model_copy(update={"cost_usd": cost_usd(counted, endpoint.price)})
        else:
            written = to_json([reply.text, reply.reasoning, reply.calls], fallback=str)
            counted = at_most(call, prompt_tokens, tokens_in(written.decode()))
            usage = call.model_copy(update={"cost_usd": None})
        step = await run_in_lane(self.journal.run.agent, lambda: self.read(reply, usage))
        step = step.model_copy(update={"seconds": _since(began)})
        await self.journal.add(step, bound(counted, endpoint.price))
        if reply.stop == "truncated" and tightest and counted.output_tokens >= allowance:
            detail = f"{tightest.name} left room for {allowance:,} tokens of the answer"
            raise PlanFailed(tightest.reason, detail)
        return None

    async def _call(self, endpoint: Endpoint, request: Request, until: float) -> Reply:
        provider = await self.providers.open(endpoint)
        seconds = until - time.monotonic()
        seconds = min(seconds, self.definition.llm.timeout_seconds or seconds)
        url = self.providers.address_of(endpoint).url
        with model_span(endpoint, url, request, streams=self.definition.chat) as current:
            try:
                async with asyncio.timeout(seconds), self._streaming() as on_progress:
                    reply = await provider.complete(request, on_progress)
            except TimeoutError:
                detail = f"{endpoint.model} did not answer within {seconds:.3g} s"
                raise CallFailed(
                    Reason.MODEL_TIMEOUT, detail, retryable=True, maybe_billed=True
                ) from None
            note_reply(current, reply)
        return reply

    def _streaming(self) -> AbstractAsyncContextManager[OnProgress | None]:
        if not self.definition.chat:
            return nullcontext()
        return publish_drafts(self.bus, self.journal)


def _since(began: float) -> float:
    return round(time.monotonic() - began, 3)
