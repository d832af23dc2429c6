"""What a request's symbols trade at now, beside the prices at which approval was asked for."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal

from ordergate_api.context import Context
from ordergate_contracts.errors import BadInput
from ordergate_market.freshness import is_fresh


@dataclass(frozen=True)
class LivePrice:
    price: Decimal
    time: datetime
    is_stale: bool
    asked_at_price: Decimal

    @property
    def drift_pct(self) -> Decimal:
        return 100 * (self.price / self.asked_at_price - 1)


async def live_prices(context: Context, asked: Mapping[str, Decimal]) -> dict[str, LivePrice]:
    """A symbol that has no price now is left out."""
    prices = await asyncio.gather(*(_live(context, *each) for each in asked.items()))
    return {symbol: price for symbol, price in zip(asked, prices, strict=True) if price}


async def _live(context: Context, symbol: str, asked_at_price: Decimal) -> LivePrice | None:
    try:
        instrument = context.process.config.current.instruments.find(symbol)
        quote = await context.market.quote(instrument)
    except BadInput:
        return None
    if not quote:
        return None
    is_stale = not is_fresh(quote, instrument, context.market.clock.now())
    price = instrument.to_tick(quote.price) or quote.price
    return LivePrice(price, quote.time, is_stale, asked_at_price)
