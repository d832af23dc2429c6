"""A named strategy on past bars, beside buying and holding."""

import asyncio
from bisect import bisect_left
from dataclasses import asdict, fields
from datetime import date, timedelta
from typing import Any, Literal

from pydantic import Field

from ordergate_contracts.errors import BadInput
from ordergate_contracts.models import StrictModel
from ordergate_contracts.values import plain
from ordergate_market.bars import Bar
from ordergate_tools.analytics.backtest import Performance, backtest, buy_and_hold
from ordergate_tools.analytics.backtest_strategies import STRATEGIES, Strategy
from ordergate_tools.arguments import SymbolArgument, refuse_unused
from ordergate_tools.base import Scope, tool
from ordergate_tools.market_data import history
from ordergate_tools.results import footer, pct

_YEAR = timedelta(days=365)
_LONG_WEEKEND = timedelta(days=4)
_MAX_YEARS = 25
_MIN_SESSIONS = 5
_SHOWN_TRADES = 10
_OF_EVERY_TEST = {"symbol", "strategy", "start", "end", "cost_bps"}


def _period(description: str) -> Any:
    return Field(None, ge=2, le=200, description=description)


def _level(description: str) -> Any:
    return Field(None, gt=0, lt=100, allow_inf_nan=False, description=description)


class Arguments(StrictModel):
    symbol: SymbolArgument
    strategy: Literal["sma_crossover", "rsi_reversion", "breakout"] = Field(
        description="sma_crossover is long while the fast average is above the slow one. "
        "rsi_reversion buys a low RSI and sells a high one. "
        "breakout buys a close above the recent highs and sells one below the recent lows."
    )
    start: date | None = Field(None, description="The first day; default a year before the end")
    end: date | None = Field(None, description="The last day; default the latest closed session")
    cost_bps: float = Field(
        10,
        ge=0,
        le=1000,
        allow_inf_nan=False,
        description="Fees and slippage on each purchase and each sale, in basis points",
    )
    fast_period: int | None = _period("For sma_crossover, in sessions; default 20")
    slow_period: int | None = _period("For sma_crossover, in sessions; default 50")
    rsi_period: int | None = _period("For rsi_reversion, in sessions; default 14")
    buy_below: float | None = _level("For rsi_reversion; default 30")
    sell_above: float | None = _level("For rsi_reversion; default 70")
    entry_period: int | None = _period("For breakout, the sessions of highs; default 20")
    exit_period: int | None = _period("For breakout, the sessions of lows; default 10")


@tool(Arguments, cached=True, timeout_seconds=60)
async def backtest_strategy(scope: Scope, arguments: Arguments) -> dict[str, Any]:
    """Tests a named long-only strategy on a symbol's past daily bars, after costs, beside
    buy-and-hold: return, drawdown, Sharpe ratio and trades. Give only the parameters of the
    strategy chosen.
    """
    kind = STRATEGIES[arguments.strategy]
    given = arguments.model_dump(exclude=_OF_EVERY_TEST, exclude_none=True)
    refuse_unused(given, [field.name for field in fields(kind)], arguments.strategy)
    strategy = kind(**given)
    notes: list[str] = []
    bars, first = await _bars(scope, arguments, strategy, notes)
    results = await asyncio.to_thread(_compare, bars, first, strategy, arguments.cost_bps / 10_000)
    return {
        "symbol": arguments.symbol,
        "strategy": arguments.strategy,
        "parameters": asdict(strategy),
        "cost_bps": arguments.cost_bps,
        **results,
        "method": "Long or flat. A close's signal trades at the next open, and what is still "
        "held is sold at the last close. Both results are after costs.",
    } | footer(scope, notes, None if arguments.end else bars[-1].time.date())


async def _bars(
    scope: Scope, arguments: Arguments, strategy: Strategy, notes: list[str]
) -> tuple[list[Bar], int]:
    """The bars to test, after those that the strategy warms up on, and where the test starts."""
    today, start, end = scope.market.clock.now().date(), arguments.start, arguments.end
    for name, day in (("start", start), ("end", end)):
        if day and today - day > _MAX_YEARS * _YEAR:
            raise BadInput(f"must be within {_MAX_YEARS} years of {today}", (name,))
    until = min(end or today, today)
    if start and start > until:
        raise BadInput(f"must not be after {until}", ("start",))
    # No market has more than a bar a day.
    days = (until - (start or until - _YEAR)).days + 1
    bars = await history(scope, arguments.symbol, days + strategy.bars_wanted, end and until)
    last = bars[-1].time.date()
    if end and (end > today or end - last > _LONG_WEEKEND):
        notes.append(f"The test ends on {last}, the last session that is known.")
    asked = bisect_left(bars, start or last - _YEAR, key=lambda bar: bar.time.date())
    first = max(asked, strategy.bars_needed)
    if len(bars) - first < _MIN_SESSIONS:
        raise BadInput(
            f"a test needs {_MIN_SESSIONS} sessions, after {strategy.bars_needed} for the "
            f"strategy's first signal; {arguments.symbol} has {len(bars) - asked} in the period "
            f"and {asked} before it"
        )
    if first > asked:
        notes.append(f"The test starts on {bars[first].time.date()}, for lack of earlier bars.")
    unused = max(first - strategy.bars_wanted, 0)
    return bars[unused:], first - unused


def _compare(bars: list[Bar], first: int, strategy: Strategy, cost: float) -> dict[str, Any]:
    tested = bars[first:]
    own, held = backtest(bars, first, strategy, cost), buy_and_hold(tested, cost)
    years = (bars[-1].time - bars[first - 1].time).days / 365.25
    return {
        "from": tested[0].time.date(),
        "to": tested[-1].time.date(),
        "sessions": len(tested),
        "result": _figures(own, len(tested), years),
        "buy_and_hold": _figures(held, len(tested), years),
        "excess_return_pct": pct(own.total_return - held.total_return),
        "last_trades": [
            {
                "bought_on": trip.bought_on,
                "bought_at": plain(round(trip.bought_at, 8)),
                "sold_on": trip.sold_on,
                "sold_at": plain(round(trip.sold_at, 8)),
                "return_pct": pct(trip.gain),
            }
            for trip in own.trips[-_SHOWN_TRADES:]
        ],
    }


def _figures(result: Performance, sessions: int, years: float) -> dict[str, Any]:
    sharpe = result.sharpe(sessions / years)
    return {
        "total_return_pct": pct(result.total_return),
        # A few weeks' return, compounded to a year, would only mislead.
        "annual_return_pct": pct(result.equity[-1] ** (1 / years) - 1) if years >= 1 else None,
        "max_drawdown_pct": pct(result.max_drawdown),
        "sharpe": sharpe and round(sharpe, 2),
        "trades": len(result.trips),
        "winning_trades": sum(trip.gain > 0 for trip in result.trips),
        "time_in_market_pct": pct(result.sessions_held / sessions),
        "costs_pct": pct(result.costs),
    }
