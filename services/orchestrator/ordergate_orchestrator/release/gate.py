"""The gate: asks guardrails for a verdict on a run, and applies it in the ledger."""

import asyncio
from collections.abc import Callable
from typing import Any

from ordergate_contracts.errors import BadInput
from ordergate_contracts.messages.verdicts import Verdict
from ordergate_contracts.subjects import Subject
from ordergate_ledger.db.database import Ledger
from ordergate_ledger.runs import runs
from ordergate_ledger.runs.runs import Run
from ordergate_market.quoting import trades_everything
from ordergate_market.sources.base import MarketSource
from ordergate_orchestrator.intake import Arrival
from ordergate_orchestrator.release.authorize import HaltAhead, Judged, settle
from ordergate_portfolio.books import Books, Snapshot
from ordergate_runtime.concurrency.batches import Batches
from ordergate_runtime.concurrency.fair_share import FairShare
from ordergate_runtime.concurrency.lanes import Lane
from ordergate_runtime.concurrency.pacing import yield_to_halts
from ordergate_runtime.lifecycle.process import Process
from ordergate_runtime.lifecycle.transient_errors import TransientError
from ordergate_runtime.observability.telemetry import span, traceparent

_VERDICT_TIMEOUT_SECONDS = 5
# Few enough that the last of them is answered and settled long before that.
_CHECKS_AT_ONCE = 32
_ACTIONS_TO_A_PLACE = 3


class Gate:
    def __init__(
        self,
        process: Process,
        ledger: Ledger,
        market: MarketSource,
        books: Books,
        on_release: Callable[[], None],
    ) -> None:
        self._process = process
        self._ledger = ledger
        self._market = market
        self._books = books
        self._on_release = on_release
        self._checks = FairShare(_CHECKS_AT_ONCE)
        self._runs = Batches(self._read_runs)
        self._snapshots = Batches(self._snapshot)
        self._settling = Batches(
            self._settle,
            key=lambda judged: judged.run.id,
            weight=lambda judged: max(len(judged.verdict.actions), 1),
        )

    async def read(self, run_id: str) -> Run:
        if not (run := await self._runs.do(run_id)):
            raise BadInput("there is no such run", ("run_id",))
        return run

    async def check(self, run: Run, arrival: Arrival | None = None) -> Run:
        """What a person has approved does not queue behind its agent's new runs."""
        lane = (Lane(run.agent, run.sender, run.dry_run), run.verdict is not None)
        actions = (run.output or {})["proposed_actions"]
        if run.verdict:
            actions = [action.as_proposed() for action in run.verdict.actions]
        size = len(actions)
        if trades_everything(actions):
            size += self._books.most_to_close(run.account)
        async with self._checks.turn(lane, 1 + size // _ACTIONS_TO_A_PLACE):
            return await self._check_now(run, actions, arrival)

    async def _check_now(self, run: Run, actions: list[Any], arrival: Arrival | None) -> Run:
        with span("orchestrator.gate", run_id=run.id):
            config, clock = self._process.config.current, self._market.clock
            definition = config.definition(run.agent, run.agent_version)
            account = config.account(run.account)
            snapshot = await self._snapshots.do((run.account, actions), lane=run.account)
            book, quotes, valuation = snapshot.book, snapshot.quotes, snapshot.valuation
            await yield_to_halts()
            proposal = run.as_proposal(actions, book, quotes, self._market.problems(), clock.now())
            asking = self._process.bus.request(
                Subject.PROPOSALS, proposal, Verdict, _VERDICT_TIMEOUT_SECONDS
            )
            if arrival:
                # Looked for meanwhile, as a repeat would spoil the commit of its whole batch.
                verdict, first = await asyncio.gather(asking, self._runs.do(run.id))
                if first:
                    raise TransientError("the ledger has this signal")
            else:
                verdict = await asking
            judged = Judged(
                run, proposal, verdict, valuation, definition, account, traceparent(), arrival
            )
            if not (settled := await self._settling.do(judged, (run.account, valuation.day))):
                raise TransientError("the run or its account moved on while it was being checked")
        return settled

    async def _read_runs(self, run_ids: list[str]) -> list[Run | None]:
        async with self._ledger.session() as session:
            found = await runs.find_all(session, run_ids)
        return [found.get(each) for each in run_ids]

    async def _snapshot(self, askers: list[tuple[str, list[Any]]]) -> list[Snapshot]:
        account, proposals = askers[0][0], [actions for _, actions in askers]
        return await self._books.for_proposals(self._process.config.current, account, proposals)

    async def _settle(self, batch: list[Judged]) -> list[Run | None]:
        try:
            async with self._ledger.transaction() as tx:
                settled = await settle(tx, batch, self._process.settings)
        except HaltAhead:
            await yield_to_halts()
            return await self._settle(batch)
        if any(run and run.status == "completed" for run in settled):
            self._on_release()
        return settled
