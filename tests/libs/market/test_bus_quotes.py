import pytest

from ordergate_contracts.errors import BadInput
from ordergate_contracts.messages.quotes import MarketQuote
from ordergate_domain.instruments.instrument import Instruments
from ordergate_market.freshness import is_fresh
from ordergate_market.sources.bus.bus_quotes import BusQuotes

find = Instruments().find
AAPL = find("AAPL")


def tick(price, time, symbol="AAPL"):
    return MarketQuote(symbol=symbol, price=price, time=f"2022-06-14T{time}Z")


async def test_a_late_quote_never_replaces_a_newer_one(clock):
    bus = BusQuotes(clock)
    bus.add(tick(2, "14:59:59"))
    bus.add(tick(1, "14:59:58"))
    quote = await bus.quote(AAPL)
    assert (quote.price, quote.source) == (2, "bus")
    assert await bus.quote(find("MSFT")) is None


async def test_early_quotes_wait_for_their_time_without_hiding_the_visible_one(clock):
    bus = BusQuotes(clock)
    for price, time in [(1, "14:59:59"), (4, "15:00:40"), (3, "15:00:20"), (2, "15:00:00")]:
        bus.add(tick(price, time))
    seen = []
    for time in ["15:00:00", "15:00:19", "15:00:20", "15:00:41"]:
        clock.set(f"2022-06-14T{time}Z")
        seen.append((await bus.quote(AAPL)).price)
    assert seen == [2, 2, 3, 4]


async def test_a_feed_whose_clock_is_slightly_fast_is_fresh_and_stays_in_order(clock):
    bus = BusQuotes(clock)
    bus.add(tick(2, "15:00:00.8"))
    bus.add(tick(1, "15:00:00.4"))
    quote = await bus.quote(AAPL)
    assert quote.price == 2
    assert is_fresh(quote, AAPL, clock.now())


def test_a_quote_over_a_minute_ahead_is_refused(clock):
    with pytest.raises(BadInput, match=r"time: .* more than a minute ahead"):
        BusQuotes(clock).add(tick(1, "15:01:01"))


async def test_the_symbol_silent_longest_is_forgotten_first(clock):
    bus = BusQuotes(clock, max_symbols=2)
    for symbol in ["AAPL", "MSFT", "AAPL", "SPY"]:
        bus.add(tick(1, "15:00:00", symbol))
    known = [symbol for symbol in ["AAPL", "MSFT", "SPY"] if await bus.quote(find(symbol))]
    assert known == ["AAPL", "SPY"]
