"""Separate processes, and what is left when they or the servers die."""

import asyncio
import random
from collections import Counter

import pytest

from ordergate_ledger.orders.intents import NEVER_ARRIVED
from tests.support.stack import action, all_but, signal, until


async def expect_each_order_once(desk, signal_ids, faults=1):
    """A fault between an intent and its submit cancels that order, which is never sent again."""
    await desk.listed("/orders", len(signal_ids))
    await desk.until_none("orders WHERE status NOT IN ('filled', 'cancelled')")
    cancelled = await desk.sql("SELECT reason FROM orders WHERE status = 'cancelled'")
    assert {order["reason"] for order in cancelled} <= {NEVER_ARRIVED}
    assert len(cancelled) <= 4 * faults  # a gateway has four orders in hand
    assert Counter(order["signal_id"] for order in await desk.orders()) == Counter(signal_ids)
    assert await desk.position("AAPL") == str(len(signal_ids) - len(cancelled))


async def test_kill_9_under_load_loses_and_doubles_nothing(desk):
    desk.settings |= {"ack_wait_seconds": 2, "broker_timeout_seconds": 1}
    await desk.start(["api", "hitl"])
    workers = all_but("api", "hitl")
    pair = list(await asyncio.gather(desk.start_apart(*workers), desk.start_apart(*workers)))
    chance = random.Random(7)
    sent = []

    for _ in range(2):
        batch = [f"s-{len(sent) + n}" for n in range(50)]
        held = [await desk.hold(1, id=signal_id) for signal_id in batch[:5]]
        for signal_id in batch[5:] + chance.sample(batch[5:], 20):
            await desk.publish("signals.in", signal(action(1), id=signal_id))
        await asyncio.gather(*map(desk.decide, held))
        await desk.listed("/orders", len(sent) + chance.randrange(10, 30))
        sent += batch
        pair.pop(0).kill()

    await desk.start(workers)
    await expect_each_order_once(desk, sent, faults=2)
    assert (await desk.get("/dead-letters"))["items"] == []


@pytest.mark.parametrize("server", ["nats", "postgres"])
async def test_a_server_killed_under_load_loses_and_doubles_nothing(fragile, server):
    desk = fragile
    # The paper broker is in Postgres, so only its death cuts off a call that must be waited out.
    await desk.start(ack_wait_seconds=2, broker_timeout_seconds=1 if server == "postgres" else 10)
    sent = [f"s-{n}" for n in range(100)]
    await asyncio.gather(*(desk.publish("signals.in", signal(action(1), id=id)) for id in sent))
    await desk.listed("/orders", 10)

    getattr(desk.servers, server).kill()
    await asyncio.to_thread(getattr(desk.servers, server).start)

    async def is_ready():
        return (await desk.http.get("/ready")).status_code == 200

    await until(is_ready)
    await expect_each_order_once(desk, sent)


async def test_an_order_whose_publish_was_never_confirmed_is_not_sent_twice(desk):
    await desk.start(all_but("gateway"))
    await desk.invoke()
    before = await desk.orders()

    await desk.sql("UPDATE orders SET published_at = NULL, attempted_at = NULL")

    assert await desk.orders() == before
    assert await desk.sql("SELECT attempts FROM orders") == [{"attempts": 2}]


async def test_the_sweep_drives_on_runs_whose_messages_were_lost(desk):
    await desk.start(all_but("orchestrator", "guardrails"))
    workers = await desk.start(["orchestrator", "guardrails"])
    approved = await desk.hold()
    await workers.aclose()
    await desk.decide(approved)
    unscreened = await desk.accept(signal())
    await desk.until_none("outbox")
    for stream in ("ACCEPTED", "DECIDED"):
        await desk.js.delete_stream(stream)
    await desk.sql("UPDATE runs SET driven_at = now() - interval '1 minute'")

    await desk.start(["orchestrator", "guardrails"])

    assert {(await desk.run(run))["status"] for run in (approved, unscreened)} == {"completed"}
    assert len(await desk.orders()) == 2


async def test_a_database_from_a_later_release_is_left_alone(gate):
    await gate.stop()
    await gate.sql("INSERT INTO migrations VALUES (9999)")

    with pytest.raises(ValueError, match="upgrade ordergate"):
        await gate.start(["sla"])


async def test_a_database_that_is_read_only_for_a_while_loses_no_signal(desk):
    await desk.start()
    name = (await desk.sql("SELECT current_database() AS name"))[0]["name"]
    refusals = await desk.nats.subscribe("$JS.ACK.SCREENED.>")
    reconnect = """SELECT pg_terminate_backend(pid) FROM pg_stat_activity
                   WHERE datname = current_database() AND pid <> pg_backend_pid()"""
    await desk.sql(f"ALTER DATABASE {name} SET default_transaction_read_only = on")
    await desk.sql(reconnect)

    await desk.publish("signals.in", signal(action(1), id="s-1"))
    # More deliveries than a message gets when its handler has a bug.
    for _ in range(7):
        assert (await refusals.next_msg(30)).data.startswith((b"-NAK", b"+WPI"))
    await desk.sql(f"BEGIN READ WRITE; ALTER DATABASE {name} RESET ALL; COMMIT")

    await until(lambda: desk.sql("SELECT 1 FROM orders WHERE status = 'filled'"))
    assert await desk.sql("SELECT 1 FROM dead_letters") == []


async def test_a_deleted_durable_is_made_again_from_recent_orders_only(desk):
    await desk.start(all_but("gateway"))
    await desk.invoke()
    await desk.orders()
    await desk.js.delete_consumer("ORDERS", "oms")

    await desk.start(["sla"])

    consumer = await desk.js.consumer_info("ORDERS", "oms")
    assert (consumer.config.deliver_policy, consumer.num_pending) == ("by_start_time", 1)
