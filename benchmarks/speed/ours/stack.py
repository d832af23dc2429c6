"""Ordergate as a contender: a feed publishes, an approver decides, and the OMS gets the order."""

import asyncio
import json
import os
import secrets
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from typing import Any, NoReturn

import nats
from nats.aio.client import Client
from psycopg import AsyncConnection

from benchmarks.speed.failure import Failed, until
from benchmarks.speed.ground import Ground
from benchmarks.speed.meter import Meter
from benchmarks.speed.ours.door import Door
from benchmarks.speed.ours.fleet import LAYOUT, Fleet, Layout, serving
from benchmarks.speed.ours.oms import Oms
from benchmarks.speed.pacing import Contender
from benchmarks.speed.work import Json
from ordergate.stack.process import claim_port
from ordergate_runtime.observability.replicas import HEARTBEAT_SUBJECT

OUTSTANDING = 128
_APPROVER_PAUSE_SECONDS = 0.02
_TROUBLE = """
    SELECT format('the run of %s is %s: %s', signal_id, status, detail) FROM runs
    WHERE status IN ('blocked', 'rejected', 'cancelled', 'expired', 'failed')
      AND reason <> 'kill_switch_activated'
    UNION ALL SELECT format('a message on %s was refused: %s', subject, cause) FROM dead_letters
    LIMIT 1"""
_ALL_SEALED = """
    SELECT first_seq + length(digests) / 32 > (SELECT max(seq) FROM events)
    FROM seals ORDER BY first_seq DESC LIMIT 1"""


@dataclass
class Stack(Contender):
    fleet: Fleet
    meter: Meter
    postgres_url: str
    database: AsyncConnection
    insider: Client  # with the services' rights, to read counters and beats
    feed: Client
    oms: Oms
    door: Door
    admin_token: str
    approver_token: str = ""
    _held: int = 0
    _some_held: asyncio.Event = field(default_factory=asyncio.Event)

    def __post_init__(self) -> None:
        super().__init__()

    async def run(self, signal: Json) -> None:
        asks = any(action["requires_approval"] for action in signal.get("proposed_actions", ()))
        awaited = self.oms.awaited[signal["id"]] = asyncio.get_running_loop().create_future()
        if asks:
            self._held += 1
            self._some_held.set()
        try:
            await self.send(signal)
            order = await awaited
        finally:
            del self.oms.awaited[signal["id"]]
            self._held -= asks
            if not self._held:
                self._some_held.clear()
        if bool(order["approved_by"]) != asks:
            raise Failed(f"{signal['id']} made the wrong order: {order}")

    async def send(self, signal: Json) -> None:
        await self.feed.jetstream().publish("signals.in", json.dumps(signal).encode(), timeout=30)

    async def finish(self) -> None:
        await self.oms.client.flush()
        await self.emptied("REPORTS")

    async def emptied(self, stream: str) -> None:
        async def is_empty() -> bool:
            return not (await self.insider.jetstream().stream_info(stream)).state.messages

        await until(is_empty, f"the stream {stream} to empty")

    async def sealed(self) -> None:
        await until(lambda: self.value(_ALL_SEALED), "every event to be sealed", every=0.1)

    async def value(self, sql: str) -> Any:
        row = await (await self.database.execute(sql)).fetchone()
        return row and row[0]

    async def approve(self) -> NoReturn:
        """Until the orders are out, as a request opens again if its position has shrunk."""
        while True:
            await self._some_held.wait()
            listing = await self.door.call(self.approver_token, "GET", "/approvals?limit=500")
            async with asyncio.TaskGroup() as group:
                for request in listing["items"]:
                    path = f"/approvals/{request['id']}/decision"
                    decision = {"outcome": "approve", "fingerprint": request["fingerprint"]}
                    group.create_task(self.door.call(self.approver_token, "POST", path, decision))
            if not listing["items"]:
                await asyncio.sleep(_APPROVER_PAUSE_SECONDS)

    async def watch(self) -> NoReturn:
        while True:
            await asyncio.sleep(1)
            self.fleet.check()
            if trouble := await self.value(_TROUBLE):
                raise Failed(trouble)


@asynccontextmanager
async def open_desk(ground: Ground, layout: Layout = LAYOUT) -> AsyncIterator[Stack]:
    """On an empty database and empty streams. Anything amiss ends the block with Failed."""
    servers = ground.servers
    async with AsyncExitStack() as exits:

        async def connect(url: str, **options: Any) -> Client:
            client = await nats.connect(url, allow_reconnect=False, **options)
            exits.push_async_callback(client.close)
            return client

        url = await exits.enter_async_context(ground.fresh_database())
        insider = await connect(servers.services_nats_url)
        for stream in await insider.jetstream().streams_info():
            await insider.jetstream().delete_stream(str(stream.config.name))
        feed, oms = [
            await connect(
                servers.nats_url, inbox_prefix=f"_INBOX_{role}", **servers.nats_users[role]
            )
            for role in ("feed", "oms")
        ]
        exits.callback((door := Door(claim_port(0))).close)
        token = f"og_{secrets.token_urlsafe(32)}"
        settings = {"postgres_url": url, "port": door.port, "admin_token": token}
        fleet = exits.enter_context(serving(ground, layout, settings))
        await _started(fleet, insider)
        pids = {name: process.pid for name, process in fleet.processes.items()}
        pids |= {"postgres": servers.postgres.pid, "nats": servers.nats.pid, "load": os.getpid()}
        database = await AsyncConnection.connect(url, autocommit=True)
        exits.push_async_callback(database.close)
        stack = Stack(fleet, Meter(pids), url, database, insider, feed, Oms(oms), door, token)
        approver = {"name": "approver", "role": "approver"}
        stack.approver_token = (await door.call(token, "POST", "/users", approver))["token"]
        async with asyncio.TaskGroup() as group:
            tasks = [
                group.create_task(job()) for job in (stack.oms.run, stack.approve, stack.watch)
            ]
            yield stack
            await _nothing_unread(stack)
            for task in tasks:
                task.cancel()


async def _started(fleet: Fleet, insider: Client) -> None:
    beats = await insider.subscribe(HEARTBEAT_SUBJECT)
    replicas = set()

    async def all_beat() -> bool:
        fleet.check()
        while beats.pending_msgs:
            replicas.add(json.loads((await beats.next_msg()).data)["id"])
        return len(replicas) == len(fleet.processes)

    await until(all_beat, "the services to start", every=0.1)
    await beats.unsubscribe()


async def _nothing_unread(stack: Stack) -> None:
    """A second order for a signal could be the very last message."""

    async def all_read() -> bool:
        orders = await stack.insider.jetstream().stream_info("ORDERS")
        return orders.state.last_seq == len(stack.oms.places)

    await until(all_read, "the OMS to have read every order")
