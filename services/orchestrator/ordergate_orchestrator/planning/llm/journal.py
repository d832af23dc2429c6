"""A run's trajectory as it is written: reserve before a call, and store each step after it."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from decimal import Decimal

from tenacity import retry, retry_if_exception_type, stop_after_attempt, wait_fixed

from ordergate_contracts.codes import Reason
from ordergate_contracts.config.agents import Budget
from ordergate_contracts.config.llm import ModelPrice
from ordergate_contracts.messages.refusals import Problem
from ordergate_contracts.messages.trajectory import Draft, ModelStep, Step, ToolStep
from ordergate_contracts.messages.usage import Usage
from ordergate_domain.events.runs import FellBack
from ordergate_ledger.db.database import Ledger, Session, Transaction
from ordergate_ledger.identity import rights
from ordergate_ledger.runs import plans, runs, spending, steps
from ordergate_ledger.runs.runs import Run
from ordergate_ledger.runs.spending import Spent
from ordergate_orchestrator.planning.llm.cost import (
    RemainingBudget,
    at_most,
    bound,
    output_allowance,
)
from ordergate_orchestrator.planning.plan import PlanFailed
from ordergate_runtime.lifecycle.transient_errors import TransientError

_STORE_ATTEMPTS = 60
_COUNTS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")


class PlanAbandoned(Exception):
    """The run has ended, or another worker has taken it over."""


class Journal:
    def __init__(
        self, ledger: Ledger, run: Run, budget: Budget, holder: str, max_wait_seconds: float
    ) -> None:
        self.run = run
        self.steps: list[Step] = []
        self.draft: Draft | None = None  # the last that a chat's user was shown
        self._ledger = ledger
        self._budget = budget
        self._holder = holder
        self._max_wait_seconds = max_wait_seconds

    @property
    def answers(self) -> list[ModelStep]:
        return [step for step in self.steps if isinstance(step, ModelStep) and step.stop]

    async def catch_up(self, tx: Transaction, cause: str) -> None:
        """Read what is stored, and put on record a call that was begun and never finished."""
        self.steps = (await steps.of_runs(tx, [self.run.id]))[self.run.id]
        if call := await spending.call_at(tx, self.run, len(self.steps)):
            unknown = call.model_copy(update={"cost_usd": None})
            step = ModelStep(usage=unknown, failure=cause)
            if self.draft and self.draft.step == len(self.steps):
                step = step.model_copy(update=self.draft.model_dump(exclude={"step"}))
            await self._write(tx, step)
            self.steps.append(step)

    async def reserve(
        self, call: Usage, prompt_tokens: int, price: ModelPrice | None
    ) -> tuple[int, RemainingBudget | None]:
        """Set aside the most that the next call can take, and give its `output_allowance`."""
        async with self._under_lease() as (tx, run):
            if run.status != "running":
                raise PlanAbandoned
            try:
                await rights.require_for(tx, run)
            except Problem as refusal:
                raise PlanFailed(Reason.RIGHTS_WITHDRAWN, str(refusal)) from None
            budgets = await self._remaining_budgets(tx)
            if daily_usd := self._budget.max_daily_cost_usd:
                name = "budget.max_daily_cost_usd"
                today_usd = await spending.lock_day(tx, run.agent)
                budgets.append(
                    RemainingBudget(name, Reason.DAILY_BUDGET_EXCEEDED, daily_usd, today_usd)
                )
            allowance, tightest = output_allowance(call, prompt_tokens, price, budgets)
            most = bound(at_most(call, prompt_tokens, allowance), price)
            await spending.count(tx, run, len(self.steps), call, most)
        return allowance, tightest

    async def check_spent(self) -> None:
        """A prompt's size is an estimate, so the bills are checked too."""
        async with self._ledger.session() as session:
            for budget in await self._remaining_budgets(session):
                if budget.left < 0:
                    whole = RemainingBudget(budget.name, budget.reason, budget.limit, Decimal(0))
                    raise whole.refusal("the model's bills came to", budget.used)

    async def add(self, step: Step, spent: Spent | None = None) -> None:
        """A model's step with no bill goes on counting as all that was reserved for it."""
        run = await self._store(step, spent)
        self.steps.append(step)
        if run.status != "running":
            raise PlanAbandoned

    # A paid answer is worth holding through a short outage of the database.
    @retry(
        retry=retry_if_exception_type(TransientError),
        wait=wait_fixed(1),
        stop=stop_after_attempt(_STORE_ATTEMPTS),
        reraise=True,
    )
    async def _store(self, step: Step, spent: Spent | None) -> Run:
        async with self._under_lease() as (tx, run):
            # A commit whose reply was lost has stored it already.
            if await steps.count(tx, run.id) == len(self.steps):
                await self._write(tx, step, spent)
        return run

    async def _write(self, tx: Transaction, step: Step, spent: Spent | None = None) -> None:
        if isinstance(step, ModelStep):
            if spent:
                await spending.count(tx, self.run, len(self.steps), step.usage, spent)
            before = [each for each in self.steps if isinstance(each, ModelStep)]
            if step.usage.fell_back_from and before and not before[-1].usage.fell_back_from:
                fell_back = FellBack(
                    cause=before[-1].failure,
                    from_model=step.usage.fell_back_from,
                    to_model=step.usage.model,
                )
                tx.record(self.run.id, fell_back)
        await steps.add(tx, self.run.id, len(self.steps), step)
        if usage := total_usage([*self.steps, step]):
            runs.update(tx, self.run, usage=usage)
        if isinstance(step, ModelStep) and step.stop:
            await plans.note_progress(tx, self.run, self._max_wait_seconds)

    async def _remaining_budgets(self, session: Session) -> list[RemainingBudget]:
        spent, budget = await spending.of_run(session, self.run), self._budget
        name, limit_usd = "budget.max_cost_usd", budget.max_cost_usd
        if (asked_usd := self.run.mandate.max_cost_usd) is not None and asked_usd < limit_usd:
            name, limit_usd = "the signal's max_cost", asked_usd
        tokens = Decimal(budget.max_tokens), Decimal(spent.tokens)
        return [
            RemainingBudget("budget.max_tokens", Reason.TOKEN_BUDGET_EXCEEDED, *tokens),
            RemainingBudget(name, Reason.COST_BUDGET_EXCEEDED, limit_usd, spent.cost_usd),
        ]

    @asynccontextmanager
    async def _under_lease(self) -> AsyncIterator[tuple[Transaction, Run]]:
        async with self._ledger.transaction() as tx:
            run = await runs.lock(tx, self.run.id)
            if not await plans.holds_lease(tx, run, self._holder):
                raise PlanAbandoned
            yield tx, run


def total_usage(trajectory: list[Step]) -> Usage | None:
    """All the calls together, under the last one's model. One unknown cost makes it unknown."""
    calls = [step for step in trajectory if isinstance(step, ModelStep)]
    if not calls:
        return None
    costs = [call.usage.cost_usd for call in calls if call.usage.cost_usd is not None]
    return calls[-1].usage.model_copy(
        update={name: sum(getattr(call.usage, name) for call in calls) for name in _COUNTS}
        | {
            "cost_usd": sum(costs, Decimal(0)) if len(costs) == len(calls) else None,
            "iterations": sum(call.stop is not None for call in calls),
            "tool_calls": len(tool_answers(trajectory)),
        }
    )


def tool_answers(trajectory: list[Step]) -> list[ToolStep]:
    return [step for step in trajectory if isinstance(step, ToolStep) and step.call.id]
