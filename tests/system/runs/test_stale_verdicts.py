"""What can change between a verdict and the commit that acts on it."""

import asyncio
from dataclasses import replace

import pytest

from ordergate_ledger.approvals import approvals
from ordergate_ledger.db.database import Ledger
from ordergate_ledger.runs import runs
from ordergate_orchestrator.release import authorize
from ordergate_orchestrator.release import gate as gate_module
from ordergate_orchestrator.release.release_batch import Authorization
from ordergate_runtime.concurrency.batches import Batches
from tests.support.stack import action, signal, until

DECIDING = ["api", "guardrails", "orchestrator", "hitl"]
SELL_ALL = action(None, "SELL", "all", notional_usd=7900, rollback_plan="Buy back in tranches")


def blocks(run):
    return [each["code"] for each in run["violations"] if each["severity"] == "block"]


@pytest.fixture
def checked_together(monkeypatch):
    """Call it with a number: that many verdicts are all given before any is acted on."""

    def gather(count):
        judged, all_judged, do = [], asyncio.Event(), Batches.do

        async def in_company(batches, item, lane=None):
            if isinstance(item, authorize.Candidate):
                judged.append(item)
                if len(judged) == count:
                    all_judged.set()
                await all_judged.wait()
            return await do(batches, item, lane)

        monkeypatch.setattr(Batches, "do", in_company)

    return gather


@pytest.fixture
def before_authorizing(monkeypatch):
    """Call it with what happens to the first verdict on its way. Gives the verdicts so far."""

    def interpose(change):
        seen, original = [], gate_module.authorize

        async def changed(tx, batch, settings):
            if not seen:
                batch = [await change(*batch)]
            runs_after = await original(tx, batch, settings)
            seen.extend(batch)
            return runs_after

        monkeypatch.setattr(gate_module, "authorize", changed)
        return seen

    return interpose


async def from_the_feed(stack, *actions):
    for number, each in enumerate(actions):
        await stack.publish("signals.in", signal(each, id=f"s{number}"))
    ended = [await stack.run_of(f"s{number}") for number in range(len(actions))]
    return sorted(ended, key=lambda run: run["ended_at"])


async def test_liquidations_that_race_leave_no_short(stack, checked_together):
    stack.set_account(positions={"AAPL": 60})
    await stack.start(DECIDING)
    await stack.invoke(dry_run=True)  # an account that is known to be small needs no turns
    checked_together(3)

    ended = await from_the_feed(stack, *[SELL_ALL] * 3)

    assert [blocks(run) for run in ended] == [[], ["not_reducing"], ["not_reducing"]]
    assert [(o["quantity"], o["position_effect"]) for o in await stack.orders()] == [
        ("60", "close")
    ]


@pytest.mark.parametrize("sale", [SELL_ALL, action(60, "SELL", reduce_only=True)])
async def test_an_approval_that_outlives_its_position_opens_no_short(stack, sale):
    stack.set_account(positions={"AAPL": 60})
    await stack.start(DECIDING)
    held = await stack.invoke(sale | {"requires_approval": True})
    await stack.invoke(action(60, "CLOSE"))

    await stack.decide(held)

    assert blocks(await stack.run(held)) == ["not_reducing"]
    assert len(await stack.orders()) == 1


async def test_a_sale_that_would_now_open_a_position_is_judged_as_such(stack, checked_together):
    stack.set_account(positions={"AAPL": 60})
    await stack.start(DECIDING)
    checked_together(2)

    ended = await from_the_feed(stack, *[action(60, "SELL", description="On margin")] * 2)

    assert [blocks(run) for run in ended] == [[], ["no_leveraged_action_without_hedge"]]


async def test_a_verdict_that_has_waited_too_long_is_asked_for_again(stack, before_authorizing):
    async def age_it(judged):
        return replace(judged, check=replace(judged.check, judged_at=judged.check.judged_at - 6))

    await stack.start(DECIDING)
    seen = before_authorizing(age_it)

    run = await stack.invoke()

    assert (len(seen), run["decision_path"].count("checked"), len(run["orders"])) == (2, 1, 1)


async def test_a_release_makes_way_for_a_halt_and_then_goes_on(stack, monkeypatch):
    is_halt_ahead = [True, False]
    monkeypatch.setattr(authorize, "is_paused", lambda: is_halt_ahead.pop(0))
    await stack.start(DECIDING)

    (run,) = await from_the_feed(stack, action())

    assert run["decision_path"] == ["received", "screened", "planned", "checked", "completed"]
    assert (is_halt_ahead, len(await stack.orders())) == ([], 1)


async def test_a_run_that_another_replica_has_just_held_is_not_released(stack, before_authorizing):
    async def hold_it(judged):
        async with Ledger(stack.postgres_url) as ledger, ledger.transaction() as tx:
            run = await runs.lock(tx, judged.run.id)
            approvals.request(tx, run, judged.check.verdict, await tx.now(), timeout_minutes=30)
        return judged

    await stack.start(DECIDING)
    seen = before_authorizing(hold_it)

    run_id = await stack.accept(signal())
    await until(lambda: seen)
    await stack.drained("SCREENED")

    assert await stack.orders() == []
    assert (await stack.get(f"/runs/{run_id}"))["status"] == "awaiting_approval"


async def test_a_run_that_trips_a_bug_spoils_no_other(stack, checked_together, monkeypatch):
    release = Authorization.order

    def buggy(under, order, *more):
        if order.quantity == 13:
            raise ZeroDivisionError
        return release(under, order, *more)

    monkeypatch.setattr(Authorization, "order", buggy)
    await stack.start(DECIDING)
    checked_together(3)

    for quantity in (12, 13, 14):
        await stack.publish("signals.in", signal(action(quantity)))

    await stack.listed("/runs", 2, status="completed")
    assert sorted(order["quantity"] for order in await stack.orders()) == ["12", "14"]
    assert (await stack.get("/portfolio"))["positions"][0]["working_buys"] == "26"
