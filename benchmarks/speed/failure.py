"""How the benchmark gives up."""

import asyncio
from collections.abc import Awaitable, Callable

WAIT_SECONDS = 120


class Failed(Exception):
    """The work was not done as it should be, so no figure for it would mean anything."""


async def until(is_so: Callable[[], Awaitable[bool]], what: str, every: float = 0.005) -> None:
    try:
        async with asyncio.timeout(WAIT_SECONDS):
            while not await is_so():
                await asyncio.sleep(every)
    except TimeoutError:
        raise Failed(f"waited {WAIT_SECONDS} s for {what}") from None


def first_cause(error: BaseException) -> BaseException:
    return first_cause(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error
