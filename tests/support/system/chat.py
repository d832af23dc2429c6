"""Conversations and price alerts, as a user makes them."""

import json
from contextlib import asynccontextmanager

from tests.support.stack import until
from tests.support.stand_ins.model_server import Call

BUY_50 = Call("create_paper_order", {"symbol": "AAPL", "side": "buy", "quantity": 50})


class Talk:
    def __init__(self, stack):
        self.stack = stack
        self.path = None

    async def send(self, message, **more):
        path = f"{self.path}/turns" if self.path else "/conversations"
        return await self.stack.post(path, {"message": message} | more)

    async def begin(self, message, **more):
        response = await self.send(message, **more)
        assert response.status_code == 202, response.text
        self.path = f"/conversations/{response.json()['conversation']}"
        return response.json()

    @asynccontextmanager
    async def stream(self, turn, http=None, **headers):
        async def events(response):
            fields = {}
            async for line in response.aiter_lines():
                if line:
                    fields |= [line.partition(": ")[::2]]
                elif "event" in fields:
                    yield fields["event"], json.loads(fields["data"]), fields.get("id")
                    fields = {}

        url, headers = (
            f"{self.path}/turns/{turn['id']}/stream",
            self.stack.headers("trader") | headers,
        )
        async with (http or self.stack.http).stream("GET", url, headers=headers) as response:
            assert response.headers["content-type"].startswith("text/event-stream")
            yield events(response)

    async def say(self, message):
        async with self.stream(await self.begin(message)) as events:
            return [data async for _, data, _ in events][-1]

    async def read(self):
        return await self.stack.get(self.path, "trader")

    async def decide(self, turn, outcome="confirm", **edits):
        path = f"/confirmations/{turn['cards'][0]['id']}/decision"
        response = await self.stack.post(path, {"outcome": outcome, "edits": edits})
        assert response.status_code == 200, response.text

    async def card_reaches(self, turn, state):
        async def check():
            (now,) = (each for each in (await self.read())["turns"] if each["id"] == turn["id"])
            return now["cards"][0]["fate"]["state"] == state and now["cards"][0]["fate"]

        return await until(check)


ABOVE = {"symbol": "AAPL", "condition": "above", "threshold": 130}
SIGNALLING = ABOVE | {"agent": "signal_analyzer"}


async def set_alert(ask, run=None, user="trader", **terms):
    card = await ask.card("create_alert", run or await ask.new_run(user), **terms)
    return (await ask.confirm(card, user))["result"]["alert_id"]
