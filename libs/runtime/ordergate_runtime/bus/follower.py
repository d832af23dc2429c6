"""Reads a whole stream, in order, for a subject that every replica must receive."""

import asyncio
import time
from contextlib import suppress
from datetime import UTC, datetime

from nats.aio.msg import Msg
from nats.aio.subscription import Subscription
from nats.js.api import AckPolicy, ConsumerConfig, DeliverPolicy

from ordergate_contracts.errors import BadInput
from ordergate_contracts.subjects import Subject
from ordergate_runtime.bus.bad_messages import BadMessages
from ordergate_runtime.bus.client import Bus, Handler
from ordergate_runtime.bus.delivery import Delivery
from ordergate_runtime.bus.pulling import is_expiry, is_stored, pull
from ordergate_runtime.bus.streams import STREAMS
from ordergate_runtime.lifecycle.transient_errors import RETRYABLE

_MAX_BATCH = 500
_TURN_SECONDS = 0.01
_PULL_SECONDS = 1
# A pull outlasts the next one's start, as the server can end one silently.
_OVERLAP_SECONDS = 0.5


class Follower:
    """Keeps its own position, so after any fault it goes on from the first message not handled."""

    def __init__(self, bus: Bus, subject: Subject, handler: Handler) -> None:
        self._bus = bus
        self._subject = subject
        self._handler = handler
        self._stream_created: datetime | None = None
        self._handled = 0  # the stream's sequence
        self._read_up_to: datetime | None = None
        self._delivered = 0  # the consumer's
        self._waiting = 0
        self._stream = STREAMS[subject].name
        self._consumer = ""
        self._inbox: _Inbox | None = None
        self.refusals = BadMessages(bus)

    async def catch_up(self) -> None:
        """Return once everything that the stream held has been handled."""
        await self._open()
        goal = self._waiting
        while self._waiting and self._delivered < goal:
            await self.run_once(min(self._waiting, _MAX_BATCH))

    async def run_once(self, count: int = _MAX_BATCH) -> int:
        try:
            if not await self._read(self._inbox or await self._open(), count):
                await self._close()
            # Behind the stream, the time is that of the last message read.
            if now := self._read_up_to if self._waiting else datetime.now(UTC):
                await self.refusals.end_period(now)
        except Exception:
            await self._close()
            raise
        return 1

    async def _read(self, inbox: "_Inbox", count: int) -> bool:
        """Handle what one pull brings. False means that a delivery may have been lost."""
        ends_at, seconds = time.monotonic() + _PULL_SECONDS, _PULL_SECONDS + _OVERLAP_SECONDS
        reply_to = inbox.subscription.subject
        await pull(self._bus.client, self._stream, self._consumer, reply_to, count, seconds)
        turn_ends_at = 0.0
        for _ in range(count):
            if time.monotonic() > turn_ends_at:
                await asyncio.sleep(0)
                turn_ends_at = time.monotonic() + _TURN_SECONDS
            if not (message := await inbox.next_stored(ends_at)):
                about = await self._bus.js.consumer_info(self._stream, self._consumer)
                sent = about.delivered.consumer_seq if about.delivered else 0
                self._waiting = (about.num_pending or 0) + max(sent - self._delivered, 0)
                received = inbox.messages.qsize() + inbox.subscription.pending_msgs
                return self._delivered <= sent <= self._delivered + received
            if message.metadata.sequence.consumer != self._delivered + 1:
                return False
            delivery = Delivery.of(self._subject, message)
            try:
                await self._handler(delivery)
            except BadInput as error:
                await self.refusals.add(delivery, str(error))
            self._handled, self._read_up_to = delivery.sequence, delivery.time
            self._delivered += 1
            self._waiting = message.metadata.num_pending
        return True

    async def _open(self) -> "_Inbox":
        client, js, stream = self._bus.client, self._bus.js, self._stream
        created = (await js.stream_info(stream)).created
        if created != self._stream_created:
            self._stream_created, self._handled = created, 0
        about = await js.add_consumer(
            stream,
            ConsumerConfig(
                deliver_policy=DeliverPolicy.BY_START_SEQUENCE,
                opt_start_seq=self._handled + 1,
                ack_policy=AckPolicy.NONE,
                inactive_threshold=30,
                mem_storage=True,
            ),
        )
        self._delivered, self._waiting = 0, about.num_pending or 0
        inbox = _Inbox()
        inbox.subscription = await client.subscribe(client.new_inbox(), cb=inbox.take)
        self._consumer, self._inbox = about.name, inbox
        return inbox

    async def _close(self) -> None:
        inbox, self._inbox = self._inbox, None
        if inbox:
            with suppress(*RETRYABLE):
                await inbox.subscription.unsubscribe()


class _Inbox:
    """The client's own `next_msg` takes several turns of the event loop for each message."""

    subscription: Subscription

    def __init__(self) -> None:
        self.messages: asyncio.Queue[Msg] = asyncio.Queue()

    async def take(self, message: Msg) -> None:
        self.messages.put_nowait(message)

    async def next_stored(self, ends_at: float) -> Msg | None:
        """None once it is empty at that time, or the server has refused the pull."""
        with suppress(TimeoutError):
            while True:
                if self.messages.empty():
                    async with asyncio.timeout(ends_at - time.monotonic()):
                        message = await self.messages.get()
                else:
                    message = self.messages.get_nowait()
                if is_stored(message):
                    return message
                if not is_expiry(message):
                    break
        return None
