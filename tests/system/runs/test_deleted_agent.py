"""What was asked for by an agent that has since been deleted."""

import shutil

from tests.support.stack import action, all_but, signal, until
from tests.support.system.console_sessions import signed_in
from tests.support.system.scheduling import later, reaches


async def sent_then_deleted(stack, *actions):
    stack.add_agent("mine", llm={"provider": "external"})
    await stack.start()
    runs = [
        (await stack.post("/agents/mine/invoke", signal(each, agent="mine"))).json()
        for each in actions
    ]
    shutil.rmtree(stack.config / "agents" / "mine")

    async def is_gone():
        return "mine" not in str(await stack.get("/agents"))

    await until(is_gone)
    return runs


async def test_approving_its_request_ends_the_run_with_a_reason(stack):
    held = await sent_then_deleted(stack, *[action(requires_approval=True)] * 2)
    request, edit = held[1]["approval"], {"edits": {"a1": {"quantity": 5}}}
    body = edit | {"fingerprint": request["fingerprint"]}
    preview = await stack.post(f"/approvals/{request['id']}/check", body, "approver")
    assert "no longer in the configuration" in preview.json()["detail"]

    for run, decision in zip(held, ({}, edit), strict=True):
        answer = await stack.decide(run, **decision)

        assert (answer.status_code, answer.json()["status"]) == (200, "cancelled")
        run = await stack.run(run)
        assert (run["status"], run["reason"], run["orders"]) == ("failed", "agent_deleted", [])
        assert run["detail"] == "the agent mine is no longer in the configuration"
    await stack.drained("DECIDED", "DEAD_LETTERS")
    assert (await stack.get("/dead-letters"))["items"] == []
    async with signed_in(stack, "approver") as (http, _):
        for path in (f"approvals/{request['id']}", f"runs/{request['run_id']}"):
            assert "no longer in the configuration" in (await http.get(f"/console/{path}")).text


async def test_its_scheduled_order_is_cancelled_at_its_time(stack, clock):
    (run,) = await sent_then_deleted(stack, later(5))

    clock.minutes = 5

    (reason,) = await reaches(stack, run, "cancelled")
    assert reason == "agent_deleted: the agent mine is no longer in the configuration"


async def test_a_run_that_was_approved_just_before_ends_likewise(stack):
    await stack.start(all_but("orchestrator"))
    orchestrator = await stack.start(["orchestrator"])
    run = await stack.hold()
    await orchestrator.aclose()
    assert (await stack.decide(run)).json()["status"] == "approved"
    shutil.rmtree(stack.config / "agents" / "external")

    await stack.start(["orchestrator"])

    assert (await stack.run(run))["reason"] == "agent_deleted"
