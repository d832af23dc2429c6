from datetime import date

import numpy as np
import pytest

from tests.support.markets import call, days, refusal, scope_on, walk, write_bars


async def test_a_coin_and_a_share_are_compared_on_the_dates_that_both_traded(tmp_path):
    coin = dict(zip(days(200, weekends=True), walk(200, seed=1), strict=True))
    share, other = [coin[day] for day in days(120)], walk(120, seed=2)
    write_bars(tmp_path, "BTC-USD", list(coin.values()))
    write_bars(tmp_path, "AAPL", share)
    write_bars(tmp_path, "TLT", other)
    write_bars(tmp_path, "SPY", [100] * 120)

    symbols = ["btc-usd", "AAPL", "TLT", "SPY"]
    result = await call(scope_on(tmp_path), "get_correlations", symbols=symbols)

    expected = np.corrcoef([np.diff(each[-91:]) / each[-91:-1] for each in (share, other)])[0, 1]
    assert result["matrix"]["AAPL"] == {
        "BTC/USD": 1,
        "AAPL": 1,
        "TLT": pytest.approx(expected, abs=0.0005),
        "SPY": None,
    }
    assert (result["sessions"], result["to"]) == (90, "2022-06-13")
    assert result["notes"] == ["SPY never moved, so it has no correlation."]


async def test_too_little_in_common_is_noted_or_refused(tmp_path):
    write_bars(tmp_path, "AAPL", walk(40, seed=1))
    write_bars(tmp_path, "TLT", walk(30, seed=2))
    write_bars(tmp_path, "SPY", walk(30, seed=3), dates=days(30, date(2021, 3, 5)))
    scope = scope_on(tmp_path)

    short = await call(scope, "get_correlations", symbols=["AAPL", "TLT"])

    assert short["notes"] == ["The symbols share only 29 daily returns."]
    for symbols, cause in [
        (["AAPL", "SPY"], "there are 0 (those of SPY end on 2021-03-05)"),
        (["AAPL", "MSFT"], "no 1d bars of MSFT"),
        (["AAPL", "aapl"], "symbols: AAPL is listed twice"),
        (["AAPL"], "symbols:"),
    ]:
        assert cause in await refusal(scope, "get_correlations", symbols=symbols)
