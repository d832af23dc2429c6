"""Cover is used once and stays in place, whatever else happens to the account meanwhile."""

import asyncio
from datetime import UTC, datetime, timedelta

import pytest

from ordergate_portfolio import books
from tests.support.stack import action, all_but, signal, until
from tests.support.system.book import book, on_bus_prices, quote
from tests.support.system.console_sessions import signed_in
from tests.support.system.limits import codes
from tests.support.system.scheduling import at

EXPIRY = datetime.now(UTC) + timedelta(days=30)
CALLS = [f"AAPL{EXPIRY:%y%m%d}C00{strike}000" for strike in range(140, 146)]
PUT = f"MSFT{EXPIRY:%y%m%d}P00200000"
PRICES = {"MSFT": 250, PUT: 1} | dict.fromkeys(CALLS, 2) | {"AAPL": 100}

pytestmark = pytest.mark.usefixtures("lasting_quotes")


async def exposures(stack):
    positions = (await stack.get("/portfolio"))["positions"]
    return {each["symbol"]: float(each["exposure_usd"]) for each in positions}


async def fill(stack, order, price):
    report = {"status": "filled", "filled_quantity": order["quantity"], "average_price": price}
    await stack.publish("orders.reported", report | {"order_id": order["order_id"]})
    await stack.drained("REPORTS")


async def test_orders_at_once_share_the_cover_exactly_though_few_holdings_are_read(
    stack, monkeypatch
):
    limits = {"max_daily_notional_usd": 70_000, "max_gross_usd": 130_000}
    on_bus_prices(stack, positions={"AAPL": 1000}, limits=limits)
    await stack.start(all_but("gateway"))
    await quote(stack, PRICES)
    monkeypatch.setattr(books, "_SECONDS_A_HOLDING", 600)
    monkeypatch.setattr(books, "_MOST_SECONDS", 600)

    sent = (stack.publish("signals.in", signal(action(3, "SELL", call))) for call in CALLS)
    await asyncio.gather(*sent)

    await stack.listed("/runs", 3, status="awaiting_approval")
    orders = await stack.orders()
    assert [each["notional_usd"] for each in orders] == ["600"] * 3
    for order in orders:
        await fill(stack, order, 2)
    # The calls are now in the total of the other holdings, and count there as covered.
    assert (await stack.invoke(action(1, "SELL", PUT)))["status"] == "completed"
    assert codes(await stack.invoke(action(101, "SELL"))) == ["cover_needed"]
    await book(stack, "trade", symbol="AAPL", side="sell", quantity=1000, price=100)
    refused = await stack.invoke(action(3, "SELL", PUT))
    assert codes(refused) == ["max_gross", "max_daily_notional"]
    assert [each["max_quantity"] for each in refused["violations"] if each["limit"]] == ["1", "2"]
    assert sorted((await exposures(stack)).values()) == [20_000, 30_000, 30_000, 30_000]


async def test_shares_under_a_stop_are_no_cover_and_lost_cover_voids_an_approval(stack):
    on_bus_prices(stack, positions={"AAPL": 100})
    await stack.start(all_but("gateway"))
    await quote(stack, PRICES)
    await stack.invoke(action(200, stop_loss=90))
    await fill(stack, (await stack.orders())[0], 100)

    waiting = await stack.invoke(action(2, "SELL", CALLS[0]))
    assert "200 AAPL are no cover, as a stop may sell them" in waiting["approval_reasons"][0]
    assert waiting["notional_usd"] == "10000"
    async with signed_in(stack, "approver") as (console, _):
        card = (await console.get(f"/console/approvals/{waiting['approval']['id']}")).text
    assert "<dt>Obliges</dt><dd>$10,000</dd>" in card
    assert "<dt>Without cover</dt><dd>1 of 2</dd>" in card

    assert (await stack.invoke(action(100, "SELL")))["status"] == "completed"
    await stack.decide(waiting)
    again = await stack.run(waiting, lambda run: "less cover" in str(run["approval_reasons"]))
    assert again["notional_usd"] == "20000"
    await stack.decide(again)
    assert (await stack.run(again))["status"] == "completed"


async def test_a_scheduled_sale_of_cover_waits_for_its_buy_back_to_fill(stack, clock):
    call = "AAPL220715C00140000"
    stack.set_account(positions={"AAPL": 200, call: -2}, cash_usd=0, limits={})
    await stack.start(all_but("gateway"), market_data="simulated")
    both = [action(100, "SELL"), action(1, "BUY", call, id="a2")]
    run = await stack.invoke(*(each | {"not_before": at(5)} for each in both))

    clock.minutes = 5

    await stack.run(run, lambda now: "take away the cover" in str(now["orders"]))
    (buy_back,) = await until(stack.orders)
    await fill(stack, buy_back, buy_back["reference_price"])
    await stack.run(run, lambda now: all(o["status"] != "scheduled" for o in now["orders"]))

    rest = await stack.invoke(action(None, "CLOSE", "all", rollback_plan="Buy back in tranches"))
    assert rest["status"] == "completed"
    assert [each["symbol"] for each in await stack.orders()] == [call, "AAPL"] * 2
