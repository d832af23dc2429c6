"""Checks a scheduled order again when its time has come, and releases it or ends it."""

from datetime import datetime, timedelta

import structlog

from ordergate_contracts.codes import Code, Reason
from ordergate_contracts.config.accounts import AccountDefinition, Limits
from ordergate_contracts.messages.actions import Action, fingerprint
from ordergate_contracts.messages.approvals import counted
from ordergate_contracts.messages.refusals import Problem
from ordergate_contracts.messages.verdicts import Verdict
from ordergate_contracts.messages.violations import blocking, why_blocked
from ordergate_contracts.subjects import Subject
from ordergate_domain.book.exposure import Book, Holding
from ordergate_domain.risk.halts import check_halts
from ordergate_domain.risk.limits import check_limits
from ordergate_domain.risk.order_rate import check_rate
from ordergate_domain.risk.proposals import Proposal
from ordergate_ledger.book import accounts, valuations
from ordergate_ledger.db.database import Ledger, Session, Transaction
from ordergate_ledger.halts import halts
from ordergate_ledger.identity import rights, users
from ordergate_ledger.orders import orders, schedule
from ordergate_ledger.orders.orders import Order
from ordergate_ledger.runs import runs
from ordergate_ledger.runs.runs import Run
from ordergate_market.sources.base import MarketSource
from ordergate_orchestrator.release.order_factory import OrderFactory
from ordergate_portfolio.books import Books
from ordergate_portfolio.valuation import Valuation
from ordergate_runtime.lifecycle.process import Process
from ordergate_runtime.lifecycle.transient_errors import TransientError

log = structlog.get_logger()

_VERDICT_TIMEOUT_SECONDS = 5
_WORTH_WAITING = (Code.NO_PRICE, Code.STALE_PRICE, Code.MAX_ORDERS_PER_MINUTE)


class ScheduledRelease:
    """Any number of workers may take up one order. The first to lock it settles it."""

    def __init__(
        self, process: Process, ledger: Ledger, market: MarketSource, books: Books
    ) -> None:
        self._process = process
        self._ledger = ledger
        self._market = market
        self._books = books

    async def take(self, order: Order) -> None:
        """Raises TransientError if the order has to wait."""
        config, clock = self._process.config.current, self._market.clock
        async with self._ledger.session() as session:
            run = await runs.find(session, order.run_id)
            if not run or not run.verdict:
                raise RuntimeError(f"{order.order_id} has no verdict")
            authorized = {action.id: action for action in run.verdict.actions}
            action = authorized.pop(order.message.action_id)
            hedges = await _hedges(session, run, action, list(authorized.values()))
        if deleted := run.deleted_from(config):
            async with self._ledger.transaction() as tx:
                if (await orders.lock(tx, order.order_id)).status == "scheduled":
                    await schedule.refuse(tx, order, f"{Reason.AGENT_DELETED}: {deleted}")
            return
        account, actions = config.account(run.account), [action.as_proposed()]
        (snapshot,) = await self._books.for_proposals(config, run.account, [actions], run.id)
        book, quotes = snapshot.book.model_copy(update={"paired_orders": hedges}), snapshot.quotes
        _require_room(action, book, account.limits, clock.now())
        proposal = run.as_proposal(actions, book, quotes, self._market.problems(), clock.now())
        verdict = await self._process.bus.request(
            Subject.PROPOSALS, proposal, Verdict, _VERDICT_TIMEOUT_SECONDS
        )
        # At the opening bell, or just after a restart, the first quote is often seconds away.
        if (blocks := blocking(verdict.violations)) and all(
            v.code in _WORTH_WAITING for v in blocks
        ):
            raise TransientError(blocks[0].message)
        async with self._ledger.transaction() as tx:
            await halts.hold(tx)
            await runs.lock(tx, run.id)
            await accounts.lock(tx, run.account)
            order = await orders.lock(tx, order.order_id)
            if order.status != "scheduled":
                return
            max_wait = timedelta(seconds=self._process.settings.max_wait_seconds)
            too_late = order.not_before and order.not_before + max_wait < clock.now()
            if too_late or order.message.expires_at <= await tx.now():
                raise TransientError("its check came too late")  # the next pass expires it
            schedule.record_check(tx, order, proposal, verdict)
            checked = (proposal, verdict, snapshot.valuation)
            if refusal := await self._release(tx, run, order, action, *checked, account):
                await schedule.refuse(tx, order, ": ".join(refusal))
                log.warning("scheduled order refused", order_id=order.order_id, why=refusal[1])

    async def _release(
        self,
        tx: Transaction,
        run: Run,
        order: Order,
        authorized: Action,
        proposal: Proposal,
        verdict: Verdict,
        valuation: Valuation,
        account: AccountDefinition,
    ) -> tuple[Reason, str] | None:
        """Queue the order, or say why not."""
        if verdict.outcome == "blocked":
            return Reason.POLICY_BLOCKED, why_blocked(verdict.violations)
        if verdict.fingerprint != fingerprint(run.account, [authorized]):
            return Reason.POLICY_BLOCKED, "its quantity or prices now round to other terms"
        try:
            await rights.require_for(tx, run)
        except Problem as problem:
            return Reason.RIGHTS_WITHDRAWN, str(problem)
        # The whole proposal's need stands, however small this part of it is.
        first_votes, whole = order.message.approved_by, run.verdict or verdict
        needed = max(whole.approvers_needed, verdict.approvers_needed, min(len(first_votes), 1))
        votes = counted(await users.still_approvers(tx, first_votes), needed, run.sender)
        if len(votes) < needed:
            if lost := " and ".join(user for user in first_votes if user not in votes):
                return Reason.RIGHTS_WITHDRAWN, f"the approval of {lost} no longer counts"
            reasons = "; ".join(verdict.approval_reasons)
            return Reason.POLICY_BLOCKED, f"it now needs an approval that it lacks: {reasons}"

        time, actions = proposal.market_time, verdict.actions
        listed, window = (
            {*proposal.book.holdings, authorized.target},
            verdict.limits.duplicate_window_seconds,
        )
        part, day = valuation.part(listed, run.id), valuation.day
        standing = await accounts.read_snapshot(
            tx, run.account, account, time, part, actions, window
        )
        book = valuation.with_totals(part, standing.book).narrowed(listed, valuation.marks)
        await valuations.keep(tx, book, day, verdict.marks, proposal.quotes)
        covering = await halts.since(tx, run.received_at)
        halted = list(check_halts(covering, run.account, run.agent, actions, book.holdings))
        if refused := halted or check_limits(actions, book, verdict.limits, verdict.marks):
            tx.record(
                run.id, "order_refused", order_id=order.order_id, violations=refused, book=book
            )
            reason = Reason.KILL_SWITCH_ACTIVATED if halted else Reason.POLICY_BLOCKED
            return reason, why_blocked(refused)
        holding = book.holdings.get(authorized.target, Holding())
        if holding.opens(*authorized.order_terms()) > order.opening_quantity:
            return Reason.POLICY_BLOCKED, "the position that it was to reduce has shrunk"
        if (most := verdict.limits.max_orders_per_minute) and book.orders_last_minute >= most:
            exits = await accounts.exits_last_minute(tx, run.account)
            book = book.model_copy(update={"exits_last_minute": exits[run.agent]})
            _require_room(authorized, book, verdict.limits, time)
        now = await tx.now()
        authority = OrderFactory(run, whole.fingerprint, verdict.policy_hash, votes, now, day)
        release = authority.release(
            actions[0], holding, self._process.settings.order_lifetime_seconds
        )
        releases = schedule.Releases(tx, standing, assume_fill=account.fills == "assumed")
        await releases.queue(release)
        return None


def _require_room(action: Action, book: Book, limits: Limits, now: datetime) -> None:
    if too_fast := check_rate([action], book, limits, now):
        raise TransientError(too_fast[0].message)


async def _hedges(session: Session, run: Run, action: Action, others: list[Action]) -> list[Action]:
    """The order is judged alone, so its book tells what hedges it, or what it hedges."""
    paired = [other for other in others if "HEDGE" in (action.action, other.action)]
    standing = await schedule.standing(session, run.id) if paired else set()
    return [each for each in paired if each.id in standing]
