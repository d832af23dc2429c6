"""Every run, and the search among them."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import get_args

from fastapi import APIRouter, Response

from ordergate_api.console.pages import go_to, render
from ordergate_api.console.visits import Viewing
from ordergate_api.http.requests import Paging
from ordergate_api.routes.orders import read_order
from ordergate_api.routes.runs import search_runs
from ordergate_api.views.run_views import Listing, RunView
from ordergate_contracts.errors import BadInput, quoted
from ordergate_contracts.messages.refusals import Problem
from ordergate_contracts.states import RunStatus
from ordergate_contracts.symbols import canonical
from ordergate_contracts.values import to_time
from ordergate_ledger.db.paging import Page
from ordergate_ledger.runs.run_lists import Search

router = APIRouter()

_STATUSES: tuple[RunStatus, ...] = get_args(RunStatus)
_FILTERS = ("symbol", "sender", "find", "from", "to", "account", "agent", "status", "dry")


@router.get("/runs")
async def show(visit: Viewing, page: Paging, shown: str = "") -> Response:
    """An open page names the runs that it has `shown`, as they may since have left this list."""
    context, user, query = visit.context, visit.user, visit.request.query_params
    filters = {name: value for name in _FILTERS if (value := query.get(name, "").strip())}
    if find := filters.get("find"):
        if find.startswith(("run_", "apr_")) and find[4:].isalnum():
            return go_to(f"/console/{'runs' if find.startswith('run_') else 'approvals'}/{find}")
        with suppress(Problem):
            order = await read_order(context, user, find)
            return go_to(f"/console/runs/{order.run_id}")
    listing, fault = Listing[RunView](items=[]), None
    try:
        listing = await search_runs(context, user, page, _search(filters))
    except BadInput as error:
        fault = error.cause
    listed = [run.id for run in listing.items]
    in_sight = shown.split(",")[: page.limit] if shown else listed
    left = []
    if ids := [each for each in in_sight if each not in listed]:
        left = (await search_runs(context, user, Page(len(ids)), Search(ids=ids))).items
    return await render(
        visit,
        "history",
        listing=listing,
        left=left,
        in_sight=in_sight,
        fault=fault,
        filters=filters,
        statuses=_STATUSES,
        is_first_page=page.before is None,
    )


def _search(filters: Mapping[str, str]) -> Search:
    first, last = (_day(filters[name]) if name in filters else None for name in ("from", "to"))
    if first and last and last < first:
        raise BadInput("the last day is before the first")
    return Search(
        status=next((each for each in _STATUSES if each == filters.get("status")), None),
        agent=filters.get("agent"),
        signal_id=filters.get("find"),
        dry_run="dry" in filters or None,
        symbol=canonical(filters["symbol"]) if "symbol" in filters else None,
        sender=filters.get("sender"),
        account=filters.get("account"),
        since=first,
        until=last and last + timedelta(days=1),
    )


def _day(text: str) -> datetime:
    try:
        return to_time(datetime.strptime(text, "%Y-%m-%d").replace(tzinfo=UTC))
    except ValueError:
        raise BadInput(f"{quoted(text)} is not a day such as 2022-06-14") from None
