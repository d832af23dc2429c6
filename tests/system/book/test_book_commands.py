"""The book at the command line and in the Python client."""

from decimal import Decimal

import pytest

from ordergate import AsyncClient
from ordergate.client import OrdergateError
from tests.support.commands import command
from tests.support.stack import ADMIN_TOKEN, until
from tests.support.system.book import held, on_bus_prices, quote

CALL, PUT = "XOM491217C00100000", "XOM491217P00090000"
EXPIRED = "XOM220617C00100000"


async def test_every_type_is_booked_shown_listed_and_checked(stack, monkeypatch, lasting_quotes):
    on_bus_prices(stack, {"VOD.L": {"currency": "GBX"}}, cash_usd=100_000)
    await stack.start(broker="none")
    await quote(stack, {"GBP/USD": "1.25", "VOD.L": "130", "XOM": 110})
    ordergate = command(stack, monkeypatch)

    said = await ordergate("book add deposit $500,000 --id wire-1")
    assert "USD cash 100,000.00 USD 600,000.00 USD" in said
    assert "ordergate book add reversal wire-1" in said
    assert "booked before" in await ordergate("book add deposit --amount 500000 --id wire-1")
    assert "other content" in await ordergate("book add deposit 5 --id wire-1", exits=1)
    said = await ordergate("book add trade buy 5,000 vod.l 1.264 GBP --agent news")
    assert "VOD.L position 0 5,000 VOD.L cost 126.40 GBX GBP cash 0.00 GBP -6,320.00 GBP" in said
    assert "quoted in GBX" in await ordergate("book add trade buy 1 VOD.L $1.58", exits=2)
    for symbol in ("VOD.L", "SAP.DE"):  # whether or not it is still held
        assert "currency: is required" in await ordergate(f"book add dividend {symbol} 9", exits=2)
    for words in (
        "withdrawal 1,000",
        "interest -12.50",
        "fee 3 GBP",
        "adjustment --symbol FB --quantity 30 --cost 160",
        "split FB 1:10",
        "symbol-change FB META",
        f"trade buy 1 {CALL} 1",
        f"trade buy 1 {EXPIRED} 1",
        f"trade sell 1 {PUT} 1",
        f"exercise {CALL} 1",
        f"assignment {PUT}",
        f"expiry {EXPIRED}",
        "dividend XOM 62 --note [red]\x1b[2J",
        "reversal wire-1",
    ):
        assert (await ordergate(f"book add {words} --json"))["changes"], words
    assert "already reversed" in await ordergate("book add reversal wire-1", exits=2)
    assert await held(stack) == {"META": "3", "VOD.L": "5000", "XOM": "200"}

    shown = await ordergate("book")
    assert "VOD.L 5,000 130.00 GBX" in shown
    assert "126.40 GBX $8,125 +$225 +$225" in shown
    assert "79,949.50 USD -6,323.00 GBP" in shown
    assert "news $0 +$225 $0 $0 +$225" in shown
    assert "Openings and" in shown
    assert "never been compared" in shown
    assert (await ordergate("book --json"))["cash"] == {"USD": "79949.5", "GBP": "-6323"}

    assert "bought 5,000 VOD.L at 126.4 GBX" in await ordergate("book journal --agent news")
    assert r"[red]\x1b[2J" in await ordergate("book journal --type dividend --since 1h")
    first = await ordergate("book journal --symbol META --type symbol-change --json")
    assert [each["symbol"] for each in first["items"]] == ["FB"]
    newest = await ordergate("book journal --limit 1 --json")
    assert f"--before {newest['next']}" in await ordergate("book journal --limit 1")
    assert "dividend" in await ordergate(f"book journal --limit 1 --before {newest['next']}")

    assert "agrees" in await ordergate("book rebuild")
    await stack.sql("UPDATE positions SET quantity = 7 WHERE symbol = 'XOM'")
    assert "XOM position 7 200" in await ordergate("book rebuild", exits=1)
    assert "now agrees" in await ordergate("book rebuild --repair")
    assert "'default'" in await ordergate("book journal --account defualt", exits=2)

    async with AsyncClient(f"http://127.0.0.1:{stack.port}", ADMIN_TOKEN) as client:
        booking = await client.book({"type": "deposit", "amount": Decimal(323), "currency": "GBP"})
        with pytest.raises(OrdergateError, match=r"\[1\]\.amount"):
            await client.book([{"type": "fee", "amount": 1}, {"type": "deposit", "amount": 0}])
        (deposit,) = await client.journal(limit=1)
        (trade,) = await client.journal(symbol="VOD.L", type="trade")
        portfolio, pnl = await client.portfolio(), await client.pnl()

        assert ([deposit.id], portfolio.cash["GBP"]) == (booking.ids, -6000)
        assert (trade.price, trade.price_currency) == (Decimal("126.4"), "GBX")
        assert {each.agent: each.total_pnl_usd for each in pnl.agents}["news"] == 225
        assert (await client.equity())[-1].high_usd > 0
        assert (await client.rebuild()).differences == []

        watched = "positions WHERE symbol IN ('XOM', 'VOD.L') HAVING count(quoted_usd) = 2"
        await until(lambda: stack.sql(f"SELECT 1 FROM {watched}"))
        await quote(stack, {"XOM": 11, "VOD.L": 50})
        await stack.status(lambda now: len(now["price_jumps"]) == 2)
        compared = await client.compare({"positions": {"META": 3, "VOD.L": 4000, "XOM": 210}})
        shown = await ordergate("book")
        assert "the ledger has 200 XOM, and the broker 210" in shown
        assert "If it was a split: ordergate book add split XOM 10:1" in shown
        assert "VOD.L has jumped from 130 to 50 GBX" in shown
        assert "taken as real" in await ordergate("book confirm-move xom")
        assert "no unexplained jump" in await ordergate("book confirm-move xom", exits=2)
        assert (await client.confirm_move("VOD.L")).likely_split is None
        await client.settle(compared.fingerprint, "The statement is right")
        assert (await client.reconciliation()).state == "agreed"

        await ordergate("book add split META 10:1")
        await quote(stack, {"META": 1600})
        await stack.status(lambda now: now["price_jumps"])
        await client.compare({"positions": await held(stack)})
        shown = await ordergate("book")
        assert "10:1 split of META is booked, but quotes are still at the old price" in shown
        assert "add split" not in shown
        assert "confirm-move" not in shown
        await quote(stack, {"META": 160})
        await stack.status(lambda now: not now["price_jumps"])

    assert "nothing covers" not in await ordergate(f"book add trade sell 2 {CALL} 1")
    for words in ("book add trade sell 100 XOM 11", "book"):
        assert f"Written calls that nothing covers: 1 {CALL}" in await ordergate(words)
