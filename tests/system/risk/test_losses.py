"""The day's loss, realised and unrealised, and the breaker that watches it."""

import shutil
from datetime import UTC, datetime

import pytest

from tests.support.stack import BARS, action, all_but, in_seconds, until


@pytest.fixture
def quoted(stack, lasting_quotes):
    """A stack whose prices the test sets, and whose day does not end meanwhile."""
    stack.settings |= {"market_data": "bus", "as_of": None}
    stack.set_account(positions={}, timezone=f"Etc/GMT{datetime.now(UTC).hour - 12:+d}")
    stack.edit("trading_fx", lambda policy: policy["output_validators"].pop())  # its weekend

    async def quote(symbol, price):
        async def is_in_use():
            body = {"symbol": symbol, "price": price, "time": in_seconds(0), "adv": 10**9}
            await stack.publish("market.quotes", body)
            run = await stack.invoke(action(1, target=symbol), dry_run=True)
            return run["actions"][0]["reference_price"] == str(price)

        await until(is_in_use)

    stack.quote = quote
    return stack


async def trade(stack, verb, symbol="BTC/USD", quantity="0.01"):
    return (await stack.filled(await stack.invoke(action(quantity, verb, symbol))))["status"]


async def test_an_unrealised_loss_makes_the_account_reduce_only_until_a_person_resumes(quoted):
    stack = quoted
    stack.set_account(positions={"BTC/USD": 2}, limits={"max_daily_loss_usd": 5000})
    await stack.start()
    await stack.quote("BTC/USD", 50_000)

    await stack.quote("BTC/USD", 47_000)

    (halt,) = (await stack.status(lambda now: now["halts"]))["halts"]
    assert (halt["scope"], halt["mode"]) == ({"account": "default"}, "reduce_only")
    assert "$6,000" in halt["reason"]
    await stack.quote("BTC/USD", 50_000)
    assert (await trade(stack, "BUY"), await trade(stack, "SELL")) == ("rejected", "completed")
    await stack.resume(scope={"account": "default"})
    assert await trade(stack, "BUY") == "completed"


async def test_the_loss_limit_holds_with_control_down(quoted):
    quoted.set_account(positions={"BTC/USD": 2}, limits={"max_daily_loss_usd": 5000})
    await quoted.start(all_but("control"))
    await quoted.quote("BTC/USD", 50_000)

    await quoted.quote("BTC/USD", 40_000)

    assert (await trade(quoted, "BUY"), await trade(quoted, "SELL")) == ("blocked", "completed")


@pytest.mark.parametrize(("verb", "pnl"), [("BUY", "-2222.22"), ("SELL", "2222.22")])
async def test_a_dollar_pair_gains_and_loses_with_its_rate(quoted, verb, pnl):
    await quoted.start()
    await quoted.quote("USD/JPY", 150)
    await trade(quoted, verb, "USD/JPY", 20_000)

    await quoted.quote("USD/JPY", 135)

    book = await quoted.get("/portfolio")
    assert (book["daily_pnl_usd"], book["positions"][0]["unrealised_pnl_usd"]) == (pnl, pnl)
    await trade(quoted, "CLOSE", "USD/JPY", 20_000)
    book = await quoted.get("/portfolio")
    assert (book["daily_pnl_usd"], book["positions"]) == (pnl, [])


async def test_a_price_that_goes_missing_is_neither_a_loss_nor_a_gain(stack):
    bars = shutil.copytree(BARS, stack.folder / "bars")
    await stack.start(market_data=str(bars))
    await stack.invoke(dry_run=True)

    (bars / "SPY.csv").write_text("")

    async def is_missed():
        return (await stack.invoke(action(1, "SELL", "SPY"), dry_run=True))["status"] == "blocked"

    await until(is_missed)
    assert (await stack.get("/portfolio"))["daily_pnl_usd"] == "0"
