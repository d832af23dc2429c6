"""Comparing an account with its broker, and settling the breaks."""

from fastapi import APIRouter, Request

from ordergate_api.context import Context
from ordergate_api.http.problems import as_not_found
from ordergate_api.http.requests import Admin, Body, Using, Viewer, documented_body, read_bytes
from ordergate_api.views import visibility
from ordergate_api.views.reconciliation_views import (
    ReconciliationView,
    gateway_overdue,
    reconciliation_view,
)
from ordergate_contracts.errors import BadInput
from ordergate_contracts.json_text import parse_json
from ordergate_contracts.messages.book import Snapshot
from ordergate_ledger.identity.users import User
from ordergate_ledger.reconciliation import reconciliations
from ordergate_portfolio import settling
from ordergate_portfolio.reconciler import TOLD_ON, Reconciler
from ordergate_portfolio.settling import Settlement
from ordergate_runtime.bus.backlog import catch_up
from ordergate_runtime.bus.delivery import compute

router = APIRouter(tags=["book"])

_MAX_BYTES = 2 * 1024 * 1024


class Comparison(ReconciliationView):
    is_latest: bool  # if not, a newer comparison stands, and these breaks were not kept


@router.get("/accounts/{name}/reconciliation")
async def read_reconciliation(context: Using, user: Viewer, name: str) -> ReconciliationView:
    """When the account was last compared with its broker, and its open breaks."""
    with as_not_found():
        visibility.config_for(context, user).account(name)
    return await _view(context, user, name)


@router.post("/accounts/{name}/snapshot", openapi_extra=documented_body(Snapshot, "account"))
async def compare_snapshot(context: Using, user: Admin, name: str, request: Request) -> Comparison:
    """Compare the account with all that it holds at its broker."""
    process, config = context.process, context.process.config.current
    with as_not_found():
        config.account(name)
    text = await read_bytes(request, _MAX_BYTES)
    theirs = await compute(len(text), lambda: _snapshot(text, name))
    is_behind = not await catch_up(process.bus, TOLD_ON)
    reconciler = Reconciler(context.ledger, context.market, context.books)
    compared = await reconciler.compare(config, theirs, user.name, is_behind=is_behind)
    async with context.ledger.snapshot() as session:
        last = await reconciliations.read(session, name)
    if compared.is_latest:
        return Comparison(**dict(reconciliation_view(last, process, user)), is_latest=True)
    unkept = [each.model_copy(update={"remedy": None}) for each in compared.found]
    own = {"source": user.name, "as_of": compared.as_of, "failure": None, "broker": None}
    view = reconciliation_view(last.model_copy(update=own | {"differences": unkept}), process, user)
    return Comparison(**dict(view) | {"broker": last.broker}, is_latest=False)


@router.post("/reconciliations/{account}/adopt", operation_id="adopt_positions")
@router.post("/reconciliations/{account}/settle")
async def settle_breaks(
    context: Using, user: Admin, account: str, asked: Body[Settlement]
) -> ReconciliationView:
    """Settle one break or all, as they were shown. 409 if their figures have changed."""
    process, config = context.process, context.process.config.current
    with as_not_found():
        config.account(account)
    oldest = gateway_overdue(process)
    await settling.settle(
        context.ledger, context.bookkeeper, config, account, asked, user.name, oldest
    )
    return await _view(context, user, account)


async def _view(context: Context, user: User, account: str) -> ReconciliationView:
    async with context.ledger.snapshot() as session:
        last = await reconciliations.read(session, account)
    return reconciliation_view(last, context.process, user)


def _snapshot(text: bytes, account: str) -> Snapshot:
    body = parse_json(text, max_bytes=_MAX_BYTES)
    theirs = Snapshot.read({"account": account} | body if isinstance(body, dict) else body)
    if theirs.account != account:
        raise BadInput(f"is {theirs.account}, but the URL names {account}", ("account",))
    return theirs
