"""Shares a bounded amount of work in flight equally between lanes."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Hashable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

# However many lanes are busy, work of about the ordinary size is not oversize.
_LEAST_SHARE = 3


@dataclass(eq=False)
class _Job:
    weight: float
    admitted: asyncio.Future[None]


@dataclass
class _Lane:
    waiting: deque[_Job] = field(default_factory=deque)
    running: set[_Job] = field(default_factory=set)

    def load(self) -> float:
        return sum(job.weight for job in self.running)


class FairShare:
    """Each busy lane has an equal share of the slots, and starts its jobs in order.

    A job that is too heavy for a share runs beside the shares. The lanes take turns at that.
    """

    def __init__(self, slots: int) -> None:
        self._slots = slots
        self._lanes: dict[Hashable, _Lane] = {}  # the busy ones, in turn for an oversize job
        self._oversize: _Job | None = None

    @asynccontextmanager
    async def slot(self, key: Hashable, weight: float = 1) -> AsyncIterator[None]:
        """A job's weight is how many ordinary ones it counts as."""
        lane = self._lanes.setdefault(key, _Lane())
        lane.waiting.append(job := _Job(weight, asyncio.get_running_loop().create_future()))
        try:
            if len(lane.waiting) == 1:
                self._admit_from(key)
            await job.admitted
            yield
        finally:
            (lane.running if job in lane.running else lane.waiting).remove(job)
            if self._oversize is job:
                self._oversize = None
                self._lanes[key] = self._lanes.pop(key)
            if not lane.waiting and not lane.running:
                del self._lanes[key]
            for each in self._lanes:
                self._admit_from(each)

    def _admit_from(self, key: Hashable) -> None:
        lane, share = self._lanes[key], max(self._slots / len(self._lanes), _LEAST_SHARE)
        while lane.waiting and not (job := lane.waiting[0]).admitted.cancelled():
            if lane.load() + job.weight > share:
                if lane.running or self._oversize:
                    return
                self._oversize = job
            lane.running.add(lane.waiting.popleft())
            job.admitted.set_result(None)
