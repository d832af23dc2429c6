"""n8n's route, TradingView's webhook, and the rate limit on signals."""

import asyncio
import json
import re
import sys
from decimal import Decimal

import psycopg
import pytest

from ordergate.main import main
from ordergate.stack.process import claim_port
from ordergate_api.integrations.tradingview import read_alert
from ordergate_api.routes import webhooks
from ordergate_api.routes.n8n import Task
from ordergate_contracts.errors import BadInput
from tests.support.paths import CHECKOUT
from tests.support.stack import action, signal, until
from tests.support.stand_ins.model_server import Reply

PAGE = (CHECKOUT / "docs/how-to/integrations.md").read_text()
N8N_EXAMPLE, ALERT_EXAMPLE = re.findall(r"```json\n(.*?)```", PAGE, re.DOTALL)
SECRET = "og_" + "s" * 43


@pytest.fixture(autouse=True)
def no_hurry(monkeypatch):
    monkeypatch.setattr(webhooks, "ANSWER_SECONDS", 60)


@pytest.fixture
def ordergate(stack, monkeypatch, capsys):
    monkeypatch.setenv("ORDERGATE_API_URL", f"http://127.0.0.1:{stack.port}")

    def command():
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code

    async def run(words, user="trader", exits=0):
        monkeypatch.setenv("ORDERGATE_TOKEN", stack.tokens[user])
        monkeypatch.setattr(sys, "argv", ["ordergate", *words.split()])
        capsys.readouterr()
        assert await asyncio.to_thread(command) == exits
        return " ".join("".join(capsys.readouterr()).split())

    return run


async def webhook(stack, name="chart", agent="external", user="trader"):
    added = await stack.post("/webhooks", {"name": name, "agent": agent}, user)
    assert added.status_code == 201, added.text
    return added.json()["url"]


def order(quantity=10, **more):
    return json.dumps({"proposed_actions": [action(quantity, **more)]})


async def second_api(stack, **settings):
    port = claim_port(0)
    await stack.start(["api"], port=port, **settings)
    return f"http://127.0.0.1:{port}"


async def age_receipts(stack, seconds):
    await stack.sql("UPDATE webhook_receipts SET seen_at = seen_at - %s * interval '1 s'", seconds)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b'{"input": "buy", "dryrun": true}', "dryrun: unknown key; did you mean 'dry_run'"),
        (b'{"input": "buy", "agent": "other"}', "agent: unknown key"),
        (b'{"input": "buy", "id": "Long"}', "id: unknown key"),
        (b'{"input": "buy", "dry_run": "true"}', "dry_run: must be"),
        (b'\xef\xbb\xbf {"input": "buy", "dry_run": true,}', "not valid JSON"),
        (b'[{"input": "buy"}]', "must be a JSON object"),
        (b"buy AAPL, dry_run=true", "plain text cannot ask for a dry run"),
        (b" ", "input: is required"),
        (b"buy\0", "holds a NUL"),
        (b"\xff", "not valid UTF-8"),
        (f'{{"{SECRET}": 1}}'.encode(), "unknown key"),
        (f'{{"input": "buy", "expires_at": "\\u006f{SECRET[1:]}"}}'.encode(), "expires_at: must"),
    ],
)
def test_an_unusable_alert_is_refused_without_its_secret(body, cause):
    with pytest.raises(BadInput, match=cause) as refused:
        read_alert(body, SECRET, "id", "agent")

    assert "sssss" not in str(refused.value)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"dryrun": True}, "dryrun: unknown key"),
        ({"context": {"dryRun": True}}, "context.dryRun: unknown key"),
        ({"input": {"dry_run": True}, "context": {"dry_run": False}}, "also in input"),
        ({"input": ["buy"]}, "input: must be text or an object"),
        ({"input": {}}, "input: is required"),
        ({"max_cost": -1}, "max_cost: must be positive"),
        ({"max_cost": "NaN"}, "max_cost: must be a finite number"),
    ],
)
def test_an_unusable_task_is_refused_by_field(fields, cause):
    with pytest.raises(BadInput, match=cause):
        Task.read({"agent_name": "a", "input": "buy"} | fields).as_signal("id")


async def test_a_flow_can_tell_each_outcome_and_retry_safely(gate):
    async def run(*actions, wait=60, **headers):
        body = {"agent_name": "external", "input": {"proposed_actions": actions, "input": "Buy"}}
        answer = await gate.http.post(
            f"/agents/run?wait={wait}",
            json=body | {"context": {"flow": 7}},
            headers=gate.headers("trader") | headers,
        )
        return answer.json()

    done, again = [await run(action(), **{"Idempotency-Key": "item-1"}) for _ in range(2)]
    waiting = await run(action(11, requires_approval=True))
    blocked = await run(action(500))
    planned = (await gate.post("/agents/run", json.loads(N8N_EXAMPLE))).json()

    assert [(a["success"], a["status"], a["reason"]) for a in (done, waiting, blocked)] == [
        (True, "completed", None),
        (False, "awaiting_approval", None),
        (False, "blocked", "policy_blocked"),
    ]
    assert (again, done["cost"], done["iterations"]) == (done, "0", 0)
    assert done["output"]["approved_actions"] == await gate.orders()
    assert blocked["output"]["approved_actions"] == []
    record = await gate.get(f"/runs/{done['trajectory_id']}")
    assert (record["signal"]["input"], record["signal"]["data"]) == ("Buy", {"flow": 7})
    assert (planned["output"]["dry_run"], "AAPL" in planned["detail"]) == (True, True)
    assert (await gate.post("/agents/run", json.loads(N8N_EXAMPLE), "viewer")).status_code == 403


async def test_max_cost_lowers_the_budget_and_never_raises_it(stack, model):
    await stack.start(llm_model="claude-opus-4-7")

    async def run(max_cost):
        body = {"agent_name": "signal_analyzer", "input": "AAPL broke out", "max_cost": max_cost}
        return (await stack.post("/agents/run", body)).json()

    lowered = await run("0.000001")
    assert (lowered["success"], lowered["reason"]) == (False, "cost_budget_exceeded")
    assert (lowered["cost"], model.requests) == ("0", [])

    # The first answer costs more than the agent's $2, so its repair must not be bought.
    model.always(Reply(text="no JSON", usage={"input_tokens": 1, "output_tokens": 84_000}))
    raised = await run(1000)
    assert (raised["success"], raised["reason"]) == (False, "cost_budget_exceeded")
    assert (len(model.requests), raised["iterations"], Decimal(raised["cost"]) > 2) == (1, 1, True)


async def test_a_webhook_sends_to_its_agent_and_its_secret_goes_nowhere(
    gate, ordergate, caplog, exported
):
    caplog.set_level("DEBUG")
    caplog.set_level("WARNING", "httpx")  # this test's own client
    added = await ordergate("webhooks add chart --agent external")
    (url,) = re.findall(r"http://\S+/tradingview/\S+", added)
    words = await webhook(gate, "words", "signal_analyzer")
    secret, other_secret = (each.rpartition("/")[2] for each in (url, words))
    values = {"strategy.order.action": "buy", "ticker": "AAPL", "strategy.order.contracts": "10"}
    example = re.sub(r"\{\{(.*?)}}", lambda m: values.get(m[1], "15:00"), ALERT_EXAMPLE)
    with_secret = json.loads(order()) | {"passphrase": secret, "data": {secret: f"x{secret}x"}}

    taken = [
        await gate.http.post(url, content=example),
        await gate.http.post(f"{url}/", json=with_secret),
        await gate.http.post(words, content=f"[Chart] AAPL crossed 130 x{other_secret}x"),
    ]
    assert [answer.status_code for answer in taken] == [202] * 3
    dry, traded, text = [await gate.run(answer.json()["id"]) for answer in taken]
    assert (dry["status"], dry["dry_run"]) == ("completed", True)
    assert [(o["run_id"], o["sender"]) for o in await gate.orders()] == [(traded["id"], "trader")]
    assert traded["events"][0]["detail"]["via"] == "webhook"
    assert text["signal"]["input"] == "[Chart] AAPL crossed 130 x[SECRET]x"

    refused = [
        await gate.http.get("/runs", headers={"Authorization": f"Bearer {secret}"}),
        await gate.http.post(f"/tradingview/{gate.tokens['trader']}", content=order()),
        await gate.http.post(f"{url}?dry_run=true", content=order(1)),
        await gate.http.post(url, content=b"x" * 300_000),
        await gate.http.get(url),
        await gate.post(f"/webhooks/{secret}/revoke"),
        await gate.http.post(url, json={"dryrun": True, "input": secret} | json.loads(order(2))),
    ]
    assert [answer.status_code for answer in refused] == [401, 401, 422, 413, 405, 404, 422]
    listing = await ordergate("webhooks list")
    assert "chart refused its last message: dryrun: unknown key" in listing
    assert len(await gate.sql("SELECT id FROM runs")) == 3
    await until(lambda: len(exported.named("api.accept")) == 3)
    traces = exported.text()
    seen = [
        await gate.everything_stored(),
        traces,
        caplog.text,
        listing,
        *(r.text for r in refused),
    ]
    assert [each for each in seen if secret in each or other_secret in each] == []


async def test_a_webhook_has_its_creators_rights_and_ends_with_its_waiting_runs(gate, ordergate):
    async def add_user():
        body = {"name": "quant", "role": "trader", "agents": ["external"]}
        gate.tokens["quant"] = (await gate.post("/users", body, "admin")).json()["token"]

    async def waiting(url):
        taken = await gate.http.post(url, content=order(requires_approval=True))
        return await gate.run(taken.json()["id"], lambda run: run["approval"])

    await add_user()
    await ordergate("webhooks add a --agent external", "viewer", exits=1)
    assert "may only" in await ordergate("webhooks add a --agent risk_monitor", "quant", exits=1)
    mine, theirs = await webhook(gate, "a"), await webhook(gate, "a-b", user="quant")
    assert "exists" in await ordergate("webhooks add a --agent external", exits=1)
    assert [w["name"] for w in (await gate.get("/webhooks", "quant"))["items"]] == ["a-b"]
    my_run, their_run, direct = await waiting(mine), await waiting(theirs), await gate.hold()

    await ordergate("webhooks revoke a", "quant", exits=2)
    assert "Cancelled 1 waiting run." in await ordergate("webhooks revoke a")
    assert (await gate.run(my_run))["detail"] == "trader revoked the webhook a"
    assert (await gate.decide(my_run)).status_code == 409
    pending = {each["run_id"] for each in (await gate.get("/approvals"))["items"]}
    assert pending == {their_run["id"], direct["id"]}
    assert await webhook(gate, "a") != mine
    assert (await gate.http.post(mine, content=order())).status_code == 401

    await gate.post("/users/quant/revoke", user="admin")
    await gate.decide(their_run)
    assert (await gate.run(their_run))["reason"] == "rights_withdrawn"
    await add_user()
    assert (await gate.http.post(theirs, content=order())).status_code == 401
    assert "creator revoked" in await ordergate("webhooks list", "admin")
    assert await gate.orders() == []


async def test_a_resend_gets_the_first_answer_from_any_replica(stack, monkeypatch):
    await stack.start(["api"])
    url = await webhook(stack)
    replica = f"{await second_api(stack)}/tradingview/{url.rpartition('/')[2]}"

    async def send(to, body):
        answer = await stack.http.post(to, content=body)
        return answer.status_code, answer.json().get("id") or answer.json()["code"]

    (first,) = set(await asyncio.gather(*(send(to, order()) for to in [url, replica] * 4)))
    assert first[0] == 202
    for _ in range(2):
        await age_receipts(stack, 25)
        assert await send(replica, order()) == first
    await age_receipts(stack, 3600)
    assert await send(url, order()) != first
    assert await send(await webhook(stack, "other"), order()) != first
    assert len(await stack.sql("SELECT id FROM runs")) == 3

    await stack.halt()
    assert await send(url, order(1)) == (409, "halted")
    # With the ledger slow, even a halted alert is answered 503, which TradingView resends.
    async with await psycopg.AsyncConnection.connect(stack.postgres_url) as blocker:
        await blocker.execute("SELECT FROM webhooks FOR UPDATE")
        with monkeypatch.context() as hurried:
            hurried.setattr(webhooks, "ANSWER_SECONDS", 0.01)
            assert await send(url, order(2)) == (503, "outcome_unknown")
    await until(lambda: not webhooks._under_way)
    await stack.resume()
    assert {await send(replica, order(n)) for n in (1, 2)} == {(409, "halted")}
    assert len(await stack.sql("SELECT id FROM runs")) == 3
    assert (await send(url, order(3)))[0] == 202


async def test_each_users_signals_are_limited_over_all_doors_and_replicas(stack):
    await stack.start(["api"], signals_per_minute=3)
    replicas = ["", await second_api(stack, signals_per_minute=3)]
    url = await webhook(stack)
    signals = [signal() for _ in range(8)]

    answers = await asyncio.gather(
        *(stack.post(f"{replicas[n % 2]}/signals", each) for n, each in enumerate(signals))
    )

    assert sorted(answer.status_code for answer in answers) == [202] * 3 + [429] * 5
    task = {"agent_name": "signal_analyzer", "input": "AAPL broke out"}
    for refused in (
        await stack.post("/agents/external/invoke", signal()),
        await stack.post("/agents/run", task),
        await stack.http.post(url, content=order()),
    ):
        assert (refused.status_code, refused.json()["code"]) == (429, "rate_limited")
        assert 1 <= int(refused.headers["Retry-After"]) <= 60
    assert len(await stack.sql("SELECT id FROM runs")) == 3
    for sent, answer in zip(signals, answers, strict=True):
        assert (await stack.post("/signals", sent)).status_code == answer.status_code
    running = await stack.post("/agents/run", task, "approver", wait=0)
    assert (running.status_code, running.json()["success"]) == (202, False)

    await stack.sql("UPDATE rate_uses SET at = at - interval '1 minute'")
    assert (await stack.http.post(url, content=order())).status_code == 202
