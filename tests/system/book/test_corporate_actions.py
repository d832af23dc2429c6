"""Behind an own OMS, orders, approvals and alerts follow a split, and a jump needs a person."""

from datetime import timedelta

import pytest

from ordergate_runtime.lifecycle.clock import MarketClock
from tests.support.stack import AS_OF, BARS, action, all_but, in_seconds, until
from tests.support.stand_ins.notification_receivers import Webhook
from tests.support.system.book import book, differences, figures, held, on_bus_prices, quote
from tests.support.system.chat import set_alert
from tests.support.system.oms import Oms
from tests.support.system.scheduling import reaches
from tests.support.system.tool_calls import asking

pytestmark = pytest.mark.usefixtures("lasting_quotes")


async def terms(stack, order_id, *keys):
    (order,) = [o for o in (await stack.get("/orders"))["items"] if o["order_id"] == order_id]
    return tuple(order[key] for key in keys)


async def jumps(stack):
    found = (await stack.get("/control/status"))["price_jumps"]
    return {each["symbol"]: each["likely_split"] for each in found}


async def test_orders_stops_and_approvals_follow_a_split_in_whichever_shares_it_is_reported(stack):
    on_bus_prices(stack, cash_usd=1_000_000, limits={"max_daily_loss_usd": 20_000})
    await stack.start(all_but("gateway"))
    oms = Oms(stack)
    await quote(stack, {"FWD": 100, "REV": 100})
    entry = await oms.bought(300, "FWD", stop_loss=90)
    old, new, added = [
        (await oms.send(n, "BUY", "FWD", limit_price=99))["order_id"] for n in (10, 20, 30)
    ]
    await oms.report(old, "accepted")
    await oms.report(new, "accepted")
    await oms.report(added, "partially_filled", 10, 99)
    unanswered = (await oms.send(5, "BUY", "FWD", limit_price=98))["order_id"]
    run = await stack.invoke(action(7, target="FWD", limit_price=101, not_before=in_seconds(3600)))
    scheduled = run["orders"][0]["order_id"]
    waiting = await stack.invoke(action(8, target="FWD", requires_approval=True))

    await book(stack, "split", symbol="FWD", new="7", old="1", time="2014-06-09T00:00:00Z")
    assert await terms(stack, old, "quantity") == ("10",)
    assert (await stack.get(f"/runs/{waiting['id']}"))["status"] == "awaiting_approval"

    (pnl,) = await figures(stack, "daily_pnl_usd")
    await book(stack, "split", symbol="FWD", new="4", old="1")
    assert await terms(stack, old, "quantity", "limit_price", "status") == (
        "40",
        "24.75",
        "accepted",
    )
    assert await terms(stack, scheduled, "quantity", "limit_price") == ("28", "25.25")
    await oms.asked_to_cancel(unanswered)
    voided = await stack.run(waiting)
    assert (voided["reason"], voided["approval"]["status"]) == ("corporate_action", "cancelled")
    assert voided["detail"].startswith("FWD has split 4:1")
    assert await figures(stack, "daily_pnl_usd") == (pnl,)
    assert "from before its split" in (await stack.invoke(action(1, target="FWD")))["detail"]

    await quote(stack, {"FWD": 25})
    await oms.report(old, "filled", 10, 99)
    await oms.report(new, "filled", 80, "24.75")
    await oms.report(added, "filled", 10 + 80, 33)
    await oms.report(entry["stop_order_id"], "partially_filled", 200, "22.5")
    assert await terms(stack, entry["stop_order_id"], "quantity", "stop_loss") == ("1200", "22.5")
    assert await held(stack) == {"FWD": str(1200 + 40 + 80 + 120 - 200)}
    assert await figures(stack, "cash_usd") == (str(1_000_000 - 30_000 - 60 * 99 + 4500),)

    entry = await oms.bought(305, "REV", stop_loss=90)
    sale = await oms.resting(200, "REV")
    await book(stack, "split", symbol="REV", new="1", old="10")
    await oms.asked_to_cancel(sale)
    await oms.asked_to_cancel(entry["stop_order_id"])
    await oms.report(sale, "cancelled", 50, 105)
    await oms.report(entry["stop_order_id"], "cancelled")
    stop = await oms.remainder(entry["stop_order_id"], lambda o: "before its split" in o["reason"])
    assert (stop["quantity"], stop["stop_loss"], stop["status"]) == ("25.5", "900", "scheduled")
    assert (await held(stack))["REV"] == "25.5"
    assert (await jumps(stack), await differences(stack)) == ({}, [])
    assert (await stack.get("/control/status"))["halts"] == []


async def test_a_rename_a_reversal_and_an_expiry_reach_orders_and_alerts(stack):
    future = {
        "ESZ49": {"asset_class": "future", "multiplier": 1, "expiry": in_seconds(86_400)[:10]}
    }
    on_bus_prices(stack, future, cash_usd=1_000_000)
    stack.edit("trading_equity", lambda policy: policy["applies_to"].append("future"))
    await stack.start(all_but("gateway", "sla"))
    oms = Oms(stack)
    await quote(stack, {"AAPL": 100})
    live, stack.settings = (
        stack.settings,
        stack.settings | {"market_data": str(BARS), "as_of": AS_OF},
    )
    async with asking(stack) as ask:
        await set_alert(ask, symbol="AAPL", condition="above", threshold=130)
    stack.settings = live
    await stack.start(["sla"])
    await oms.bought(300, "AAPL")
    sale = await oms.resting(300, "AAPL")
    purchase = (await oms.send(10, "BUY", "AAPL", limit_price=100))["order_id"]
    await oms.report(purchase, "accepted")

    async def both():
        (alert,) = await stack.sql("SELECT symbol, threshold::text, status FROM alerts")
        return (*await terms(stack, sale, "symbol", "quantity", "limit_price"), *alert.values())

    wrong = await book(stack, "split", symbol="AAPL", new="8", old="1")
    split = {"id": "s", "type": "split", "symbol": "AAPL", "new": "8", "old": "1"}
    assert (await stack.post("/accounts/paper/activity", split, "admin")).status_code == 200
    assert await both() == ("AAPL", "2400", "13.13", "AAPL", "16.25", "active")
    await oms.report(purchase, "filled", 10, 100)
    await book(stack, "reversal", reverses=wrong)
    assert await held(stack) == {"AAPL": "310"}
    assert await both() == ("AAPL", "300", "105", "AAPL", "130", "active")
    assert await figures(stack, "daily_pnl_usd") == ("0",)

    await book(stack, "symbol_change", symbol="AAPL", new_symbol="APPL")
    assert await both() == ("APPL", "300", "105", "APPL", "130", "active")
    await oms.report(sale, "partially_filled", 100, 105)
    assert await held(stack) == {"APPL": "210"}
    assert await stack.messages("CANCELS") == []

    await quote(stack, {"ESZ49": 100})
    run = await stack.invoke(action(1, target="ESZ49", limit_price=99, requires_approval=True))
    await stack.decide(run)
    order_id = (await stack.run(run))["orders"][0]["order_id"]
    await oms.received(order_id=order_id)
    await book(stack, "expiry", symbol="ESZ49", price="100")
    await oms.asked_to_cancel(order_id)


async def test_a_jump_needs_a_person_until_it_is_explained_and_hides_no_crash(stack):
    positions = {"TINY": 10_000, "HALF": 2000, "FALL": 100, "TICK": 100, "ETH/USD": 1}
    limits = {"max_daily_loss_usd": 50_000}
    on_bus_prices(stack, cash_usd=1_000_000, positions=positions, limits=limits)
    with Webhook() as webhook:
        await stack.start(all_but("gateway", "control"), notify_urls=webhook.url)
        await quote(stack, dict.fromkeys([*positions, "MSFT"], 100) | {"TINY": 2})
        await until(lambda: stack.sql("SELECT 1 FROM positions HAVING count(quoted_usd) = 4"))

        await quote(stack, {"TINY": 20})
        close = await stack.invoke(action(None, "CLOSE", "TINY", notional_usd=200_000))
        assert close["status"] == "awaiting_approval"
        told = "looks like a 1:10 split: a position of 10,000 would now be 1,000"
        assert any(told in reason for reason in close["approval_reasons"])
        assert await figures(stack, "daily_pnl_usd") == ("0",)
        await until(lambda: "Unexplained jump: TINY in account default" in webhook.titles())
    await stack.start(["control"])
    later = await stack.invoke(action(5, target="TINY", limit_price=19))
    await stack.decide(later)
    (order,) = (await stack.run(later))["orders"]
    await book(stack, "split", symbol="TINY", new="1", old="10", time=in_seconds(0))
    assert await terms(stack, order["order_id"], "quantity", "limit_price") == ("5", "19")
    assert (await stack.run(close))["reason"] == "corporate_action"
    run = await stack.invoke(action(None, "CLOSE", "TINY", notional_usd=20_000))
    assert run["orders"][0]["quantity"] == "1000"
    assert (await jumps(stack), await figures(stack, "daily_pnl_usd")) == ({}, ("0",))

    await quote(stack, {"TICK": 10, "FALL": 40, "ETH/USD": 50})
    await stack.status(lambda now: len(now["price_jumps"]) == 2)
    assert await jumps(stack) == {"FALL": None, "TICK": "10:1"}
    assert await figures(stack, "daily_pnl_usd") == ("-6050",)
    await quote(stack, {"TICK": 100, "HALF": 50})
    await stack.status(lambda now: [j["symbol"] for j in now["price_jumps"]] == ["FALL", "HALF"])
    assert await figures(stack, "daily_pnl_usd") == ("-6050",)
    adding = await stack.invoke(action(1, target="MSFT"))
    assert "today's loss is $106,050" in adding["approval_reasons"][0]
    assert (await stack.invoke(action(10, "SELL", "TICK")))["status"] == "completed"

    path = "/accounts/default/jumps/confirm"
    assert (await stack.post(path, {"symbol": "HALF"}, "trader")).status_code == 403
    assert (await stack.post(path, {"symbol": "TICK"}, "approver")).status_code == 404
    assert (await stack.post(path, {"symbol": "HALF"}, "approver")).status_code == 200
    (halt,) = (await stack.status(lambda now: now["halts"]))["halts"]
    assert "loss of $106,050" in halt["reason"]

    # A split that comes late takes that loss back.
    await book(stack, "split", symbol="HALF", new="2", old="1", time=in_seconds(-2 * 86_400))
    assert await figures(stack, "daily_pnl_usd") == ("-6050",)
    assert await jumps(stack) == {"FALL": None}

    # History makes no P&L and no jump, and nor does taking it back.
    old = await book(stack, "split", symbol="TICK", new="3", old="1", time="2014-06-09T00:00:00Z")
    assert await figures(stack, "daily_pnl_usd") == ("-6050",)
    await book(stack, "reversal", reverses=old)
    assert await figures(stack, "daily_pnl_usd") == ("-6050",)
    assert await jumps(stack) == {"FALL": None}

    for time, left in ((in_seconds(-3600), {"FALL": None}), (in_seconds(0), {})):
        snapshot = {"positions": await held(stack), "time": time}
        assert (await stack.post("/accounts/default/snapshot", snapshot, "admin")).is_success
        assert await jumps(stack) == left


async def test_what_was_approved_leaves_in_the_new_shares_but_not_after_an_unexplained_jump(
    stack, monkeypatch
):
    def loosen_drift_limit(policy):
        for validator in policy["output_validators"]:
            validator.get("config", {}).pop("max_drift_pct", None)

    on_bus_prices(stack, cash_usd=1_000_000, positions={"FWD": 100, "JUMP": 100})
    for policy in ("default", "trading_equity"):
        stack.edit(policy, loosen_drift_limit)
    await stack.start(all_but("gateway"))
    await quote(stack, {"FWD": 100, "JUMP": 100})
    soon = {"requires_approval": True, "not_before": in_seconds(300)}
    follows = await stack.invoke(action(7, target="FWD", limit_price=101, stop_loss=96, **soon))
    stopped = await stack.invoke(action(100, "SELL", "JUMP", **soon))
    waiting = await stack.invoke(action(5, target="JUMP", requires_approval=True))
    for run in (follows, stopped):
        await stack.decide(run)
        await reaches(stack, run, "scheduled")

    await book(stack, "split", symbol="FWD", new="4", old="1")
    await quote(stack, {"FWD": 25, "JUMP": 1000})
    await stack.decide(waiting)
    again = await stack.run(waiting, lambda run: "1:10 split" in str(run["approval_reasons"]))
    assert again["status"] == "awaiting_approval"

    monkeypatch.setattr(MarketClock, "at", lambda _, time: time + timedelta(seconds=300))
    sent = await Oms(stack).received(symbol="FWD")
    assert (sent["quantity"], sent["limit_price"], sent["stop_loss"]) == ("28", "25.25", "24")
    assert "looks like a 1:10 split" in (await reaches(stack, stopped, "cancelled"))[0]


async def test_fills_in_the_new_shares_that_came_before_the_split_are_booked_as_reported(stack):
    on_bus_prices(stack, cash_usd=1_000_000)
    await stack.start(all_but("gateway"))
    oms = Oms(stack)
    symbols = ("SEEN", "DATED", "UNDATED")
    await quote(stack, dict.fromkeys(symbols, 100))
    parts = []
    for symbol in symbols:
        entry = await oms.bought(100, symbol, stop_loss=90)
        part = (await oms.send(10, "BUY", symbol, limit_price=99))["order_id"]
        await oms.report(part, "accepted")
        when = {"time": in_seconds(0)} if symbol == "DATED" else {}
        if symbol == "SEEN":
            await quote(stack, {symbol: "9.9"})
            await stack.status(lambda now: now["price_jumps"])
        await oms.report(part, "partially_filled", 60, "9.9")
        await oms.report(entry["stop_order_id"], "filled", 1000, 9)
        await book(stack, "split", symbol=symbol, new="10", old="1", **when)
        assert await terms(stack, part, "status", "filled_quantity") == ("partially_filled", "60")
        assert (await held(stack))[symbol] == "60"
        parts.append(part)

    await oms.report(parts[0], "filled", 100, "9.9")
    bust = {"order_id": parts[2], "status": "cancelled", "filled_quantity": 2, "revision": 1}
    await stack.publish("orders.reported", bust | {"average_price": 99})
    await stack.drained("REPORTS")
    assert await held(stack) == {"SEEN": "100", "DATED": "60", "UNDATED": "20"}
    assert await figures(stack, "cash_usd") == (str(1_000_000 - 3 * 1000 - 18 * 99),)
    assert not any(
        each["breaks"] for each in (await stack.get("/control/status"))["reconciliations"]
    )
    assert await differences(stack) == []


async def test_a_held_stop_follows_a_reversal_and_what_leaves_later_is_reported_as_it_left(stack):
    on_bus_prices(stack, cash_usd=1_000_000)
    await stack.start(all_but("gateway"))
    oms = Oms(stack)
    await quote(stack, {"KO": 100})
    stop_id = (await oms.bought(200, "KO", stop_loss=90))["stop_order_id"]

    wrong = await book(stack, "split", symbol="KO", new="3", old="2")
    await oms.asked_to_cancel(stop_id)
    await book(stack, "reversal", reverses=wrong)
    await oms.report(stop_id, "cancelled")
    stop = await oms.remainder(stop_id, lambda each: "holds this stop" in each["reason"])
    assert (stop["quantity"], stop["stop_loss"]) == ("200", "90")

    await quote(stack, {"KO": 89})
    await oms.received(order_id=stop["order_id"])
    # At this price, the same value would be 100 of the shares that the split had made.
    await oms.report(stop["order_id"], "partially_filled", 150, 70)
    assert await held(stack) == {"KO": "50"}
