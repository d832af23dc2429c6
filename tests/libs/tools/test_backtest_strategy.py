from decimal import Decimal

import pytest

from ordergate_domain.instruments.instrument import Instruments
from ordergate_tools.analytics.backtest import Performance
from ordergate_tools.analytics.backtest_strategies import STRATEGIES
from tests.support.markets import call, days, refusal, scope_on, walk, write_bars

CLOSES = [10, 10, 10, 12, 14, 13, 9, 8, 8, 12, 15]
OPENS = [10, 10, 10, 11, 12.5, 14, 12, 10, 8, 9, 12]
DAYS = [str(day) for day in days(11, weekends=True)]


@pytest.fixture
def scope(tmp_path):
    write_bars(tmp_path, "BTC-USD", CLOSES, OPENS)
    return scope_on(tmp_path)


def trades(result):
    """Each as the index of its first day, its price, and the same for its sale."""
    return [
        (DAYS.index(t["bought_on"]), t["bought_at"], DAYS.index(t["sold_on"]), t["sold_at"])
        for t in result["last_trades"]
    ]


async def backtest(scope, strategy, **more):
    return await call(scope, "backtest_strategy", symbol="BTC/USD", strategy=strategy, **more)


async def test_a_crossover_agrees_with_figures_worked_out_on_paper(scope):
    result = await backtest(scope, "sma_crossover", fast_period=2, slow_period=3, cost_bps=100)

    # The averages cross up at the closes of days 3 and 9, and down at that of day 6.
    assert trades(result) == [(4, "12.5", 7, "10"), (10, "12", 10, "15")]
    assert [trade["return_pct"] for trade in result["last_trades"]] == [-21.58, 22.52]
    del result["result"]["sharpe"]
    assert result["result"] == {
        "total_return_pct": -3.92,  # 10/12.5 * 15/12 * (0.99/1.01)^2
        "annual_return_pct": None,
        "max_drawdown_pct": 35.71,  # from 14 to 9
        "trades": 2,
        "winning_trades": 1,
        "time_in_market_pct": 50,
        "costs_pct": 3.53,  # 0.990 + 0.792 + 0.776 + 0.970
    }
    held = result["buy_and_hold"]
    assert held["total_return_pct"] == 33.66  # 15/11 * 0.99/1.01
    assert held["max_drawdown_pct"] == 42.86  # from 14 to 8
    assert result["excess_return_pct"] == -37.58
    assert result["notes"] == [f"The test starts on {DAYS[3]}, for lack of earlier bars."]


async def test_a_breakout_trades_the_open_after_the_close_that_leaves_the_range(scope):
    result = await backtest(scope, "breakout", entry_period=2, exit_period=3, cost_bps=0)

    # 12 passes the high of 10; 9 breaks the low of 11; 12 passes the high of 10.
    assert trades(result) == [(4, "12.5", 7, "10"), (10, "12", 10, "15")]
    assert result["result"]["total_return_pct"] == 0


async def test_rsi_reversion_buys_after_the_fall_and_sells_after_the_rise(tmp_path):
    closes = [10, 11, 12, 8, 9, 13, 14, 15, 16, 17, 18]
    write_bars(tmp_path, "BTC-USD", closes, [10, 10, 11, 12, 7.5, 9, 12, 14, 15, 16, 17])

    result = await backtest(scope_on(tmp_path), "rsi_reversion", rsi_period=2)

    # From day 2, the two-day RSI is 100, 20, 42.9 and 82.6.
    assert trades(result) == [(4, "7.5", 6, "12")]
    assert result["result"]["total_return_pct"] == 59.68  # 12/7.5 * 0.999/1.001


def test_sharpe_is_the_mean_return_over_its_spread_scaled_to_a_year():
    # Returns of 10%, -10% and 30% have a mean of 0.1 and a standard deviation of 0.2.
    assert Performance([1, 1.1, 0.99, 1.287], [], 0, 3).sharpe(100) == pytest.approx(5)
    assert Performance([1, 1, 1], [], 0, 0).sharpe(100) is None


async def test_a_doubling_over_two_years_is_41_percent_a_year(tmp_path):
    write_bars(tmp_path, "BTC-USD", [100] * 799 + [200])

    result = await backtest(scope_on(tmp_path), "breakout", start="2020-06-14", cost_bps=0)

    assert result["buy_and_hold"]["annual_return_pct"] == pytest.approx(41.42, abs=0.05)
    assert result["result"]["trades"] == 0


@pytest.mark.parametrize("name", STRATEGIES)
async def test_later_bars_change_no_decision_and_no_past_backtest(tmp_path, name):
    write_bars(tmp_path, "BTC-USD", walk(700, seed=3))
    scope, strategy = scope_on(tmp_path), STRATEGIES[name]()
    bars = await scope.market.daily_bars(Instruments().find("BTC/USD"), 300)

    decided = strategy.decisions(bars)
    today = await backtest(scope, name, end="2022-02-01")
    then = await backtest(scope_on(tmp_path, "2022-02-02T01:00:00Z"), name)

    assert set(decided) == {True, False}
    assert [strategy.decisions(bars[: day + 1])[-1] for day in range(300)] == decided
    assert today["last_trades"]
    assert today | {"market_time": ""} == then | {"market_time": ""}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"strategy": "__import__('os')"}, "strategy: must be 'sma_crossover'"),
        ({"rsi_period": 5}, "rsi_period: is not used by sma_crossover, which takes fast_period"),
        ({"fast_period": 50}, "fast_period: must be below slow_period, which is 50"),
        ({"strategy": "rsi_reversion", "buy_below": 80}, "buy_below: must be below sell_above"),
        ({"cost_bps": -1}, "cost_bps"),
        ({"cost_bps": Decimal("NaN")}, "cost_bps"),
        ({"start": "2023-01-01"}, "start: must not be after 2022-06-14"),
        ({"start": "0001-01-01"}, "start: must be within 25 years"),
        ({"end": "2020-01-01"}, "no 1d bars of BTC/USD that closed by 2020-01-02"),
        ({"symbol": "MSFT"}, "no 1d bars of MSFT"),
        ({}, "after 50 for the strategy's first signal; BTC/USD has 11 in the period"),
    ],
)
async def test_what_cannot_be_tested_says_why(scope, arguments, cause):
    arguments = {"symbol": "BTC/USD", "strategy": "sma_crossover"} | arguments
    assert cause in await refusal(scope, "backtest_strategy", **arguments)
