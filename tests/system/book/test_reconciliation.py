"""The book is the broker's, or says that it is not. The test is the OMS."""

import re

import pytest

from tests.support.commands import command
from tests.support.stack import action, all_but, in_seconds, until
from tests.support.system.book import book, differences, figures, held, on_bus_prices, quote

CALL = "AAPL491217C00100000"


async def compared(stack, positions, **more):
    body = {"positions": positions} | more
    response = await stack.post("/accounts/default/snapshot", body, "admin")
    assert response.status_code == 200, response.text
    return response.json()


async def last(stack):
    return await stack.get("/accounts/default/reconciliation")


async def breaks(stack):
    return {each["subject"]: each for each in (await last(stack))["breaks"]}


async def settle(stack, shown, status=200, **more):
    body = {"fingerprint": shown["fingerprint"], "reason": "seen at the broker"} | more
    response = await stack.post("/reconciliations/default/settle", body, "admin")
    assert response.status_code == status, response.text
    return response.json()


async def place(stack, *terms, **more):
    (order,) = (await stack.invoke(action(*terms, **more)))["orders"]
    await stack.until_none("orders WHERE status = 'queued'")
    return order["order_id"]


async def report(stack, order_id, status, filled=None, price=None, **more):
    body = {"order_id": order_id, "status": status, "filled_quantity": filled}
    await stack.publish("orders.reported", body | {"average_price": price} | more)
    await stack.drained("REPORTS")


async def closes(stack, symbol):
    close = {"id": "a", "action": "CLOSE", "target": symbol}
    return (await stack.invoke(close, dry_run=True))["actions"][0]["quantity"]


@pytest.mark.usefixtures("lasting_quotes")
async def test_each_break_has_a_likely_cause_and_settling_them_makes_no_pnl(stack):
    opening = {"XOM": 2000, "NVDA": 200, "FB": 30, "AAPL": 300, CALL: -2}
    on_bus_prices(stack, cash_usd=1_000_000, positions=opening)
    await stack.start(all_but("gateway"))
    assert (await last(stack))["state"] == "never"
    await quote(stack, {CALL: 30, "FB": 160, "AAPL": 130, "NVDA": 500, "XOM": 100})
    await figures(stack, "equity_usd")
    agreed = await compared(stack, opening, cash={"USD": "1000000.40"}, working_orders=[])
    assert (agreed["state"], agreed["source"]) == ("agreed", "admin")

    small = await compared(stack, opening, cash={"USD": 1_000_062})
    assert "a dividend" in small["breaks"][0]["cause"]
    assert (await stack.get("/control/status"))["halts"] == []
    await book(stack, "dividend", symbol="XOM", amount=62)
    assert (await last(stack))["state"] == "agreed"

    await quote(stack, {"META": 160, "NVDA": 50})
    theirs = {"XOM": "1000", "NVDA": "2000", "META": "30", "AAPL": "100"}
    snapshot = {"account": "default", "positions": theirs, "cash": {"USD": 1_120_062}}
    await stack.publish("account.snapshot", snapshot)
    await stack.drained("SNAPSHOTS")
    found = await breaks(stack)
    assert {name: each["cause"].removeprefix("it looks like ") for name, each in found.items()} == {
        "XOM": "a trade made elsewhere: a sale of 1,000 at about 120",
        "NVDA": "a 10:1 split",
        "FB": "a symbol change from FB to META",
        "META": "a symbol change from FB to META",
        CALL: f"an assignment of 2 {CALL}",
        "AAPL": f"an assignment of 2 {CALL}",
        "USD": "it may be the other side of a difference in positions",
    }
    (halt,) = (await stack.get("/control/status"))["halts"]
    assert (halt["mode"], halt["scope"]["account"]) == ("reduce_only", "default")
    assert await closes(stack, "XOM") == "1000"
    older = await compared(stack, opening, time=in_seconds(-3600))
    assert (older["is_latest"], older["breaks"], await breaks(stack)) == (False, [], found)

    shown = await last(stack)
    await settle(stack, found["NVDA"])
    await settle(stack, shown, status=409)
    assert (await settle(stack, await last(stack)))["state"] == "agreed"
    assert await held(stack) == theirs
    # The calls were marked at what they were in the money, so only the dividend is a gain.
    assert await figures(stack, "cash_usd", "daily_pnl_usd") == ("1120062", "62")
    assert (await compared(stack, theirs, cash=snapshot["cash"]))["state"] == "agreed"
    assert await differences(stack) == []
    kinds = [row["kind"] for row in await stack.sql("SELECT kind FROM events")]
    assert (kinds.count("breaks_found"), kinds.count("breaks_settled")) == (2, 2)


@pytest.mark.usefixtures("lasting_quotes")
async def test_an_account_whose_cash_has_agreed_without_a_futures_gain_is_remembered(stack):
    future = {"asset_class": "future", "multiplier": 50, "expiry": "2049-12-17"}
    on_bus_prices(stack, {"ESZ49": future}, cash_usd=100_000)
    await stack.start(all_but("gateway"))
    await book(
        stack,
        "trade",
        symbol="ESZ49",
        side="buy",
        quantity=1,
        price=5100,
        time=in_seconds(-200_000),
    )
    await quote(stack, {"ESZ49": 5250})
    await until(lambda: compared_exactly(stack))

    for cash, state in ((100_620, "differs"), (107_500, "agreed"), (106_000, "agreed")):
        assert (await compared(stack, {"ESZ49": 1}, cash={"USD": cash}))["state"] == state
    await settle(stack, await compared(stack, {"ESZ49": 1}, cash={"USD": 91_000}))
    assert await figures(stack, "cash_usd") == ("91000",)


async def compared_exactly(stack):
    await compared(stack, {"ESZ49": 1}, cash={"USD": 100_000})
    return await stack.sql("SELECT 1 FROM reconciliations WHERE cash_lacks_gains")


async def test_fills_in_flight_raise_no_break_and_exits_keep_to_the_smaller_side(stack):
    stack.set_account(positions={"AAPL": 20})
    await stack.start(all_but("gateway"))
    bought = await place(stack, 10, limit_price=131)
    await report(stack, bought, "accepted")
    before = (await stack.get("/control/status"))["market_time"]

    early = await compared(stack, {"AAPL": 30}, cash={"USD": 9_998_690})
    assert (early["state"], early["in_flight"]) == ("pending", 2)
    assert early["pending"][0]["message"] == "the ledger has 20 AAPL, and the broker 30"
    await report(stack, bought, "filled", 10, 131)
    assert (await last(stack))["in_flight"] == 0
    then = await compared(stack, {"AAPL": 20}, cash={"USD": 10_000_000}, time=before)
    assert then["breaks"] == []

    resting = await place(stack, 30, "SELL", limit_price=135, reduce_only=True)
    await report(stack, resting, "accepted")
    await report(stack, resting, "cancelled")
    await compared(stack, {"AAPL": 12})
    sold = await place(stack, 12, "CLOSE")
    await report(stack, sold, "filled", 12, 131)
    # The gate's own sale moved both sides, so it has mended nothing.
    assert [(each["ours"], each["theirs"]) for each in (await breaks(stack)).values()] == [
        ("18", "0")
    ]
    assert (await stack.invoke(action(5, "SELL")))["orders"] == []
    await book(stack, "trade", symbol="AAPL", side="sell", quantity=18, price=131)
    assert ((await last(stack))["state"], await held(stack)) == ("agreed", {})

    await stack.stop()
    await stack.start(all_but("gateway"), reconcile_seconds=0.1)
    await stack.resume(scope={"account": "default"})
    unreported = await place(stack, 7, limit_price=130, stop_loss=125)
    await report(stack, unreported, "accepted")
    await compared(stack, {"AAPL": 7})
    found = await until(lambda: breaks(stack))
    assert f"a fill of the order {unreported}" in found["AAPL"]["cause"]
    assert found["AAPL"]["settlement"].endswith("at an estimated price of 130.00")
    await settle(stack, found["AAPL"])
    await report(stack, unreported, "filled", 7, "129.5")
    order = await stack.get(f"/orders/{unreported}")
    assert (order["status"], order["average_price"], await breaks(stack)) == ("filled", "129.5", {})

    await report(stack, order["stop_order_id"], "accepted")
    await compared(stack, {"AAPL": 3})
    await until(lambda: stack.sql("SELECT 1 FROM orders WHERE replaces IS NOT NULL"))
    assert "a trade made elsewhere" in (await breaks(stack))["AAPL"]["cause"]
    (rest,) = await stack.sql("SELECT quantity FROM orders WHERE replaces IS NOT NULL")
    assert (rest["quantity"], await differences(stack)) == (3, [])

    an_hour_ago = "UPDATE orders SET published_at = published_at - interval '1 hour'"
    await stack.sql(an_hour_ago)
    await compared(stack, {"AAPL": 7}, working_orders=["by-hand"])
    await until(lambda: stack.sql("SELECT 1 FROM breaks HAVING bool_and(NOT is_in_flight)"))
    found = await breaks(stack)
    assert found.keys() == {"by-hand", order["stop_order_id"]}
    await report(stack, order["stop_order_id"], "cancelled")
    await stack.until_none("breaks WHERE kind = 'missing_order'")
    assert (await settle(stack, found["by-hand"]))["state"] == "agreed"


async def test_reports_are_revised_or_disputed_and_no_fill_is_dropped(stack):
    stack.set_account(positions={}, cash_usd=1_000_000)
    await stack.start(all_but("gateway"))

    async def state():
        return await held(stack), *await figures(stack, "cash_usd")

    busted = await place(stack, 10)
    await report(stack, busted, "filled", 10, 131, fees_usd="-0.12")
    assert await state() == ({"AAPL": "10"}, "998690.12")
    await report(stack, busted, "filled", 10, 132, revision=1, fees_usd=1)
    await report(stack, busted, "filled", 10, 131, fees_usd="-0.12")
    assert await state() == ({"AAPL": "10"}, "998679")
    await report(stack, busted, "cancelled", 0, revision=1)
    (bust,) = (await breaks(stack)).values()
    assert (bust["ours"], bust["theirs"], await held(stack)) == ("10", "0", {"AAPL": "10"})
    await report(stack, busted, "cancelled", 0, revision=2)
    assert (await state(), await breaks(stack)) == (({}, "1000000"), {})
    assert (await stack.get(f"/orders/{busted}"))["status"] == "cancelled"

    slipped = await place(stack, 11)
    await report(stack, slipped, "filled", 11, "1.319")
    assert (await held(stack), *await figures(stack, "daily_pnl_usd")) == ({"AAPL": "11"}, "0")
    await settle(stack, await last(stack), price="131.9")
    await report(stack, slipped, "filled", 11, "1.319")
    assert (await state(), await breaks(stack)) == (({"AAPL": "11"}, "998549.1"), {})
    await report(stack, slipped, "cancelled", 0)
    await settle(stack, await last(stack))
    await report(stack, slipped, "partially_filled", 5, 131)
    assert (await state(), await breaks(stack)) == (({}, "1000000"), {})

    over = await place(stack, 20)
    await report(stack, over, "filled", 21, 130, fees="much")
    assert (await held(stack), len(await breaks(stack))) == ({"AAPL": "20"}, 2)
    await compared(stack, {"AAPL": 21})
    await settle(stack, await last(stack))
    await report(stack, over, "filled", 21, 130, fees="much")
    assert (await state(), await breaks(stack)) == (({"AAPL": "21"}, "997270"), {})
    await stack.resume(scope={"account": "default"})

    coins = await place(stack, "0.5", target="BTC/USD")
    price = (await stack.get(f"/orders/{coins}"))["reference_price"]
    await report(stack, coins, "filled", "0.5", price, fees="0.0005", fee_currency="BTC")
    assert (await held(stack))["BTC/USD"] == "0.4995"

    split = {"id": "x1", "account": "default", "type": "split", "symbol": "AAPL", "old": 1}
    await stack.publish("account.activity", split | {"new": 0})
    await stack.publish("account.snapshot", {"account": "default", "positions": []})
    await stack.drained("ACTIVITY", "SNAPSHOTS")
    assert "new: must be positive" in (await breaks(stack))["x1"]["message"]
    await compared(stack, await held(stack))
    await book(stack, id="x1", type="split", symbol="AAPL", new=2, old=1)
    assert (await breaks(stack), await differences(stack)) == ({}, [])


async def test_the_command_says_what_was_never_compared_and_takes_a_statement(stack, monkeypatch):
    stack.set_account(positions={"AAPL": 100}, cash_usd=5000)
    await stack.start(broker="none")
    ordergate = command(stack, monkeypatch)
    assert "default has never been compared" in await ordergate("orders reconcile", exits=1)

    statement = "Symbol,Quantity,Market Value\nAAPL,70,9231.60\nCASH,,5000\n"
    (stack.folder / "positions.csv").write_text(statement)
    compare = "orders reconcile --statement positions.csv"
    shown = await ordergate(compare, exits=1)
    assert "the ledger has 100 AAPL, and the broker 70" in shown
    (seen,) = re.findall(r"--adopt (\w+)", shown)
    adopt = f"orders reconcile --adopt {seen} --reason moved"
    assert "--how: this break" in await ordergate(f"{adopt} --how dismiss", exits=2)
    assert "AAPL: 100 → 70" in await ordergate(adopt)
    assert await figures(stack, "cash_usd", "daily_pnl_usd") == ("5000", "0")
    assert (await ordergate(f"{compare} --json"))["state"] == "agreed"

    await stack.sql("UPDATE reconciliations SET as_of = as_of - interval '5 days'")
    stale = await ordergate("orders reconcile --account default", exits=1)
    assert "has not been compared lately" in stale


async def test_a_statement_that_is_ahead_of_a_report_does_not_double_its_fill(stack):
    stack.set_account(positions={})
    await stack.start(all_but("gateway"))
    bought = await place(stack, 10, limit_price=131)
    await report(stack, bought, "accepted")
    now = (await stack.get("/control/status"))["market_time"]
    trade = {"id": "t", "account": "default", "type": "trade", "time": now, "symbol": "AAPL"}
    trade |= {"side": "buy", "quantity": 10, "price": 131}
    holding = {"line": 1, "symbol": "AAPL", "quantity": 10}

    async def import_both():
        for statement in (
            {"activity": [{"line": 1, "activity": trade}]},
            {"positions": [holding], "cash": {"USD": 9_998_690}, "as_of": now},
        ):
            answer = await stack.post("/accounts/default/import", statement, "admin")
            assert (answer.json()["positions"], answer.json()["cash"]) == ([], [])

    await import_both()
    await report(stack, bought, "filled", 10, 131)
    await import_both()
    assert (await held(stack), await figures(stack, "cash_usd")) == ({"AAPL": "10"}, ("9998690",))


async def test_a_token_that_is_tied_to_an_agent_reads_of_no_order_in_a_break(stack):
    await stack.start(all_but("gateway"))
    await stack.add_user("bot", agents=["portfolio_rebalancer"])
    bought = await place(stack, 10, limit_price=131)
    await report(stack, bought, "filled", 11, 131)

    for path in ("/accounts/default/reconciliation", "/control/status"):
        assert bought in str(await stack.get(path))
        seen = str(await stack.get(path, "bot"))
        assert "is in doubt" in seen
        assert bought not in seen
