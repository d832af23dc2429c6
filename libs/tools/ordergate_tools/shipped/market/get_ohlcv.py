"""Price bars."""

from datetime import datetime
from typing import Any

from pydantic import Field

from ordergate_contracts.errors import BadInput
from ordergate_contracts.models import StrictModel
from ordergate_contracts.values import to_time
from ordergate_domain.instruments.instrument import Instrument
from ordergate_market.timeframes import INTRADAY
from ordergate_tools.arguments import (
    End,
    Start,
    SymbolArgument,
    TimeframeArgument,
    check_order,
    day_of,
    end_of,
)
from ordergate_tools.base import Scope, tool
from ordergate_tools.market_data import find_bars
from ordergate_tools.results import bar_stamp, price_text, provenance, volume_text

USUAL_BARS, MAX_BARS = 30, 150
_PRICES = ("open", "high", "low", "close")


class Arguments(StrictModel):
    symbol: SymbolArgument
    timeframe: TimeframeArgument = "1d"
    limit: int | None = Field(
        None,
        ge=1,
        le=MAX_BARS,
        description=f"How many of the newest bars: {USUAL_BARS} by default, {MAX_BARS} with start",
    )
    start: Start = None
    end: End = None


@tool(Arguments, cached=True)
async def get_ohlcv(scope: Scope, arguments: Arguments) -> dict[str, Any]:
    """Open, high, low, close and volume bars, oldest first. Only bars that have closed are given,
    each dated at its start. Intraday bars cover regular hours, and need a market source that has
    them.
    """
    instrument, timeframe = scope.config.instruments.find(arguments.symbol), arguments.timeframe
    start, end = _start_of(arguments, instrument), end_of(arguments.end, instrument)
    now = scope.market.clock.now()
    check_order(start, end or now, now)
    limit = arguments.limit or (MAX_BARS if start else USUAL_BARS)
    found = await find_bars(scope, instrument, timeframe, limit + 1, end)
    bars = [bar for bar in found if start is None or bar.time >= start]
    if not bars:
        last = bar_stamp(found[-1], timeframe)
        raise BadInput(f"no bar since then has closed; the last is that of {last}", ("start",))
    notes = []
    if start and len(bars) > limit:
        notes.append(f"Only the newest {limit} bars fit: use an earlier end or a longer timeframe.")
    if end and end > now:
        notes.append("The end is after the market time, so the bars stop at the last that closed.")
    rows = [
        {
            "time": bar_stamp(bar, timeframe),
            **{name: price_text(instrument, getattr(bar, name)) for name in _PRICES},
            "volume": volume_text(bar.volume),
        }
        for bar in bars[-limit:]
    ]
    data = {"symbol": instrument.symbol, "timeframe": timeframe, "bars": rows}
    return data | ({"note": " ".join(notes)} if notes else {}) | provenance(scope)


def _start_of(arguments: Arguments, instrument: Instrument) -> datetime | None:
    if arguments.start is None:
        return None
    day = day_of(arguments.start)
    if day and arguments.timeframe in INTRADAY:
        # In FX, a day's session opens on the evening before.
        session = instrument.hours.session_on(day)
        return min(session.open, to_time(arguments.start)) if session else to_time(arguments.start)
    return to_time(arguments.start)
