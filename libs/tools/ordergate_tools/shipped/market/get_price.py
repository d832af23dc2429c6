"""The latest price, and how it has moved."""

from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from typing import Any

from ordergate_contracts.errors import BadInput
from ordergate_contracts.messages.quotes import Quote
from ordergate_contracts.models import StrictModel
from ordergate_domain.calendar.hours import DAY
from ordergate_domain.instruments.instrument import Instrument
from ordergate_market.bars import Bar
from ordergate_market.freshness import is_fresh
from ordergate_market.sources.base import MarketSource
from ordergate_market.timeframes import INTRADAY
from ordergate_tools.arguments import SymbolArgument
from ordergate_tools.base import Scope, tool
from ordergate_tools.results import at_tick, price_text, provenance, stamp, volume_text


class Arguments(StrictModel):
    symbol: SymbolArgument


@tool(Arguments, cached=True)
async def get_price(scope: Scope, arguments: Arguments) -> dict[str, Any]:
    """The latest price of a share, FX pair or coin, with its time, its change over 24 hours and the
    last full session's volume. An order cannot be valued at a price that is `stale`.
    """
    market, instrument = scope.market, scope.config.instruments.identify(arguments.symbol)
    quote = await market.quote(instrument)
    if quote is None:
        raise BadInput(f"the {market.name} source has no price for {instrument.symbol}")
    data: dict[str, Any] = {
        "symbol": instrument.symbol,
        "price": price_text(instrument, quote.price),
        "currency": instrument.currency,
        "time": stamp(quote.time),
        "stale": not is_fresh(quote, instrument, market.clock.now()),
        "market_open": instrument.hours.is_open(market.clock.now()),
        "change_24h_pct": None,
        "volume": volume_text(quote.volume),
    }
    if quote.bid and quote.ask:
        data |= {"bid": price_text(instrument, quote.bid), "ask": price_text(instrument, quote.ask)}
    try:
        days = await market.daily_bars(instrument, 2)
        before = await _day_before(market, instrument, quote, days)
    except BadInput as error:
        return data | {"note": f"the change is unknown: {error}"} | provenance(scope)
    if before:
        change = at_tick(instrument, quote.price) / at_tick(instrument, before[1]) - 1
        data["change_24h_pct"] = float(round(change * 100, 2))
        data["change_from"] = {"price": price_text(instrument, before[1]), "time": stamp(before[0])}
    if days and days[-1].volume:
        data |= {"volume": volume_text(days[-1].volume), "volume_date": days[-1].time.date()}
    return data | provenance(scope)


async def _day_before(
    market: MarketSource, instrument: Instrument, quote: Quote, days: list[Bar]
) -> tuple[datetime, Decimal] | None:
    """The last price known 24 hours before a quote. For a close, the close before it."""
    if not days:
        return None
    hours = instrument.hours
    closes = [(hours.close_of(bar.time.date()), bar.close) for bar in days]
    if closes[-1][0] == quote.time:
        return closes[-2] if len(closes) > 1 else None
    then = quote.time - DAY
    for step in (INTRADAY["5m"], INTRADAY["1h"]):
        with suppress(BadInput):  # too fine for the symbol's file
            if bars := await market.intraday_bars(instrument, step, 1, then):
                return min(bars[0].time + step, hours.next_close(bars[0].time)), bars[0].close
    return next((close for close in reversed(closes) if close[0] <= then), None)
