import pytest

from ordergate_contracts.messages.quotes import Quote
from ordergate_contracts.values import to_time
from ordergate_domain.instruments.instrument import Instruments
from ordergate_market.freshness import is_fresh


def fresh(symbol, time, now, daily=False):
    quote = Quote(symbol=symbol, price=1, time=time, source="bus", daily=daily)
    return is_fresh(quote, Instruments().find(symbol), to_time(now))


@pytest.mark.parametrize(
    ("symbol", "time", "now", "expected"),
    [
        ("AAPL", "2022-06-14T15:00:00Z", "2022-06-14T15:00:15Z", True),
        ("AAPL", "2022-06-14T15:00:00Z", "2022-06-14T15:00:16Z", False),
        ("AAPL", "2022-06-14T15:00:01Z", "2022-06-14T15:00:00Z", False),
        ("AAPL", "2022-06-17T19:59:50Z", "2022-06-21T13:29:59Z", True),  # over a long weekend
        ("AAPL", "2022-06-17T19:59:50Z", "2022-06-21T13:30:00Z", False),
        ("AAPL", "2022-06-17T19:59:40Z", "2022-06-18T12:00:00Z", False),  # stale at the close
        ("AAPL", "2022-06-16T19:59:59Z", "2022-06-18T12:00:00Z", False),
        ("AAPL", "2022-06-17T22:00:00Z", "2022-06-18T12:00:00Z", True),
        ("EUR/USD", "2022-06-17T20:59:55Z", "2022-06-19T20:00:00Z", True),
        ("EUR/USD", "2022-06-14T20:59:55Z", "2022-06-14T21:00:30Z", False),
        ("BTC/USD", "2022-06-17T23:59:55Z", "2022-06-18T00:00:30Z", False),
    ],
)
def test_a_quote_lasts_fifteen_seconds_or_until_its_market_reopens(symbol, time, now, expected):
    assert fresh(symbol, time, now) is expected


@pytest.mark.parametrize(
    ("symbol", "time", "now", "expected"),
    [
        ("AAPL", "2024-03-08T21:00Z", "2024-03-11T15:00Z", True),
        ("AAPL", "2024-03-08T21:00Z", "2024-03-11T20:00Z", False),
        ("AAPL", "2024-03-08T21:00Z", "2025-03-10T15:00Z", False),
        ("AAPL", "2024-03-08T21:00Z", "2024-03-08T20:00Z", False),
        ("EUR/USD", "2022-06-17T21:00Z", "2022-06-20T20:59Z", True),
        ("BTC/USD", "2022-06-18T00:00Z", "2022-06-18T23:59Z", True),
        ("BTC/USD", "2022-06-18T00:00Z", "2022-06-19T00:00Z", False),
    ],
)
def test_a_daily_bar_lasts_until_the_next_trading_day_closes(symbol, time, now, expected):
    assert fresh(symbol, time, now, daily=True) is expected
