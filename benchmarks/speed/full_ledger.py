"""The automatic rate on a full ledger and on an empty one, in turns, and the memory in use."""

import asyncio
import time
from collections import defaultdict

from benchmarks.speed import pacing
from benchmarks.speed.failure import until
from benchmarks.speed.figures import rate
from benchmarks.speed.ground import Ground, prepared
from benchmarks.speed.ours.cloning import clone
from benchmarks.speed.ours.stack import OUTSTANDING, Stack, open_desk
from benchmarks.speed.work import Json

_FINISHED, _PENDING = 100_000, 10_000
_REALLY_HELD = 20
_COUNT_PENDING = "SELECT count(*) FROM approvals WHERE status = 'pending'"
_COUNT_FINISHED = "SELECT count(*) FROM runs WHERE status = 'completed'"
_ROWS = "SELECT json_object_agg(relname, n_live_tup) FROM pg_stat_user_tables WHERE n_live_tup > 99"
_QUIET_CORES = 0.15
_LONGEST_LULL_SECONDS = 60


async def measure(ground: Ground) -> Json:
    async with open_desk(ground) as stack:
        await pacing.warm_up(stack, "auto")
        await pacing.window(stack, "auto", OUTSTANDING, pacing.TURN_SECONDS, stack.meter)
        at_start = _resident_mb(stack)
        await _hold_some(stack)
        await stack.sealed()
        await clone(stack.postgres_url, _FINISHED, _PENDING - _REALLY_HELD)
        await stack.sealed()
        stored = {
            "finished_runs": await stack.value(_COUNT_FINISHED),
            "pending_approvals": await stack.value(_COUNT_PENDING),
            "database_mb": await stack.value("SELECT pg_database_size(current_database())") / 2**20,
            "cores_busy_at_rest": await lull(stack),
            "rows": await stack.value(_ROWS),
        }
        with prepared(ground.seconds) as second:
            async with open_desk(second) as empty:
                rates = await rates_in_turns({"empty": empty, "full": stack}, ground.seconds)
        return stored | rates | {"resident_mb": {"start": at_start, "end": _resident_mb(stack)}}


async def rates_in_turns(desks: dict[str, Stack], seconds: float) -> Json:
    windows = defaultdict(list)
    for stack in desks.values():
        await pacing.warm_up(stack, "auto")
    for name, length in pacing.turns(list(desks), seconds, pacing.TURN_SECONDS / 2):
        stack = desks[name]
        windows[name].append(await pacing.window(stack, "auto", OUTSTANDING, length, stack.meter))
    return {name: rate(each) for name, each in windows.items()}


def _resident_mb(stack: Stack) -> dict[str, float]:
    resident = stack.meter.resident_mb()
    return {name: resident[name] for name in stack.fleet.processes}


async def _hold_some(stack: Stack) -> None:
    async def are_held() -> bool:
        return bool(await stack.value(_COUNT_PENDING) == _REALLY_HELD)

    for _ in range(_REALLY_HELD):
        await stack.send(stack.next_signal("approval"))
    await until(are_held, "requests for approval", every=0.1)


async def lull(stack: Stack) -> float:
    """Lets any duty finish with the copies. Work that never ends is a full ledger's own cost."""
    deadline = time.monotonic() + _LONGEST_LULL_SECONDS
    while True:
        before = stack.meter.cpu_seconds()
        await asyncio.sleep(3)
        cores = sum(stack.meter.cpu_seconds_since(before).values()) / 3
        if cores < _QUIET_CORES or time.monotonic() > deadline:
            return cores
