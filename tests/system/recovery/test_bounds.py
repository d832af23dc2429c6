"""Streams that are full, and streams whose bounds change."""

from contextlib import suppress

import pytest
from nats.js.api import DiscardPolicy, RetentionPolicy
from nats.js.errors import APIError

from ordergate_contracts.errors import BadInput
from ordergate_runtime.bus.client import Bus
from ordergate_runtime.bus.provisioning import Provisioner
from ordergate_runtime.bus.streams import STREAMS
from ordergate_runtime.config.settings import Settings
from tests.support.stack import action, all_but, signal, until


async def held(stack, stream):
    return (await stack.js.stream_info(stream)).state.messages


async def test_a_backlog_refuses_the_feed_but_no_halt_or_report_and_all_of_it_runs_later(stack):
    stack.settings |= {"max_backlog": 3, "ack_wait_seconds": 2}
    await stack.start(all_but("orchestrator", "guardrails"))
    guardrails = await stack.start(["guardrails"])
    accepted = [f"s-{number}" for number in range(6)]

    async def has_moved_on():
        return await held(stack, "SCREENED") == 3 and not await held(stack, "SIGNALS")

    for signal_id in accepted:
        await stack.publish("signals.in", signal(action(1), id=signal_id))
        if signal_id == accepted[2]:
            await until(has_moved_on)
    with pytest.raises(APIError, match="maximum messages exceeded"):
        await stack.publish("signals.in", signal(id="refused"))

    # More than a batch of the outbox is refused too, and is ahead of the halt.
    await guardrails.aclose()
    await stack.sql(
        """INSERT INTO outbox (subject, message_id, headers, body)
           SELECT 'signals.accepted', n, '{}', '{}' FROM generate_series(1, 200) n"""
    )
    await stack.halt(scope={"symbol": "MSFT"})

    async def is_announced():
        return "MSFT" in str(await stack.messages("CONTROL"))

    await until(is_announced)
    assert await stack.sql("DELETE FROM outbox WHERE subject = 'signals.accepted' RETURNING 1")
    for _ in range(4):
        await stack.publish("orders.reported", {"order_id": "A" * 20, "status": "accepted"})

    await stack.start(["orchestrator", "guardrails"])
    await stack.listed("/orders", len(accepted))
    assert sorted(order["signal_id"] for order in await stack.orders()) == accepted


async def test_a_lowered_backlog_loses_no_message_and_an_operators_bound_stays(stack):
    await Provisioner(stack.nats, Settings(_env_file=None)).run_once()
    news = (await stack.js.stream_info("NEWS")).config
    await stack.js.update_stream(news.evolve(max_bytes=12345))
    for number in range(10):
        await stack.publish("signals.in", number)
    await stack.js.publish("approved_actions", b"1", headers={"Nats-Msg-Id": "first"})
    provisioner = Provisioner(stack.nats, Settings(_env_file=None, max_backlog=4))

    async def configs():
        return {about.config.name: about.config for about in await stack.js.streams_info()}

    before = await configs()
    await provisioner.run_once()

    now = await configs()
    assert await stack.messages("SIGNALS") == list(range(10))
    assert (await stack.js.publish("approved_actions", headers={"Nats-Msg-Id": "first"})).duplicate
    assert all(now[name].description == before[name].description for name in now)
    assert (len(now), now["NEWS"].max_bytes) == (len(STREAMS), 12345)
    for config in now.values():
        assert config.max_msgs > 0
        must_keep = config.retention == RetentionPolicy.WORK_QUEUE
        assert (config.discard == DiscardPolicy.NEW) == must_keep

    await stack.js.purge_stream("SIGNALS")
    await provisioner.run_once()
    assert (await configs())["SIGNALS"].max_msgs == 4

    sent = stack.nats.stats["out_msgs"]
    await provisioner.run_once()
    assert stack.nats.stats["out_msgs"] == sent + 1

    # Another's consumer does not hide the loss of ours.
    await stack.js.add_consumer("ORDERS", durable_name="auditor")
    await provisioner.run_once()
    await stack.js.delete_consumer("ORDERS", "oms")
    await provisioner.run_once()
    assert (await stack.js.consumer_info("ORDERS", "oms")).num_pending == 1


async def test_a_queue_never_drops_a_signal_to_stay_within_its_bytes(stack):
    await Provisioner(stack.nats, Settings(_env_file=None)).run_once()
    large = b"x" * 1_000_000
    for _ in range(67):
        await stack.js.publish("signals.in", large)
    room = 64 * 1024 * 1024 - (await stack.js.stream_info("SIGNALS")).state.bytes

    # Its body fits, but not with what the server stores beside it.
    with suppress(APIError):
        await stack.js.publish("signals.in", large[: room - 1])

    assert (await stack.js.stream_info("SIGNALS")).state.first_seq == 1


async def test_replicas_are_refused_on_a_single_server_for_new_streams_and_old(stack):
    for _ in ("new", "old"):
        with pytest.raises(BadInput, match=r"STREAM_REPLICAS is 3.* not part of a cluster"):
            await Bus(stack.nats_url, Settings(_env_file=None, stream_replicas=3)).connect()
        await Provisioner(stack.nats, Settings(_env_file=None)).run_once()
