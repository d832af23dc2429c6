import subprocess
import sys
from datetime import date
from decimal import Decimal

import pytest

from ordergate_contracts.config.instruments import InstrumentDefinition
from ordergate_domain.instruments.instrument import Instruments
from ordergate_domain.instruments.pricing import conversion_pairs, unit_value_usd
from ordergate_market.freshness import is_fresh
from ordergate_market.sources.selection import open_source
from ordergate_market.sources.simulated.symbols import DOLLAR_RATES, SHARES

find = Instruments().find


@pytest.fixture
def source(clock):
    return open_source("simulated", clock)


async def price(source, symbol):
    return (await source.quote(find(symbol))).price


@pytest.mark.parametrize("time", ["2000-03-01T15:00Z", "2022-06-18T03:00Z", "2044-01-01T00:00Z"])
async def test_every_price_is_fresh_and_near_its_anchor_on_any_date(source, clock, time):
    clock.set(time)
    pairs = {f"{name}/USD": anchor for name, anchor in DOLLAR_RATES.items()}
    shares = {symbol: anchor for symbol, anchor in SHARES.items() if not find(symbol).exchange}
    for symbol, anchor in (shares | pairs).items():
        quote = await source.quote(find(symbol))
        assert float(quote.price) == pytest.approx(anchor.price, rel=0.05), symbol
        assert is_fresh(quote, find(symbol), clock.now())


def declared(symbol, **terms):
    return Instruments({symbol: InstrumentDefinition.read(terms)}).identify(symbol)


@pytest.mark.parametrize(
    "listing",
    [declared("VOD.L", currency="GBX"), declared("VOD.L", currency="GBP"), find("7203.T")],
)
async def test_a_foreign_share_is_quoted_in_its_own_unit_with_a_rate(source, listing):
    quote = await source.quote(listing)
    rates = {pair: await source.quote(find(pair)) for pair in conversion_pairs(listing)}
    worth = unit_value_usd(listing, quote.price, rates)
    assert float(worth) == pytest.approx(SHARES[listing.symbol].price, rel=0.07)
    assert quote.adv


async def test_options_agree_with_their_share_and_end_at_what_they_are_worth(source, clock):
    call, put = [await price(source, f"AAPL220715{right}00185000") for right in "CP"]
    assert 1 < put < 10
    assert call - put == pytest.approx(await price(source, "AAPL") - 185, abs=Decimal("0.02"))
    clock.set("2022-07-15T20:00Z")
    last = await price(source, "AAPL")
    clock.set("2022-07-20T15:00Z")
    assert await price(source, "AAPL220715C00150000") == last - 150
    assert await source.quote(find("APPL220715C00150000")) is None


async def test_a_future_follows_its_root_or_its_declared_underlying(source):
    quote = await source.quote(declared("ESU22", multiplier=50, tick="0.25"))
    assert (round(quote.price, -3), quote.price % Decimal("0.25")) == (5000, 0)
    single = await source.quote(declared("APLU22", multiplier=100, underlying="AAPL", tick="0.01"))
    assert single.price == await price(source, "AAPL")


async def test_a_cross_agrees_with_its_dollar_legs(source):
    legs = await price(source, "EUR/USD") * await price(source, "USD/JPY")
    assert await price(source, "EUR/JPY") == pytest.approx(legs, rel=Decimal("0.0001"))


async def test_prices_move_but_never_jump(source, clock):
    prices = []
    for time in ["2022-06-14T23:59:59Z", "2022-06-15T00:00:01Z", "2022-06-15T06:00:00Z"]:
        clock.set(time)
        prices.append(await price(source, "BTC/USD"))
    assert prices[1] == pytest.approx(prices[0], rel=Decimal("0.0001"))
    assert prices[2] != prices[0]


async def test_history_holds_closed_sessions_and_ends_at_the_price_of_its_close(source, clock):
    bars = await source.daily_bars(find("AAPL"), 20)
    assert (len(bars), bars[-1].time.date()) == (20, date(2022, 6, 13))
    assert all(b.low <= min(b.open, b.close) <= max(b.open, b.close) <= b.high for b in bars)
    clock.set("2022-06-13T20:00Z")
    quote = await source.quote(find("AAPL"))
    assert (quote.price, quote.adv) == (bars[-1].close, sum(bar.volume for bar in bars) / 20)


@pytest.mark.parametrize("symbol", ["APPL", "BTX/USD", "USD/USD", "EUR"])
async def test_a_typo_has_no_price(source, symbol):
    assert await source.quote(find(symbol)) is None
    assert await source.daily_bars(find(symbol), 5) == []


async def test_another_process_sees_the_same_history(source):
    script = """
import asyncio, datetime
from ordergate_domain.instruments.instrument import Instruments
from ordergate_market.sources.selection import MarketClock, open_source
clock = MarketClock(datetime.datetime.fromisoformat("2022-06-14T15:00Z"))
print(asyncio.run(open_source("simulated", clock).daily_bars(Instruments().find("BTCUSD"), 3)))
"""
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed.strip() == str(await source.daily_bars(find("BTC/USD"), 3))
