"""The connection that orders are published on. Once it has broken, it is never used again.

A client that reconnects then sends what it had not yet written. An order could so land in a new
stream, which cannot know it for a repeat.
"""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from faststream.nats import NatsBroker
from nats.aio.client import Client

from ordergate_runtime.bus.connecting import Access
from ordergate_runtime.bus.streams import orders_stream_id
from ordergate_runtime.lifecycle.transient_errors import RETRYABLE

_TIMEOUT_SECONDS = 2
_TRUSTED_SECONDS = 0.5


class OrderPublisher:
    def __init__(
        self,
        access: Access,
        main: Callable[[], Client],
        on_error: Callable[[Exception], Awaitable[None]],
    ) -> None:
        self._access = access
        self._main = main
        self._on_error = on_error
        self.broker: NatsBroker | None = None
        self._stream_id = ""
        self._read_at = 0.0

    async def open(self, *, afresh: bool) -> str:
        """Make sure of a connection, and give the id of the streams that it leads to.

        An order that is noted under an id that has just changed is not tried again, which is safe.
        Only a repeat needs the id `afresh`.
        """
        if not self.broker or not self.broker.connection.is_connected:
            await self.close()
            broker = self._access.broker(
                self._urls(), dont_randomize=True, allow_reconnect=False, error_cb=self._on_error
            )
            async with asyncio.timeout(_TIMEOUT_SECONDS):
                await broker.connect()
            self.broker, self._read_at = broker, 0
        if afresh or time.monotonic() > self._read_at + _TRUSTED_SECONDS:
            js = self.broker.connection.jetstream(timeout=_TIMEOUT_SECONDS)
            try:
                self._stream_id, self._read_at = await orders_stream_id(js), time.monotonic()
            except TimeoutError:
                await self.close()  # another server of a cluster may answer
                raise
        return self._stream_id

    async def close(self) -> None:
        broker, self.broker = self.broker, None
        if broker:
            with suppress(*RETRYABLE):
                async with asyncio.timeout(_TIMEOUT_SECONDS):
                    await broker.connection.close()

    def _urls(self) -> list[str]:
        """Those that were named come first. The rest of a cluster serves once they are all down."""
        named = self._access.urls
        others = [self._access.url_at(each.netloc) for each in self._main().discovered_servers]
        return [*random.sample(named, len(named)), *random.sample(others, len(others))]
