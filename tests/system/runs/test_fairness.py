"""One agent's backlog, and another agent's order. Waits are counted in runs, not in seconds."""

import asyncio
import json

import pytest

from ordergate_contracts.subjects import Subject
from ordergate_runtime.bus.client import Bus
from ordergate_runtime.config.settings import Settings
from tests.support.stack import action, signal, until


async def send_all(stack, signals):
    bodies = (json.dumps(each).encode() for each in signals)
    await asyncio.gather(*(stack.js.publish("signals.in", body, timeout=60) for body in bodies))


async def ended_before(stack, signal_id):
    """How many runs ended before this one, which must have released its order."""
    sql = "SELECT * FROM runs WHERE signal_id = %s AND ended_at IS NOT NULL"
    (run,) = await until(lambda: stack.sql(sql, signal_id))
    assert run["detail"] == "released 1 order"
    return len(await stack.sql("SELECT 1 FROM runs WHERE ended_at < %s", run["ended_at"]))


@pytest.mark.parametrize(
    ("count", "each", "most_ahead"),
    [
        # More than the 1,000 that a consumer may leave unacknowledged by default
        (1200, {"agent": "busy"}, 300),
        (30, {"dry_run": True, "proposed_actions": [action(1, id=f"a{n}") for n in range(300)]}, 5),
    ],
    ids=["many", "large dry runs"],
)
async def test_an_order_passes_a_backlog_that_is_ahead_of_it_on_the_bus(
    stack, count, each, most_ahead
):
    stack.add_agent("busy", llm={"provider": "external"})
    await stack.start(["sla"])
    await send_all(stack, [signal(**each) for _ in range(count)])
    await stack.publish("signals.in", signal(id="last"))

    await stack.start(["guardrails", "orchestrator"])

    assert await ended_before(stack, "last") <= most_ahead


async def test_an_order_passes_another_agents_planned_runs_at_the_gate(stack):
    guardrails = await stack.start(["guardrails"])
    asked = {"agent": "signal_analyzer", "input": "AAPL is flat, RSI 50", "symbol": "AAPL"}
    await send_all(stack, [asked | {"id": f"s-{number}"} for number in range(200)])
    await stack.drained("SIGNALS")
    await guardrails.aclose()
    await stack.start(["orchestrator"], max_plans_in_flight=256)
    await stack.drained("SCREENED")
    await stack.until_none("runs WHERE output IS NULL")
    await stack.publish("signals.in", signal(id="last"))

    await stack.start(["guardrails"])

    assert await ended_before(stack, "last") < 150


async def test_what_was_read_ahead_is_kept_from_other_replicas_and_handed_back_on_a_drain(stack):
    taken, may_end = [], asyncio.Event()

    async def replica():
        async def slowly(delivery):
            taken.append((bus, delivery.sequence))
            await may_end.wait()

        bus = Bus(stack.nats_url, Settings(_env_file=None, ack_wait_seconds=2))
        await bus.connect()
        bus.subscribe(Subject.SIGNALS_IN, "guardrails", slowly, workers=3, lane_of=len)
        await bus.start()
        return bus

    first = await replica()
    heartbeats = await stack.nats.subscribe("$JS.ACK.SIGNALS.>")
    await send_all(stack, [{}] * 5)
    kept = set()
    while len(kept) < 5:
        kept.add((await heartbeats.next_msg(30)).subject)
    second = await replica()

    draining = asyncio.create_task(first.finish_work())
    await asyncio.sleep(0)
    may_end.set()
    await draining
    await stack.drained("SIGNALS")

    assert taken[:3] == [(first, 1), (first, 2), (first, 3)]
    assert set(taken[3:]) == {(second, 4), (second, 5)}
    await asyncio.gather(first.stop(), second.stop())
