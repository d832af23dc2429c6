"""What was asked for by an agent that has since been deleted."""

import shutil

from tests.support.stack import action, all_but, signal, until
from tests.system.api.test_visibility import signed_in
from tests.system.orders.test_schedule import clock, later, reaches  # noqa: F401


async def sent_then_deleted(desk, *actions):
    desk.add_agent("mine", llm={"provider": "external"})
    await desk.start()
    runs = [
        (await desk.post("/agents/mine/invoke", signal(each, agent="mine"))).json()
        for each in actions
    ]
    shutil.rmtree(desk.config / "agents" / "mine")

    async def is_gone():
        return "mine" not in str(await desk.get("/agents"))

    await until(is_gone)
    return runs


async def test_approving_its_request_ends_the_run_with_a_reason(desk):
    held = await sent_then_deleted(desk, *[action(requires_approval=True)] * 2)
    request, edit = held[1]["approval"], {"edits": {"a1": {"quantity": 5}}}
    body = edit | {"fingerprint": request["fingerprint"]}
    preview = await desk.post(f"/approvals/{request['id']}/check", body, "approver")
    assert "no longer in the configuration" in preview.json()["detail"]

    for run, decision in zip(held, ({}, edit), strict=True):
        answer = await desk.decide(run, **decision)

        assert (answer.status_code, answer.json()["status"]) == (200, "cancelled")
        run = await desk.run(run)
        assert (run["status"], run["reason"], run["orders"]) == ("failed", "agent_deleted", [])
        assert run["detail"] == "the agent mine is no longer in the configuration"
    await desk.drained("DECIDED", "DEAD_LETTERS")
    assert (await desk.get("/dead-letters"))["items"] == []
    async with signed_in(desk, "approver") as (http, _):
        for path in (f"approvals/{request['id']}", f"runs/{request['run_id']}"):
            assert "no longer in the configuration" in (await http.get(f"/console/{path}")).text


async def test_its_scheduled_order_is_cancelled_at_its_time(desk, clock):  # noqa: F811
    (run,) = await sent_then_deleted(desk, later(5))

    clock.minutes = 5

    (reason,) = await reaches(desk, run, "cancelled")
    assert reason == "agent_deleted: the agent mine is no longer in the configuration"


async def test_a_run_that_was_approved_just_before_ends_likewise(desk):
    await desk.start(all_but("orchestrator"))
    orchestrator = await desk.start(["orchestrator"])
    run = await desk.hold()
    await orchestrator.aclose()
    assert (await desk.decide(run)).json()["status"] == "approved"
    shutil.rmtree(desk.config / "agents" / "external")

    await desk.start(["orchestrator"])

    assert (await desk.run(run))["reason"] == "agent_deleted"
