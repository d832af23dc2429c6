"""Whatever happens to an account is booked once, and only gains and losses count as P&L."""

import json

import pytest

from tests.support.commands import command
from tests.support.stack import AS_OF, action, all_but, in_seconds, until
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
TOMORROW = in_seconds(86_400)[:10]
FUTURE = {"ESZ49": {"asset_class": "future", "multiplier": 50, "expiry": TOMORROW}}


async def test_transfers_dividends_and_splits_are_neither_profit_nor_loss(stack):
    limits = {"max_daily_loss_usd": 100_000}
    on_bus_prices(stack, cash_usd=1_000_000, positions={"NVDA": 2000}, limits=limits)
    await stack.start()
    await quote(stack, {"NVDA": 500, "EUR/USD": "1.05"})
    assert await figures(stack, "equity_usd", "daily_pnl_usd") == ("2000000", "0")

    await book(stack, "deposit", amount="500000")
    await book(stack, "withdrawal", amount="300000")
    await book(stack, "deposit", amount="1000", currency="EUR")
    assert await figures(stack, "cash", "cash_usd", "daily_pnl_usd") == (
        {"USD": "1200000", "EUR": "1000"},
        "1201050",
        "0",
    )
    (day,) = (await stack.get("/accounts/default/equity"))["days"]
    assert (day["equity_usd"], day["high_usd"]) == ("2201050", "2201050")

    await quote(stack, {"NVDA": 470})
    await book(stack, "dividend", symbol="NVDA", amount="60000")
    assert await figures(stack, "daily_pnl_usd") == ("0",)

    # What made no P&L for being old makes none when it is taken back.
    old = await book(stack, "interest", amount="500000", time="2020-01-02T00:00:00Z")
    await book(stack, "reversal", reverses=old)
    assert await figures(stack, "daily_pnl_usd") == ("0",)

    await book(stack, "split", symbol="NVDA", new="4", old="1")
    await quote(stack, {"NVDA": "117.5"})
    (position,) = (await stack.get("/portfolio"))["positions"]
    assert (position["quantity"], position["average_price"]) == ("8000", "125")
    assert await figures(stack, "daily_pnl_usd") == ("0",)
    pnl = await stack.get("/accounts/default/pnl")
    assert [pnl[f"{key}_usd"] for key in ("unrealised_pnl", "income", "total_pnl")] == [
        "-60000",
        "60000",
        "0",
    ]
    assert (await stack.get("/control/status"))["halts"] == []


async def test_a_future_adds_only_its_gain_and_a_corrected_unit_makes_no_loss(stack):
    on_bus_prices(stack, FUTURE | {"VOD.L": {"currency": "GBP"}}, cash_usd=1_000_000)
    await stack.start()
    await quote(stack, {"GBP/USD": "1.25", "VOD.L": "126.4", "ESZ49": 5300})

    await book(stack, "trade", symbol="ESZ49", side="sell", quantity="1", price="5300")
    assert await figures(stack, "equity_usd", "cash_usd") == ("1000000", "1000000")
    await quote(stack, {"ESZ49": 5290})
    assert await figures(stack, "equity_usd", "cash_usd") == ("1000500", "1000000")
    await book(stack, "expiry", symbol="ESZ49", price="5290")
    assert await figures(stack, "equity_usd", "cash_usd") == ("1000500", "1000500")

    await book(stack, "trade", symbol="VOD.L", side="buy", quantity="4000", price="126.4")
    assert await figures(stack, "cash") == ({"USD": "1000500", "GBP": "-505600"},)
    declare(stack, FUTURE | {"VOD.L": {"currency": "GBp"}})

    async def is_restated():
        return await figures(stack, "cash") == ({"USD": "1000500", "GBP": "-5056"},)

    await until(is_restated)
    assert await figures(stack, "equity_usd", "daily_pnl_usd") == ("1000500", "500")
    assert await differences(stack) == []


async def test_what_is_undone_or_doubted_leaves_no_profit_loss_or_high(stack):
    call = "AAPL491217C00200000"
    on_bus_prices(stack, cash_usd=100_000, positions={"AAPL": 500, call: -5})
    await stack.start(all_but("gateway"))
    await quote(stack, {call: 3, "AAPL": 200})
    assert await figures(stack, "equity_usd") == ("198500",)

    wrong = [
        await book(stack, "dividend", symbol="AAPL", amount="620000"),
        await book(stack, "assignment", symbol=call),
    ]
    await until(lambda: stack.sql("SELECT 1 FROM account_days WHERE pnl_usd > 600000"))
    for each in wrong:
        await book(stack, "reversal", reverses=each)
    (order,) = (await stack.invoke(action(5, "COVER", call, notional_usd=1500)))["orders"]
    await stack.orders()
    for totals in (
        {"status": "filled", "filled_quantity": 5, "average_price": 3},
        {"status": "cancelled", "filled_quantity": 0, "revision": 1},
    ):
        await stack.publish("orders.reported", {"order_id": order["order_id"]} | totals)
        await stack.drained("REPORTS")

    trade = {"id": "t", "type": "trade", "symbol": "AAPL", "side": "buy", "quantity": 1, "price": 2}
    for body, words in [
        ({"id": "x", "type": "assignment", "symbol": call, "quantity": 9}, "has written 5"),
        ({"id": "x", "type": "exercise", "symbol": call}, "a written one assigned"),
        ({"id": "x", "type": "expiry", "symbol": call}, "does not expire until 2049-12-17"),
        (trade, "price: 2 is far from the market's 200 USD"),
    ]:
        assert words in (await stack.post("/accounts/default/activity", body, "admin")).text
    await stack.publish("account.activity", trade | {"account": "default"})
    await stack.drained("ACTIVITY")

    (doubt,) = (await stack.get("/accounts/default/reconciliation"))["breaks"]
    assert (doubt["ours"], doubt["theirs"]) == ("200", "2")
    assert await held(stack) == {"AAPL": "501", call: "-5"}
    assert await figures(stack, "equity_usd", "daily_pnl_usd") == ("198500", "0")

    async def high_is_back():
        return (await stack.get("/accounts/default/equity"))["days"][-1]["high_usd"] == "198500"

    await until(high_is_back)


async def test_what_is_lost_while_the_stack_is_off_counts_on_the_next_day(stack):
    stack.set_account(positions={"AAPL": 1000}, cash_usd=0)
    await stack.start(as_of="2022-06-13T15:00:00Z")  # at the close of 10 June, 135.11
    assert await figures(stack, "equity_usd", "daily_pnl_usd") == ("135110", "0")
    await stack.stop()

    await stack.start(as_of=AS_OF)

    assert await figures(stack, "equity_usd", "daily_pnl_usd") == ("131880", "-3230")

    async def last_day():
        day = (await stack.get("/accounts/default/equity"))["days"][-1]
        return day["pnl_usd"] != "0" and day

    day = await until(last_day)
    assert (day["day"], day["equity_usd"], day["high_usd"]) == ("2022-06-14", "131880", "135110")


async def test_bad_activity_is_refused_by_name_and_changes_nothing(gate):
    deposit = {"id": "x1", "type": "deposit", "amount": "5"}
    split = {"id": "x2", "type": "split", "symbol": "SPY", "new": "2", "old": "1"}
    for _ in range(2):
        await gate.publish("account.activity", deposit | {"account": "default"})
    await gate.drained("ACTIVITY")
    repeat = await gate.post("/accounts/default/activity", deposit | {"amount": 5.0}, "admin")
    assert repeat.json() == {"account": "default", "booked": 0, "repeated": 1}

    for body, status, words in [
        (deposit | {"amount": "6"}, 409, "'x1' has been booked with other content"),
        (split | {"new": "0"}, 422, "new: must be positive"),
        (split | {"symbol": "ZZZZ"}, 422, "ZZZZ is unknown"),
        (split | {"time": "2022-06-20"}, 422, "send it once it has happened"),
        (split | {"amount": "1"}, 422, "amount: does not apply"),
        ({"id": "x3", "type": "deposit", "amount": "1", "currency": "XYZ"}, 422, "XYZ is unknown"),
        ({"id": "x3", "type": "reversal", "reverses": "x9"}, 422, "no entry 'x9'"),
        ([split, {"id": "x3", "type": "exercise", "symbol": "SPY"}], 422, "SPY is no option"),
    ]:
        response = await gate.post("/accounts/default/activity", body, "admin")
        assert (response.status_code, words in response.json()["detail"]) == (status, True), body
    assert (await gate.post("/accounts/nobody/activity", deposit, "admin")).status_code == 404
    assert (await gate.post("/accounts/default/activity", split, "approver")).status_code == 403
    await gate.publish("account.activity", deposit | {"account": "default", "amount": "6"})
    (letter,) = await until(lambda: gate.sql("SELECT cause FROM dead_letters"))

    assert "other content" in letter["cause"]
    assert (await held(gate), await figures(gate, "cash_usd")) == ({"SPY": "2000"}, ("10000005",))


async def test_entries_are_sealed_explained_and_are_the_truth_about_the_balances(gate, monkeypatch):
    ordergate = command(gate, monkeypatch)
    (order,) = (await gate.filled(await gate.invoke(action(10))))["orders"]
    wrong = await book(gate, "split", symbol="AAPL", new="10", old="1")
    await book(gate, "reversal", reverses=wrong, note="It was another company's")
    await book(gate, "trade", symbol="AAPL", side="sell", quantity="4", price="140")

    agents = {each["agent"]: each for each in (await gate.get("/accounts/default/pnl"))["agents"]}
    assert agents["external"]["realised_pnl_usd"] == "32.48"
    entries = (await gate.get("/accounts/default/journal", symbol="AAPL"))["items"]
    assert [(each["type"], each["source"]) for each in reversed(entries)] == [
        ("execution", "paper"),
        *((each, "admin") for each in ("split", "reversal", "trade")),
    ]
    assert "bought 10 AAPL at 131.88" in await ordergate(f"audit explain {order['order_id']}")
    await until(
        lambda: gate.sql(
            "SELECT 1 FROM seals WHERE first_seq + length(digests) / 32 > %s", entries[0]["seq"]
        )
    )
    await ordergate("audit export -o record.jsonl")
    await ordergate("audit verify record.jsonl")
    records = map(json.loads, (gate.folder / "record.jsonl").read_text().splitlines())
    assert wrong in [
        each["detail"]["id"] for each in records if each.get("kind") == "journal_entry"
    ]

    assert await differences(gate) == []
    await gate.sql("UPDATE positions SET quantity = 7 WHERE symbol = 'AAPL'")
    assert await differences(gate) == [
        {"subject": "AAPL", "figure": "quantity", "stored": "7", "journal": "6"}
    ]
    await gate.post("/accounts/default/rebuild", {"repair": True}, "admin")
    assert (await differences(gate), await gate.position("AAPL")) == ([], "6")
