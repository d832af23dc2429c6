import csv
import json
import shutil
from datetime import date, timedelta

import numpy as np
import pytest
import talib

from ordergate_contracts.messages.quotes import MarketQuote
from ordergate_contracts.values import iso, to_time
from ordergate_tools.catalog import find_tool
from tests.support.markets import NOW, call, refusal, scope_on, write_bars
from tests.support.paths import FIXTURES

TOOLS = ("get_price", "get_ohlcv", "get_indicators", "get_news")


@pytest.fixture
def folder(tmp_path):
    shutil.copytree(FIXTURES / "bars", tmp_path, dirs_exist_ok=True)
    shutil.copy(FIXTURES / "news.csv", tmp_path)
    return tmp_path


def write_intraday(folder, name, first, minutes, count):
    """Bar n closes at 100 + n, round the clock."""
    times = (to_time(first) + timedelta(minutes=minutes * n) for n in range(count))
    rows = [f"{iso(t)},{99 + n},{101 + n},{98 + n},{100 + n},10\n" for n, t in enumerate(times)]
    (folder / f"{name}.csv").write_text("Time,Open,High,Low,Close,Volume\n" + "".join(rows))


async def rows(scope, symbol, timeframe, **more):
    data = await call(scope, "get_ohlcv", symbol=symbol, timeframe=timeframe, **more)
    return [tuple(bar.values()) for bar in data["bars"]]


async def test_a_price_comes_with_its_change_volume_and_age(folder):
    write_bars(folder, "ACME", [100, 80, 88])
    assert await call(scope_on(folder), "get_price", symbol="acme") == {
        "symbol": "ACME",
        "price": "88",
        "currency": "USD",
        "time": "2022-06-13T20:00:00Z",
        "stale": False,
        "market_open": True,
        "change_24h_pct": 10.0,
        "change_from": {"price": "80", "time": "2022-06-10T20:00:00Z"},
        "volume": "1000000",
        "volume_date": "2022-06-13",
        "source": "bars",
        "market_time": NOW,
    }
    assert (await call(scope_on(folder, "2022-07-01"), "get_price", symbol="ACME"))["stale"]
    assert (await call(scope_on(folder), "get_price", symbol="EURUSD"))["volume"] is None
    assert "no price for ZZZZ" in await refusal(scope_on(folder), "get_price", symbol="ZZZZ")

    write_intraday(folder, "ETH-USD", "2022-06-13T00:00Z", 60, 60)
    coin = await call(scope_on(folder), "get_price", symbol="ETH/USD")
    assert (coin["price"], coin["change_24h_pct"]) == ("138", 21.05)
    assert coin["change_from"] == {"price": "114", "time": "2022-06-13T15:00:00Z"}


async def test_the_bus_gives_a_price_and_says_that_it_has_no_bars():
    scope = scope_on("bus")
    scope.market.add(MarketQuote(symbol="AAPL", price="131.88", time=NOW, volume=5))
    data = await call(scope, "get_price", symbol="AAPL")
    assert (data["price"], data["change_24h_pct"], data["volume"]) == ("131.88", None, "5")
    for tool in ("get_ohlcv", "get_indicators"):
        assert "carries prices only" in await refusal(scope, tool, symbol="AAPL")


async def test_nothing_later_than_the_market_clock_is_shown(folder):
    scope = scope_on(folder)
    data = await call(scope, "get_ohlcv", symbol="AAPL", end="2022-06-30")
    assert (len(data["bars"]), data["bars"][-1]["time"]) == (30, "2022-06-13")
    assert "after the market time" in data["note"]
    news = await call(scope, "get_news", symbol="AAPL", end="2022-06-30")
    assert [item["time"] for item in news["items"]] == [
        "2022-06-14T11:05:00Z",
        "2022-06-13T20:15:00Z",
    ]

    async def everything():
        scope = scope_on(folder)
        results = [await call(scope, tool, symbol="AAPL") for tool in TOOLS]
        return [*results, await rows(scope, "AAPL", "1w"), await rows(scope, "AAPL", "1mo")]

    before = await everything()
    lines = (folder / "AAPL.csv").read_text().splitlines(keepends=True)
    future = "2022-06-14,1,1,1,1,1\n2022-06-15,NaN,NaN,NaN,NaN,0\n2022-07-05,9,9,9,9,9\n"
    (folder / "AAPL.csv").write_text("".join(lines[:-4]) + future)
    with (folder / "news.csv").open("a") as file:
        file.write("2022-06-14T15:00:01Z,AAPL,Soon,,\n2022-06-14,AAPL,Today,,\n,AAPL,Undated,,\n")
    assert await everything() == before


async def test_weeks_and_months_are_joined_from_days_once_they_have_closed(tmp_path):
    days = [date(2022, 3, 31), *(date(2022, 4, day) for day in (1, 11, 12, 14, 18, 29))]
    write_bars(tmp_path, "ACME", [5, 6, 10, 14, 12, 20, 30], dates=days)
    # Friday the 15th is a holiday, so that week ends on Thursday.
    first = ("2022-03-28", "5", "6", "5", "6", "2000000")
    assert await rows(scope_on(tmp_path, "2022-04-14T19:59:59Z"), "ACME", "1w") == [first]
    scope = scope_on(tmp_path, "2022-04-14T20:00:00Z")
    assert await rows(scope, "ACME", "1w") == [
        first,
        ("2022-04-11", "10", "14", "10", "12", "3000000"),
    ]
    assert await rows(scope, "ACME", "1mo") == [("2022-03-01", "5", "5", "5", "5", "1000000")]
    later = scope_on(tmp_path)
    assert await rows(later, "ACME", "1mo", limit=1) == [
        ("2022-04-01", "6", "30", "6", "30", "6000000")
    ]
    assert [
        r[0] for r in await rows(later, "ACME", "1d", start="2022-04-12", end="2022-04-14")
    ] == [
        "2022-04-12",
        "2022-04-14",
    ]


async def test_intraday_bars_count_from_the_open_and_only_closed_ones_show(tmp_path):
    write_intraday(tmp_path, "ACME", "2022-06-13T13:00Z", 15, 120)
    write_intraday(tmp_path, "HOUR", "2022-06-13T13:00Z", 60, 30)
    scope = scope_on(tmp_path)
    assert await rows(scope, "ACME", "1h", limit=2) == [
        ("2022-06-13T19:30:00Z", "125", "128", "124", "127", "20"),
        ("2022-06-14T13:30:00Z", "197", "202", "196", "201", "40"),
    ]
    assert [(r[0], r[4]) for r in await rows(scope, "ACME", "4h")] == [
        ("2022-06-13T13:30:00Z", "117"),
        ("2022-06-13T17:30:00Z", "127"),
    ]
    assert (await rows(scope, "ACME", "15m"))[-1][0] == "2022-06-14T14:45:00Z"
    assert [(r[0], r[4]) for r in await rows(scope, "HOUR", "4h")] == [
        ("2022-06-13T13:00:00Z", "103"),
        ("2022-06-13T17:00:00Z", "106"),
    ]
    cause = await refusal(scope, "get_ohlcv", symbol="ACME", timeframe="5m")
    assert "holds 15-minute bars, which cannot make 5-minute ones" in cause


async def test_the_simulation_has_every_timeframe_and_no_news():
    scope = scope_on("simulated", "2022-06-14T15:07:30Z")
    last = {"1m": "06-14T15:06", "5m": "06-14T15:00", "15m": "06-14T14:45", "1h": "06-14T13:30"}
    last |= {"4h": "06-13T17:30", "1d": "06-13", "1w": "06-06", "1mo": "05-01"}
    for timeframe, start in last.items():
        bars = await rows(scope, "AAPL", timeframe, limit=3)
        assert len(bars) == 3
        assert bars[-1][0].startswith(f"2022-{start}")
    [day] = await rows(scope, "EUR/USD", "1d", limit=1)
    parts = await rows(scope, "EUR/USD", "4h", start=day[0], end=day[0])
    assert (len(parts), parts[0][1], parts[-1][4]) == (6, day[1], day[4])
    most = await call(scope, "get_ohlcv", symbol="BTC/USD", timeframe="1m", start="2022-06-14")
    assert "Only the newest 150" in most["note"]
    assert len(json.dumps(most)) < 21_000
    assert "there is no news source" in await refusal(scope, "get_news", symbol="AAPL")


async def test_indicators_match_sums_worked_on_paper(tmp_path):
    write_bars(tmp_path, "ACME", [10, 12, 11, 15, 13])
    data = await call(scope_on(tmp_path), "get_indicators", symbol="ACME", period=3)
    assert data["indicators"] == {
        "sma": {"sma": 13, "period": 3},
        "ema": {"ema": 13, "period": 3},  # 11, then halfway to 15, then halfway to 13
        "rsi": {"rsi": 60, "period": 3},  # gains 2 then 4/3; losses 1/3 then 8/9
        "bollinger": {"upper": 16.266, "middle": 13, "lower": 9.73401, "period": 3},  # 2 √(8/3)
        "atr": {"atr": 2.22222, "period": 3},  # 7/3, then (14/3 + 2) / 3
    }
    assert data["unavailable"] == ["macd needs 34 bars, and there are 5"]
    # On a line, an EMA of n bars lags by (n - 1) / 2 steps.
    write_bars(tmp_path, "LINE", list(range(100, 160)))
    data = await call(scope_on(tmp_path), "get_indicators", symbol="LINE", indicators=["MACD"])
    assert data["indicators"]["macd"] == pytest.approx({"macd": 7, "signal": 7, "histogram": 0})


@pytest.mark.parametrize(
    "name", ["AAPL", "BTC-USD", "EURUSD", "GME", "GOOG", "MSFT", "NVDA", "SPY", "TLT"]
)
async def test_indicators_agree_with_ta_lib_over_the_whole_history(public_data, name):
    with (public_data / f"bars/{name}.csv").open(encoding="utf-8-sig") as file:
        table = [{key.lower(): cell for key, cell in row.items()} for row in csv.DictReader(file)]
    scope = scope_on(public_data / "bars")
    for day, period in [("2018-03-15", 5), ("2020-03-17", None), ("2021-02-02", 50), (NOW, 200)]:
        scope.market.clock.set(f"{day[:10]}T15:00:00Z")
        seen = [row for row in table if next(iter(row.values()))[:10] < day[:10]]
        high, low, close = (np.array([float(r[c]) for r in seen]) for c in ("high", "low", "close"))
        expected = {
            "sma": [talib.SMA(close, period or 20)],
            "ema": [talib.EMA(close, period or 20)],
            "rsi": [talib.RSI(close, period or 14)],
            "macd": talib.MACD(close),
            "bollinger": talib.BBANDS(close, period or 20, 2, 2),
            "atr": [talib.ATR(high, low, close, period or 14)],
        }
        for indicator, lines in expected.items():
            asked = {"indicators": [indicator], "period": None if indicator == "macd" else period}
            data = await call(scope, "get_indicators", symbol=name, **asked)
            got = list(data["indicators"][indicator].values())[: len(lines)]
            assert got == pytest.approx([line[-1] for line in lines], rel=1e-5), (day, indicator)


async def test_news_keeps_the_sources_sentiment_and_marks_its_own(folder):
    items = (await call(scope_on(folder), "get_news"))["items"]
    assert [(i["sentiment"], i["sentiment_from"], i["high_impact"]) for i in items] == [
        ("negative", "source", True),
        ("neutral", "source", False),
        ("negative", "computed", False),
        ("negative", "computed", True),
    ]
    one_day = await call(scope_on(folder), "get_news", start="2022-06-13", end="2022-06-13")
    assert one_day["items"] == [items[2]]


async def test_bad_arguments_are_refused_by_name(folder):
    scope = scope_on(folder)
    for tool, arguments, cause in [
        ("get_ohlcv", {"timeframe": "2d"}, "timeframe: must be '1m', '5m'"),
        ("get_ohlcv", {"timeframe": "1h"}, "this symbol's file holds daily bars"),
        ("get_ohlcv", {"limit": 151}, "limit: must be less than or equal to 150"),
        ("get_ohlcv", {"end": "last week"}, "end: must be a date such as"),
        ("get_ohlcv", {"end": "2001-01-01"}, "the bars source has no 1d bars of AAPL"),
        ("get_ohlcv", {"start": "2022-06-15"}, "start: is after the market time"),
        ("get_ohlcv", {"start": "2022-06-14"}, "start: no bar since then has closed"),
        ("get_news", {"start": "2022-06-09", "end": "2022-06-01"}, "start: must not be after end"),
        ("get_indicators", {"indicators": ["vwap"]}, "indicators[0]: must be 'sma'"),
        ("get_indicators", {"indicators": ["sma"], "period": 99}, "sma needs 99 bars"),
        ("get_indicators", {"indicators": ["macd"], "period": 9}, "period: macd always uses"),
    ]:
        assert (await refusal(scope, tool, symbol="AAPL", **arguments)).startswith(cause)


@pytest.mark.parametrize("name", TOOLS)
def test_every_argument_is_described_in_a_plain_schema(name):
    schema = find_tool(name).input_schema()
    assert "$defs" not in schema
    assert all(field["description"] for field in schema["properties"].values())
