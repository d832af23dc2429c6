"""Streams that are full, and streams that an earlier version made."""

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


async def held(desk, stream):
    return (await desk.js.stream_info(stream)).state.messages


async def test_a_backlog_refuses_the_feed_but_no_halt_or_report_and_all_of_it_runs_later(desk):
    desk.settings |= {"max_backlog": 3, "ack_wait_seconds": 2}
    await desk.start(all_but("orchestrator", "guardrails"))
    guardrails = await desk.start(["guardrails"])
    accepted = [f"s-{number}" for number in range(6)]

    async def has_moved_on():
        return await held(desk, "SCREENED") == 3 and not await held(desk, "SIGNALS")

    for signal_id in accepted:
        await desk.publish("signals.in", signal(action(1), id=signal_id))
        if signal_id == accepted[2]:
            await until(has_moved_on)
    with pytest.raises(APIError, match="maximum messages exceeded"):
        await desk.publish("signals.in", signal(id="refused"))

    # More than a batch of the outbox is refused too, and is ahead of the halt.
    await guardrails.aclose()
    await desk.sql(
        """INSERT INTO outbox (subject, message_id, headers, body)
           SELECT 'signals.accepted', n, '{}', '{}' FROM generate_series(1, 200) n"""
    )
    await desk.halt(scope={"symbol": "MSFT"})

    async def is_announced():
        return "MSFT" in str(await desk.messages("CONTROL"))

    await until(is_announced)
    assert await desk.sql("DELETE FROM outbox WHERE subject = 'signals.accepted' RETURNING 1")
    for _ in range(4):
        await desk.publish("orders.reported", {"order_id": "A" * 20, "status": "accepted"})

    await desk.start(["orchestrator", "guardrails"])
    await desk.listed("/orders", len(accepted))
    assert sorted(order["signal_id"] for order in await desk.orders()) == accepted


async def test_older_streams_get_their_bounds_and_keep_their_messages_and_identity(desk):
    old = {"description": "ordergate old"}
    await desk.js.add_stream(
        name="SIGNALS", subjects=["signals.in"], retention=RetentionPolicy.WORK_QUEUE, **old
    )
    await desk.js.add_stream(
        name="ORDERS", subjects=["approved_actions"], discard=DiscardPolicy.NEW, **old
    )
    await desk.js.add_stream(name="NEWS", subjects=["market.news"], max_bytes=12345)
    for number in range(10):
        await desk.publish("signals.in", number)
    await desk.js.publish("approved_actions", b"1", headers={"Nats-Msg-Id": "first"})
    provisioner = Provisioner(desk.nats, Settings(_env_file=None, max_backlog=4))

    async def configs():
        return {about.config.name: about.config for about in await desk.js.streams_info()}

    await provisioner.run_once()

    now = await configs()
    assert await desk.messages("SIGNALS") == list(range(10))
    assert (await desk.js.publish("approved_actions", headers={"Nats-Msg-Id": "first"})).duplicate
    assert {now[name].description for name in ("SIGNALS", "ORDERS")} == {"ordergate old"}
    assert (len(now), now["NEWS"].max_bytes) == (len(STREAMS), 12345)
    for config in now.values():
        assert config.max_msgs > 0
        must_keep = config.retention == RetentionPolicy.WORK_QUEUE
        assert (config.discard == DiscardPolicy.NEW) == must_keep

    await desk.js.purge_stream("SIGNALS")
    await provisioner.run_once()
    assert (await configs())["SIGNALS"].max_msgs == 4

    before = desk.nats.stats["out_msgs"]
    await provisioner.run_once()
    assert desk.nats.stats["out_msgs"] == before + 1

    # Another's consumer does not hide the loss of ours.
    await desk.js.add_consumer("ORDERS", durable_name="auditor")
    await provisioner.run_once()
    await desk.js.delete_consumer("ORDERS", "oms")
    await provisioner.run_once()
    assert (await desk.js.consumer_info("ORDERS", "oms")).num_pending == 1


async def test_a_queue_never_drops_a_signal_to_stay_within_its_bytes(desk):
    await Provisioner(desk.nats, Settings(_env_file=None)).run_once()
    large = b"x" * 1_000_000
    for _ in range(67):
        await desk.js.publish("signals.in", large)
    room = 64 * 1024 * 1024 - (await desk.js.stream_info("SIGNALS")).state.bytes

    # Its body fits, but not with what the server stores beside it.
    with suppress(APIError):
        await desk.js.publish("signals.in", large[: room - 1])

    assert (await desk.js.stream_info("SIGNALS")).state.first_seq == 1


async def test_replicas_are_refused_on_a_single_server_for_new_streams_and_old(desk):
    for _ in ("new", "old"):
        with pytest.raises(BadInput, match=r"STREAM_REPLICAS is 3.* not part of a cluster"):
            await Bus(desk.nats_url, Settings(_env_file=None, stream_replicas=3)).connect()
        await Provisioner(desk.nats, Settings(_env_file=None)).run_once()
