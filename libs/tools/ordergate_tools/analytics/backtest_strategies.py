"""The strategies that can be backtested. Each is long or flat."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import accumulate
from typing import Protocol

from ordergate_contracts.errors import BadInput
from ordergate_market.bars import Bar
from ordergate_tools.analytics import indicators


class Strategy(Protocol):
    @property
    def bars_needed(self) -> int:
        """How many bars its first decision takes."""

    @property
    def bars_wanted(self) -> int:
        """How many it is given before the test starts, where there are so many."""

    def decisions(self, bars: Sequence[Bar]) -> list[bool]:
        """At each close, whether to be long, from that bar and those before it."""


@dataclass(frozen=True)
class SmaCrossover:
    """Long while the fast average of closes is above the slow one."""

    fast_period: int = 20
    slow_period: int = 50

    def __post_init__(self) -> None:
        if self.fast_period >= self.slow_period:
            cause = f"must be below slow_period, which is {self.slow_period}"
            raise BadInput(cause, ("fast_period",))

    @property
    def bars_needed(self) -> int:
        return self.slow_period

    bars_wanted = bars_needed

    def decisions(self, bars: Sequence[Bar]) -> list[bool]:
        # Exact sums, so that rounding never trades on two equal averages.
        sums = list(accumulate((bar.close for bar in bars), initial=Decimal(0)))
        fast, slow = self.fast_period, self.slow_period
        return [
            seen >= slow
            and (sums[seen] - sums[seen - fast]) * slow > (sums[seen] - sums[seen - slow]) * fast
            for seen in range(1, len(sums))
        ]


@dataclass(frozen=True)
class RsiReversion:
    """Buys when Wilder's RSI closes low, and sells when it closes high."""

    rsi_period: int = 14
    buy_below: float = 30
    sell_above: float = 70

    def __post_init__(self) -> None:
        if self.buy_below >= self.sell_above:
            cause = f"must be below sell_above, which is {self.sell_above:g}"
            raise BadInput(cause, ("buy_below",))

    @property
    def bars_needed(self) -> int:
        return indicators.bars_needed("rsi", self.rsi_period)

    @property
    def bars_wanted(self) -> int:
        return indicators.warm_up_bars("rsi", self.rsi_period)

    def decisions(self, bars: Sequence[Bar]) -> list[bool]:
        if len(bars) < self.bars_needed:
            return [False] * len(bars)
        rsi = indicators.rsi([float(bar.close) for bar in bars], self.rsi_period)
        signals = ((value < self.buy_below, value > self.sell_above) for value in rsi)
        return [False] * self.rsi_period + _held(signals)


@dataclass(frozen=True)
class Breakout:
    """Buys a close above the recent highs, and sells one below the recent lows."""

    entry_period: int = 20
    exit_period: int = 10

    @property
    def bars_needed(self) -> int:
        return max(self.entry_period, self.exit_period) + 1

    @property
    def bars_wanted(self) -> int:
        return 10 * self.bars_needed

    def decisions(self, bars: Sequence[Bar]) -> list[bool]:
        highs, lows = [bar.high for bar in bars], [bar.low for bar in bars]
        return _held(
            (
                bar.close > max(highs[day - self.entry_period : day]),
                bar.close < min(lows[day - self.exit_period : day]),
            )
            if day + 1 >= self.bars_needed
            else (False, False)
            for day, bar in enumerate(bars)
        )


STRATEGIES: dict[str, type[SmaCrossover | RsiReversion | Breakout]] = {
    "sma_crossover": SmaCrossover,
    "rsi_reversion": RsiReversion,
    "breakout": Breakout,
}


def _held(signals: Iterable[tuple[bool, bool]]) -> list[bool]:
    """Long from each signal to buy until the next signal to sell."""
    held, long = [], False
    for buy, sell in signals:
        long = not sell if long else buy
        held.append(long)
    return held
