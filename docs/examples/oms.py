"""Checks each order, pretends to fill it, reports, and keeps Ordergate's book in step with its own.

Usage: python oms.py CONNECTION_JSON
"""

import asyncio
import json
import sys
from collections import Counter
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path

import nats
from nats.js.errors import ServiceUnavailableError

from ordergate.client import AsyncClient, BadSignature, verify_order

reports = {}  # by order id; a real OMS keeps these in its database
positions = Counter()  # of the account that it serves
ACCOUNT = "default"


def execute(order):
    if datetime.now(UTC) > datetime.fromisoformat(order["expires_at"]):
        return {"status": "expired"}
    print(order["side"], order["quantity"], order["symbol"], flush=True)
    if order["account"] == ACCOUNT:
        positions[order["symbol"]] += Decimal(order["quantity"]) * (
            1 if order["side"] == "buy" else -1
        )
    return {
        "status": "filled",
        "filled_quantity": order["quantity"],
        "average_price": order["reference_price"],
    }


async def report(js, order_id, outcome):
    reports[order_id] = {"order_id": order_id} | outcome
    await js.publish("orders.reported", json.dumps(reports[order_id]).encode())


async def messages(js, stream):
    subscription = await js.pull_subscribe_bind("oms", stream=stream)
    while True:
        try:
            yield (await subscription.fetch(1))[0]
        except TimeoutError:
            continue
        except ServiceUnavailableError:  # NATS is starting, or the stream is being made again
            await asyncio.sleep(1)


async def take_orders(js, gate):
    async for message in messages(js, "ORDERS"):
        keys = await gate.public_keys()  # safer still: a list that you pin in your own settings
        try:
            order = verify_order(message.data, message.headers, keys)
        except BadSignature as error:
            print("refused:", error.detail, file=sys.stderr)
            await message.term()
            continue
        order_id = order["order_id"]  # it can be delivered twice, or after its cancel
        await report(js, order_id, reports.get(order_id) or execute(order))
        await message.ack()


async def take_cancels(js):
    """A request can name an order that has ended, one that is yet to come, or a stop."""
    async for message in messages(js, "CANCELS"):
        order_id = json.loads(message.data)["order_id"]
        await report(js, order_id, reports.get(order_id) or {"status": "cancelled"})
        await message.ack()


async def send_book(js):
    """Whatever else happens to the account is activity. A snapshot lets Ordergate check it all."""
    while True:
        # Its id is the same all day, so it is booked once.
        fee = {"id": f"custody-{datetime.now(UTC).date()}", "type": "fee", "amount": "1.50"}
        await js.publish("account.activity", json.dumps(fee | {"account": ACCOUNT}).encode())
        held = {symbol: str(quantity) for symbol, quantity in positions.items()}
        snapshot = {"account": ACCOUNT, "positions": held}
        await js.publish("account.snapshot", json.dumps(snapshot).encode())
        await asyncio.sleep(30)


async def main(connection):
    gate = AsyncClient(connection["api_url"], connection["tokens"]["viewer"])
    login = connection["nats_users"]["oms"]
    client = await nats.connect(connection["nats_url"], **login, inbox_prefix="_INBOX_oms")
    js = client.jetstream()
    # A real OMS knows its positions from its broker. This one has none, so it starts from ours.
    positions.update({p.symbol: p.quantity for p in (await gate.portfolio(ACCOUNT)).positions})
    await asyncio.gather(take_orders(js, gate), take_cancels(js), send_book(js))


asyncio.run(main(json.loads(Path(sys.argv[1]).read_text())))
