"""Limits belong to the account, and hold for any number of agents and replicas."""

import asyncio
import shutil

import pytest
import yaml

from ordergate_control.breakers import watch_agents
from ordergate_ledger.db.database import Ledger
from ordergate_runtime.config.loading import LiveConfig
from tests.support.stack import action, all_but, signal


def codes(run):
    return [each["code"] for each in run["violations"] if each["severity"] == "block"]


def add_agent(desk, name):
    folder = shutil.copytree(desk.config / "agents" / "external", desk.config / "agents" / name)
    index = yaml.safe_load((folder / "index.yaml").read_text())
    (folder / "index.yaml").write_text(yaml.safe_dump(index | {"name": name}))


async def test_fifty_orders_at_once_release_exactly_what_the_daily_limit_holds(desk):
    add_agent(desk, "second")
    desk.set_account(limits={"max_daily_notional_usd": 100_000})
    await desk.start(all_but("orchestrator", "gateway"))
    await asyncio.gather(desk.start_apart("orchestrator"), desk.start_apart("orchestrator"))
    worth_9000 = action(68, limit_price="132.35")

    await asyncio.gather(
        *(
            desk.publish("signals.in", signal(worth_9000, agent=agent))
            for agent in ["external", "second"] * 25
        )
    )

    blocked = await desk.listed("/runs", 39, status="blocked")
    await desk.listed("/runs", 11, status="completed")
    assert len(await desk.orders()) == 11
    assert {code for run in blocked for code in codes(run)} == {"max_daily_notional"}


async def test_with_no_cash_and_no_room_a_position_can_be_sold_but_not_reversed(desk):
    desk.set_account(cash_usd=0, positions={"AAPL": 60}, limits={"max_position_usd": "7912.80"})
    await desk.start(all_but("gateway"))

    too_many = await desk.invoke(action(70, "SELL"))
    first, second = [await desk.invoke(action(60, "SELL")) for _ in range(2)]

    assert [run["status"] for run in (too_many, first, second)] == [
        "blocked",
        "completed",
        "blocked",
    ]
    assert "at most 60 would pass" in too_many["detail"]


async def test_a_resting_sell_makes_no_room_for_a_buy(desk):
    desk.set_account(limits={"max_position_usd": 13_188})
    await desk.start(all_but("gateway"))

    assert (await desk.invoke(action(100, "SELL")))["status"] == "completed"

    assert codes(await desk.invoke(action(200))) == ["max_position"]
    assert (await desk.invoke(action(100)))["status"] == "completed"


async def test_a_cancel_gives_back_only_the_unfilled_part(desk):
    desk.set_account(limits={"max_daily_notional_usd": 13_188})
    await desk.start(all_but("gateway"))
    await desk.invoke(action(100))
    (order,) = await desk.orders()

    report = {"status": "cancelled", "filled_quantity": 30, "average_price": "131.88"}
    await desk.publish("orders.reported", report | {"order_id": order["order_id"]})
    await desk.drained("REPORTS")

    refused = await desk.invoke(action(71))
    assert [each["max_quantity"] for each in refused["violations"] if each["limit"]] == ["70"]


async def test_the_daily_limit_starts_afresh_at_the_accounts_midnight(desk):
    desk.set_account(limits={"max_daily_notional_usd": 2000}, timezone="Asia/Tokyo")
    statuses = []

    for as_of in ("2022-06-14T14:00:00Z", "2022-06-14T14:30:00Z", "2022-06-14T15:01:00Z"):
        await desk.start(as_of=as_of)
        statuses.append((await desk.invoke())["status"])
        await desk.stop()

    assert statuses == ["completed", "blocked", "completed"]


async def test_a_pending_request_holds_no_room_and_is_checked_when_approved(desk):
    desk.set_account(limits={"max_position_usd": 10_000})
    await desk.start()
    waiting = await desk.hold(50)
    assert (await desk.invoke(action(49)))["status"] == "completed"

    await desk.decide(waiting)

    assert codes(await desk.run(waiting)) == ["max_position"]


async def test_duplicates_and_the_rate_are_held_and_a_dry_run_uses_up_nothing(desk):
    desk.set_account(limits={"duplicate_window_seconds": 600, "max_orders_per_minute": 3})
    await desk.start()
    assert (await desk.invoke(dry_run=True))["status"] == "completed"

    twins = await asyncio.gather(*(desk.invoke() for _ in range(6)))

    assert sorted(map(codes, twins)) == [[], *[["duplicate_order"]] * 5]
    assert codes(await desk.invoke(dry_run=True)) == ["duplicate_order"]
    assert (await desk.invoke(action(1), action(1, id="a2")))["status"] == "completed"
    assert codes(await desk.invoke(action(2))) == ["max_orders_per_minute"]


@pytest.mark.parametrize(
    ("scope", "covered"),
    [
        ({"symbol": "nasdaq:aapl"}, {"AAPL"}),
        ({"agent": "second"}, {"MSFT"}),
        ({"account": "default"}, {"AAPL", "MSFT"}),
    ],
)
async def test_a_scoped_halt_stops_its_scope_and_nothing_else(desk, scope, covered):
    add_agent(desk, "second")
    await desk.start()

    async def send(**more):
        sent = {}
        for agent, target in (("external", "AAPL"), ("second", "MSFT")):
            body = signal(action(target=target, **more), agent=agent)
            await desk.publish("signals.in", body)
            sent[target] = await desk.run_of(body["id"], lambda run: run["status"] != "running")
        return sent

    def stopped(runs):
        return {name for name, run in runs.items() if run["reason"] == "kill_switch_activated"}

    waiting = await send(requires_approval=True)
    assert (await desk.halt(scope=scope))["auto_rejected"] == len(covered)

    assert stopped({name: await desk.run(run, bool) for name, run in waiting.items()}) == covered
    assert (await desk.get("/control/status"))["halted"] is False
    await desk.resume()
    assert stopped(await send()) == covered
    await desk.resume(scope=scope)
    assert stopped(await send()) == set()


async def test_a_symbols_halt_covers_what_was_received_before_its_resume(desk):
    await desk.start(all_but("guardrails"))
    await desk.publish("control.halt", {"halted": True, "scope": {"symbol": "AAPL"}})
    await desk.status(lambda now: now["halts"])
    during = [await desk.accept(signal(action(target=name))) for name in ("AAPL", "MSFT")]
    await desk.resume(scope={"symbol": "AAPL"})

    await desk.start(["guardrails"])

    assert [(await desk.run(run))["status"] for run in during] == ["rejected", "completed"]


async def test_reduce_only_lets_a_position_shrink_and_never_loosens_a_halt(desk):
    desk.set_account(positions={"AAPL": 60})
    await desk.start(all_but("gateway"))
    buying = await desk.hold()
    selling = await desk.invoke(action(20, "SELL", requires_approval=True))

    assert (await desk.halt(mode="reduce_only"))["auto_rejected"] == 1

    assert (await desk.run(buying))["status"] == "rejected"
    assert (await desk.decide(selling, edits={"a1": {"quantity": 61}})).status_code == 422
    await desk.decide(selling)
    assert (await desk.run(selling))["status"] == "completed"
    reversing = await desk.invoke(action(41, "SELL"))
    assert (codes(reversing), reversing["violations"][-1]["max_quantity"]) == (
        ["reduce_only"],
        "40",
    )
    await desk.halt()
    await desk.halt(mode="reduce_only")
    await desk.resume(mode="reduce_only")
    assert (await desk.post("/signals", signal(action(1, "SELL")))).status_code == 503


async def test_a_halt_whose_scope_is_a_typo_says_so(gate):
    unknown = await gate.halt(scope={"agent": "extrnal"})
    assert "did you mean 'external'" in unknown["warning"]
    assert "APPL has no price" in (await gate.halt(scope={"symbol": "appl"}))["warning"]

    await gate.halt(scope={"agnet": "external"})

    assert (await gate.get("/control/status"))["halted"] is True


async def test_an_agent_that_keeps_being_blocked_is_halted_until_a_person_resumes(desk):
    add_agent(desk, "second")
    desk.set_account(breakers={"max_blocked_runs_per_minute": 2})
    await desk.start()
    restricted = action(target="GME")
    for dry_run in (True, True, True, False, False, False):
        assert (await desk.invoke(restricted, dry_run=dry_run))["status"] == "blocked"

    (halt,) = (await desk.status(lambda now: now["halts"]))["halts"]

    assert (halt["scope"], halt["reason"][:2]) == ({"agent": "external"}, "3 ")
    assert (await desk.post("/signals", signal())).status_code == 503
    assert (await desk.run(await desk.accept(signal(agent="second"))))["status"] == "completed"
    await desk.resume(scope={"agent": "external"})
    async with Ledger(desk.postgres_url) as ledger:
        await watch_agents(LiveConfig(desk.config), ledger)
    assert (await desk.invoke())["status"] == "completed"


async def test_a_fractional_holding_can_be_closed_and_a_coins_halt_covers_its_pairs(desk):
    desk.set_account(positions={"MSFT": "0.4", "BTC/USD": 1})
    await desk.start()
    await desk.halt(scope={"symbol": "btc"})

    await desk.filled(await desk.invoke(action(None, "CLOSE", "MSFT")))

    assert await desk.position("MSFT") == "0"
    assert codes(await desk.invoke(action("0.4", target="MSFT"))) == ["below_lot"]
    assert codes(await desk.invoke(action(1, "SELL", "BTC/USD"))) == ["halted"]
