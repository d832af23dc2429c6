"""Reads what an alert watches."""

import asyncio
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Literal

from ordergate_contracts.errors import BadInput
from ordergate_domain.instruments.instrument import Instruments
from ordergate_ledger.notifications.alerts import AlertSource, Condition
from ordergate_market.sources.base import MarketSource
from ordergate_tools.analytics import indicators
from ordergate_tools.market_data import Stale, fresh_quote

# An indicator's name and, after an underscore, which of its lines.
Line = Literal[
    "sma", "ema", "rsi", "atr", "macd", "macd_histogram", "bollinger_upper", "bollinger_lower"
]


@dataclass(frozen=True)
class Reading:
    value: Decimal
    time: datetime
    source: str

    def meets(self, condition: Condition, threshold: Decimal) -> bool:
        return self.value > threshold if condition == "above" else self.value < threshold


async def read(market: MarketSource, instruments: Instruments, source: AlertSource) -> Reading:
    """Raises Stale for data that is too old, and BadInput for data that is missing or broken."""
    instrument = instruments.find(source.symbol)
    if not source.indicator:
        quote = await fresh_quote(market, instrument)
        return Reading(quote.price, quote.time, quote.source)
    name, _, line = source.indicator.partition("_")
    bars = await market.daily_bars(instrument, indicators.warm_up_bars(name, source.period))
    if not bars:
        raise BadInput(f"the market source '{market.name}' has no daily bars of {source.symbol}")
    lines = await asyncio.to_thread(indicators.latest, bars, name, source.period)
    hours = instrument.hours
    closed_at = hours.close_of(bars[-1].time.date())
    if market.clock.now() >= hours.next_close(closed_at):
        raise Stale(f"the last bar of {source.symbol}, of {bars[-1].time:%Y-%m-%d}, is stale")
    return Reading(Decimal(f"{lines[line or name]:.7g}"), closed_at, market.name)
