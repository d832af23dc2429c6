"""Orders that wait for their time, on a market clock that the tests move."""

import asyncio
from decimal import Decimal

from ordergate.policy.replay import Replay
from ordergate_contracts.values import to_time
from ordergate_guardrails.policy import compile_policy
from ordergate_ledger.orders import schedule
from ordergate_ledger.runs.checks import CheckedRun
from ordergate_runtime.config.loading import load_config
from tests.support.stack import action, all_but, in_seconds
from tests.support.system.scheduling import at, later, reaches

PRICE = Decimal("131.88")
DAY = 24 * 60


async def used_today(stack):
    limits = (await stack.get("/portfolio"))["limits"]
    return next(Decimal(each["used"]) for each in limits if "daily_notional" in each["name"])


async def test_slices_leave_once_each_at_their_times_until_a_halt(stack, clock, monkeypatch):
    # With no pause between claims, both orchestrators take up every slice.
    monkeypatch.setattr(schedule, "_DUE", "status = 'scheduled' AND not_before <= %(now)s")
    limits = {"max_orders_per_minute": 3, "duplicate_window_seconds": 600}
    stack.set_account(limits=limits | {"max_position_usd": 8000, "max_daily_notional_usd": 8000})
    await stack.start(all_but("orchestrator"))
    first = await stack.start(["orchestrator"])
    await stack.start(["orchestrator"])
    data = {"side": "buy", "quantity": 60, "strategy": "TWAP", "slices": 6, "horizon_minutes": 60}
    ticket = {"symbol": "AAPL", "data": data}

    run = (await stack.post("/agents/execution_planner/invoke", ticket)).json()

    assert run["detail"] == "scheduled 6 orders"
    assert [o["not_before"] for o in run["orders"]] == [at(1 + 10 * n) for n in range(6)]
    assert await stack.orders() == []
    assert "max_position" in [v["code"] for v in (await stack.invoke(action(1)))["violations"]]

    clock.minutes = 1
    await reaches(stack, run, "filled", *["scheduled"] * 5)
    clock.minutes = 11
    await reaches(stack, run, "filled", "filled", *["scheduled"] * 4)
    assert await used_today(stack) == 60 * PRICE

    await first.aclose()
    clock.minutes = 31  # the third is ten minutes late
    reasons = await reaches(stack, run, "filled", "filled", "expired", "filled", *["scheduled"] * 2)
    assert reasons[2].startswith("waited_too_long")

    await stack.sql("UPDATE orders SET released_at = now() + interval '1 h' WHERE tally > 0")
    clock.minutes = 41  # it would be the fourth in a minute of the database's time
    waiting = (await stack.run(run, lambda run: run["orders"][4]["reason"]))["orders"][4]
    assert (waiting["status"], "4 orders in a minute" in waiting["reason"]) == ("scheduled", True)

    ids = [order["order_id"] for order in run["orders"]]
    assert (await stack.halt())["cancelled"] == ids[4:]
    await stack.resume()
    clock.minutes = 51
    await reaches(stack, run, "filled", "filled", "expired", "filled", "cancelled", "cancelled")
    sent = await stack.orders()
    assert [order["order_id"] for order in sent] == [ids[0], ids[1], ids[3]]
    assert all(to_time(o["released_at"]) > to_time(run["ended_at"]) for o in sent)
    assert (await stack.position("AAPL"), await used_today(stack)) == ("30", 30 * PRICE)
    events = (await stack.run(run))["events"]
    assert [e["detail"]["order"] for e in events if e["kind"] == "order_authorized"] == sent

    config = load_config(stack.config, compile_policy)
    record = [CheckedRun.read(each) for each in (await stack.get("/checks"))["items"]]
    assert [Replay(config, active_versions=False).compare(each) for each in record] == [None] * 2


async def test_each_scheduled_order_is_checked_again_at_its_time(stack, clock):
    stack.set_account(limits={"max_daily_notional_usd": 100_000}, positions={"SPY": 10})
    await stack.start(all_but("guardrails"))
    guardrails = await stack.start(["guardrails"])
    await stack.add_user("leaver")

    hedge = action(3, "HEDGE", "MSFT", side="sell", not_before=at(-60))
    hedged = await stack.invoke(hedge, later(1, description="Buy on margin"))
    assert hedged["detail"] == "released 1 order and scheduled 1 order"
    await reaches(stack, hedged, "filled", "scheduled")
    restricted = await stack.invoke(later(1, 10, "BUY", "TLT"), later(2))
    revoked = await stack.invoke(later(1), user="leaver")
    approved = await stack.invoke(later(1, requires_approval=True))
    await stack.decide(approved, user="approver2")
    await reaches(stack, approved, "scheduled")
    closing = await stack.invoke(later(1, 10, "SELL", "SPY"))
    await reaches(stack, await stack.invoke(action(4, "SELL", "SPY", limit_price=380)), "accepted")
    cancelled = await stack.invoke(later(1))
    tomorrow = await stack.invoke(later(DAY, 20), later(DAY + 60, 5))
    lapsing = await stack.invoke(later(DAY), expires_at=in_seconds(600))

    assert (await stack.post(f"/runs/{cancelled['id']}/cancel")).status_code == 200
    assert await reaches(stack, cancelled, "cancelled") == ["cancelled_by_sender"]
    assert (await stack.post(f"/runs/{cancelled['id']}/cancel")).status_code == 409
    for table, key in (("runs", "id"), ("orders", "run_id")):
        await stack.sql(f"UPDATE {table} SET expires_at = now() WHERE {key} = %s", lapsing["id"])
    assert (await reaches(stack, lapsing, "expired"))[0].startswith("signal_expired")
    await stack.sql("UPDATE users SET revoked_at = now() WHERE name IN ('leaver', 'approver2')")

    await guardrails.aclose()
    clock.minutes = 2
    await stack.until_none(
        f"orders WHERE not_before = '{at(1)}' AND status = 'scheduled' AND attempted_at IS NULL"
    )
    assert len(await stack.orders()) == 2
    as_it_was = Replay(load_config(stack.config, compile_policy), active_versions=False)
    restriction = {"type": "forbidden_instruments", "config": {"instruments": ["TLT"]}}
    stack.edit("trading_equity", lambda policy: policy["output_validators"].append(restriction))
    await stack.start(["guardrails"])

    await reaches(stack, hedged, "filled", "filled")
    assert "policy_blocked: TLT" in (await reaches(stack, restricted, "cancelled", "filled"))[0]
    (no_sender,), (no_approver,), (no_position,) = await asyncio.gather(
        *(reaches(stack, run, "cancelled") for run in (revoked, approved, closing))
    )
    assert no_sender == "rights_withdrawn: leaver has been revoked"
    assert no_approver == "rights_withdrawn: the approval of approver2 no longer counts"
    assert no_position == "policy_blocked: the position that it was to reduce has shrunk"

    (record,) = (r for r in (await stack.get("/checks"))["items"] if r["id"] == restricted["id"])
    assert as_it_was.compare(CheckedRun.read(record)).step == "scheduled_check"

    clock.minutes = DAY - 1
    assert await used_today(stack) == 25 * PRICE
    clock.minutes = DAY
    await reaches(stack, tomorrow, "filled", "scheduled")
    sent = await stack.orders()
    fresh_price = Decimal(sent[-1]["reference_price"])
    assert (len(sent), sent[-1]["quantity"]) == (5, "20")
    assert fresh_price != PRICE
    assert await used_today(stack) == 20 * fresh_price + 5 * PRICE
