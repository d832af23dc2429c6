"""What an operator sees of a run: its trace, and its lines in the log."""

import json
from urllib.parse import urlsplit

import pytest
from pydantic import SecretStr

from ordergate_runtime.config.settings import Settings
from tests.support.stack import ADMIN_TOKEN, action, all_but, signal, until
from tests.support.stand_ins.model_server import USAGE, Call, Reply
from tests.support.stand_ins.notification_receivers import SECRET, Webhook

TRACE_ID, FEED_SPAN_ID = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
FEED = f"00-{TRACE_ID}-{FEED_SPAN_ID}-01"
PII = ["jane.roe@example.com", "4111 1111 1111 1111", "DE89370400440532013000"]


async def whole_trace(exported, trace_id, *names):
    """Its spans, once those named have come and each but the root has its parent."""

    def check():
        spans = [span for span in exported.spans if span.trace_id == trace_id]
        known = {span.id for span in spans} | {FEED_SPAN_ID, ""}
        is_whole = all(span.parent_id in known for span in spans)
        return is_whole and {span.name for span in spans} >= set(names) and spans

    return await until(check)


async def test_one_trace_follows_a_feeds_signal_to_its_fill(stack, model, exported):
    stack.add_agent("thinker", purpose="Trades", tools=["get_price"])
    model.queue(
        Reply(status=529, retry_after=0),
        Reply(calls=[Call("get_price", {"symbol": "AAPL"}, id="toolu_1")]),
        Reply(
            {"proposed_actions": [action(50, requires_approval=True, description="Our thesis")]},
            usage=USAGE | {"cache_read_input_tokens": 1000},
        ),
    )
    with Webhook() as hook:
        await stack.start(notify_urls=hook.url)
        sent = {"id": "s-1", "agent": "thinker", "input": "AAPL broke out"}
        await stack.publish("signals.in", sent, traceparent=FEED)
        run = await stack.run_of("s-1", lambda run: run["approval"])
        await until(lambda: hook.received)
        await stack.sql("UPDATE approvals SET requested_at = now() - interval '40 minutes'")
        await until(lambda: len(hook.received) == 2)
        await stack.decide(run)
        (order,) = (await stack.filled(run))["orders"]

    chat = "chat claude-sonnet-4-6"
    steps = {
        "guardrails": ["guardrails.screen", "guardrails.judge", "guardrails.clear"],
        "orchestrator": [
            *(f"orchestrator.{step}" for step in ("run", "plan", "gate", "resume", "publish")),
            *("invoke_agent thinker", chat, "execute_tool get_price", "run.end"),
        ],
        "hitl": ["hitl.notify", "hitl.send", "hitl.wait", "hitl.decide"],
        "sla": ["sla.remind"],
        "gateway": ["gateway.send", "gateway.submit", "gateway.report"],
    }
    services = {name: f"ordergate-{service}" for service, names in steps.items() for name in names}
    spans = await whole_trace(exported, TRACE_ID, *services, "outbox.relay")
    by_name, by_id = {span.name: span for span in spans}, {span.id: span for span in spans}
    assert {span.trace_id for span in exported.spans} == {TRACE_ID} == {run["trace_id"]}
    assert {name: by_name[name].service for name in services} == services
    assert [(s.name, s.parent_id) for s in spans if s.parent_id not in by_id] == [
        ("guardrails.screen", FEED_SPAN_ID)
    ]
    parents = {
        chat: "invoke_agent thinker",
        "execute_tool get_price": "invoke_agent thinker",
        "gateway.send": "orchestrator.publish",
        "gateway.submit": "gateway.send",
    }
    assert {name: by_id[by_name[name].parent_id].name for name in parents} == parents
    assert {span.attributes["ordergate.subject"] for span in exported.named("outbox.relay")} >= {
        "approvals.requested",
        "approvals.decided",
    }
    assert by_name["run.end"].attributes == {
        "ordergate.run_id": run["id"],
        "ordergate.agent": "thinker",
        "ordergate.outcome": "completed",
    }
    assert by_name["gateway.submit"].attributes["ordergate.order_id"] == order["order_id"]

    overloaded, asking, answering = exported.named(chat)
    assert (overloaded.failed, overloaded.attributes["error.type"]) == (True, "model_unavailable")
    assert asking.attributes["gen_ai.response.finish_reasons"] == ["tool_use"]
    assert (answering.kind, answering.failed) == ("CLIENT", False)
    assert answering.attributes == {
        "ordergate.run_id": run["id"],
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": "anthropic",
        "gen_ai.request.model": "claude-sonnet-4-6",
        "gen_ai.request.max_tokens": model.requests[-1].body["max_tokens"],
        "gen_ai.output.type": "json",
        "gen_ai.response.id": "msg_loopback",
        "gen_ai.response.model": "claude-sonnet-4-6",
        "gen_ai.response.finish_reasons": ["end_turn"],
        "gen_ai.usage.input_tokens": 1400,
        "gen_ai.usage.output_tokens": 200,
        "gen_ai.usage.cache_read.input_tokens": 1000,
        "gen_ai.usage.cache_creation.input_tokens": 0,
        "server.address": "127.0.0.1",
        "server.port": urlsplit(model.url).port,
    }
    assert by_name["execute_tool get_price"].attributes["gen_ai.tool.call.id"] == "toolu_1"
    assert by_name["invoke_agent thinker"].attributes["gen_ai.usage.input_tokens"] == 1800
    assert [text for text in ("broke out", "Our thesis", "131.88") if text in exported.text()] == []


async def test_a_wait_is_as_long_as_the_ledger_says_however_it_ends(stack, exported):
    await stack.start(all_but("orchestrator", "gateway"))
    orchestrator = await stack.start(["orchestrator"])
    stack.http.headers["traceparent"] = FEED
    approved = await stack.hold()
    stack.http.headers["traceparent"] = FEED.upper()  # which is not valid
    rejected, expired, halted = [await stack.hold() for _ in range(3)]

    await orchestrator.aclose()
    await stack.decide(approved)
    await stack.decide(rejected, "reject")
    await stack.sql("UPDATE approvals SET expires_at = now() WHERE run_id = %s", expired["id"])
    await stack.run(expired)
    await stack.halt()
    await stack.start(["orchestrator"])

    for run, outcome, reason in [
        (approved, "approved", None),
        (rejected, "rejected", "rejected_by_approver"),
        (expired, "expired", "hitl_sla_expired"),
        (halted, "rejected", "kill_switch_activated"),
    ]:
        spans = await whole_trace(exported, run["trace_id"], "hitl.wait", "api.accept", "run.end")
        wait, *_ = exported.named("hitl.wait", run["trace_id"])
        about = wait.attributes
        assert (about["ordergate.outcome"], about.get("ordergate.reason")) == (outcome, reason)
        events = await stack.sql("SELECT kind, at FROM events WHERE run_id = %s", run["id"])
        times = {event["kind"]: event["at"].timestamp() for event in events}
        assert (wait.began, wait.ended) == pytest.approx(
            (times["approval_requested"], times[outcome]), abs=1e-5
        )
        (root,) = [span for span in spans if span.parent_id in ("", FEED_SPAN_ID)]
        assert (root.name, root.service, root.kind) == ("api.accept", "ordergate-api", "SERVER")
        assert root.parent_id == (FEED_SPAN_ID if run is approved else "")
    assert approved["trace_id"] == TRACE_ID


async def test_no_secret_or_personal_data_reaches_a_log_or_a_span(stack, model, exported, logged):
    secret_fields = {
        name: field.validation_alias or name
        for name, field in Settings.model_fields.items()
        if field.annotation == SecretStr | None
    }
    secrets = {key: f"canary-{name}" for name, key in secret_fields.items()}
    secrets["signing_key"] = bytes(range(32)).hex()
    secrets["admin_token"] = ADMIN_TOKEN
    stack.add_agent("thinker", purpose="Trades")
    with Webhook() as hook:
        hook.status, secrets["notify_urls"] = 500, hook.url
        await stack.start(
            **secrets,
            llm_keys="https://llm.example.com/v1=canary-llm-key",
            nats_url="nats://canary-nats-token@nats",
            postgres_url="host=db password=canary-postgres",
        )
        private = [*secrets.values(), *PII, SECRET, stack.tokens["trader"]]
        private += ["canary-llm-key", "canary-nats-token", "canary-postgres"]
        quoted = " and ".join(private)

        # A model's server quotes it all, in an error and then as the id of a call.
        model.queue(
            Reply(calls=[Call(PII[0], id=secrets["ANTHROPIC_API_KEY"])]),
            Reply(status=400, text=quoted),
        )
        failed = await stack.run(
            await stack.accept({"id": "s-1", "agent": "thinker", "input": "Go"})
        )
        blocked = await stack.invoke(input=quoted, data={PII[0]: PII})
        await stack.publish("signals.in", signal() | {PII[0]: quoted})
        await stack.listed("/dead-letters")
        held = await stack.hold()
        await until(lambda: exported.named("hitl.send"))
        # The database refuses a decision, and its error quotes the row.
        await stack.sql("ALTER TABLE approvals ADD CHECK (reason IS NULL)")
        assert (await stack.decide(held, "reject", reason=quoted[:400])).status_code == 503
        await stack.sql("ALTER TABLE approvals DROP CONSTRAINT approvals_reason_check")
        await stack.halt(reason=quoted[-400:])
        for run in (failed, blocked, held):
            await whole_trace(exported, run["trace_id"], "run.end")
        await stack.stop()

    lines = logged()
    seen = json.dumps(lines) + exported.text()
    assert [each for each in private if each in seen] == []
    ids = {(line["event"], line.get("run_id"), line.get("trace_id")) for line in lines}
    assert ids >= {
        (event, run["id"], run["trace_id"])
        for event, run in [
            ("run failed", failed),
            ("run blocked", blocked),
            ("waiting for approval", held),
            ("cannot notify; will retry", held),
            ("could not answer", held),
            ("run rejected", held),
        ]
    }
