import numpy as np
import pandas as pd
import pytest

from ordergate_market.sources.selection import open_source
from ordergate_runtime.lifecycle.clock import MarketClock
from tests.support.paths import CHECKOUT
from tests.support.planning import NOW, Market, bars, book, by_rules, refusal, terms

REAL_BARS = CHECKOUT.parent / "shared/data/bars"
CALM = {symbol: [100, 100.1] * 20 for symbol in ("SPY", "TLT", "AAPL")}


async def monitor(closes=CALM, account=None, **data):
    return await by_rules(
        "risk_monitor", "?", data=data, market=Market(closes=closes), account=account
    )


def closes_by_pandas(path):
    table = pd.read_csv(path).rename(columns=str.lower)
    days = pd.to_datetime(table.iloc[:, 0].str[:10])
    return table["close"].set_axis(days).sort_index()[:"2022-06-13"].tail(251)


@pytest.mark.parametrize(
    "folder",
    [
        pytest.param(CHECKOUT / "tests/fixtures/bars", id="fixtures"),
        pytest.param(
            REAL_BARS,
            id="real",
            marks=pytest.mark.skipif(not REAL_BARS.is_dir(), reason="real bars are not shipped"),
        ),
    ],
)
@pytest.mark.parametrize(
    "positions",
    [
        {"SPY": 2000},
        {"SPY": 2000, "AAPL": 500, "MSFT": 300, "TLT": 1000},
        {"SPY": 500, "AAPL": -700, "BTC-USD": 3},
    ],
)
async def test_var_drawdown_and_concentration_agree_with_pandas(folder, positions):
    closes = pd.DataFrame({s: closes_by_pandas(folder / f"{s}.csv") for s in positions}).dropna()
    held = pd.Series(positions)
    values = closes.iloc[-1] * held
    var_usd = -np.percentile(closes.pct_change().dropna() @ values, 5)
    worth = closes @ held - values.sum() + values.abs().sum()
    market = open_source(str(folder), MarketClock(NOW))

    output = await by_rules("risk_monitor", data={"positions": positions}, market=market)

    summary = output["risk_summary"]
    assert float(summary["var_95_1d_usd"]) == pytest.approx(var_usd, rel=1e-3)
    falls_pct = (1 - worth / worth.cummax()) * 100
    assert summary["max_drawdown_pct"] == pytest.approx(falls_pct.max(), abs=0.01)
    assert summary["current_drawdown_pct"] == pytest.approx(falls_pct.iloc[-1], abs=0.01)
    top_three_pct = values.abs().nlargest(3).sum() / values.abs().sum() * 100
    assert summary["top3_concentration_pct"] == pytest.approx(top_three_pct, abs=0.01)
    assert summary["days_observed"] == len(closes) - 1


async def test_an_account_within_its_limits_gets_stops_and_no_orders():
    output = await monitor()

    assert (output["alerts"], terms(output)) == ([], [])
    assert output["suggested_stops"] == [{"symbol": "SPY", "price": "398"}]


async def test_a_concentrated_position_is_cut_to_its_limit():
    output = await monitor(positions={"SPY": 2000, "TLT": 2000})

    assert [(a["type"], a["severity"]) for a in output["alerts"]] == [("concentration", "critical")]
    assert terms(output) == [("SELL", "1000", "SPY")]


async def test_a_drawdown_cuts_longs_and_shorts_by_a_fifth():
    output = await monitor(account=book(860_000, SPY=100, TLT=-1000), peak_value_usd=1_140_000)

    assert [(a["type"], a["severity"]) for a in output["alerts"]] == [("drawdown", "warning")]
    assert terms(output) == [("SELL", "20", "SPY"), ("BUY", "200", "TLT")]


async def test_var_over_its_limit_is_hedged_by_beta():
    closes = {"AAPL": [100, 96] * 20, "SPY": [100, 98] * 20}

    output = await monitor(closes, positions={"AAPL": 1000}, max_position_pct=100)

    # VaR is 4% against 3%, so a quarter of $200,000 at a beta of about 2 is hedged.
    (hedge,) = output["proposed_actions"]
    assert (hedge["action"], hedge["side"], hedge["target"]) == ("HEDGE", "sell", "SPY")
    assert float(hedge["notional_usd"]) == pytest.approx(100_000, rel=0.02)
    assert "stop_loss" not in hedge  # it only reduces the SPY that the account holds


async def test_a_hedge_that_cannot_be_sized_leaves_the_alert_and_says_why():
    output = await monitor(
        {}, positions={"AAPL": 9}, bars=bars([100, 96] * 20), max_position_pct=100
    )

    assert [alert["type"] for alert in output["alerts"]] == ["var"]
    assert "SPY has 0" in output["notes"][0]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ({"positions": {}}, "nothing to measure"),
        ({"positions": {"SPY": 1}}, "21 daily bars"),
        ({"positions": {"SPY": 1, "TLT": 1}, "bars": bars([1])}, "data.symbol"),
        ({"bars": bars([1]) * 2}, "data.bars[1].time"),
    ],
)
async def test_too_little_says_what_is_missing(data, cause):
    assert cause in await refusal("risk_monitor", data=data)
