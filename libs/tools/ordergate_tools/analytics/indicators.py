"""Technical indicators, by TA-Lib's definitions."""

import statistics
from collections.abc import Sequence
from itertools import accumulate, pairwise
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


def warm_up_bars(name: str, period: int | None = None) -> int:
    """How many bars to give `latest`, so that a longer history would not change its answer.

    A smoothed average never quite forgets where it began: after this many bars, the start weighs
    less than a billionth.
    """
    period = _period(name, period)
    return period * {"sma": 1, "bollinger": 1, "ema": 12, "macd": 13, "rsi": 22, "atr": 22}[name]


def latest(bars: Sequence[Bar], name: str, period: int | None = None) -> dict[str, float]:
    """An indicator at the last of these bars."""
    if len(bars) < (needed := bars_needed(name, period)):
        raise BadInput(f"{name} needs {needed} bars, and there are {len(bars)}")
    period = _period(name, period)
    closes = [float(bar.close) for bar in bars]
    match name:
        case "sma":
            return {name: statistics.fmean(closes[-period:])}
        case "ema":
            return {name: _ema(closes, period)[-1]}
        case "rsi":
            return {name: rsi(closes, period)[-1]}
        case "macd":
            return _macd(closes)
        case "bollinger":
            return _bollinger(closes[-period:])
        case _:
            return {name: _atr(bars, period)}


def rsi(closes: Sequence[float], period: int) -> list[float]:
    """Wilder's RSI at each close after the first `period`. It is 50 if nothing has moved."""
    moves = [after - before for before, after in pairwise(closes)]
    gains = wilder_average([max(move, 0) for move in moves], period)
    sizes = wilder_average([abs(move) for move in moves], period)
    return [100 * gain / size if size else 50 for gain, size in zip(gains, sizes, strict=True)]


def _macd(closes: Sequence[float]) -> dict[str, float]:
    # Both averages start at the same bar.
    fast, slow = _ema(closes[MACD_SLOW - MACD_FAST :], MACD_FAST), _ema(closes, MACD_SLOW)
    macd = [one - other for one, other in zip(fast, slow, strict=True)]
    signal = _ema(macd, MACD_SIGNAL)[-1]
    return {"macd": macd[-1], "signal": signal, "histogram": macd[-1] - signal}


def _bollinger(closes: Sequence[float]) -> dict[str, float]:
    middle, width = statistics.fmean(closes), BOLLINGER_DEVIATIONS * statistics.pstdev(closes)
    return {"upper": middle + width, "middle": middle, "lower": middle - width}


def _atr(bars: Sequence[Bar], period: int) -> float:
    true_ranges = [
        float(max(bar.high, before.close) - min(bar.low, before.close))
        for before, bar in pairwise(bars)
    ]
    return wilder_average(true_ranges, period)[-1]


def _ema(values: Sequence[float], period: int) -> list[float]:
    return _smoothed(values, period, 2 / (period + 1))


def wilder_average(values: Sequence[float], period: int) -> list[float]:
    return _smoothed(values, period, 1 / period)


def _smoothed(values: Sequence[float], period: int, weight: float) -> list[float]:
    """An exponential average, which starts at the mean of the first `period` values."""
    start = statistics.fmean(values[:period])
    return list(
        accumulate(values[period:], lambda mean, new: mean + weight * (new - mean), initial=start)
    )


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
