"""Keeps the results of slow calls for a few seconds."""

import time
from collections.abc import Awaitable, Callable, Hashable
from typing import Generic, TypeVar

T = TypeVar("T")


class ExpiringCache(Generic[T]):
    """When it is full, the oldest result goes. A failure is not kept."""

    def __init__(self, seconds: float, max_size: int) -> None:
        self._seconds, self._max_size = seconds, max_size
        self._entries: dict[Hashable, tuple[float, T]] = {}

    async def get(self, key: Hashable, fetch: Callable[[], Awaitable[T]]) -> T:
        asked_at = time.monotonic()
        if (entry := self._entries.get(key)) and asked_at < entry[0]:
            return entry[1]
        result = await fetch()
        self._entries.pop(key, None)
        self._entries[key] = asked_at + self._seconds, result
        if len(self._entries) > self._max_size:
            del self._entries[next(iter(self._entries))]
        return result
