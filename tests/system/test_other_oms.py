"""The gateway and somebody's own OMS never share an account's orders unnoticed."""

import json
from contextlib import suppress

import pytest

from tests.alpaca_trading_server import AlpacaTradingServer
from tests.system.harness import all_but, signal, until


async def halted_accounts(desk):
    halts = (await desk.status(lambda now: now["halts"]))["halts"]
    assert all("ORDERGATE_BROKER=none" in halt["reason"] for halt in halts)
    return [(halt["scope"]["account"], halt["mode"]) for halt in halts]


async def pull(oms):
    with suppress(TimeoutError):
        await oms.fetch(1, timeout=0.2)


@pytest.mark.parametrize("fills", ["reported", "assumed"])
async def test_an_oms_beside_the_gateway_halts_the_account_before_it_gets_an_order(desk, fills):
    desk.set_account(fills=fills)
    await desk.start()
    await desk.start(["gateway"])  # a replica is no other OMS
    await desk.filled(await desk.invoke())
    assert (await desk.get("/control/status"))["halts"] == []
    oms = await desk.js.pull_subscribe_bind("oms", "ORDERS")

    for _ in range(2):
        await pull(oms)

        assert await halted_accounts(desk) == [("default", "halt")]
        refused = await desk.post("/signals", signal())
        assert (refused.status_code, "another OMS" in refused.json()["detail"]) == (503, True)
        await desk.resume(scope={"account": "default"})

    await oms.unsubscribe()
    await desk.filled(await desk.invoke())


async def test_the_cancel_of_an_order_that_the_other_oms_took_is_left_for_it(desk):
    await desk.start(all_but("gateway"))
    oms = await desk.js.pull_subscribe_bind("oms", "ORDERS")
    (order,) = (await desk.invoke())["orders"]
    (taken,) = await oms.fetch(1, timeout=30)
    await taken.ack_sync()
    await desk.start(["gateway"])

    await pull(oms)

    async def handed_back():
        return (await desk.js.consumer_info("CANCELS", "oms")).num_redelivered

    await until(handed_back)
    (cancel,) = await (await desk.js.pull_subscribe_bind("oms", "CANCELS")).fetch(1, timeout=30)
    assert json.loads(cancel.data)["order_id"] == order["order_id"]


async def test_gateways_with_different_brokers_halt_the_account(desk):
    desk.set_account(positions={})
    await desk.start()

    with AlpacaTradingServer() as alpaca:
        await desk.start(["gateway"], **alpaca.settings)

        assert await halted_accounts(desk) == [("default", "halt")]
        await desk.stop()
