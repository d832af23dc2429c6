"""Technical indicators, as TA-Lib computes them."""

from collections.abc import Sequence
from typing import Literal, get_args

from ordergate_contracts.errors import BadInput, quoted, suggest
from ordergate_market.bars import Bar

Indicator = Literal["sma", "ema", "rsi", "macd", "bollinger", "atr"]
INDICATORS: tuple[Indicator, ...] = get_args(Indicator)

DEFAULT_PERIODS = {"sma": 20, "ema": 20, "rsi": 14, "bollinger": 20, "atr": 14}
MIN_PERIOD, MAX_PERIOD = 2, 200
MACD_FAST, MACD_SLOW, MACD_SIGNAL = 12, 26, 9
BOLLINGER_DEVIATIONS = 2


def bars_needed(name: str, period: int | None = None) -> int:
    """The fewest bars that give a value."""
    period = _period(name, period)
    if name == "macd":
        return MACD_SLOW + MACD_SIGNAL - 1
    return period + 1 if name in ("rsi", "atr") else period


def bars_to_settle(name: str, period: int | None = None) -> int:
    """How many bars to give `latest`, so that a longer history would not change its answer.

    A smoothed average never quite forgets where it began: after this many bars, the start weighs
    less than a billionth.
    """
    period = _period(name, period)
    return period * {"sma": 1, "bollinger": 1, "ema": 12, "macd": 13, "rsi": 22, "atr": 22}[name]


def latest(bars: Sequence[Bar], name: str, period: int | None = None) -> dict[str, float]:
    """An indicator at the last of these bars. The first call imports TA-Lib, which is slow."""
    if len(bars) < (needed := bars_needed(name, period)):
        raise BadInput(f"{name} needs {needed} bars, and there are {len(bars)}")
    period = _period(name, period)

    import numpy as np
    import talib

    close = np.array([float(bar.close) for bar in bars])
    if name == "macd":
        lines = talib.MACD(close, MACD_FAST, MACD_SLOW, MACD_SIGNAL)
        series = dict(zip(("macd", "signal", "histogram"), lines, strict=True))
    elif name == "bollinger":
        lines = talib.BBANDS(close, period, BOLLINGER_DEVIATIONS, BOLLINGER_DEVIATIONS)
        series = dict(zip(("upper", "middle", "lower"), lines, strict=True))
    elif name == "atr":
        high = np.array([float(bar.high) for bar in bars])
        low = np.array([float(bar.low) for bar in bars])
        series = {name: talib.ATR(high, low, close, period)}
    else:
        compute = {"sma": talib.SMA, "ema": talib.EMA, "rsi": talib.RSI}[name]
        series = {name: compute(close, period)}
    return {line: float(values[-1]) for line, values in series.items()}


def _period(name: str, period: int | None) -> int:
    if name not in INDICATORS:
        raise BadInput(f"there is no indicator {quoted(name)}; {suggest(name, INDICATORS)}")
    if name == "macd":
        if period is not None:
            raise BadInput(f"period: macd always uses {MACD_FAST}, {MACD_SLOW} and {MACD_SIGNAL}")
        return MACD_SLOW
    if period is None:
        return DEFAULT_PERIODS[name]
    if not MIN_PERIOD <= period <= MAX_PERIOD:
        raise BadInput(f"period: must be from {MIN_PERIOD} to {MAX_PERIOD}, not {period}")
    return period
