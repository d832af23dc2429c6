"""An approval is for what an order would do to its position, as well as for its terms."""

import pytest

from tests.support.stack import action


@pytest.mark.parametrize(
    ("held", "verb", "asked", "said"),
    [
        (60, "SELL", 50, "selling 50 would now go short by 30"),
        (60, "SELL", 70, "selling 70 would now go short by 50"),
        (-60, "BUY", 50, "buying 50 would now go long by 30"),
    ],
)
async def test_an_order_that_now_opens_more_is_asked_about_again(stack, held, verb, asked, said):
    stack.set_account(positions={"AAPL": held})
    await stack.start()
    waiting = await stack.invoke(action(asked, verb, requires_approval=True))
    await stack.filled(await stack.invoke(action(40, verb)))

    await stack.decide(waiting)

    again = await stack.run(waiting, lambda run: run["status"] != "running")
    assert (again["status"], again["approval"]["votes"]) == ("awaiting_approval", [])
    assert said in again["approval_reasons"][0]
    assert len(await stack.orders()) == 1
    assert (await stack.decide(waiting)).json()["code"] == "fingerprint_mismatch"
    await stack.decide(again)
    assert (await stack.run(again))["status"] == "completed"
    last = (await stack.orders())[-1]
    assert last["position_effect"] == "reverse"
    assert last["fingerprint"] == again["approval"]["fingerprint"]


@pytest.mark.parametrize(("held", "edits"), [(60, {"a1": {"quantity": 45}}), (0, {})])
async def test_neither_an_edit_nor_a_position_that_came_and_went_hides_a_short(stack, held, edits):
    stack.set_account(positions={"AAPL": held} if held else {})
    await stack.start()
    waiting = await stack.invoke(action(50, "SELL", requires_approval=True))
    if not held:
        await stack.filled(await stack.invoke(action(60)))
    await stack.filled(await stack.invoke(action(60, "SELL")))

    await stack.decide(waiting, edits=edits)

    again = await stack.run(waiting, lambda run: run["status"] != "running")
    assert "has shrunk" in again["approval_reasons"][0]
    await stack.decide(again)
    assert (await stack.run(again))["status"] == "completed"


async def test_a_short_that_was_shown_as_one_is_released_beside_another(stack):
    await stack.start()
    waiting = await stack.invoke(action(50, "SELL", requires_approval=True))
    await stack.filled(await stack.invoke(action(40, "SELL")))

    await stack.decide(waiting)

    assert (await stack.run(waiting))["status"] == "completed"


async def test_an_order_that_still_only_reduces_is_released(stack):
    stack.set_account(positions={"AAPL": 60})
    await stack.start()
    waiting = await stack.invoke(action(20, "SELL", requires_approval=True))
    await stack.filled(await stack.invoke(action(40, "SELL")))

    await stack.decide(waiting)

    assert (await stack.run(waiting))["status"] == "completed"
