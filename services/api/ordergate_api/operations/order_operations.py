"""What a person does about an order, or about a break with the broker."""

from ordergate_api.context import Context
from ordergate_api.views import visibility
from ordergate_api.views.run_views import (
    OrderView,
    ReconciliationView,
    order_view,
    reconciliation_view,
)
from ordergate_contracts.errors import BadInput, quoted
from ordergate_contracts.messages.orders import ENDED
from ordergate_contracts.messages.refusals import Problem
from ordergate_contracts.models import StrictModel
from ordergate_contracts.users import includes
from ordergate_domain.orders.order import Order
from ordergate_ledger.book import accounts, adjustments, reconciliations
from ordergate_ledger.book.adjustments import Adoption
from ordergate_ledger.db.database import Session
from ordergate_ledger.identity.users import User
from ordergate_ledger.orders import cancels, orders, resolutions
from ordergate_ledger.orders.orders import kept_reason
from ordergate_ledger.orders.resolutions import GivenReason, Resolution
from ordergate_market.quoting import quotes_for


class Cancellation(StrictModel):
    reason: GivenReason | None = None


async def read(context: Context, user: User, order_id: str) -> OrderView:
    async with context.ledger.session() as session:
        return order_view(await _find(session, user, order_id))


async def resolve(context: Context, user: User, order_id: str, found: Resolution) -> OrderView:
    async with context.ledger.transaction() as tx:
        await resolutions.resolve(tx, await _find(tx, user, order_id), found, user.name)
        return order_view(await _find(tx, user, order_id))


async def cancel(context: Context, user: User, order_id: str, asked: Cancellation) -> OrderView:
    reason = ": ".join(filter(None, [f"cancelled by {user.name}", kept_reason(asked.reason)]))
    async with context.ledger.transaction() as tx:
        order = await orders.lock(tx, (await _find(tx, user, order_id)).order_id)
        if order.message.sender != user.name and not includes(user.role, "approver"):
            detail = f"only its sender, {order.message.sender}, or an approver may cancel it"
            raise Problem("forbidden", detail)
        if order.status in ENDED:
            raise Problem("already_ended", f"the order is already {order.status}")
        await cancels.request(tx, [order_id], reason, user.name)
        return order_view(await _find(tx, user, order_id))


async def adopt(context: Context, user: User, account: str, asked: Adoption) -> ReconciliationView:
    config, ledger, clock = context.process.config.current, context.ledger, context.market.clock
    try:
        definition = config.account(account)
    except BadInput as fault:
        raise Problem("not_found", str(fault)) from None
    async with ledger.session() as session:
        seen = await _last(session, account)
    # Prices are fetched before any lock is taken, as a source may be slow.
    book = await accounts.open_book(ledger, account, definition, clock.now())
    wanted = [{"target": each.subject} for each in seen.breaks if each.kind == "position"]
    quotes = await quotes_for(wanted, book, config.instruments, context.market)
    oldest_seconds = 2 * context.process.settings.reconcile_seconds + 60
    async with ledger.transaction() as tx:
        last = await adjustments.lock(tx, account, asked, oldest_seconds)
        await adjustments.adopt(
            tx, last, definition, config.instruments, quotes, clock.now(), asked.reason, user.name
        )
        return await _last(tx, account)


async def _last(session: Session, account: str) -> ReconciliationView:
    for each in await reconciliations.read_all(session):
        if each.account == account:
            return reconciliation_view(each)
    raise Problem("not_found", f"the gateway has no broker for the account {account}")


async def find_with_stop(session: Session, user: User, order_id: str) -> Order:
    """The id of a stop that has not been placed finds the order that it protects."""
    order = await orders.find(session, order_id)
    if not order or not visibility.sees_agent(user, order.message.agent):
        raise Problem("not_found", f"there is no order {quoted(order_id)}")
    return order


async def _find(session: Session, user: User, order_id: str) -> Order:
    order = await find_with_stop(session, user, order_id)
    if order.order_id != order_id:
        detail = f"{order_id} is the stop of {order.order_id}, and has not been reported as placed"
        raise Problem("not_found", detail)
    return order
