"""Sending a signal, and following or cancelling its run."""

import asyncio
from contextlib import suppress

from ordergate_api.context import Context
from ordergate_api.views import visibility
from ordergate_api.views.run_views import Listing, RunRecord, RunView, order_view, run_views
from ordergate_contracts.codes import Reason
from ordergate_contracts.errors import BadInput, quoted
from ordergate_contracts.messages.refusals import Problem
from ordergate_contracts.messages.signals import Mandate, Signal, run_id_for
from ordergate_contracts.states import LIVE
from ordergate_ledger.audit import events
from ordergate_ledger.db.database import Session
from ordergate_ledger.db.paging import Page
from ordergate_ledger.identity import rights
from ordergate_ledger.identity.users import User
from ordergate_ledger.orders import cancels, order_lists, schedule
from ordergate_ledger.runs import endings, run_lists, runs, steps
from ordergate_ledger.runs.admission import admit
from ordergate_ledger.runs.run_lists import Search
from ordergate_ledger.runs.runs import Run
from ordergate_runtime.config.registry import Agent
from ordergate_runtime.lifecycle.transient_errors import TransientError
from ordergate_runtime.observability.telemetry import span
from ordergate_runtime.privacy.ingress import receive


def find_agent(context: Context, name: str, reader: User | None = None) -> Agent:
    config = visibility.config_for(context, reader) if reader else context.process.config.current
    try:
        return config.agent(name)
    except BadInput as fault:
        raise Problem("not_found", str(fault)) from None


async def send(
    context: Context,
    user: User,
    signal: Signal,
    traceparent: str | None,
    mandate: Mandate | None = None,
) -> str:
    """Make a signal durable, and give its run's id. A repeat gives the first run's."""
    agent = find_agent(context, signal.agent)
    with span("api.accept", traceparent, run_id_for(user.name, signal.id), agent=agent.name):
        async with context.ledger.session() as session:
            await rights.require(session, user.name, agent.name, ())
            now = await session.now()
        received = await asyncio.to_thread(receive, signal, user.name, agent, now, mandate)
        async with context.for_signals.transaction() as tx:
            return (await admit(tx, received, context.process.settings)).id


async def wait(context: Context, run_id: str, seconds: float) -> None:
    """Return once a run has ended or awaits a person, or when the time is up."""
    pause_seconds = 0.01
    deadline = asyncio.get_running_loop().time() + seconds
    while asyncio.get_running_loop().time() < deadline and not context.stopping.is_set():
        # The signal is safe whatever happens here, so an outage only uses up the wait.
        with suppress(TransientError):
            async with context.ledger.session() as session:
                if await runs.status_of(session, run_id) != "running":
                    return
        await asyncio.sleep(pause_seconds)
        pause_seconds = min(pause_seconds * 1.3, 0.2)


async def read(context: Context, user: User, run_id: str) -> RunRecord:
    async with context.ledger.snapshot() as session:
        (view,) = await run_views(session, user, [await find(session, user, run_id)])
        recorded = await events.of_run(session, run_id)
        if not view.withheld:
            trajectory = (await steps.of_runs(session, [run_id]))[run_id]
            return RunRecord(**dict(view), events=recorded, trajectory=trajectory)
        confirmed = await order_lists.confirmed_in(session, run_id, user.agents)
    if confirmed:  # its own detail would say that it had nothing to trade
        shown = [*view.orders, *map(order_view, confirmed)]
        view = view.model_copy(update={"orders": shown, "detail": "confirmed in the chat"})
    return RunRecord(**dict(view), events=visibility.order_events(recorded), trajectory=[])


async def history(context: Context, user: User, page: Page, search: Search) -> Listing[RunView]:
    if search.since and search.until and search.until <= search.since:
        raise BadInput("must be later than since", ("until",))
    async with context.ledger.snapshot() as session:
        found, cursor = await run_lists.page_of(session, page, user.agents, search)
        return Listing(items=await run_views(session, user, found), next=cursor)


async def cancel(context: Context, user: User, run_id: str) -> None:
    async with context.ledger.transaction() as tx:
        run = await runs.lock(tx, (await find(tx, user, run_id)).id)
        if user.name != run.sender and user.role != "admin":
            raise Problem("forbidden", f"only its sender, {run.sender}, or an admin may cancel it")
        if run.status in LIVE:
            with span("api.cancel", run.traceparent, run.id):
                detail = f"cancelled by {user.name}"
                await endings.end(tx, run, Reason.CANCELLED_BY_SENDER, detail, user.name)
        elif waiting := await schedule.waiting(tx, run.id):
            await cancels.request(tx, waiting, Reason.CANCELLED_BY_SENDER, user.name)
        elif run.status != "cancelled":
            shown = visibility.run_for(user, run)
            raise Problem("already_ended", f"the run is already {run.status}: {shown.detail}")


async def find(session: Session, user: User, run_id: str) -> Run:
    if not (run := await runs.find(session, run_id)) or not visibility.sees_agent(user, run.agent):
        raise Problem("not_found", f"there is no run {quoted(run_id)}")
    return run
