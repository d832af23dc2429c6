"""From a signal to an order, when no person is needed."""

import asyncio
import re

import psycopg
import pytest

from tests.support.stack import action, all_but, in_seconds, signal, until


async def test_a_feeds_signal_becomes_one_order_that_explains_itself(gate):
    await gate.publish("signals.in", signal(action(stop_loss="125.50"), id="s-1"))

    run = await gate.filled(await gate.run_of("s-1"))

    (order,) = await gate.orders()
    assert re.fullmatch("[A-Z0-9]{20}", order["order_id"])
    assert re.fullmatch("[A-Z0-9]{20}", order["stop_order_id"])
    assert order == order | {
        "run_id": run["id"],
        "sender": "bus",
        "signal_id": "s-1",
        "action_id": "a1",
        "account": "default",
        "agent": "external",
        "agent_version": "v1",
        "symbol": "AAPL",
        "side": "buy",
        "position_effect": "open",
        "quantity": "10",
        "order_type": "market",
        "stop_loss": "125.5",
        "reference_price": "131.88",
        "price_source": "bars",
        "notional_usd": "1318.8",
        "policy_hash": run["policy_hash"],
        "approved_by": [],
    }
    assert run["final_output"]["approved_actions"] == [order]
    assert run["decision_path"] == ["received", "screened", "planned", "checked", "completed"]
    assert await gate.position("AAPL") == "10"
    assert (await gate.get("/portfolio"))["cash_usd"] == "9998681.2"


async def test_one_blocked_action_blocks_the_whole_proposal(gate):
    run = await gate.invoke(action(10), action(5000, id="a2", target="MSFT", notional_usd=100))

    assert (run["status"], run["reason"]) == ("blocked", "policy_blocked")
    assert [each["state"] for each in run["actions"]] == ["denied", "denied"]
    assert await gate.orders() == []


async def test_a_hold_completes_with_no_order(gate):
    run = await gate.invoke({"id": "a1", "action": "HOLD", "target": "AAPL"})

    assert (run["status"], run["actions"][0]["state"]) == ("completed", "succeeded")
    assert await gate.orders() == []


async def test_one_signal_id_makes_one_run_however_often_it_is_sent(gate):
    same = signal(id="same")

    await asyncio.gather(*(gate.publish("signals.in", same) for _ in range(10)))
    over_http = await asyncio.gather(*(gate.accept(same) for _ in range(10)))

    await gate.run(over_http[0])
    await gate.drained("SIGNALS", "SCREENED")
    assert len(set(over_http)) == 1
    assert sorted(order["sender"] for order in await gate.orders()) == ["bus", "trader"]


async def test_a_used_id_with_other_content_is_refused_at_both_doors(gate):
    first = await gate.invoke(id="x")
    await gate.publish("signals.in", signal(id="x"))
    await gate.listed("/runs", 2, status="completed")

    response = await gate.post("/signals", signal(action(11), id="x"))
    await gate.publish("signals.in", signal(action(11), id="x"))

    assert (response.status_code, response.json()["run_id"]) == (409, first["id"])
    (letter,) = await gate.listed("/dead-letters")
    assert "other content" in letter["cause"]
    assert [order["quantity"] for order in await gate.orders()] == ["10", "10"]


async def test_a_dry_run_says_what_would_happen_and_changes_nothing(gate):
    run = await gate.invoke(action(requires_approval=True), dry_run=True)

    assert (run["status"], run["approval"]) == ("completed", None)
    assert "would have waited for one approver" in run["detail"]
    assert run["final_output"]["dry_run"] is True
    assert (await gate.invoke(action(500), dry_run=True))["status"] == "blocked"
    assert await gate.orders() == []
    assert (await gate.get("/runs"))["items"] == []
    assert len((await gate.get("/runs", dry_run=True))["items"]) == 2


async def test_closes_that_race_sell_the_position_once(stack):
    stack.set_account(positions={"AAPL": 60})
    await stack.start(all_but("gateway"))

    runs = await asyncio.gather(*(stack.invoke(action(60, "CLOSE")) for _ in range(8)))

    assert sorted(run["status"] for run in runs) == ["blocked"] * 7 + ["completed"]
    (order,) = await stack.orders()
    assert (order["side"], order["position_effect"]) == ("sell", "close")


async def test_a_position_is_one_whatever_the_spelling(stack):
    stack.set_account(positions={"BTCUSD": 0.2})
    await stack.start()

    run = await stack.filled(await stack.invoke(action("0.2", "SELL", "BTC/USD")))
    other = await stack.invoke(action("0.2", "SELL", "BTC/USDT"))

    assert run["orders"][0]["position_effect"] == "close"
    assert (await stack.get("/portfolio"))["positions"] == []
    assert "no_price" in [violation["code"] for violation in other["violations"]]


async def test_five_hundred_actions_pass_through_the_bus(stack):
    await stack.start(all_but("gateway"))
    plan = "Reverse the trade if the price moves against us. " * 7
    actions = [action(1, id=f"a{n}", rollback_plan=plan) for n in range(500)]

    run = await stack.invoke(*actions)

    assert run["status"] == "completed", run["detail"]
    assert [order["action_id"] for order in await stack.orders()] == [a["id"] for a in actions]


async def test_a_signal_past_its_expires_at_releases_nothing(gate):
    run = await gate.invoke(expires_at=in_seconds(-1))

    assert (run["status"], run["reason"]) == ("expired", "signal_expired")
    assert await gate.orders() == []


async def test_a_run_that_waits_too_long_for_guardrails_expires(stack):
    await stack.start(all_but("guardrails"), max_wait_seconds=0.5)

    run = await stack.run(await stack.accept(signal()))
    await stack.start(["guardrails"])

    assert (run["status"], run["reason"]) == ("expired", "waited_too_long")
    await stack.drained("ACCEPTED", "SCREENED")
    assert await stack.orders() == []


async def test_a_bus_signal_that_lay_in_the_stream_too_long_expires(stack):
    await stack.start(["api"])
    await stack.publish("signals.in", signal(id="old"))

    await stack.start(all_but("api"), max_wait_seconds=0.001)

    assert (await stack.run_of("old"))["reason"] == "waited_too_long"


async def test_only_its_sender_or_an_admin_cancels_a_run(gate):
    run = await gate.hold()
    path = f"/runs/{run['id']}/cancel"

    assert (await gate.post(path, user="approver")).status_code == 403
    cancelled = (await gate.post(path)).json()

    assert (cancelled["status"], cancelled["approval"]["status"]) == ("cancelled", "cancelled")
    assert (await gate.decide(run)).status_code == 409
    done = await gate.invoke()
    assert (await gate.post(f"/runs/{done['id']}/cancel")).status_code == 409


async def test_a_changed_policy_applies_without_a_restart_and_a_broken_one_does_not(gate):
    async def is_blocked():
        return (await gate.invoke(dry_run=True))["status"] == "blocked"

    assert not await is_blocked()
    gate.set_cap(1000)
    await until(is_blocked)

    path = gate.config / "policies" / "trading_equity.yaml"
    path.write_text(path.read_text().replace("position_size_limit", "postion_size_limit"))

    (error,) = (await gate.status(lambda now: now["config_errors"]))["config_errors"]
    assert re.search(r"trading_equity.yaml:\d+: .*did you mean 'position_size_limit'", error)
    assert await is_blocked()


async def test_prices_from_the_bus_must_be_fresh_and_survive_a_restart(stack):
    stack.settings |= {"market_data": "bus", "as_of": None}
    await stack.start(["api"])
    await stack.publish("market.quotes", {"symbol": "ETH-USD", "price": 9, "time": in_seconds(-60)})
    await stack.publish(
        "market.quotes", {"symbol": "BTCUSD", "price": "NaN", "time": in_seconds(0)}
    )
    await stack.start(all_but("api"))

    async def buy(target):
        return await stack.invoke(action("0.01", target=target))

    async def bought():
        quote = {"symbol": "btc-usd", "price": "50000", "time": in_seconds(0), "adv": 20_000}
        await stack.publish("market.quotes", quote)
        return (await buy("BTC/USD"))["orders"]

    assert "stale_price" in [each["code"] for each in (await buy("ETH/USD"))["violations"]]
    assert "no_price" in [each["code"] for each in (await buy("BTC/USD"))["violations"]]
    assert (await until(bought))[0]["notional_usd"] == "500"
    assert "price: must be a finite" in (await stack.listed("/dead-letters"))[0]["cause"]


@pytest.mark.parametrize(
    "statement", ["UPDATE events SET actor = 'x'", "DELETE FROM events", "TRUNCATE events"]
)
async def test_the_record_is_append_only(gate, statement):
    with pytest.raises(psycopg.errors.RaiseException, match="append-only"):
        await gate.sql(statement)
