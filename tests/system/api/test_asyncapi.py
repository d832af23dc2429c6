"""The bus is as its AsyncAPI document says."""

import json

from jsonschema import Draft7Validator

from ordergate.stack.nats_users import ROLES
from ordergate_contracts.subjects import Subject
from tests.support.stack import AS_OF, action, all_but, signal, until


def fits(message, body, headers):
    parts = (("payload", body), ("headers", headers))
    return all(Draft7Validator(message[part]).is_valid(value) for part, value in parts)


async def test_the_document_needs_no_token_and_describes_real_messages(stack):
    await stack.start(all_but("gateway"), news="bus")
    document = (await stack.http.get("/asyncapi.json")).json()
    channels, operations = document["channels"], document["operations"].values()
    public = {name for name, channel in channels.items() if "messages" in channel}
    heard = []

    async def hear(message):
        heard.append((message.subject, json.loads(message.data), message.headers or {}))

    for subject in public:
        await stack.nats.subscribe(subject, cb=hear)
    await stack.publish("market.quotes", {"symbol": "AAPL", "price": 131.9, "time": AS_OF})
    await stack.publish("market.news", {"headline": "Up", "time": AS_OF, "sentiment": 0.5})
    await stack.publish("signals.in", signal(action(10, stop_loss="128")))
    (order,) = await until(stack.orders)
    report = {"status": "partially_filled", "filled_quantity": 4, "average_price": "131.9"}
    await stack.publish("orders.reported", report | {"order_id": order["order_id"]})
    deposit = {"id": "x1", "account": "default", "type": "deposit", "amount": 5}
    await stack.publish("account.activity", deposit)
    await stack.publish("account.snapshot", {"account": "paper", "positions": {}})
    await stack.publish("control.halt", {"halted": True, "scope": {"symbol": "AAPL"}})
    await until(lambda: {subject for subject, *_ in heard} == public)
    await stack.until_none("outbox")

    for subject, body, headers in heard:
        described = channels[subject]["messages"].values()
        assert sum(fits(message, body, headers) for message in described) == 1, (subject, body)
    assert (await stack.get("/dead-letters"))["items"] == []
    assert not fits(channels["signals.in"]["messages"]["Signal"], signal(dryrun=True), {})
    assert not fits(channels["approved_actions"]["messages"]["ApprovedAction"], order, {})

    assert set(channels) == set(Subject)
    streams = {each.config.subjects[0]: each.config.name for each in await stack.js.streams_info()}
    assert {name: channel["x-stream"] for name, channel in channels.items()} == streams
    assert all(
        channels[name]["tags"] == [{"name": "internal"}] for name in channels.keys() - public
    )
    assert {
        (operation["x-nats-user"], operation["channel"]["$ref"].rpartition("/")[2])
        for operation in operations
        if operation["action"] == "receive"
    } == {(user, name) for user in ROLES for name in ROLES[user].publish if name in channels}
