"""An agent that is too far behind takes no more signals, and nothing else is held up."""

import pytest

from ordergate.client import AsyncClient, RateLimited
from tests.support.commands import command
from tests.support.stack import action, signal
from tests.support.system.tool_calls import asking


async def test_a_full_backlog_refuses_only_new_signals_to_its_own_agent(stack, monkeypatch):
    stack.settings["max_backlog"] = 2
    workers = await stack.start(["guardrails", "orchestrator"])
    await stack.start(["api", "hitl"])
    held = [await stack.hold() for _ in range(3)]  # these wait on a person, not on us
    await workers.aclose()
    first = signal()
    run_id, _ = await stack.accept(first), await stack.accept(signal())
    url = (await stack.post("/webhooks", {"name": "chart", "agent": "external"})).json()["url"]
    alert = {"proposed_actions": [action()]}

    for refused in (
        await stack.post("/signals", signal(id="one-too-many")),
        await stack.http.post(url, json=alert),
    ):
        assert (refused.status_code, refused.json()["code"]) == (503, "backlog_full")
        assert refused.headers["content-type"] == "application/problem+json"
        assert refused.headers["retry-after"] == "5"
    assert "one-too-many" not in await stack.everything_stored()
    async with AsyncClient(str(stack.http.base_url), stack.tokens["trader"]) as client:
        with pytest.raises(RateLimited) as error:
            await client.propose([action()])
    assert (error.value.code, error.value.retry_after) == ("backlog_full", 5)
    assert "refused: the backlog" in await command(stack, monkeypatch)(
        "run external --example 1", 1
    )

    assert await stack.accept(first) == run_id
    await stack.accept({"id": "other", "agent": "signal_analyzer", "input": "AAPL"})
    assert (await stack.decide(held[0], "reject")).status_code == 200
    answers = [await stack.post("/conversations", {"message": "Hello"}) for _ in range(3)]
    assert [answer.status_code for answer in answers] == [202, 202, 503]
    async with asking(stack) as ask:
        card = await ask.card("create_paper_order", symbol="AAPL", side="buy", quantity=1)
        assert (await ask.confirm(card))["result"]["run_id"]

    await stack.post(f"/runs/{run_id}/cancel")
    assert (await stack.http.post(url, json=alert)).status_code == 202  # a resend is heard
    assert (await stack.halt())["halted"]
