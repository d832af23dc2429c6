"""Takes messages from a consumer, as many as there is room for.

The pull requests are our own. The client's `fetch` waits for a full batch, and takes any message
with a `Status` header for one from the server, so that one such fill or halt jams its consumer.
"""

import asyncio
import json
import time
from collections.abc import Awaitable, Callable, Hashable
from contextlib import suppress

from nats.aio.client import Client
from nats.aio.msg import Msg

from ordergate_runtime.bus.delivery import unpack
from ordergate_runtime.concurrency.fair_share import FairShare
from ordergate_runtime.concurrency.pacing import yield_to_halts
from ordergate_runtime.lifecycle.periodic_task import wait_until
from ordergate_runtime.lifecycle.transient_errors import RETRYABLE

PULL_SECONDS = 2
_PAUSE_SECONDS = 0.25
_EXTENSIONS_AT_ONCE = 200
# Enough for all that a stream of signals holds by default.
_AHEAD_BYTES = 128 * 1024 * 1024
_OVERHEAD_BYTES = 6 * 1024  # of a message and its task
# So many of the largest signals are within the 64 MiB that a server will queue for a client.
_MOST_AT_A_PULL = 200
_ORDINARY_BYTES = 2048
# While much is unread, work waits this long for the next message, as reading is far quicker.
_READING_SECONDS = 0.05


async def pull(
    client: Client, stream: str, consumer: str, inbox: str, count: int, seconds: float
) -> None:
    """Have up to `count` messages sent to `inbox` as they come, for that long."""
    request = json.dumps({"batch": count, "expires": int(seconds * 1e9)}).encode()
    await client.publish(f"$JS.API.CONSUMER.MSG.NEXT.{stream}.{consumer}", request, reply=inbox)


def is_stored(message: Msg) -> bool:
    """Any other message is the server's status for a pull."""
    return message.reply.startswith("$JS.ACK.")


def is_expiry(status: Msg) -> bool:
    return (status.headers or {}).get("Status") == "408"


def _nak(after_seconds: float) -> bytes:
    return b'-NAK {"delay": %d}' % (after_seconds * 1e9)


class Puller:
    """Works on each message from the moment that it comes, and keeps its ack window open."""

    def __init__(
        self,
        client: Client,
        stream: str,
        durable: str,
        capacity: int,
        handle: Callable[[Msg], Awaitable[float | None]],
    ) -> None:
        """`handle` gives None to acknowledge, or the seconds after which to be tried again."""
        self.inbox = client.new_inbox()
        self._client = client
        self._stream = stream
        self._durable = durable
        self._capacity = capacity
        self._handle = handle
        self._working: dict[asyncio.Task[None], str] = {}
        self._outstanding = 0  # of the last pull, the messages that have yet to come
        self._ends_at = 0.0
        self._changed = asyncio.Event()
        self._is_open = True

    async def run(self, ack_wait_seconds: float) -> None:
        extend_at = 0.0
        while True:
            self._changed.clear()
            now = time.monotonic()
            with suppress(*RETRYABLE):
                if now >= extend_at:
                    extend_at = now + ack_wait_seconds / 4
                    await self._extend_ack_windows()
                await self._pull_if_due(now)
            wake_at = min(extend_at, self._ends_at) if self._ends_at > now else extend_at
            await wait_until(self._changed, wake_at - now + 0.001)

    async def take(self, message: Msg) -> None:
        if not is_stored(message):
            if not is_expiry(message):
                self.pull_again(_PAUSE_SECONDS)
        elif self._is_open:
            self._begin(message)
            self._outstanding -= 1
            if self._outstanding <= 0:
                self._changed.set()
        else:
            await self._hand_back(message.reply)

    def pull_again(self, after_seconds: float = 0) -> None:
        self._ends_at = min(self._ends_at, time.monotonic() + after_seconds)
        self._changed.set()

    async def finish(self) -> None:
        """Take no more, and return when the rest has been handled."""
        self._is_open = False
        if self._working:
            await asyncio.wait(self._working)

    async def abandon(self) -> None:
        """Hand back what is unfinished, so that another replica need not wait for it."""
        self._is_open = False
        for task, reply in list(self._working.items()):
            task.cancel()
            await self._hand_back(reply)
        if self._working:
            await asyncio.wait(self._working, timeout=1)

    def _free(self) -> int:
        return self._capacity - len(self._working)

    async def _extend_ack_windows(self) -> None:
        for count, reply in enumerate(list(self._working.values()), 1):
            await self._client.publish(reply, b"+WPI")
            if count % _EXTENSIONS_AT_ONCE == 0:
                await asyncio.sleep(0)

    async def _pull_if_due(self, now: float) -> None:
        free = self._free()
        if self._is_open and free > 0 and (self._outstanding <= 0 or now >= self._ends_at):
            self._outstanding, self._ends_at = free, now + PULL_SECONDS
            await pull(self._client, self._stream, self._durable, self.inbox, free, PULL_SECONDS)

    def _begin(self, message: Msg) -> None:
        self._working[task := asyncio.create_task(self._work_on(message))] = message.reply
        task.add_done_callback(self._end)

    def _end(self, task: asyncio.Task[None]) -> None:
        del self._working[task]
        if self._outstanding <= 0 or time.monotonic() >= self._ends_at:
            self._changed.set()

    async def _work_on(self, message: Msg) -> None:
        await yield_to_halts()
        seconds = await self._handle(message)
        await self._acknowledge(message.reply, b"+ACK" if seconds is None else _nak(seconds))

    async def _hand_back(self, reply: str) -> None:
        """If we are stopping, not before our last pull has expired, or it would come back here."""
        seconds = (
            self._ends_at - time.monotonic() if self._outstanding > 0 and not self._is_open else 0
        )
        await self._acknowledge(reply, _nak(seconds) if seconds > 0 else b"-NAK")

    async def _acknowledge(self, reply: str, payload: bytes) -> None:
        with suppress(*RETRYABLE):  # the message will come again
            await self._client.publish(reply, payload)


class FairPuller(Puller):
    """Reads ahead of its work, so that one lane's backlog in the stream hides no other lane's."""

    def __init__(
        self,
        client: Client,
        stream: str,
        durable: str,
        capacity: int,
        handle: Callable[[Msg], Awaitable[float | None]],
        lane_of: Callable[[bytes], Hashable],
        is_internal: bool,
    ) -> None:
        super().__init__(client, stream, durable, capacity, handle)
        self._lane_of = lane_of
        self._is_internal = is_internal
        self._share = FairShare(capacity)
        self._held_bytes = 0
        self._interruptions = 0
        self._reading_until = 0.0

    async def take(self, message: Msg) -> None:
        if is_stored(message) and message.metadata.num_pending > _MOST_AT_A_PULL:
            self._reading_until = time.monotonic() + _READING_SECONDS
        await super().take(message)

    def pull_again(self, after_seconds: float = 0) -> None:
        # The stream may be a new one, where an old message's number is another's.
        self._interruptions += 1
        super().pull_again(after_seconds)

    def _free(self) -> int:
        return _MOST_AT_A_PULL if self._held_bytes < _AHEAD_BYTES else 0

    async def _work_on(self, message: Msg) -> None:
        body, interruptions = (
            unpack(message) if self._is_internal else message.data,
            self._interruptions,
        )
        self._held_bytes += (held := len(body) + _OVERHEAD_BYTES)
        try:
            async with self._share.slot(self._lane_of(body), max(len(body) / _ORDINARY_BYTES, 1)):
                while (seconds := self._reading_until - time.monotonic()) > 0:
                    await asyncio.sleep(seconds)
                if self._is_open and interruptions == self._interruptions:
                    await super()._work_on(message)
                else:
                    await self._hand_back(message.reply)
        finally:
            self._held_bytes -= held
