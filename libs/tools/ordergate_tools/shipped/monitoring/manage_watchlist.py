"""Adds a symbol to a user's watchlist, or removes one."""

from typing import Any, Literal

from pydantic import Field

from ordergate_contracts.errors import BadInput
from ordergate_contracts.messages.tools import Confirmation
from ordergate_contracts.models import StrictModel
from ordergate_contracts.symbols import Symbol
from ordergate_ledger.chat import watchlists
from ordergate_ledger.db.database import Transaction
from ordergate_tools.base import Change, Scope, tool


class Arguments(StrictModel):
    action: Literal["add", "remove"] = Field(description="What to do with the symbol.")
    symbol: Symbol = Field(description="Such as AAPL, EUR/USD or BTC/USD.")


@tool(Arguments)
async def manage_watchlist(scope: Scope, asked: Arguments) -> Change:
    """Ask the user to confirm adding a symbol to their watchlist, or removing one."""
    async with scope.ledger.session() as session:
        symbols = await watchlists.of_user(session, scope.user)
    if asked.action == "remove":
        if asked.symbol not in symbols:
            raise BadInput(f"{asked.symbol} is not on the watchlist")
        return Change(f"Remove {asked.symbol} from your watchlist", asked)
    if asked.symbol in symbols:
        raise BadInput(f"{asked.symbol} is already on the watchlist")
    watchlists.require_room(symbols)
    quote = await scope.market.quote(scope.config.instruments.find(asked.symbol))
    unknown = "" if quote else " (the market source has no price for it)"
    return Change(f"Add {asked.symbol} to your watchlist{unknown}", asked)


@manage_watchlist.on_confirm
async def _apply(
    tx: Transaction, scope: Scope, asked: Arguments, _: Confirmation
) -> dict[str, Any]:
    change = watchlists.add if asked.action == "add" else watchlists.remove
    await change(tx, scope.user, asked.symbol)
    return {"symbols": await watchlists.of_user(tx, scope.user)}
