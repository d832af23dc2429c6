"""Three NATS servers on loopback, with three copies of each stream."""

import asyncio
import json
from collections import Counter
from contextlib import ExitStack, suppress
from functools import partial

import nats.errors
import pytest

from ordergate.stack.process import claim_port
from ordergate_runtime.bus.client import Bus
from ordergate_runtime.bus.streams import STREAMS
from ordergate_runtime.config.settings import Settings
from tests.support.deploy.nats_servers import nats_with
from tests.support.stack import Stack, action, signal, until


@pytest.fixture
def cluster(tmp_path):
    """Each server, and its URL, by its name."""
    ports = {name: (claim_port(0), claim_port(0)) for name in ("n1", "n2", "n3")}
    routes = ", ".join(f"nats://127.0.0.1:{route}" for _, route in ports.values())
    with ExitStack() as exits:
        found = {}
        for name, (port, route) in ports.items():
            configuration = f"""server_name: {name}
                jetstream {{}}
                cluster {{ name: desk, listen: "127.0.0.1:{route}", routes: [{routes}] }}"""
            server = nats_with(tmp_path / name, port, configuration)
            exits.callback(server.kill)
            server.start()
            found[name] = server, f"nats://127.0.0.1:{port}"
        yield found


async def eventually(attempt):
    """As any client of a cluster must, try again through an election."""

    async def check():
        with suppress(nats.errors.Error):
            return await attempt()

    return await until(check)


async def lead_with(stack, stream, name):
    async def check():
        leader = (await stack.js.stream_info(stream)).cluster.leader
        if leader and leader != name:
            await stack.nats.request(f"$JS.API.STREAM.LEADER.STEPDOWN.{stream}", timeout=2)
        return leader == name

    await eventually(check)


@pytest.fixture
async def clustered(stack, cluster, tmp_path):
    _, url = cluster["n1"]
    async with await nats.connect(url) as client:
        await eventually(client.jetstream(timeout=2).account_info)
    async with Stack(url, stack.postgres_url, tmp_path / "desk") as clustered:
        clustered.js = clustered.nats.jetstream(timeout=5)  # what an election loses is asked again
        yield clustered


async def test_a_cluster_loses_its_leader_under_load_and_nothing_else(clustered, cluster):
    stack = clustered
    # The streams begin as single copies, as they were before the setting was given.
    await (earlier := Bus(stack.nats_url, Settings(_env_file=None))).connect()
    await earlier.stop()
    stack.settings |= {"stream_replicas": 3, "ack_wait_seconds": 2}
    await stack.start()

    async def has_three_copies():
        found = await asyncio.gather(
            *(stack.js.stream_info(each.name) for each in STREAMS.values()),
            *(
                stack.js.consumer_info(s.name, name)
                for s in STREAMS.values()
                for name in s.durables
            ),
        )
        copies = [each.current for about in found for each in about.cluster.replicas or []]
        return copies == [True] * 2 * len(found)

    await eventually(has_three_copies)
    # The server that will die leads both, and is the only one that the services were told of.
    await asyncio.gather(lead_with(stack, "ORDERS", "n1"), lead_with(stack, "SIGNALS", "n1"))
    acknowledged = []

    async def feed(name):
        for number in range(20):
            body = signal(action(1), id=f"{name}-{number}")
            publish = partial(stack.js.publish, "signals.in", json.dumps(body).encode(), timeout=1)
            await eventually(publish)
            acknowledged.append(body["id"])
            # Half of them wait for orders, so that every stage is busy when the server dies.
            if number == 9:
                await stack.listed("/orders", 5)
                cluster["n1"][0].kill()

    async def start_during_the_election():
        await until(lambda: not cluster["n1"][0].running())
        stack.nats_url = ",".join(url for _, url in cluster.values())
        await stack.start(["sla"])

    await asyncio.gather(*map(feed, "abc"), start_during_the_election())

    await stack.listed("/orders", len(acknowledged))
    await stack.until_none("orders WHERE status <> 'filled'")
    orders = await eventually(stack.orders)
    assert Counter(order["signal_id"] for order in orders) == Counter(acknowledged)
    assert await stack.position("AAPL") == str(len(acknowledged))
    kinds = {row["kind"] for row in await stack.sql("SELECT DISTINCT kind FROM events")}
    assert kinds & {"order_uncertain", "store_lost", "restore_detected"} == set()
    assert (await stack.get("/dead-letters"))["items"] == []

    await eventually(partial(stack.js.publish, "control.halt", b'{"halted": true}'))
    await stack.status(
        lambda now: now["halted"] and [r["heard_halt"] for r in now["replicas"]] == [True] * 2
    )
