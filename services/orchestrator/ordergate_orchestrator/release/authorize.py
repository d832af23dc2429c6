"""Acts on verdicts, under the locks: blocks a run, asks a person, or releases its orders."""

import time
from collections import Counter
from dataclasses import dataclass, field, replace

from ordergate_contracts.codes import Reason
from ordergate_contracts.config.accounts import AccountDefinition
from ordergate_contracts.config.agents import AgentDefinition
from ordergate_contracts.json_text import digest
from ordergate_contracts.messages.actions import fingerprint
from ordergate_contracts.messages.approvals import counted
from ordergate_contracts.messages.refusals import Problem
from ordergate_contracts.messages.verdicts import Verdict
from ordergate_contracts.messages.violations import why_blocked
from ordergate_contracts.values import iso
from ordergate_domain.book.exposure import Book, Marks, in_turn
from ordergate_domain.risk.halts import check_halts, stopping_run
from ordergate_domain.risk.limits import check_limits
from ordergate_domain.risk.order_rate import check_rate
from ordergate_domain.risk.proposals import Proposal
from ordergate_ledger.approvals import approvals, shrinkage
from ordergate_ledger.approvals.approvals import Approval
from ordergate_ledger.approvals.shrinkage import Shrinkage
from ordergate_ledger.book import accounts, valuations
from ordergate_ledger.book.accounts import AccountSnapshot
from ordergate_ledger.db.database import Transaction
from ordergate_ledger.halts import halts
from ordergate_ledger.identity import rights, users
from ordergate_ledger.orders.schedule import Releases
from ordergate_ledger.runs import endings, runs
from ordergate_ledger.runs.runs import Run
from ordergate_orchestrator.intake import Arrival, take_new
from ordergate_orchestrator.release.order_factory import OrderFactory
from ordergate_portfolio.valuation import Valuation
from ordergate_runtime.concurrency.pacing import is_paused
from ordergate_runtime.config.settings import Settings
from ordergate_runtime.observability.telemetry import span

# Prices and policies move on while a verdict waits out a queue or an outage.
_VERDICT_KEEPS_SECONDS = 5


class HaltAhead(Exception):
    """A halt is waiting for the lock that this transaction holds."""


@dataclass(frozen=True)
class Judged:
    run: Run  # as it was when its proposal was made
    proposal: Proposal
    verdict: Verdict
    valuation: Valuation  # that its book was brought up to date from
    definition: AgentDefinition
    account: AccountDefinition
    traceparent: str | None = None
    arrival: Arrival | None = None  # of a run that the ledger does not have yet
    judged_at: float = field(default_factory=time.monotonic)

    def symbols(self) -> set[str]:
        """Those that its limits are worked out on, one by one."""
        return {*self.proposal.book.holdings, *(action.target for action in self.verdict.actions)}

    def fits(self, book: Book) -> bool:
        """Whether each order that was judged as one that reduces a position still does."""
        judged, now = (
            in_turn(self.verdict.actions, b.holdings) for b in (self.proposal.book, book)
        )
        return not any(
            before.effect(*order.order_terms()) == "close" != after.effect(*order.order_terms())
            for (order, before), (_, after) in zip(judged, now, strict=True)
        )


async def settle(tx: Transaction, batch: list[Judged], settings: Settings) -> list[Run | None]:
    """Settle runs of one account and trading day, in turn.

    None stands for a verdict that is out of date, or a run that another worker holds.
    """
    history = await halts.hold_and_read(tx)
    stored = [each.run for each in batch if not each.arrival]
    unchanged = await runs.lock_unchanged(tx, stored) if stored else set()
    fresh = (each for each in batch if time.monotonic() < each.judged_at + _VERDICT_KEEPS_SECONDS)
    if not (due := [each for each in fresh if each.arrival or each.run.id in unchanged]):
        return [None] * len(batch)
    lost_rights = {each.run.id: await _lost_rights(tx, each.run) for each in due}
    held = [each.run.id for each in due if each.run.verdict]
    requests = await approvals.of_runs(tx, held) if held else {}
    voters = list({user for approval in requests.values() for user in approval.votes})
    approvers = set(await users.still_approvers(tx, voters)) if voters else set()

    turn = await _Turn.begin(tx, due, history, settings)
    since_asked = await shrinkage.of_runs(tx, held) if held else {}
    if is_paused():
        raise HaltAhead
    settled = {}
    for each in due:
        run = each.run
        if not each.fits(turn.book):
            continue
        with span("orchestrator.settle", each.traceparent, run.id):
            settled[run.id] = turn.settle(
                each, lost_rights[run.id], requests.get(run.id), approvers, since_asked.get(run.id)
            )
    return [settled.get(each.run.id) for each in batch]


async def _lost_rights(tx: Transaction, run: Run) -> str | None:
    try:
        await rights.require_for(tx, run)
    except Problem as refusal:
        return str(refusal)
    return None


@dataclass
class _Turn:
    """One holding of an account's lock. `book` follows what is released meanwhile."""

    tx: Transaction
    settings: Settings
    history: halts.History
    standing: AccountSnapshot
    book: Book
    marks: Marks
    exits: Counter[str]  # of the last minute, by agent
    releases: Releases

    @classmethod
    async def begin(
        cls, tx: Transaction, due: list[Judged], history: halts.History, settings: Settings
    ) -> "_Turn":
        last, listed = due[-1], {symbol for each in due for symbol in each.symbols()}
        valuation = last.valuation
        # Other runs may have released orders since the snapshots that guardrails judged.
        await accounts.lock(tx, last.run.account)
        standing = await accounts.read_snapshot(
            tx,
            last.run.account,
            last.account,
            last.proposal.market_time,
            part := valuation.part(listed),
            actions := [action for each in due for action in each.verdict.actions],
            max(each.verdict.limits.duplicate_window_seconds or 0 for each in due),
        )
        book = valuation.with_totals(part, standing.book).narrowed(listed, valuation.marks)
        marks = {symbol: mark for each in due for symbol, mark in each.verdict.marks.items()}
        quotes = {symbol: quote for each in due for symbol, quote in each.proposal.quotes.items()}
        await valuations.keep(tx, book, standing.day, marks, quotes)
        releases = Releases(tx, standing, assume_fill=last.account.fills == "assumed")
        rates = (each.verdict.limits.max_orders_per_minute for each in due)
        is_busy = any(most and book.orders_last_minute + len(actions) > most for most in rates)
        exits = await accounts.exits_last_minute(tx, book.account) if is_busy else Counter()
        return cls(tx, settings, history, standing, book, marks, exits, releases)

    def settle(
        self,
        judged: Judged,
        lost_rights: str | None,
        request: Approval | None,
        approvers: set[str],
        since_asked: Shrinkage | None,
    ) -> Run:
        tx, now, run, verdict = self.tx, self.standing.read_at, judged.run, judged.verdict
        if judged.arrival:
            run = take_new(tx, judged.arrival, self.history, self.settings.max_wait_seconds)
            if run.status != "running":
                return run
            judged = replace(judged, run=run)
        covering = self.history.since(run.received_at)
        if halt := stopping_run(covering, run.account, run.agent):
            return endings.end_at(tx, run, now, Reason.KILL_SWITCH_ACTIVATED, str(halt))
        if overdue := run.overdue(now):
            return endings.end_at(tx, run, now, *overdue)
        if lost_rights:
            return endings.end_at(tx, run, now, Reason.RIGHTS_WITHDRAWN, lost_rights)
        runs.record_check(tx, run, judged.proposal, verdict)
        if verdict.outcome == "blocked":
            return self._stop(run, verdict, Reason.POLICY_BLOCKED)

        book = self.book.narrowed(judged.symbols(), self.marks)
        book = book.model_copy(update={"exits_last_minute": self.exits[run.agent]})
        actions, when = verdict.actions, judged.proposal.market_time
        halted = list(check_halts(covering, run.account, run.agent, actions, book.holdings))
        may_wait = bool(request or verdict.approvers_needed)
        if refused := halted or [
            *check_limits(actions, book, verdict.limits, verdict.marks),
            *check_rate(actions, book, verdict.limits, when, may_wait=may_wait),
        ]:
            tx.record(run.id, "release_refused", violations=refused, book=book)
            changes = {"violations": [*verdict.violations, *refused], "outcome": "blocked"}
            verdict = verdict.model_copy(
                update=changes | {"approvers_needed": 0, "approval_reasons": []}
            )
            reason = Reason.KILL_SWITCH_ACTIVATED if halted else Reason.POLICY_BLOCKED
            return self._stop(run, verdict, reason)
        if run.dry_run:
            return endings.complete(tx, run, verdict, f"dry run: {_would_have(verdict)}", now)

        if not request:
            if verdict.approvers_needed:
                minutes = judged.definition.hitl_timeout_minutes
                return approvals.request(tx, run, verdict, now, minutes)
            return self._release(judged, [], has_room=True)
        if run.verdict and verdict.fingerprint == fingerprint(run.account, run.verdict.actions):
            # The terms are those asked about, so they keep the fingerprint that they were given.
            verdict = verdict.model_copy(update={"fingerprint": request.fingerprint})
        if since_asked and (shrunk := list(since_asked.warnings(actions, book.holdings))):
            # A new fingerprint, so that no decision that was made before can count.
            anew = {
                "fingerprint": digest([verdict.fingerprint, shrunk, iso(now)]),
                "approval_reasons": [*shrunk, *verdict.approval_reasons],
            }
            return approvals.reopen(tx, run, verdict.model_copy(update=anew), request, [])
        # The votes that stand for this exact proposal.
        needed = max(verdict.approvers_needed, 1)
        stands = request.status == "approved" and request.fingerprint == verdict.fingerprint
        votes = [user for user in request.votes if stands and user in approvers]
        if len(votes := counted(votes, needed, run.sender)) < needed:
            return approvals.reopen(tx, run, verdict, request, votes)
        has_room = not check_rate(actions, book, verdict.limits, when)
        return self._release(replace(judged, verdict=verdict), votes, has_room=has_room)

    def _release(self, judged: Judged, votes: list[str], *, has_room: bool) -> Run:
        """Without room in this minute, only exits leave at once."""
        run, verdict, when = judged.run, judged.verdict, judged.proposal.market_time
        now, settings = self.standing.read_at, self.settings
        authority = OrderFactory(
            run, verdict.fingerprint, verdict.policy_hash, votes, now, self.standing.day
        )
        leaving = due = later = 0
        for action, holding in in_turn(verdict.actions, self.book.holdings):
            leaves_at, is_exit = action.leaves_at(when), not holding.opens(*action.order_terms())
            if leaves_at == when and (has_room or is_exit):
                release = authority.release(action, holding, settings.order_lifetime_seconds)
                self.releases.add(release, None)
                self.exits[run.agent] += is_exit
                leaving += 1
            else:
                # A scheduled order's first message is never sent. Its expiry ends the wait.
                seconds = (leaves_at - when).total_seconds() + settings.max_wait_seconds
                self.releases.add(authority.release(action, holding, seconds), leaves_at)
                due, later = due + (leaves_at == when), later + (leaves_at > when)
        carried_at_usd = judged.account.carried_at_usd
        self.book = self.book.with_released(verdict.actions, leaving, due, carried_at_usd)
        detail = _done(leaving, due + later) + ", to leave as the account's rate allows" * (due > 0)
        return endings.complete(self.tx, run, verdict, detail, now)

    def _stop(self, run: Run, verdict: Verdict, reason: Reason) -> Run:
        run = runs.update(self.tx, run, verdict=verdict)
        detail = why_blocked(verdict.violations)
        return endings.end_at(self.tx, run, self.standing.read_at, reason, detail)


def _would_have(verdict: Verdict) -> str:
    if verdict.approvers_needed:
        people = "one approver" if verdict.approvers_needed == 1 else "two approvers"
        return f"it would have waited for {people}"
    if any(action.not_before for action in verdict.actions):
        return "it would have been scheduled automatically"
    if any(action.makes_order for action in verdict.actions):
        return "it would have been released automatically"
    return "there would have been nothing to trade"


def _done(released: int, scheduled: int) -> str:
    counts = {"released": released, "scheduled": scheduled}
    done = [f"{verb} {count} order{'s' * (count > 1)}" for verb, count in counts.items() if count]
    return " and ".join(done) or "nothing to trade"
