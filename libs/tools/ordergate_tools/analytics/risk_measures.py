"""Historical simulation: what today's positions would have done on each past day."""

import statistics
from collections.abc import Mapping, Sequence
from datetime import date, datetime
from decimal import Decimal
from itertools import accumulate, pairwise
from typing import NamedTuple, Protocol

from ordergate_contracts.errors import BadInput

MONTH_OF_BARS = 21

Closes = Mapping[str, Sequence[float]]


class Closed(Protocol):
    @property
    def time(self) -> datetime: ...
    @property
    def close(self) -> Decimal: ...


class Aligned(NamedTuple):
    dates: list[date]
    closes: Closes


def aligned(histories: Mapping[str, Sequence[Closed]], most: int | None = None) -> Aligned:
    """Each symbol's closes on the dates that they all traded, or on the last `most` of those."""
    return shared({symbol: closes_by_date(bars) for symbol, bars in histories.items()}, most)


def closes_by_date(bars: Sequence[Closed]) -> dict[date, float]:
    return {bar.time.date(): float(bar.close) for bar in bars}


def shared(by_date: Mapping[str, Mapping[date, float]], most: int | None = None) -> Aligned:
    dates = sorted(set(next(iter(by_date.values()))).intersection(*by_date.values()))
    if len(dates) < MONTH_OF_BARS:
        scarcest = min(by_date, key=lambda symbol: len(by_date[symbol]))
        cause = f"{scarcest} has {len(by_date[scarcest])}"
        if len(by_date[scarcest]) >= MONTH_OF_BARS:
            oldest = min(by_date, key=lambda symbol: max(by_date[symbol]))
            cause = f"those of {oldest} end on {max(by_date[oldest])}"
        raise BadInput(
            f"this takes {MONTH_OF_BARS} daily bars that every symbol shares, and there are "
            f"{len(dates)} ({cause}); use a market source with history"
        )
    dates = dates[-most:] if most else dates
    return Aligned(dates, {name: [each[day] for day in dates] for name, each in by_date.items()})


def returns(prices: Sequence[float]) -> list[float]:
    return [after / before - 1 for before, after in pairwise(prices)]


def correlation(closes: Sequence[float], others: Sequence[float]) -> float | None:
    """Pearson's, of the returns. A price that never moves has none."""
    try:
        return statistics.correlation(returns(closes), returns(others))
    except statistics.StatisticsError:
        return None


def daily_profits(values_usd: Mapping[str, float], closes: Closes) -> list[float]:
    each = ([value * r for r in returns(closes[symbol])] for symbol, value in values_usd.items())
    return [sum(day) for day in zip(*each, strict=True)]


def value_at_risk(profits_usd: Sequence[float]) -> float:
    """The one-day loss that is passed on 5% of days."""
    return max(-statistics.quantiles(profits_usd, n=20, method="inclusive")[0], 0)


def drawdowns(values_usd: Mapping[str, float], closes: Closes, capital_usd: float) -> list[float]:
    """Each day's fall from the peak so far, had today's quantities been held throughout."""
    each = (
        [value * (close / closes[symbol][-1] - 1) for close in closes[symbol]]
        for symbol, value in values_usd.items()
    )
    return drawdowns_of([capital_usd + sum(day) for day in zip(*each, strict=True)])


def drawdowns_of(path: Sequence[float]) -> list[float]:
    """How far each value is below the highest so far, as a share of that."""
    peaks = accumulate(path, max)
    return [1 - value / peak if peak > 0 else 0 for value, peak in zip(path, peaks, strict=True)]


def beta_usd(profits_usd: Sequence[float], hedge_closes: Sequence[float]) -> float:
    """The dollars of the hedge that move most like the portfolio."""
    moves = returns(hedge_closes)
    variance = statistics.variance(moves)
    return statistics.covariance(profits_usd, moves) / variance if variance else 0
