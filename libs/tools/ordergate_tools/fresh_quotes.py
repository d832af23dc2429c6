"""Prices that are recent enough to act on."""

from ordergate_contracts.errors import BadInput
from ordergate_contracts.messages.quotes import Quote
from ordergate_contracts.values import iso
from ordergate_domain.instruments.instrument import Instrument
from ordergate_market.freshness import is_fresh
from ordergate_market.sources.base import MarketSource


class Stale(BadInput):
    """The symbol is known, but its last price is too old."""


async def fresh_quote(market: MarketSource, instrument: Instrument) -> Quote:
    if not (quote := await market.quote(instrument)):
        raise BadInput(f"the market source '{market.name}' has no price for {instrument.symbol}")
    if not is_fresh(quote, instrument, market.clock.now()):
        since = iso(quote.time.replace(microsecond=0))
        raise Stale(f"the last price of {instrument.symbol}, from {since}, is stale")
    return quote
