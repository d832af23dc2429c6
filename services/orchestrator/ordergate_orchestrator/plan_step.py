"""Plans a run outside any transaction, pays for it once, and stores what came of it."""

import asyncio
from collections.abc import Awaitable
from datetime import timedelta
from functools import partial

import structlog

from ordergate_contracts.codes import Reason
from ordergate_contracts.config.agents import AgentDefinition
from ordergate_contracts.errors import BadInput
from ordergate_domain.book.exposure import Book
from ordergate_ledger.db.database import Ledger, Transaction
from ordergate_ledger.runs import endings, plans, runs, steps
from ordergate_ledger.runs.runs import Run
from ordergate_market.sources.base import MarketSource
from ordergate_orchestrator.planning.context import PlanningContext
from ordergate_orchestrator.planning.llm.journal import Journal, PlanAbandoned
from ordergate_orchestrator.planning.llm.model_planner import ModelPlanner
from ordergate_orchestrator.planning.plan import Plan, PlanFailed
from ordergate_orchestrator.planning.planner import (
    plan_without_model,
    positions_read,
)
from ordergate_portfolio.books import Books
from ordergate_runtime.concurrency.batches import Batches
from ordergate_runtime.concurrency.fair_share import FairShare
from ordergate_runtime.concurrency.pacing import yield_to_halts
from ordergate_runtime.lifecycle.process import Process
from ordergate_runtime.lifecycle.transient_errors import RETRYABLE, TransientError
from ordergate_runtime.observability.telemetry import span
from ordergate_runtime.privacy.masking import mask_text

log = structlog.get_logger()

# However many runs are being planned, the rest of the pool is left to halts and decisions.
_CONNECTIONS = 6
_RULES_AT_ONCE = 16
_POSITIONS_PER_SLOT = 25

# None: it could not be finished here, and whoever takes it up next goes on from its last step.
Outcome = Plan | PlanFailed | None


class PlanStep:
    def __init__(
        self,
        process: Process,
        ledger: Ledger,
        market: MarketSource,
        books: Books,
        models: ModelPlanner,
    ) -> None:
        self._process = process
        self._whole_ledger = ledger
        self._ledger = ledger.share(_CONNECTIONS)
        self._share = FairShare(_CONNECTIONS)
        self._rules = FairShare(_RULES_AT_ONCE)
        self._market = market
        self._books = Batches(partial(_read_book, process, books))
        self._models = models
        self._calls: dict[str, asyncio.Task[Outcome]] = {}

    async def plan(self, run: Run, definition: AgentDefinition) -> Run:
        book = await self._books.do(run.account, lane=run.account)
        context = PlanningContext(self._market, book, self._process.config.current.instruments)
        provider = self._models.providers.name_for(definition.llm)
        ledger = self._ledger.behind(partial(self._share.slot, run.agent))
        if provider != "rules" or definition.chat:
            return await self._plan_under_lease(ledger, run, definition, context)
        size = positions_read(definition.llm.planner or run.agent, run.signal, context)
        async with self._rules.slot(run.agent, 1 + size // _POSITIONS_PER_SLOT):
            await yield_to_halts()
            outcome = await _outcome_of(plan_without_model(run.signal, definition, context), run)
        async with ledger.transaction() as tx:
            run = await self._store(tx, await runs.lock(tx, run.id), outcome)
        return _unless_unfinished(run)

    async def renew_leases(self) -> None:
        """Keep the leases of the calls in flight, and cancel those whose runs have ended."""
        if calls := dict(self._calls):
            async with self._whole_ledger.session() as session:
                wanted = await plans.renew_leases(session, list(calls), self._process.id)
            for run_id in calls.keys() - wanted:
                calls[run_id].cancel()

    async def _plan_under_lease(
        self, ledger: Ledger, run: Run, definition: AgentDefinition, context: PlanningContext
    ) -> Run:
        holder, max_wait_seconds = self._process.id, self._process.settings.max_wait_seconds
        async with ledger.transaction() as tx:
            run = await runs.lock(tx, run.id)
            if run.status != "running" or run.output is not None:
                return run
            if run.id in self._calls or not await plans.take_lease(tx, run, holder):
                return run  # if that worker dies, the run is scheduled again
            journal = Journal(ledger, run, definition.budget, holder, max_wait_seconds)
            await journal.catch_up(tx, "the worker that made this call stopped before the answer")
            if overdue := run.overdue(await tx.now()):
                await plans.drop_lease(tx, run, holder)
                return await endings.end(tx, run, *overdue)
        planning = self._models.plan(journal, definition, context)
        call = self._calls[run.id] = asyncio.create_task(_outcome_of(planning, run))
        try:
            await asyncio.wait([call])
            async with ledger.transaction() as tx:
                run = await runs.lock(tx, run.id)
                if await plans.holds_lease(tx, run, holder):
                    await journal.catch_up(tx, "the call was abandoned")
                    await plans.drop_lease(tx, run, holder)
                    run = await self._store(tx, run, None if call.cancelled() else call.result())
        finally:
            call.cancel()
            self._calls.pop(run.id, None)
        return _unless_unfinished(run)

    async def _store(self, tx: Transaction, run: Run, outcome: Outcome) -> Run:
        if run.status != "running" or run.output is not None or outcome is None:
            return run
        if isinstance(outcome, PlanFailed):
            return await endings.end(tx, run, outcome.reason, mask_text(outcome.detail)[0])
        if outcome.facts:
            await steps.add(tx, run.id, await steps.count(tx, run.id), outcome.facts)
        stale_at = await tx.now() + timedelta(seconds=self._process.settings.max_wait_seconds)
        return plans.store(
            tx, run, outcome.output, outcome.masked, outcome.usage, outcome.violations, stale_at
        )


async def _read_book(process: Process, books: Books, accounts: list[str]) -> list[Book]:
    """Runs of one account that start together share one book."""
    return [(await books.whole(process.config.current, accounts[0])).book] * len(accounts)


async def _outcome_of(planning: Awaitable[Plan], run: Run) -> Outcome:
    with span("orchestrator.plan", run_id=run.id):
        try:
            return await planning
        except PlanFailed as failure:
            return failure
        except BadInput as error:
            return PlanFailed(Reason.BAD_INPUT, str(error))
        except (PlanAbandoned, *RETRYABLE):
            return None
        except Exception as error:
            # Trying again would only pay again for the same fault.
            log.exception("the planner crashed")
            detail = f"the planner crashed with {type(error).__name__}; the log has the rest"
            return PlanFailed(Reason.INTERNAL_ERROR, detail)


def _unless_unfinished(run: Run) -> Run:
    if run.status == "running" and run.output is None:
        raise TransientError("planning was interrupted")
    return run
