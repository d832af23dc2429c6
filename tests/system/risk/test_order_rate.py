"""One agent's orders use up the minute, and hold up no exit and no approved order for good."""

from ordergate.policy.replay import Replay
from ordergate_guardrails.policy import compile_policy
from ordergate_ledger.runs.checks import CheckedRun
from ordergate_runtime.config.loading import load_config
from tests.support.stack import action, all_but, signal
from tests.support.system.limits import add_agent, codes


async def use_up_the_minute(stack, count):
    used = await stack.invoke(*(action(n + 1, id=f"a{n}", target="MSFT") for n in range(count)))
    assert used["detail"] == f"released {count} orders"


async def age_orders(stack, count):
    await stack.sql(
        "UPDATE orders SET released_at = released_at - interval '61 s' WHERE tally <= %s", count
    )


async def test_exits_have_room_but_a_loop_of_them_does_not(stack):
    add_agent(stack, "second")
    stack.set_account(positions={"AAPL": 60}, limits={"max_orders_per_minute": 2})
    await stack.start(all_but("gateway"))
    await use_up_the_minute(stack, 2)

    async def sell(quantity, agent):
        body = signal(action(quantity, "SELL"), agent=agent)
        return codes((await stack.post(f"/agents/{agent}/invoke", body)).json())

    assert [await sell(n, "second") for n in (1, 2, 3)] == [[], [], ["max_orders_per_minute"]]
    assert await sell(7, "external") == []
    assert await sell(51, "external") == ["max_orders_per_minute"]  # one more than is left
    assert await sell(50, "second") == []  # all that is left

    replay = Replay(load_config(stack.config, compile_policy), active_versions=False)
    record = [CheckedRun.read(each) for each in (await stack.get("/checks"))["items"]]
    assert [replay.compare(each) for each in record] == [None] * 7


async def test_an_approved_order_waits_for_room_and_goes_ahead_of_new_ones(stack):
    stack.set_account(limits={"max_orders_per_minute": 2})
    await stack.start(all_but("gateway"))
    await use_up_the_minute(stack, 2)
    held = await stack.hold()

    await stack.decide(held)

    run = await stack.run(held, lambda run: run["orders"] and run["orders"][0]["reason"])
    assert run["detail"] == "scheduled 1 order, to leave as the account's rate allows"
    assert run["orders"][0]["status"] == "scheduled"
    assert "over the limit of 2" in run["orders"][0]["reason"]
    await age_orders(stack, 1)
    assert codes(await stack.invoke(action(5))) == ["max_orders_per_minute"]
    await stack.run(held, lambda run: run["orders"][0]["status"] != "scheduled")
    last = (await stack.orders())[-1]
    assert (last["quantity"], last["approved_by"]) == ("50", ["approver"])


async def test_nobody_is_asked_about_more_orders_than_a_minute_holds(stack):
    stack.set_account(limits={"max_orders_per_minute": 1})
    await stack.start(all_but("gateway"))

    run = await stack.invoke(action(1, requires_approval=True), action(2, id="a2"))

    assert codes(run) == ["max_orders_per_minute"]
