"""Orders, positions and cash."""

from fastapi import APIRouter, Request, Response

from ordergate_api.http.requests import (
    Admin,
    Approver,
    Paging,
    Trader,
    Using,
    Viewer,
    documented_body,
    read_body,
)
from ordergate_api.operations import order_operations
from ordergate_api.operations.order_operations import Cancellation
from ordergate_api.views import visibility
from ordergate_api.views.run_views import Listing, OrderView, ReconciliationView, order_view
from ordergate_contracts.messages.orders import OrderStatus
from ordergate_contracts.symbols import Symbol
from ordergate_ledger.book.adjustments import Adoption
from ordergate_ledger.orders import order_lists
from ordergate_ledger.orders.resolutions import Resolution
from ordergate_tools import portfolio
from ordergate_tools.portfolio import Portfolio

router = APIRouter(tags=["book"])


@router.get("/orders")
async def list_orders(
    context: Using,
    user: Viewer,
    page: Paging,
    status: OrderStatus | None = None,
    working: bool | None = None,
    run_id: str | None = None,
    account: str | None = None,
    symbol: Symbol | None = None,
) -> Listing[OrderView]:
    async with context.ledger.session() as session:
        found, cursor = await order_lists.page_of(
            session,
            page,
            user.agents,
            working,
            status=status,
            run_id=run_id,
            account=account,
            symbol=symbol,
        )
    return Listing(items=[order_view(order) for order in found], next=cursor)


@router.get("/orders/{order_id}")
async def read_order(context: Using, user: Viewer, order_id: str) -> OrderView:
    return await order_operations.read(context, user, order_id)


@router.post("/orders/{order_id}/resolve", openapi_extra=documented_body(Resolution))
async def resolve_order(
    request: Request, context: Using, user: Approver, order_id: str
) -> OrderView:
    """Settle an uncertain order with what you found. 409 once it is no longer uncertain."""
    found = Resolution.read(await read_body(request))
    return await order_operations.resolve(context, user, order_id, found)


@router.post("/orders/{order_id}/cancel", openapi_extra=documented_body(Cancellation))
async def cancel_order(request: Request, context: Using, user: Trader, order_id: str) -> OrderView:
    """Cancel your own order or stop or, as an approver, anybody's.

    One that has left is working until the OMS says otherwise.
    """
    asked = Cancellation.read(await read_body(request))
    return await order_operations.cancel(context, user, order_id, asked)


@router.post("/reconciliations/{account}/adopt", openapi_extra=documented_body(Adoption))
async def adopt_positions(
    request: Request, context: Using, user: Admin, account: str
) -> ReconciliationView:
    """Take the broker's positions, as `/control/status` showed them. 409 if they have changed."""
    asked = Adoption.read(await read_body(request))
    return await order_operations.adopt(context, user, account, asked)


@router.get("/portfolio", response_model=Portfolio)
async def read_portfolio(context: Using, user: Viewer, account: str = "default") -> Response:
    config = visibility.config_for(context, user)
    valued = await portfolio.value(context.books, context.market, config, account)
    return Response((await valued.portfolio()).json_text, media_type="application/json")
