"""Guardrails.

Subscribes to `signals.in` and `signals.accepted`, and publishes `signals.screened`. Replies to
`proposals` and `tool_results`.
"""

import asyncio
from collections.abc import Callable
from fnmatch import fnmatchcase
from functools import partial
from itertools import islice
from typing import TypeVar

from nats.js.errors import APIError
from tenacity import (
    AsyncRetrying,
    retry_if_exception_type,
    wait_fixed,
)

from ordergate_contracts.errors import BadInput
from ordergate_contracts.messages.actions import MAX_ACTIONS
from ordergate_contracts.messages.signals import BUS_SENDER, Received, Screened, Signal
from ordergate_contracts.messages.tool_results import Cleared, Unscreened
from ordergate_contracts.messages.verdicts import Verdict
from ordergate_contracts.subjects import Subject
from ordergate_domain.risk.proposals import Proposal
from ordergate_guardrails.engine import Engine
from ordergate_guardrails.policy import VALIDATORS
from ordergate_market.freshness import load_calendars
from ordergate_runtime.bus.delivery import Delivery, compute
from ordergate_runtime.concurrency.lanes import lane_of
from ordergate_runtime.config.loading import RELOAD_ATTEMPTS
from ordergate_runtime.config.schema_checks import run_in_lane
from ordergate_runtime.lifecycle.process import Process
from ordergate_runtime.lifecycle.transient_errors import TransientError
from ordergate_runtime.observability.telemetry import span
from ordergate_runtime.privacy.ingress import receive

T = TypeVar("T")

_FULL_PAUSE_SECONDS = 0.5


def attach(process: Process) -> None:
    guardrails = Guardrails(process)
    subscribe = partial(process.bus.subscribe, lane_of=partial(lane_of, process.config))
    subscribe(Subject.SIGNALS_IN, "guardrails", guardrails.screen_from_feed, workers=8)
    subscribe(Subject.SIGNALS_ACCEPTED, "guardrails", guardrails.screen_accepted, workers=8)
    process.bus.reply(Subject.PROPOSALS, guardrails.judge, workers=32)
    process.bus.reply(Subject.TOOL_RESULTS, guardrails.screen_tool_result, workers=8)


class Guardrails:
    def __init__(self, process: Process) -> None:
        self._process = process
        self._config = process.config.current
        self._engine = Engine(self._config)

    async def screen_from_feed(self, delivery: Delivery) -> None:
        self._reload_if_changed()
        signal = delivery.read(Signal)
        agent = self._config.agent(signal.agent)
        if not any(fnmatchcase(agent.name, name) for name in self._process.settings.feed_agents):
            raise BadInput(
                f"the feed may not address '{agent.name}'; see ORDERGATE_FEED_AGENTS", ("agent",)
            )
        received = await compute(
            len(delivery.body), lambda: receive(signal, BUS_SENDER, agent, delivery.time)
        )
        await self._screen(received, delivery)

    async def screen_accepted(self, delivery: Delivery) -> None:
        self._reload_if_changed()
        received = delivery.read(Received)
        try:
            await self._screen(received, delivery)
        except BadInput as fault:
            # The api may have seen a new agent version before this replica has.
            if delivery.attempt < RELOAD_ATTEMPTS:
                raise TransientError(str(fault)) from None
            raise

    async def judge(self, delivery: Delivery) -> Verdict:
        self._reload_if_changed()
        proposal = delivery.read(Proposal)
        await load_calendars(
            map(self._config.instruments.find, proposal.quotes), proposal.market_time
        )
        with span("guardrails.judge", delivery.traceparent) as current:
            work = partial(self._engine.judge, proposal)
            if self._engine.has_slow_schema(proposal):
                verdict = await run_in_lane(("judge", proposal.agent), work)
            else:
                verdict = await self._compute(delivery, work)
            current.set_attribute("ordergate.outcome", verdict.outcome)
        return verdict

    async def screen_tool_result(self, delivery: Delivery) -> Cleared:
        self._reload_if_changed()
        asked, now = delivery.read(Unscreened), self._process.clock.now()
        with span("guardrails.clear", delivery.traceparent):
            return await self._compute(
                delivery, lambda: self._engine.screen_tool_result(asked, now)
            )

    async def _screen(self, received: Received, delivery: Delivery) -> None:
        signal, now = received.signal, self._process.clock.now()
        definition = self._config.definition(signal.agent, received.agent_version)
        await load_calendars(islice(self._engine.instruments_of(signal), MAX_ACTIONS), now)
        with span("guardrails.screen", delivery.traceparent, received.run_id):
            violations, policy_hash = await self._compute(
                delivery,
                lambda: self._engine.screen(
                    signal, received.masked, definition, now, received.mandate.via
                ),
            )
            screened = Screened(
                received=received, violations=violations, policy_hash=policy_hash, market_time=now
            )
            await self._publish(screened, delivery.key)

    async def _publish(self, screened: Screened, key: str) -> None:
        """While the next queue is full, the signal waits here, and those behind it in theirs."""
        retrying = AsyncRetrying(
            retry=retry_if_exception_type(APIError),
            wait=wait_fixed(_FULL_PAUSE_SECONDS),
            stop=lambda _: self._process.draining,
            reraise=True,
        )
        await retrying(self._process.bus.publish, Subject.SIGNALS_SCREENED, screened, key)

    async def _compute(self, delivery: Delivery, work: Callable[[], T]) -> T:
        """A user's own validator may be slow, and must not hold up the other services here."""
        types = (
            validator.type
            for policy in self._config.policies.values()
            for validator in (*policy.input_validators, *policy.output_validators)
        )
        if all(name in VALIDATORS for name in types):
            return await compute(len(delivery.body), work)
        return await asyncio.to_thread(work)

    def _reload_if_changed(self) -> None:
        if (config := self._process.config.current) is not self._config:
            self._config, self._engine = config, Engine(config)
