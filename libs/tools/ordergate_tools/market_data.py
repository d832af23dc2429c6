"""The prices and bars that tools work on, or a refusal that says what is missing."""

from collections.abc import Iterable
from datetime import date, datetime

from ordergate_contracts.errors import BadInput
from ordergate_contracts.messages.quotes import Quote
from ordergate_domain.instruments.instrument import Instrument
from ordergate_market.bars import Bar
from ordergate_market.freshness import is_fresh
from ordergate_market.sources.base import MarketSource
from ordergate_market.timeframes import Timeframe, bars_at
from ordergate_runtime.concurrency.pacing import paced
from ordergate_tools.arguments import end_of
from ordergate_tools.base import Scope
from ordergate_tools.results import stamp


async def find_bars(
    scope: Scope, instrument: Instrument, timeframe: Timeframe, count: int, end: datetime | None
) -> list[Bar]:
    """Never empty."""
    market = scope.market
    if bars := await bars_at(market, instrument, timeframe, count, end):
        return bars
    if market.name == "bus":
        raise BadInput("the bus source carries prices only, and has no bars")
    now = market.clock.now()
    raise BadInput(
        f"the {market.name} source has no {timeframe} bars of {instrument.symbol} "
        f"that closed by {stamp(min(end or now, now))}"
    )


async def history(scope: Scope, symbol: str, count: int, last_day: date | None = None) -> list[Bar]:
    instrument = scope.config.instruments.find(symbol)
    end = end_of(last_day.isoformat(), instrument) if last_day else None
    return await find_bars(scope, instrument, "1d", count, end)


async def histories(scope: Scope, symbols: Iterable[str], sessions: int) -> dict[str, list[Bar]]:
    """Enough bars to share so many sessions, though crypto has three for a share's two."""
    count = sessions * 3 // 2 + 10
    return {symbol: await history(scope, symbol, count) async for symbol in paced(symbols)}


class Stale(BadInput):
    """The symbol is known, but its last price is too old."""


async def fresh_quote(market: MarketSource, instrument: Instrument) -> Quote:
    if not (quote := await market.quote(instrument)):
        raise BadInput(f"the market source '{market.name}' has no price for {instrument.symbol}")
    if not is_fresh(quote, instrument, market.clock.now()):
        raise Stale(f"the last price of {instrument.symbol}, from {stamp(quote.time)}, is stale")
    return quote
