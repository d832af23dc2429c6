"""Drives any contender in the same way: flat out, or one run at a time."""

import asyncio
import itertools
import random
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence

from benchmarks.speed import work
from benchmarks.speed.failure import WAIT_SECONDS, Failed
from benchmarks.speed.meter import Meter
from benchmarks.speed.work import Json, Mode

_WARM_UP_RUNS = 100
TURN_SECONDS = 2
_PAUSES = random.Random(7)
_PAUSE_SECONDS = (0.015, 0.025)  # uneven, so that it falls into step with nobody's timer


class Contender(ABC):
    def __init__(self) -> None:
        self._numbers = itertools.count()

    @abstractmethod
    async def run(self, signal: Json) -> None:
        """Returns once the signal's order is out, having approved it if it asks for that."""

    @abstractmethod
    async def finish(self) -> None:
        """Returns once the work that the runs left behind is done."""

    def next_signal(self, mode: Mode) -> Json:
        return work.signal(next(self._numbers), mode)


async def timed(contender: Contender, signal: Json) -> float:
    start = time.perf_counter()
    try:
        async with asyncio.timeout(WAIT_SECONDS):
            await contender.run(signal)
    except TimeoutError:
        raise Failed(f"{signal['id']} made no order in {WAIT_SECONDS} s") from None
    return time.perf_counter() - start


async def flat_out(
    contender: Contender, mode: Mode, outstanding: int, go_on: Callable[[int], bool]
) -> int:
    """Starts a run whenever one ends, while `go_on(started)`. Gives how many there were."""
    started = 0

    async def send() -> None:
        nonlocal started
        while go_on(started):
            started += 1
            await timed(contender, contender.next_signal(mode))

    async with asyncio.TaskGroup() as group:
        for _ in range(outstanding):
            group.create_task(send())
    await contender.finish()
    return started


async def warm_up(contender: Contender, mode: Mode) -> None:
    await flat_out(contender, mode, 32, lambda started: started < _WARM_UP_RUNS)


async def window(
    contender: Contender, mode: Mode, outstanding: int, seconds: float, meter: Meter
) -> Json:
    """From idle to idle, so that all of each counted run's work is on the clock."""
    before, start = meter.cpu_seconds(), time.perf_counter()
    end = start + seconds
    runs = await flat_out(contender, mode, outstanding, lambda _: time.perf_counter() < end)
    elapsed, used = time.perf_counter() - start, meter.cpu_seconds_since(before)
    return {"runs": runs, "seconds": elapsed, "outstanding": outstanding, "cpu_seconds": used}


async def one_by_one(contender: Contender, count: int) -> list[float]:
    times = []
    for _ in range(count):
        await asyncio.sleep(_PAUSES.uniform(*_PAUSE_SECONDS))
        times.append(await timed(contender, contender.next_signal("auto")))
    await contender.finish()
    return times


def turns(names: Sequence[str], total: float, each: float) -> Iterator[tuple[str, float]]:
    """Short turns, back and forth, so that a machine whose speed drifts is the same for all."""
    rounds = max(round(total / each), 1)
    for number in range(rounds):
        for name in reversed(names) if number % 2 else names:
            yield name, total / rounds
