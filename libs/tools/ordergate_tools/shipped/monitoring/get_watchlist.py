"""A user's watchlist, with each symbol's price as get_price gives it."""

import asyncio
from typing import Any

from pydantic_core import to_jsonable_python

from ordergate_contracts.errors import BadInput
from ordergate_contracts.models import StrictModel
from ordergate_ledger.chat import watchlists
from ordergate_runtime.lifecycle.transient_errors import RETRYABLE, describe
from ordergate_tools.base import Scope, tool
from ordergate_tools.results import provenance
from ordergate_tools.shipped.market.get_price import get_price

_SYMBOL_SECONDS = 10
_SHOWN = ("symbol", "price", "change_24h_pct", "time", "stale")


class Arguments(StrictModel):
    pass


@tool(Arguments)
async def get_watchlist(scope: Scope, _: Arguments) -> dict[str, Any]:
    """The symbols on the user's watchlist, each with its price and 24-hour change."""
    async with scope.ledger.session() as session:
        symbols = await watchlists.of_user(session, scope.user)
    rows = await asyncio.gather(*(_row(scope, symbol) for symbol in symbols))
    changes = [float(row.get("change_24h_pct") or 0) for row in rows]
    return {
        "symbols": rows,
        "up": sum(change > 0 for change in changes),
        "down": sum(change < 0 for change in changes),
    } | provenance(scope)


async def _row(scope: Scope, symbol: str) -> dict[str, Any]:
    """An error goes in the symbol's row, so that the rest of the list still shows."""
    try:
        async with asyncio.timeout(_SYMBOL_SECONDS):
            found = await get_price.run(scope, get_price.arguments.read({"symbol": symbol}))
    except TimeoutError:
        return {"symbol": symbol, "error": f"no answer within {_SYMBOL_SECONDS} s"}
    except (BadInput, *RETRYABLE) as error:
        return {"symbol": symbol, "error": describe(error)[:200]}
    price = to_jsonable_python(found)
    return {key: price[key] for key in _SHOWN if key in price}
