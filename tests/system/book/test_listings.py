"""A listing's exchange, unit and company go with its orders and its position."""

import pytest

from tests.support.stack import action, all_but, until
from tests.support.system.book import (
    book,
    declare,
    differences,
    figures,
    held,
    on_bus_prices,
    quote,
)

pytestmark = pytest.mark.usefixtures("lasting_quotes")


async def test_a_holding_whose_unit_is_not_known_has_no_value_but_can_be_closed(stack):
    guessed = {"VOD.L": {"currency": "USD"}}
    on_bus_prices(stack, guessed, cash_usd=1000, positions={"VOD.L": 4000, "BP.LN": 10})
    await stack.start()
    await quote(stack, {"GBP/USD": "1.25", "VOD.L": "126.4"})
    await book(stack, "symbol_change", symbol="BP.LN", new_symbol="BP")
    await quote(stack, {"BP": "30"})

    async def shows(*wanted):
        return await figures(stack, "equity_usd", "daily_pnl_usd") == wanted

    await until(lambda: shows("506900", "0"))
    declare(stack, {})
    await until(lambda: shows(None, None))

    run = await stack.invoke(action(None, "CLOSE", "LSE:VOD"))
    assert run["status"] == "awaiting_approval"
    await stack.decide(run)
    await stack.filled(run)
    (order,) = await stack.orders()
    assert (order["symbol"], order["exchange"], order["currency"]) == ("VOD.L", "XLON", "XXX")
    assert await held(stack) == {"BP": "10"}
    await until(lambda: shows("1300", "0"))

    declare(stack, {"VOD.L": {"currency": "GBp"}})
    await until(lambda: shows("7620", "0"))
    assert await differences(stack) == []


async def test_moving_a_holding_of_unknown_unit_to_its_listing_makes_no_profit(stack):
    on_bus_prices(stack, {"VOD.LN": {"currency": "GBP"}}, cash_usd=0, positions={"VOD.LN": 3000})
    await stack.start(all_but("gateway"))
    await quote(stack, {"GBP/USD": "1.25", "VOD.LN": "0.7"})
    await book(stack, "trade", symbol="VOD.LN", side="sell", quantity="1000", price="0.7")
    declare(stack, {"VOD.L": {"currency": "GBP"}})
    await until(lambda: stack.sql("SELECT 1 FROM cash WHERE currency = 'XXX'"))
    await quote(stack, {"VOD.L": "0.7"})

    await book(stack, "symbol_change", symbol="VOD.LN", new_symbol="VOD.L")

    assert await figures(stack, "cash", "equity_usd", "daily_pnl_usd") == (
        {"USD": "0", "GBP": "700"},
        "2625",
        "0",
    )
    assert await differences(stack) == []


async def test_a_halt_on_one_listing_cancels_and_blocks_its_companys_other(stack):
    on_bus_prices(
        stack,
        {"VOD.L": {"currency": "GBX", "company": "vodafone"}, "VODI.DE": {"company": "Vodafone"}},
    )
    await stack.start()
    await quote(stack, {"GBP/USD": "1.213", "VOD.L": "126.4"})
    resting = await stack.invoke(action(5000, target="VOD LN", limit_price="120"))
    assert resting["notional_usd"] == "7666.16"

    await stack.halt(scope={"symbol": "XETR:VODI"})

    await stack.run(resting, lambda run: run["orders"][0]["status"] == "cancelled")
    later = await stack.invoke(action(100, target="LSE:VOD"))
    assert "halted" in [each["code"] for each in later["violations"]]
