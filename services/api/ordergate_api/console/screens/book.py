"""An account's positions, orders and limits, and what a person does about its orders."""

from fastapi import APIRouter, Response

from ordergate_api.console.pages import go_to, render
from ordergate_api.console.visits import Administering, Approving, Form, Trading, Viewing
from ordergate_api.routes.orders import Cancellation, adopt_positions, cancel_order, resolve_order
from ordergate_api.views import visibility
from ordergate_api.views.run_views import order_view
from ordergate_ledger.book.adjustments import AdjustmentRequest
from ordergate_ledger.orders import order_lists, orders
from ordergate_ledger.orders.resolutions import Resolution
from ordergate_portfolio import portfolio

router = APIRouter(prefix="/book")

_FIGURES = ("filled_quantity", "average_price")
_MAX_WORKING = 200
_MAX_ENDED = 10


@router.get("")
async def show(visit: Viewing, account: str = "") -> Response:
    context, config = visit.context, visibility.config_for(visit.context, visit.user)
    account = account or next(iter(config.accounts), "default")
    valued = await portfolio.value(context.books, context.market, config, account)
    book = await valued.portfolio()
    async with context.ledger.snapshot() as session:
        working = await orders.working(session, account, visit.user.agents, _MAX_WORKING)
        ended = await order_lists.last_ended(session, account, visit.user.agents, _MAX_ENDED)
    return await render(
        visit,
        "book",
        book=book,
        working=[order_view(order) for order in working],
        ended=[order_view(order) for order in ended],
        cut=len(working) == _MAX_WORKING,
    )


@router.post("/orders/{order_id}/resolve")
async def resolve(visit: Approving, order_id: str) -> Response:
    given = _given(visit.form, "status", "reason")
    given |= {name: visit.form.number(name) for name in _given(visit.form, *_FIGURES)}
    await resolve_order(visit.context, visit.user, order_id, Resolution.read(given))
    return go_to(visit.form.text("back"))


@router.post("/orders/{order_id}/cancel")
async def cancel(visit: Trading, order_id: str) -> Response:
    asked = Cancellation.read(_given(visit.form, "reason"))
    await cancel_order(visit.context, visit.user, order_id, asked)
    return go_to(visit.form.text("back"))


@router.post("/accounts/{account}/adopt/{fingerprint}")
async def adopt(visit: Administering, account: str, fingerprint: str) -> Response:
    asked = AdjustmentRequest.read(_given(visit.form, "reason") | {"fingerprint": fingerprint})
    await adopt_positions(visit.context, visit.user, account, asked)
    return go_to(visit.form.text("back"))


def _given(form: Form, *names: str) -> dict[str, str]:
    return {name: form.text(name) for name in names if form.text(name)}
