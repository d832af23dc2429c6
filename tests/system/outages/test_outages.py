"""Each server is away for over three minutes, and no service is restarted: `make outages`."""

import asyncio
import time
from collections import Counter

import psutil
import pytest

from tests.support.stack import action, signal, until

OUTAGE_SECONDS = 200
PROCESSES = [("api", "hitl"), ("guardrails",), ("orchestrator",), ("sla", "control", "gateway")]
HALT = {"reason": "during the outage", "scope": {"agent": "other"}}
FALSE_ALARMS = "SELECT kind FROM events WHERE kind IN ('store_lost', 'restore_detected')"


def cpu_seconds(processes):
    return [sum(psutil.Process(each.pid).cpu_times()[:2]) for each in processes]


async def send_without_nats(stack, signal_id):
    await stack.accept(signal(action(1), id=signal_id))


async def send_without_postgres(stack, signal_id):
    await stack.publish("signals.in", signal(action(1), id=signal_id))
    assert (await stack.post("/signals", signal())).status_code == 503


@pytest.mark.timeout(OUTAGE_SECONDS + 400)
@pytest.mark.parametrize("name", ["nats", "postgres"])
async def test_work_goes_on_after_a_long_outage(fragile, name):
    stack, server = fragile, getattr(fragile.servers, name)
    stack.add_agent("other", purpose="Is halted", llm={"provider": "external"})
    processes = await asyncio.gather(*(stack.start_apart(*names) for names in PROCESSES))
    waiting = await stack.hold(1, id="waiting")
    others = signal(action(1, requires_approval=True), agent="other")
    halted = (await stack.post("/agents/other/invoke", others)).json()
    sent = [f"before-{n}" for n in range(12)]
    await asyncio.gather(*(stack.publish("signals.in", signal(action(1), id=id)) for id in sent))
    await stack.listed("/orders", 2)

    server.kill()
    began, cpu_before, lines_before = time.monotonic(), cpu_seconds(processes), stack.logs()
    if name == "nats":
        assert (await stack.halt(**HALT))["auto_rejected"] == 1
    else:
        await stack.publish("control.halt", {"halted": True} | HALT)
    while time.monotonic() < began + OUTAGE_SECONDS:
        sent.append(signal_id := f"during-{len(sent)}")
        await (send_without_nats if name == "nats" else send_without_postgres)(stack, signal_id)
        await asyncio.sleep(15)
    assert (await stack.http.get("/ready")).status_code == 503
    outage_seconds = time.monotonic() - began
    busiest = max(b - a for a, b in zip(cpu_before, cpu_seconds(processes), strict=True))
    lines = stack.logs().count("\n") - lines_before.count("\n")

    async def is_ready():
        return (await stack.http.get("/ready")).status_code == 200

    async def all_filled():
        await asyncio.sleep(0.5)  # asking without pause would slow what is being timed
        return len(await stack.sql("SELECT 1 FROM orders WHERE status = 'filled'")) > len(sent)

    await asyncio.to_thread(server.start)
    back = time.monotonic()
    await until(is_ready)
    ready_seconds = time.monotonic() - back
    await stack.accept(signal(action(1), id="after"))
    await until(all_filled, 200)
    print(
        f"\n{name}: away {outage_seconds:.0f} s; ready after {ready_seconds:.1f} s; "
        f"{len(sent) + 1} orders filled after {time.monotonic() - back:.1f} s; the busiest process "
        f"used {busiest / outage_seconds:.1%} of a core; {lines} lines were logged"
    )

    assert (await stack.decide(waiting)).status_code == 200
    await stack.filled(waiting)
    sent += ["after", "waiting"]
    assert Counter(order["signal_id"] for order in await stack.orders()) == Counter(sent)
    assert await stack.position("AAPL") == str(len(sent))
    assert (await stack.run(halted))["reason"] == "kill_switch_activated"
    status = await stack.status(lambda now: all(r["heard_halt"] for r in now["replicas"]))
    assert [halt["reason"] for halt in status["halts"]] == [HALT["reason"]]
    assert not await stack.sql(FALSE_ALARMS)
    assert (await stack.get("/dead-letters"))["items"] == []
    assert [each.returncode for each in processes] == [None] * len(PROCESSES)
    assert busiest / outage_seconds < 0.1
    assert lines < 150
    assert "Traceback" not in stack.logs()
