"""Alpaca's prices through the whole gate, and news from the bus."""

from datetime import UTC, datetime, timedelta

from ordergate.hosting import host
from ordergate_domain.instruments.instrument import Instruments
from ordergate_market.news import NewsQuery
from ordergate_market.sources.alpaca import source as alpaca_source
from tests.support.stack import action, in_seconds, until
from tests.support.stand_ins.alpaca_data_server import SECRET_KEY, AlpacaDataServer, Fault


async def test_alpaca_values_orders_while_the_bus_brings_news(stack, monkeypatch, lasting_quotes):
    markets, attach = [], host._attach_market
    monkeypatch.setattr(host, "_attach_market", lambda p, m: (markets.append(m), attach(p, m)))
    monkeypatch.setattr(alpaca_source, "PRICE_SECONDS", 0)
    monkeypatch.setattr(alpaca_source, "PRICE_TIMEOUT_SECONDS", 60)
    stack.set_account(positions={})
    with AlpacaDataServer() as alpaca:
        await stack.start(market_data="alpaca", news="bus", as_of=None, **alpaca.settings)
        alpaca.trade("BTC/USD", 22000.5)
        alpaca.bar("BTC/USD", "1Day", datetime.now(UTC) - timedelta(days=3), 22000)
        await stack.invoke(action("0.01", target="BTCUSD"))
        [order] = await stack.orders()
        assert (order["reference_price"], order["price_source"]) == ("22000.5", "alpaca")

        alpaca.fail(Fault(403, f'{{"message": "{SECRET_KEY} is forbidden"}}'.encode()))
        run = await stack.invoke(action("0.02", target="BTCUSD"))
        assert run["status"] == "blocked"
        assert "Alpaca answered 403" in str(run["violations"])
        assert len(await stack.orders()) == 1
        assert SECRET_KEY not in await stack.everything_stored()

    await stack.publish("market.news", {"headline": "Undated", "symbols": ["AAPL"]})
    for headline, seconds in (("Early", 3600), ("Apple gains", -5)):
        item = {"headline": headline, "symbols": ["aapl"], "time": in_seconds(seconds)}
        await stack.publish("market.news", item)
    (market,) = markets
    query = NewsQuery(Instruments().find("AAPL"), None, market.clock.now(), 10)
    assert [item.headline for item in await until(lambda: market.news.find(query))] == [
        "Apple gains"
    ]
    [letter] = await stack.listed("/dead-letters")
    assert (letter["subject"], letter["cause"]) == ("market.news", "time: is required")
