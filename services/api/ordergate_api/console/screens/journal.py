"""An account's journal, and booking an entry in it."""

from typing import Annotated, get_args
from urllib.parse import urlencode

from fastapi import APIRouter, Query, Response

from ordergate_api.console.entry_forms import ENTRY_FORMS
from ordergate_api.console.pages import go_to
from ordergate_api.console.screens.book import book_screen, chosen_account
from ordergate_api.console.visits import Administering, Viewing
from ordergate_api.http.requests import Paging
from ordergate_api.routes.book import JournalEntry, list_entries
from ordergate_api.views.run_views import Listing
from ordergate_contracts.errors import BadInput
from ordergate_contracts.messages.refusals import Problem
from ordergate_contracts.symbols import canonical
from ordergate_domain.book.entries import EntryType
from ordergate_domain.book.typed_activity import read_typed, require_currency

router = APIRouter(prefix="/book")

_TYPES: tuple[EntryType, ...] = get_args(EntryType)
_FILTERS = ("symbol", "type", "agent")


@router.get("/journal")
async def show(visit: Viewing, page: Paging, shown: str = "") -> Response:
    """An open page names the newest entry that it has `shown`."""
    query, account = visit.request.query_params, chosen_account(visit)
    filters = {name: value for name in _FILTERS if (value := query.get(name, "").strip())}
    listing, fault = Listing[JournalEntry](items=[]), None
    try:
        listing = await list_entries(
            visit.context,
            visit.user,
            account,
            page,
            symbol=canonical(filters["symbol"]) if "symbol" in filters else None,
            type=next((each for each in _TYPES if each == filters.get("type")), None),
            agent=filters.get("agent"),
        )
    except BadInput as error:
        fault = error.cause
    newest = str(listing.items[0].seq if listing.items else 0)
    return await book_screen(
        visit,
        "book_journal",
        account,
        listing=listing,
        fault=fault,
        filters=filters,
        types=_TYPES,
        newest=newest,
        has_newer=shown not in ("", newest),
        is_first_page=page.before is None,
    )


@router.post("/accounts/{account}/entries")
async def add(visit: Administering, account: str) -> Response:
    """The page gives the id, so a second click or a retry books nothing more."""
    if not (form := ENTRY_FORMS.get(visit.form.text("kind"))):
        raise BadInput("choose what happened")
    typed = {key: visit.form.text(key) for key in (*form.fields, "time", "note")}
    identity = {"id": visit.form.text("entry_id"), "type": form.type}
    return await _book(visit, account, typed | identity)


@router.post("/accounts/{account}/reversals/{seq}")
async def reverse(
    visit: Administering, account: str, seq: int, reverses: Annotated[str, Query(alias="id")]
) -> Response:
    typed = {"id": f"reversal-{seq}", "type": "reversal", "reverses": reverses}
    return await _book(visit, account, typed | {"note": visit.form.text("note")})


async def _book(visit: Administering, account: str, typed: dict[str, str]) -> Response:
    activity, config = (
        read_typed(typed | {"account": account}),
        visit.context.process.config.current,
    )
    config.account(account)
    require_currency(activity, lambda symbol: config.instruments.find(symbol).currency)
    try:
        await visit.context.bookkeeper.book(config, account, [activity], visit.user.name)
    except Problem as refusal:
        if refusal.code != "id_reused":
            raise
        detail = "your earlier attempt was booked, and this was not; reload the page to book more"
        raise Problem("id_reused", detail) from None
    query = urlencode({"account": account, "booked": activity.id})
    return go_to(f"{visit.form.text('back').partition('?')[0]}?{query}")
