"""Whether what has been published so far has been handled."""

import asyncio
import time
from collections.abc import Collection

from ordergate_contracts.subjects import Subject
from ordergate_runtime.bus.client import Bus
from ordergate_runtime.bus.streams import STREAMS
from ordergate_runtime.lifecycle.transient_errors import RETRYABLE

_PATIENCE_SECONDS = 3
_POLL_SECONDS = 0.05


async def catch_up(bus: Bus, queues: Collection[Subject]) -> bool:
    """Waits a little for the messages that are in these queues now. Says whether they have gone."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    try:
        for name in (STREAMS[subject].name for subject in queues):
            state = (await bus.js.stream_info(name)).state
            last = state.last_seq
            while state.messages and state.first_seq <= last:
                if time.monotonic() > deadline:
                    return False
                await asyncio.sleep(_POLL_SECONDS)
                state = (await bus.js.stream_info(name)).state
    except RETRYABLE:
        return False
    return True
