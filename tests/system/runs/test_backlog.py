"""An agent that is too far behind takes no more signals, and nothing else is held up."""

import pytest

from ordergate.client import AsyncClient, RateLimited
from tests.support.stack import action, signal
from tests.support.tool_calls import asking
from tests.system.audit.test_retention import command


async def test_a_full_backlog_refuses_only_new_signals_to_its_own_agent(desk, monkeypatch):
    desk.settings["max_backlog"] = 2
    workers = await desk.start(["guardrails", "orchestrator"])
    await desk.start(["api", "hitl"])
    held = [await desk.hold() for _ in range(3)]  # these wait on a person, not on us
    await workers.aclose()
    first = signal()
    run_id, _ = await desk.accept(first), await desk.accept(signal())
    url = (await desk.post("/webhooks", {"name": "chart", "agent": "external"})).json()["url"]
    alert = {"proposed_actions": [action()]}

    for refused in (
        await desk.post("/signals", signal(id="one-too-many")),
        await desk.http.post(url, json=alert),
    ):
        assert (refused.status_code, refused.json()["code"]) == (503, "backlog_full")
        assert refused.headers["content-type"] == "application/problem+json"
        assert refused.headers["retry-after"] == "5"
    assert "one-too-many" not in await desk.everything_stored()
    async with AsyncClient(str(desk.http.base_url), desk.tokens["trader"]) as client:
        with pytest.raises(RateLimited) as error:
            await client.propose([action()])
    assert (error.value.code, error.value.retry_after) == ("backlog_full", 5)
    assert "refused: the backlog" in await command(desk, monkeypatch)("run external --example 1", 1)

    assert await desk.accept(first) == run_id
    await desk.accept({"id": "other", "agent": "signal_analyzer", "input": "AAPL"})
    assert (await desk.decide(held[0], "reject")).status_code == 200
    answers = [await desk.post("/conversations", {"message": "Hello"}) for _ in range(3)]
    assert [answer.status_code for answer in answers] == [202, 202, 503]
    async with asking(desk) as ask:
        card = await ask.card("create_paper_order", symbol="AAPL", side="buy", quantity=1)
        assert (await ask.confirm(card))["result"]["run_id"]

    await desk.post(f"/runs/{run_id}/cancel")
    assert (await desk.http.post(url, json=alert)).status_code == 202  # a resend is heard
    assert (await desk.halt())["halted"]
