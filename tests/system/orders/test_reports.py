"""Positions and cash follow what the OMS reports."""

import pytest

from tests.support.stack import action, all_but


@pytest.fixture
async def oms(stack):
    """A stack with no gateway, where the test is the OMS."""

    async def report(order_id, status, filled=0, price=None):
        body = {"order_id": order_id, "status": status, "filled_quantity": filled}
        await stack.publish("orders.reported", body | {"average_price": price})
        await stack.drained("REPORTS")

    stack.report = report
    return stack


async def sent(stack, *actions):
    await stack.start(all_but("gateway"))
    await stack.invoke(*actions)
    return (await stack.orders())[0]


async def test_repeated_and_reordered_reports_count_the_highest_fill_once(oms):
    order_id = (await sent(oms))["order_id"]
    assert (await oms.get("/portfolio"))["positions"][0]["working_buys"] == "10"

    await oms.report(order_id, "partially_filled", 4, "131")
    await oms.report(order_id, "cancelled", 4, "131")
    await oms.report(order_id, "partially_filled", 7, "132")
    await oms.report(order_id, "partially_filled", 7, "132")
    await oms.report(order_id, "accepted")

    (order,) = await oms.listed("/orders")
    assert (order["status"], order["filled_quantity"]) == ("cancelled", "7")
    book = await oms.get("/portfolio")
    assert book["cash_usd"] == str(10_000_000 - 7 * 132)
    assert book["positions"][0] == book["positions"][0] | {
        "symbol": "AAPL",
        "quantity": "7",
        "working_buys": "0",
        "working_sells": "0",
    }


async def test_a_fill_that_cannot_be_counted_is_a_dead_letter_and_a_break(oms):
    order_id = (await sent(oms))["order_id"]

    await oms.report("NOSUCHORDER", "accepted")
    await oms.report("NOSUCHFILL", "filled", 10, 131)
    await oms.report(order_id, "partially_filled", "NaN", 131)

    causes = [letter["cause"] for letter in await oms.listed("/dead-letters", 3)]
    fields = sorted(cause.partition(":")[0] for cause in causes)
    assert fields == ["filled_quantity", "order_id", "order_id"]
    assert await oms.position("AAPL") == "0"
    breaks = (await oms.get("/accounts/default/reconciliation"))["breaks"]
    assert {each["subject"] for each in breaks} == {"NOSUCHFILL", order_id}
    assert len(await oms.sql("SELECT 1 FROM events WHERE kind = 'breaks_found'")) == 2


async def test_an_unreported_order_is_uncertain_and_still_counts_as_working(oms):
    order_id = (await sent(oms))["order_id"]

    await oms.sql("UPDATE orders SET expires_at = now()")
    await oms.listed("/orders", status="uncertain")

    assert (await oms.get("/portfolio"))["positions"][0]["working_buys"] == "10"
    await oms.report(order_id, "filled", 10, 131)
    assert (await oms.listed("/orders"))[0]["state"] == "succeeded"
    assert len(await oms.orders()) == 1


async def test_a_stop_reports_under_its_own_id(oms):
    order = await sent(oms, action(stop_loss=125))

    await oms.report(order["order_id"], "filled", 10, 132)
    assert len(await oms.listed("/orders")) == 1
    await oms.report(order["stop_order_id"], "accepted")
    assert (await oms.get("/portfolio"))["positions"][0]["working_sells"] == "0"
    await oms.report(order["stop_order_id"], "filled", 10, 124)

    assert await oms.position("AAPL") == "0"
    assert (await oms.get("/portfolio"))["cash_usd"] == str(10_000_000 - 80)


async def test_assumed_fills_move_the_book_with_no_report(oms):
    oms.set_account(fills="assumed")

    order = await sent(oms)
    await oms.report(order["order_id"], "filled", 10, 140)

    assert await oms.position("AAPL") == "10"
    assert (await oms.get("/portfolio"))["cash_usd"] == "9998681.2"


async def test_the_opening_balance_is_applied_once(gate):
    await gate.filled(await gate.invoke(action(10, "SELL", "SPY")))
    await gate.stop()
    gate.set_account(positions={"SPY": 5})

    await gate.start()

    assert await gate.position("SPY") == "1990"


async def test_a_limit_that_the_price_does_not_meet_rests_until_its_session_closes(gate):
    run = await gate.invoke(action(limit_price=125))
    await gate.listed("/orders", status="accepted", run_id=run["id"])
    await gate.stop()

    await gate.start(as_of="2022-06-14T20:00:00Z")

    await gate.listed("/orders", status="expired", run_id=run["id"])
    assert await gate.position("AAPL") == "0"


async def test_the_gateway_fills_nothing_that_the_ledger_did_not_authorise(stack):
    order = await sent(stack)
    await stack.js.purge_stream("ORDERS")
    await stack.publish("approved_actions", order | {"quantity": "9"})

    await stack.start(["gateway"])

    assert (await stack.listed("/dead-letters"))[0]["cause"] == "is not signed"
    assert await stack.position("AAPL") == "0"
