"""Finding runs, over HTTP and from the command line."""

import asyncio

from ordergate import AsyncClient
from ordergate_contracts.values import to_time
from tests.support.stack import action
from tests.support.terminal import Terminal


async def test_runs_are_found_by_symbol_sender_account_and_time(gate, tmp_path):
    resting = await gate.invoke(action(limit_price=130), action(id="a2", target="msft"))
    blocked = await gate.invoke(action(target="GME"), user="approver")
    data = {"target_weights": {"SPY": 1}, "positions": {}, "cash": 5000}
    planned = (await gate.post("/agents/portfolio_rebalancer/invoke", {"data": data})).json()
    about = await gate.invoke(action(verb="HOLD", target="TLT"), symbol="BRK/B")

    async def found(**query):
        return [run["id"] for run in (await gate.get("/runs", **query))["items"]]

    assert await found(symbol="msft") == [resting["id"]]
    assert await found(symbol="GME") == await found(sender="approver") == [blocked["id"]]
    assert await found(symbol="SPY") == [planned["id"]]
    assert await found(symbol="brk-b") == [about["id"]]
    assert await found(symbol="GME", sender="trader") == await found(account="paper") == []
    assert len(await found(account="default")) == 4
    await gate.add_user("bot", agents=["portfolio_rebalancer"])
    assert await found(user="bot", account="default") == [planned["id"]]
    span = {"since": blocked["received_at"], "until": about["received_at"]}
    assert await found(**span) == [planned["id"], blocked["id"]]
    refused = await gate.http.get("/runs?symbol=two words!", headers=gate.headers("viewer"))
    assert refused.status_code == 422
    assert "is not a symbol" in refused.json()["detail"]

    url, token = str(gate.http.base_url), gate.tokens["viewer"]
    async with AsyncClient(url, token) as client:
        (run,) = await client.runs(sender="trader", until=to_time(blocked["received_at"]))
        assert run.id == resting["id"]
    asked = ("runs", "--since", "1h", "--symbol", "aapl", "--account", "default")
    listing = await asyncio.to_thread(
        Terminal(tmp_path).json, *asked, ORDERGATE_API_URL=url, ORDERGATE_TOKEN=token
    )
    assert [run["id"] for run in listing["items"]] == [resting["id"]]

    path = f"/orders/{resting['orders'][0]['order_id']}/cancel"
    await gate.post(path, {"reason": "too dear"}, "approver")
    (cancelled,) = await gate.listed("/orders", status="cancelled")
    assert cancelled["cancel_reason"] == "cancelled by approver: too dear"
