"""Items that arrive while a batch is being handled form the next. At rest, nothing waits."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Hashable, Sequence
from contextvars import Context
from typing import Generic, TypeVar

from ordergate_runtime.concurrency.pacing import is_crowded
from ordergate_runtime.lifecycle.transient_errors import RETRYABLE

T = TypeVar("T")
R = TypeVar("R")
_Entry = tuple[T, asyncio.Future[R]]  # an item, and where its result goes

_MAX_BATCH = 32
_GATHER_SECONDS = 0.03


class Batches(Generic[T, R]):
    def __init__(
        self,
        handle: Callable[[list[T]], Awaitable[Sequence[R | Exception]]],
        key: Callable[[T], Hashable] | None = None,
        weight: Callable[[T], float] = lambda _: 1,
    ) -> None:
        """`handle` gives each item's result, in order. Items with one key never share a batch.

        An item's weight is how many ordinary ones it counts as.
        """
        self._weight = weight
        self._handle = handle
        self._key = key
        self._lanes: dict[Hashable, list[_Entry[T, R]]] = {}
        self._working: set[asyncio.Task[None]] = set()

    async def do(self, item: T, lane: Hashable = None) -> R:
        """Each lane has its own batches, and holds up no other."""
        if lane not in self._lanes:
            self._lanes[lane] = []
            # In a context of its own, as a batch is not a step of its first item's trace.
            task = asyncio.create_task(self._work(lane), context=Context())
            self._working.add(task)
            task.add_done_callback(self._working.discard)
        result: asyncio.Future[R] = asyncio.get_running_loop().create_future()
        self._lanes[lane].append((item, result))
        return await result

    async def _work(self, lane: Hashable) -> None:
        waiting = self._lanes[lane]
        try:
            while waiting:
                # Work that is ready may add to it, and a batch costs more than an item does.
                latest = time.monotonic() + _GATHER_SECONDS
                while is_crowded() and len(waiting) < _MAX_BATCH and time.monotonic() < latest:
                    await asyncio.sleep(0)
                if batch := self._next(waiting):
                    await self._attempt(batch)
        finally:
            del self._lanes[lane]

    def _next(self, waiting: list[_Entry[T, R]]) -> list[_Entry[T, R]]:
        batch: dict[Hashable, _Entry[T, R]] = {}
        later = []
        load = 0.0
        for item, result in waiting:
            key = self._key(item) if self._key else result
            if result.cancelled():
                continue
            if key in batch or load >= _MAX_BATCH:
                later.append((item, result))
            else:
                load += self._weight(item)
                batch[key] = (item, result)
        waiting[:] = later
        return list(batch.values())

    async def _attempt(self, batch: list[_Entry[T, R]]) -> None:
        outcomes: Sequence[R | Exception]
        try:
            outcomes = await self._handle([item for item, _ in batch])
        except Exception as error:
            if len(batch) > 1 and not isinstance(error, RETRYABLE):
                # One item that trips a bug must not take the others with it.
                for each in batch:
                    await self._attempt([each])
                return
            outcomes = [error] * len(batch)
        for (_, result), outcome in zip(batch, outcomes, strict=True):
            if result.done():
                continue
            if isinstance(outcome, Exception):
                result.set_exception(outcome)
            else:
                result.set_result(outcome)
