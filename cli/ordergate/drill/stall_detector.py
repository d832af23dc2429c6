"""Waiting. No wait in the drill has a limit of its own: they all end when nothing moves at all."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

# Longer than an order lives, so that the stack's slowest remedy has had its turn.
STALL_SECONDS = 150
_POLL_SECONDS = 0.04


async def until(holds: Callable[[], object]) -> None:
    while not holds():
        await asyncio.sleep(_POLL_SECONDS)


@asynccontextmanager
async def while_moving(progress: Callable[[], object]) -> AsyncIterator[None]:
    """Raises TimeoutError once `progress` has given the same answer for STALL_SECONDS."""

    async def watch(limit: asyncio.Timeout) -> None:
        seen, idle_seconds = progress(), 0
        # Counted in iterations, so that a laptop's sleep is not taken for a stall.
        while idle_seconds < STALL_SECONDS:
            await asyncio.sleep(1)
            before, seen = seen, progress()
            idle_seconds = idle_seconds + 1 if seen == before else 0
        limit.reschedule(0)

    async with asyncio.timeout(None) as limit:
        watching = asyncio.create_task(watch(limit))
        try:
            yield
        finally:
            watching.cancel()
