"""Technical indicators at the last closed bar."""

import asyncio
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from ordergate_contracts.errors import BadInput
from ordergate_contracts.models import StrictModel
from ordergate_market.bars import Bar
from ordergate_tools.analytics import indicators
from ordergate_tools.analytics.indicators import INDICATORS, MAX_PERIOD, MIN_PERIOD, Indicator
from ordergate_tools.arguments import End, SymbolArgument, TimeframeArgument, end_of
from ordergate_tools.base import Scope, tool
from ordergate_tools.market_data import find_bars
from ordergate_tools.results import bar_stamp, price_text, provenance

_Name = Annotated[
    Indicator, BeforeValidator(lambda name: name.lower() if isinstance(name, str) else name)
]


class Arguments(StrictModel):
    symbol: SymbolArgument
    indicators: list[_Name] = Field([], max_length=20, description="Which ones; by default, all")
    timeframe: TimeframeArgument = "1d"
    period: int | None = Field(
        None,
        ge=MIN_PERIOD,
        le=MAX_PERIOD,
        description="In bars, for all but macd. By default 14 for rsi and atr, else 20.",
    )
    end: End = None


@tool(Arguments, cached=True)
async def get_indicators(scope: Scope, arguments: Arguments) -> dict[str, Any]:
    """SMA, EMA, RSI, MACD (12, 26, 9), Bollinger bands (two deviations) and ATR at the last closed
    bar, as TA-Lib computes them.
    """
    instrument, timeframe = scope.config.instruments.find(arguments.symbol), arguments.timeframe
    names = arguments.indicators or INDICATORS
    # Asked for alone, macd refuses a period, which would otherwise pass unused.
    periods = {
        name: None if name == "macd" and len(names) > 1 else arguments.period for name in names
    }
    count = max(indicators.warm_up_bars(name, period) for name, period in periods.items())
    bars = await find_bars(scope, instrument, timeframe, count, end_of(arguments.end, instrument))
    values, unavailable = await asyncio.to_thread(_compute, bars, periods)
    if not values:
        raise BadInput("; ".join(unavailable))
    return {
        "symbol": instrument.symbol,
        "timeframe": timeframe,
        "time": bar_stamp(bars[-1], timeframe),
        "close": price_text(instrument, bars[-1].close),
        "indicators": values,
        **({"unavailable": unavailable} if unavailable else {}),
        "bars_used": len(bars),
        **provenance(scope),
    }


def _compute(
    bars: list[Bar], periods: dict[Indicator, int | None]
) -> tuple[dict[str, dict[str, float]], list[str]]:
    values, unavailable = {}, []
    for name, period in periods.items():
        try:
            lines = indicators.latest(bars, name, period)
        except BadInput as error:
            unavailable.append(str(error))
            continue
        rounded = {line: float(f"{value:.6g}") for line, value in lines.items()}
        used = {} if name == "macd" else {"period": period or indicators.DEFAULT_PERIODS[name]}
        values[str(name)] = rounded | used
    return values, unavailable
