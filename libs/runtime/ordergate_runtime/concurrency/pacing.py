"""Keeps each turn of the event loop short, so that a halt or a lock's holder never waits long."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterable
from dataclasses import dataclass, field
from typing import TypeVar
from weakref import WeakKeyDictionary

T = TypeVar("T")

_TURN_SECONDS = 0.003


@dataclass
class _Pace:
    turn_ends_at: float | None = None
    waiting: int = 0
    paused_until: float = 0
    long_loops: asyncio.Lock = field(default_factory=asyncio.Lock)

    def end_turn(self) -> None:
        self.turn_ends_at = None


_paces: WeakKeyDictionary[asyncio.AbstractEventLoop, _Pace] = WeakKeyDictionary()


async def yield_to_halts() -> None:
    """Before a stretch of work that many tasks may become ready for at once."""
    pace = _pace()
    while True:
        now = time.monotonic()
        if now < pace.paused_until:
            await asyncio.sleep(pace.paused_until - now)
        elif pace.turn_ends_at and now > pace.turn_ends_at:
            pace.waiting += 1
            try:
                await asyncio.sleep(0)
            finally:
                pace.waiting -= 1
        else:
            break
    if not pace.turn_ends_at:
        pace.turn_ends_at = time.monotonic() + _TURN_SECONDS
        asyncio.get_running_loop().call_soon(pace.end_turn)


async def paced(items: Iterable[T]) -> AsyncIterator[T]:
    """For a loop whose length is an account's. Such loops take turns, beside all other work.

    With `yield_to_halts` at each item, one would use up every turn until it was done.
    """
    await yield_to_halts()
    pace, until = _pace(), time.monotonic() + _TURN_SECONDS
    for item in items:
        if time.monotonic() > until:
            async with pace.long_loops:
                await asyncio.sleep(max(pace.paused_until - time.monotonic(), 0))
            until = time.monotonic() + _TURN_SECONDS
        yield item


def pause(seconds: float) -> None:
    """Whatever gives way waits that long. Transactions that are under way go on."""
    _pace().paused_until = time.monotonic() + seconds


def is_paused() -> bool:
    return time.monotonic() < _pace().paused_until


def is_crowded() -> bool:
    """Whether work is ready that has had to give way."""
    return _pace().waiting > 0


def _pace() -> _Pace:
    loop = asyncio.get_running_loop()
    return _paces.get(loop) or _paces.setdefault(loop, _Pace())
