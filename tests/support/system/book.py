"""An account whose prices a test sets, and whose activity it books."""

from datetime import UTC, datetime
from decimal import Decimal
from uuid import uuid4

import yaml

from tests.support.stack import action, in_seconds, until


def on_bus_prices(stack, instruments=None, **account):
    """Its day does not end during the test. It needs the `lasting_quotes` fixture."""
    stack.settings |= {"market_data": "bus", "as_of": None}
    noon = f"Etc/GMT{datetime.now(UTC).hour - 12:+d}"
    stack.set_account(**{"positions": {}, "timezone": noon} | account)
    declare(stack, instruments or {})


def declare(stack, instruments):
    (stack.config / "policies" / "instruments.yaml").write_text(yaml.safe_dump(instruments))


async def quote(stack, prices):
    """Returns once the gate goes by them."""
    for symbol, price in prices.items():
        body = {"symbol": symbol, "price": str(price), "time": in_seconds(0), "adv": 10**9}
        await stack.publish("market.quotes", body)

    async def is_in_use():
        run = await stack.invoke(action(1, target=symbol), dry_run=True)
        return Decimal(run["actions"][0]["reference_price"] or 0) == Decimal(str(price))

    await until(is_in_use)


async def book(stack, type, **keys):
    body = {"id": uuid4().hex, "type": type} | keys
    response = await stack.post("/accounts/default/activity", body, "admin")
    assert response.status_code == 200, response.text
    return body["id"]


async def sell_elsewhere(stack, quantity, symbol):
    await book(stack, "trade", symbol=symbol, side="sell", quantity=quantity, price=100)


async def figures(stack, *keys):
    portfolio = await stack.get("/portfolio")
    return tuple(portfolio[key] for key in keys)


async def held(stack):
    positions = (await stack.get("/portfolio"))["positions"]
    return {each["symbol"]: each["quantity"] for each in positions if each["quantity"] != "0"}


async def differences(stack):
    """Between the stored balances and the journal."""
    return (await stack.post("/accounts/default/rebuild", {}, "admin")).json()["differences"]
