"""The gateway and somebody's own OMS never share an account's orders unnoticed."""

import asyncio
import json
import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import nats
import pytest

from ordergate.stack.process import claim_port
from ordergate_contracts.errors import BadInput
from ordergate_contracts.messages.orders import ENDED
from ordergate_contracts.services import SERVICES
from ordergate_runtime.bus.streams import ORDER_PULLS
from tests.support.deploy.nats_servers import nats_with
from tests.support.stack import all_but, signal, until
from tests.support.stand_ins.alpaca_trading_server import AlpacaTradingServer


async def halted_accounts(stack):
    halts = (await stack.status(lambda now: now["halts"]))["halts"]
    assert all("ORDERGATE_BROKER=none" in halt["reason"] for halt in halts)
    return [(halt["scope"]["account"], halt["mode"]) for halt in halts]


async def pull(oms):
    with suppress(TimeoutError):
        await oms.fetch(1, timeout=0.2)


async def trades_again(stack):
    async def is_filled():
        await stack.post("/control/resume", {"scope": {"account": "default"}}, "admin")
        await asyncio.sleep(0.3)  # keeps the tries under the account's rate of orders
        run = (await stack.post("/agents/external/invoke", signal())).json()
        if not run.get("orders"):
            return False
        ended = await stack.run(run, lambda now: now["orders"][0]["status"] in ENDED)
        return ended["orders"][0]["status"] == "filled"

    await until(is_filled)


@pytest.mark.parametrize("fills", ["reported", "assumed"])
async def test_an_oms_beside_the_gateway_halts_the_account_before_it_gets_an_order(stack, fills):
    stack.set_account(fills=fills)
    await stack.start()
    await stack.start(["gateway"])  # a replica is no other OMS
    await stack.filled(await stack.invoke())
    assert (await stack.get("/control/status"))["halts"] == []
    oms = await stack.js.pull_subscribe_bind("oms", "ORDERS")

    for _ in range(2):
        await pull(oms)

        assert await halted_accounts(stack) == [("default", "halt")]
        refused = await stack.post("/signals", signal())
        assert (refused.status_code, "another OMS" in refused.json()["detail"]) == (503, True)
        await stack.resume(scope={"account": "default"})

    await oms.unsubscribe()
    await trades_again(stack)


@pytest.mark.parametrize("is_first", [False, True], ids=["seen", "before the gateway"])
async def test_the_halt_returns_for_as_long_as_one_pull_is_open(stack, is_first):
    await stack.start(all_but("gateway") if is_first else SERVICES)
    oms = await nats.connect(stack.nats_url)
    inbox = await oms.subscribe(oms.new_inbox())
    request = json.dumps({"batch": 100, "expires": 3600 * 10**9}).encode()
    await oms.publish(ORDER_PULLS, request, reply=inbox.subject)
    await oms.flush()
    if is_first:
        await stack.start(["gateway"])
        assert (await stack.get("/control/status"))["halts"]

    for _ in range(3):
        assert await halted_accounts(stack) == [("default", "halt")]
        await stack.resume(scope={"account": "default"})

    (halt,) = (await stack.status(lambda now: now["halts"]))["halts"]
    if not is_first:
        expiry = datetime.fromisoformat(re.search(r"expires, at (\S+),", halt["reason"])[1])
        assert timedelta(minutes=50) < expiry - datetime.now(UTC) < timedelta(minutes=61)
    await oms.close()
    await trades_again(stack)


async def test_the_cancel_of_an_order_that_the_other_oms_took_is_left_for_it(stack):
    await stack.start(all_but("gateway"))
    oms = await stack.js.pull_subscribe_bind("oms", "ORDERS")
    (order,) = (await stack.invoke())["orders"]
    (taken,) = await oms.fetch(1, timeout=30)
    await taken.ack_sync()
    await stack.start(["gateway"])

    await pull(oms)

    async def handed_back():
        return (await stack.js.consumer_info("CANCELS", "oms")).num_redelivered

    await until(handed_back)
    (cancel,) = await (await stack.js.pull_subscribe_bind("oms", "CANCELS")).fetch(1, timeout=30)
    assert json.loads(cancel.data)["order_id"] == order["order_id"]


async def test_gateways_with_different_brokers_halt_the_account(stack):
    stack.set_account(positions={})
    await stack.start()

    with AlpacaTradingServer() as alpaca:
        await stack.start(["gateway"], **alpaca.settings)

        assert await halted_accounts(stack) == [("default", "halt")]
        await stack.stop()


async def test_a_gateway_that_may_not_watch_the_pulls_refuses_to_start(stack):
    rights = f'permissions {{ subscribe {{ deny: ["{ORDER_PULLS}"] }} }}'
    users = f"jetstream {{}}\nauthorization {{ users: [{{ user: a, password: b, {rights} }}] }}"
    server = nats_with(stack.folder / "nats", port := claim_port(0), users)
    server.start()
    try:
        stack.nats_url = f"nats://a:b@127.0.0.1:{port}"
        with pytest.raises(BadInput, match=re.escape(f"gateway subscribe to {ORDER_PULLS}")):
            await stack.start(["gateway"])
    finally:
        await stack.stop()
        server.stop()
