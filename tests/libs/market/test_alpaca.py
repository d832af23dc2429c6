import time
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from types import SimpleNamespace

import pytest

from ordergate_contracts.errors import BadInput
from ordergate_contracts.values import iso, to_time
from ordergate_domain.book.exposure import Book
from ordergate_domain.instruments.instrument import Instruments
from ordergate_market.freshness import is_fresh
from ordergate_market.news import NewsQuery
from ordergate_market.quoting import quotes_for
from ordergate_market.sources.alpaca import alpaca_api
from ordergate_market.sources.alpaca import source as alpaca_module
from ordergate_market.sources.selection import close_source, open_source
from ordergate_market.timeframes import bars_at
from ordergate_runtime.concurrency import expiring_cache
from ordergate_runtime.config.settings import Settings
from ordergate_runtime.lifecycle.clock import MarketClock
from tests.support.stand_ins.alpaca_data_server import SECRET_KEY, AlpacaDataServer, Fault, stamp

find = Instruments().find
AAPL = find("AAPL")
DAY, MINUTE = timedelta(days=1), timedelta(minutes=1)


@pytest.fixture
def server(monkeypatch):
    # A busy machine must not look like a hang.
    monkeypatch.setattr(alpaca_module, "PRICE_TIMEOUT_SECONDS", 60)
    monkeypatch.setattr(alpaca_api, "TIMEOUT_SECONDS", 60)
    with AlpacaDataServer() as server:
        yield server


@pytest.fixture
async def connect(server):
    sources = []

    def connect(clock=None, **settings):
        settings = Settings(_env_file=None, **server.settings | settings)
        sources.append(open_source("alpaca", clock or MarketClock(), settings))
        return sources[-1]

    yield connect
    for source in sources:
        await close_source(source)


@pytest.fixture
def elapsed(monkeypatch):
    """Caches and the rate limit see time pass only when a test adds to `seconds`."""
    elapsed = SimpleNamespace(seconds=1000, time=time.time)
    elapsed.monotonic = lambda: elapsed.seconds
    for module in (alpaca_module, alpaca_api, expiring_cache):
        monkeypatch.setattr(module, "time", elapsed)
    return elapsed


async def prices(source, *symbols):
    actions = [{"target": symbol} for symbol in symbols]
    quotes = await quotes_for(
        actions, Book(account="a", cash_usd=0, holdings={}), Instruments(), source
    )
    return {symbol: str(quote.price) for symbol, quote in quotes.items()}


async def test_shares_coins_and_fx_are_priced_in_one_request_each(server, connect, elapsed):
    old = datetime.now(UTC) - MINUTE
    server.trade("AAPL", 131.88)
    server.quote("AAPL", 131.5, 131.6)
    server.trade("BRK.B", 410, old)
    server.quote("BRK.B", 300, 500)
    server.trade("BTC/USD", 22000, old)
    server.quote("BTC/USD", 22100, 22102)
    server.rates["EURUSD"] = {"t": stamp(), "bp": 1.0801, "mp": 1.0802, "ap": 1.0803}
    for back in range(3, 30):
        server.bar("AAPL", "1Day", old - DAY * back, 130, volume=500 if back < 23 else 9999)
    source = connect()
    symbols = ("AAPL", "BRK.B", "BTC/USD", "EUR/USD", "ZZZZ")
    expected = {"AAPL": "131.88", "BRK.B": "410", "BTC/USD": "22101", "EUR/USD": "1.0802"}
    assert await prices(source, *symbols) == expected
    assert len(server.requests) == 5  # three of prices, and two of volumes
    assert (
        "/v2/stocks/snapshots",
        {"feed": "iex", "symbols": "AAPL,BRK.B,ZZZZ"},
    ) in server.requests
    quote = await source.quote(AAPL)
    assert (quote.source, quote.adv, quote.bid) == ("alpaca", 500, Decimal("131.5"))
    # A wide spread is no price, so the trade keeps its own age.
    assert (await source.quote(find("BRK.B"))).time == old
    assert source.problems() == {}

    for _ in range(120):  # a minute of the loss breaker
        elapsed.seconds += 0.5
        await prices(source, *symbols)
    assert len(server.requests) == 5 + 60
    server.trade("AAPL", 140)
    elapsed.seconds += 3
    assert await prices(source, "AAPL") == {"AAPL": "140"}


async def test_one_bad_symbol_costs_no_other_its_price(server, connect, elapsed):
    server.trade("AAPL", 131.88)
    server.trade("MSFT", float("nan"))
    server.trade("SPY", 400, datetime.now(UTC) + MINUTE)
    source = connect()
    assert await prices(source, "0700X", "AAPL", "MSFT", "SPY", "AAPL220617C00130000") == {
        "AAPL": "131.88"
    }
    problems = source.problems()
    assert problems["0700X"] == "Alpaca answered 400 (invalid symbol: 0700X)"
    assert "latestTrade.p: must be a finite number" in problems["MSFT"]
    assert "ahead of this machine's clock" in problems["SPY"]
    assert "only for US shares and crypto" in problems["AAPL220617C00130000"]
    elapsed.seconds += 3
    server.requests.clear()
    await prices(source, "0700X", "AAPL")
    assert [query["symbols"] for _, query in server.requests] == ["AAPL,MSFT,SPY"]


async def test_each_failure_leaves_no_price_and_names_its_cause(
    server, connect, elapsed, monkeypatch
):
    server.trade("AAPL", 131.88)
    source = connect()
    for fault, cause in [
        (Fault(403, f'{{"message":"no {SECRET_KEY}"}}'.encode()), "403 (no ...); check APCA_API"),
        (Fault(500, b"oops"), "Alpaca answered 500"),
        (Fault(302, headers={"location": "/elsewhere"}), "Alpaca answered 302"),
        (Fault(body=b"<html>"), "it is not JSON"),
        (Fault(body=b"[1]"), "cannot be read"),
        (Fault(body=b'{"AAPL":{"latestTrade":{"p":0,"t":"2022-01-01"}}}'), "must be positive"),
        (Fault(hangs_up=True), "cannot be reached (RemoteProtocolError)"),
        (Fault(500, path="/bars"), "Alpaca answered 500"),  # only its ADV is unknown
        (Fault(hangs=True), "did not answer within 0.05 s"),
    ]:
        server.fail(None)
        elapsed.seconds += 1000
        assert await prices(source, "AAPL") == {"AAPL": "131.88"}
        assert source.problems() == {}
        server.fail(fault)
        if fault.hangs:
            monkeypatch.setattr(alpaca_module, "PRICE_TIMEOUT_SECONDS", 0.05)
        elapsed.seconds += 1000
        assert await prices(source, "AAPL") == {}
        assert cause in source.problems()["AAPL"]
    monkeypatch.setattr(alpaca_api, "TIMEOUT_SECONDS", 0.05)
    with pytest.raises(BadInput, match="did not answer"):
        await source.daily_bars(AAPL, 5)


async def test_keys_are_checked_and_never_shown(connect):
    with pytest.raises(BadInput, match="401; check APCA_API_KEY_ID"):
        await connect(APCA_API_SECRET_KEY="wrong").quote(AAPL)
    with pytest.raises(BadInput, match="alpaca needs APCA_API_SECRET_KEY"):
        connect(APCA_API_SECRET_KEY=None)
    with pytest.raises(BadInput, match=r"^APCA_API_KEY_ID: holds a space") as refusal:
        connect(APCA_API_KEY_ID="half\nother")
    assert "half" not in str(refusal.value)


async def test_a_429_pauses_requests_until_the_limit_resets(server, connect, elapsed):
    server.trade("AAPL", 131.88)
    source = connect()
    server.fail(Fault(429, headers={"X-RateLimit-Reset": int(time.time()) + 55}))
    assert await prices(source, "AAPL") == {}
    server.fail(None)
    elapsed.seconds += 10
    assert await prices(source, "AAPL") == {}
    assert "429, too many requests" in source.problems()["AAPL"]
    assert len(server.requests) == 1
    elapsed.seconds += 50
    assert await prices(source, "AAPL") == {"AAPL": "131.88"}


async def test_history_cannot_use_up_the_requests_that_prices_need(
    server, connect, elapsed, monkeypatch
):
    monkeypatch.setattr(alpaca_api, "HISTORY_REQUESTS_PER_MINUTE", 3)
    server.trade("AAPL", 131.88)
    source = connect()
    for count in (1, 2, 3, 3):
        await source.daily_bars(AAPL, count)
    with pytest.raises(BadInput, match="requests to Alpaca are used up"):
        await source.daily_bars(AAPL, 4)
    assert await prices(source, "AAPL") == {"AAPL": "131.88"}
    elapsed.seconds += 60
    assert await source.daily_bars(AAPL, 4) == []


async def test_in_the_past_nothing_later_than_the_clock_is_seen(server, connect, clock):
    clock.set("2022-06-14T15:00:30Z")
    server.trade("AAPL", 999)
    for day in (6, 7, 8, 9, 10, 13, 14, 15):
        server.bar("AAPL", "1Day", to_time(f"2022-06-{day:02}T04:00Z"), 100 + day, day * 100)
        server.bar("BTC/USD", "1Day", to_time(f"2022-06-{day:02}T05:00Z"), 100 + day)
    for minute in range(-3, 3):
        at = to_time("2022-06-14T15:00Z") + MINUTE * minute
        server.bar("AAPL", "1Min", at, 130 + minute)
        server.series["EURUSD", "1Min"].append({"t": stamp(at), "mp": 5 + minute})
    server.most_per_page = 2
    source = connect(clock)
    assert await prices(source, "AAPL", "EUR/USD") == {"AAPL": "129", "EUR/USD": "4"}
    quote = await source.quote(AAPL)
    assert iso(quote.time) == "2022-06-14T15:00:00Z"
    assert is_fresh(quote, AAPL, clock.now())
    assert round(quote.adv) == 883
    days = await source.daily_bars(AAPL, 5, to_time("2022-06-30"))
    assert [bar.time.day for bar in days] == [7, 8, 9, 10, 13]
    [week] = await bars_at(source, AAPL, "1w", 3)
    assert (week.open, week.close) == (105, 110)
    # A coin's day that began at 05:00 is not over at midnight.
    [day] = await source.daily_bars(find("BTC/USD"), 1, to_time("2022-06-14T01:00Z"))
    assert day.close == 110
    assert not any(path.endswith(("snapshots", "latest/rates")) for path, _ in server.requests)


async def test_hours_are_joined_from_regular_half_hours_across_pages(server, connect, clock):
    for half in range(80):
        server.bar("AAPL", "30Min", to_time("2022-06-13T08:00Z") + MINUTE * 30 * half, 100 + half)
    server.most_per_page = 5
    source = connect(clock)
    bars = await bars_at(source, AAPL, "1h", 3)
    assert [(iso(bar.time), bar.open, bar.close, bar.volume) for bar in bars] == [
        ("2022-06-13T18:30:00Z", 120, 122, 2000),
        ("2022-06-13T19:30:00Z", 122, 123, 1000),
        ("2022-06-14T13:30:00Z", 158, 160, 2000),
    ]
    server.fail(Fault(body=b'{"bars":{},"next_page_token":"again"}'))
    with pytest.raises(BadInput, match="over 20 pages"):
        await bars_at(source, AAPL, "1h", 3)


async def test_news_that_was_rewritten_later_is_withheld(server, connect, clock):
    def article(headline, created, updated, *symbols):
        times = {"created_at": f"2022-06-{created}:00Z", "updated_at": f"2022-06-{updated}:00Z"}
        server.news.append({"headline": headline, **times, "summary": "", "symbols": symbols})

    article("Q&amp;A", "13T10:00", "13T10:01", "AAPL", "not a symbol")
    article("Second", "14T10:00", "14T10:00", "AAPL", "BTCUSD")
    article("Rewritten", "14T11:00", "14T18:00", "AAPL")
    article("Later", "14T18:00", "14T18:00", "AAPL")
    server.most_per_page = 1
    news = connect(clock).news
    items = await news.find(NewsQuery(AAPL, None, clock.now(), 10))
    assert [item.headline for item in items] == ["Second", "Q&A"]
    [item] = await news.find(NewsQuery(find("BTC/USD"), None, clock.now(), 10))
    assert item.symbols == ["AAPL", "BTC/USD"]
