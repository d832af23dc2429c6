"""The kill switch, and how the whole system stands."""

from contextlib import suppress

from ordergate_api.context import Context
from ordergate_api.views import visibility
from ordergate_api.views.config_warnings import config_warnings
from ordergate_api.views.run_views import (
    OrderView,
    ReconciliationView,
    order_view,
    reconciliation_view,
)
from ordergate_contracts.errors import BadInput
from ordergate_contracts.messages.halts import ControlState, Halt
from ordergate_contracts.messages.refusals import Problem
from ordergate_contracts.models import Model
from ordergate_contracts.services import SERVICES
from ordergate_contracts.values import Time
from ordergate_ledger.approvals import approvals
from ordergate_ledger.book import reconciliations
from ordergate_ledger.db import dead_letters
from ordergate_ledger.halts import halts
from ordergate_ledger.identity.users import User
from ordergate_ledger.orders import cancels, dispatch, order_lists
from ordergate_ledger.orders.order_lists import HaltedOrders
from ordergate_runtime.lifecycle import side_effects
from ordergate_runtime.lifecycle.transient_errors import TransientError
from ordergate_runtime.observability.replicas import Replica

MAX_NOT_CANCELLED = 100


class ReplicaView(Replica):
    heard_halt: bool  # it knows of every halt in force, and there is one


class Halted(Model):
    halted: bool
    halt_id: str
    auto_rejected: int
    stopped_runs: int
    cancelled: list[str]
    cancelling: list[str]
    in_doubt: list[str]
    warning: str | None


class Status(ControlState):
    message: str
    pending_hitl_count: int
    uncertain_order_count: int
    halted_orders: HaltedOrders
    not_cancelled: list[OrderView]  # the oldest that still work, whoever asked to cancel them
    reconciliations: list[ReconciliationView]
    dead_letter_count: int
    market_time: Time
    replicas: list[ReplicaView]
    missing_services: list[str]
    config_errors: list[str]
    config_warnings: list[str]  # what loads, but has no effect or soon will have none


async def status(context: Context, user: User) -> Status:
    config, now = visibility.config_for(context, user), context.process.clock.now()
    async with context.ledger.snapshot() as session:
        state = await halts.state(session)
        pending = await approvals.count_pending(session, user.agents)
        uncertain = await dispatch.count_uncertain(session, user.agents)
        halted_orders = await order_lists.of_halts(session, user.agents)
        outstanding = await cancels.outstanding(session, user.agents, MAX_NOT_CANCELLED)
        compared = await reconciliations.read_all(session)
        buried = await dead_letters.count(session)
        openings = await context.openings.of(session, config.accounts)
    version = state.version() if state.halts else None
    state = state.model_copy(update={"halts": visibility.halts_for(context, user, state.halts)})
    compared = [each for each in compared if visibility.sees_account(context, user, each.account)]
    replicas = context.roster.alive()
    if user.agents is not None:  # a broken file may be any agent's
        replicas = [each.model_copy(update={"config_errors": []}) for each in replicas]
    running = {"api", *(service for replica in replicas for service in replica.services)}
    errors = [error for replica in replicas for error in replica.config_errors]
    message = "; ".join(map(str, state.halts)) or "trading is open"
    return Status(
        **dict(state),
        message=message[0].upper() + message[1:],
        pending_hitl_count=pending,
        uncertain_order_count=uncertain,
        halted_orders=halted_orders,
        not_cancelled=[order_view(order) for order in outstanding],
        reconciliations=[reconciliation_view(each) for each in compared],
        dead_letter_count=buried,
        market_time=now,
        replicas=[ReplicaView(**dict(r), heard_halt=r.heard == version) for r in replicas],
        missing_services=[service for service in SERVICES if service not in running],
        config_errors=sorted({*errors, *config.errors}),
        config_warnings=list(config_warnings(config, openings, now)),
    )


async def halt(context: Context, user: User, asked: Halt, warning: str | None = None) -> Halted:
    await context.process.make_way()
    try:
        stopped, _ = await halts.change(context.ledger, asked, user.name)
    except TransientError as error:
        detail = f"the halt is NOT confirmed; send it again ({error})"
        if side_effects.are_possible():
            raise Problem("outcome_unknown", f"{detail}. It may be in force already") from None
        raise Problem("unavailable", detail) from None
    config = context.process.config.current
    try:
        if asked.scope and asked.scope.account:
            config.account(asked.scope.account)
        if asked.scope and asked.scope.agent:
            config.agent(asked.scope.agent)
    except BadInput as fault:
        warning = f"the halt is recorded, but stops nothing now: {fault}"
    if asked.scope and asked.scope.symbol and not await _is_priced(context, asked.scope.symbol):
        warning = f"the halt is in force, but {asked.scope.symbol} has no price; is it spelt right?"
    return Halted(halted=True, warning=warning, **vars(stopped))


async def resume(context: Context, user: User, asked: Halt) -> ControlState:
    _, state = await halts.change(context.ledger, asked, user.name)
    return state


async def _is_priced(context: Context, symbol: str) -> bool:
    for spelling in (symbol, f"{symbol}/USD", f"USD/{symbol}"):
        with suppress(BadInput):
            if await context.market.quote(
                context.process.config.current.instruments.find(spelling)
            ):
                return True
    return False
