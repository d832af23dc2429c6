"""Replays decisions to be in or out of the market, with all of the capital and no leverage."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

from ordergate_market.bars import Bar
from ordergate_tools.analytics.backtest_strategies import Strategy
from ordergate_tools.analytics.risk_measures import drawdowns_of, returns


@dataclass(frozen=True)
class RoundTrip:
    bought_on: date
    bought_at: Decimal
    sold_on: date
    sold_at: Decimal
    gain: float  # as a share, after both costs


@dataclass(frozen=True)
class Performance:
    """Every figure is a share of the starting capital."""

    equity: list[float]  # 1, and then each close's
    trips: list[RoundTrip]
    costs: float
    sessions_held: int

    @property
    def total_return(self) -> float:
        return self.equity[-1] - 1

    @property
    def max_drawdown(self) -> float:
        return max(drawdowns_of(self.equity))

    def sharpe(self, sessions_a_year: float) -> float | None:
        """With no interest on cash. None if the capital never moved."""
        moves = returns(self.equity)
        spread = statistics.stdev(moves)
        return statistics.fmean(moves) / spread * math.sqrt(sessions_a_year) if spread else None


def backtest(bars: Sequence[Bar], first: int, strategy: Strategy, cost: float) -> Performance:
    """Trades from `bars[first]` on. What a close decides is done at the next bar's open."""
    decided = strategy.decisions(bars)
    return _replay(bars[first:], decided[first - 1 : -1], cost)


def buy_and_hold(bars: Sequence[Bar], cost: float) -> Performance:
    return _replay(bars, [True] * len(bars), cost)


def _replay(bars: Sequence[Bar], hold: Sequence[bool], cost: float) -> Performance:
    cash, units, spent, costs = 1.0, 0.0, 0.0, 0.0
    equity, trips, entry = [cash], [], bars[0]

    def sell(bar: Bar, price: Decimal) -> None:
        nonlocal cash, units, costs
        proceeds = units * float(price)
        cash, units, costs = proceeds * (1 - cost), 0.0, costs + proceeds * cost
        gain = cash / spent - 1
        trips.append(RoundTrip(entry.time.date(), entry.open, bar.time.date(), price, gain))

    for bar, wanted in zip(bars, hold, strict=True):
        if wanted and not units:
            worth = cash / (1 + cost)
            entry, spent, costs = bar, cash, costs + worth * cost
            cash, units = 0.0, worth / float(bar.open)
        elif units and not wanted:
            sell(bar, bar.open)
        equity.append(cash + units * float(bar.close))
    if units:
        sell(bars[-1], bars[-1].close)
        equity[-1] = cash
    return Performance(equity, trips, costs, sum(hold))
