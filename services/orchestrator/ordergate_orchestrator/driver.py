"""Does whatever a screened run needs next. Doing so twice, even at once, is harmless."""

from collections import Counter
from contextlib import suppress
from datetime import timedelta

from psycopg.errors import UniqueViolation

from ordergate_contracts.codes import Reason
from ordergate_contracts.errors import BadInput
from ordergate_ledger.db.database import Ledger
from ordergate_ledger.runs import endings, runs
from ordergate_ledger.runs.runs import Run
from ordergate_orchestrator.intake import Arrival
from ordergate_orchestrator.plan_step import PlanStep
from ordergate_orchestrator.release.approval_graph import ApprovalGraph
from ordergate_orchestrator.release.gate import Gate
from ordergate_runtime.lifecycle.process import Process
from ordergate_runtime.lifecycle.transient_errors import RETRYABLE, TransientError

# Another replica may have seen a new agent version this much before we do.
_RELOAD_LAG = timedelta(seconds=10)


class Driver:
    def __init__(
        self, process: Process, ledger: Ledger, plans: PlanStep, gate: Gate, graph: ApprovalGraph
    ) -> None:
        self._process = process
        self._ledger = ledger
        self._plans = plans
        self._gate = gate
        self._graph = graph
        self._driving: Counter[str] = Counter()

    def is_driving(self, run: Run) -> bool:
        return run.id in self._driving

    async def drive(self, run: Run) -> None:
        self._driving[run.id] += 1
        try:
            await self._drive(run)
        finally:
            self._driving[run.id] -= 1
            if not self._driving[run.id]:
                del self._driving[run.id]

    async def _drive(self, run: Run) -> None:
        if run.status == "running":
            config = self._process.config.current
            if deleted := run.deleted_from(config):
                await self._fail_unconfigured(run, deleted)
                return
            if run.output is None:
                run = await self._plans.plan(run, config.definition(run.agent, run.agent_version))
        if run.output is not None:
            await self._graph.advance(run)

    async def check_on_arrival(self, arrival: Arrival) -> bool:
        """Store and check a feed's signal that brings its own actions, in one commit.

        False leaves it to intake: it needs a plan, is a repeat, or would have to wait.
        """
        if not (run := arrival.as_planned()):
            return False
        with suppress(BadInput, UniqueViolation, *RETRYABLE):
            await self._graph.advance(await self._gate.check(run, arrival))
            return True
        return False

    async def drive_stored(self, run_id: str) -> None:
        await self.drive(await self._gate.read(run_id))

    async def _fail_unconfigured(self, run: Run, deleted: str) -> None:
        async with self._ledger.transaction() as tx:
            if not run.verdict and await tx.now() < run.received_at + _RELOAD_LAG:
                raise TransientError(deleted)
            run = await runs.lock(tx, run.id)
            if run.status == "running":
                await endings.end(tx, run, Reason.AGENT_DELETED, deleted)
