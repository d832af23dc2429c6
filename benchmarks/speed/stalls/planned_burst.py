"""Hundreds of signals to plan at once, for an account with thousands of holdings."""

import asyncio
import statistics
import time
from collections.abc import Coroutine
from typing import Any

import psutil

from benchmarks.speed import pacing
from benchmarks.speed.failure import until
from benchmarks.speed.ground import Ground
from benchmarks.speed.ours.stack import OUTSTANDING, Stack, open_desk
from benchmarks.speed.stalls import account
from benchmarks.speed.stalls.bystander import add_agent
from benchmarks.speed.stalls.ratio import Ratio

_HOLDINGS = 2000
_SIGNALS = 300
_HALTS = 5
_PLANNED = "SELECT count(*) FROM runs WHERE agent = 'planner' AND output IS NOT NULL"
_ENDED = "SELECT count(*) FROM runs WHERE agent = 'planner' AND status <> 'running'"


async def measure(ground: Ground) -> list[Ratio]:
    add_agent(ground, "planner", {"provider": "rules", "planner": "signal_analyzer"})
    with account.changed(ground, _HOLDINGS):
        async with open_desk(ground) as stack:
            await pacing.warm_up(stack, "auto")
            at_rest_mb, peak_mb = _resident_mb(stack), await _peak_mb(stack)
            ordinary, planning = [], []
            for turn in range(1, _HALTS + 1):
                flat_out = pacing.flat_out(stack, "auto", OUTSTANDING, lambda _: True)
                ordinary.append(await _halt_ms(stack, flat_out, "SELECT count(*) FROM orders"))
                planning.append(await _halt_ms(stack, _send(stack, turn), _PLANNED))
    load = f"{_SIGNALS} plans at {_HOLDINGS:,} holdings"
    return [
        Ratio(name=f"Memory for {load}", unit="MB", loaded=peak_mb, usual=at_rest_mb, under=600),
        Ratio(
            name=f"A halt during {load}",
            unit="ms",
            loaded=statistics.median(planning),
            usual=statistics.median(ordinary),
            most_times=2,
        ),
    ]


async def _send(stack: Stack, turn: int) -> None:
    # With no symbol, so that the planner has to look through the holdings.
    signal = {"agent": "planner", "input": "The market is calm, VIX 15"}
    await asyncio.gather(*(stack.send(signal | {"id": f"{turn}-{n}"}) for n in range(_SIGNALS)))


def _resident_mb(stack: Stack) -> float:
    processes = stack.fleet.processes.values()
    return sum(psutil.Process(each.pid).memory_info().rss for each in processes) / 1e6


async def _peak_mb(stack: Stack) -> float:
    readings = []

    async def have_ended() -> bool:
        readings.append(_resident_mb(stack))
        return bool(await stack.value(_ENDED) == _SIGNALS)

    await _send(stack, 0)
    await until(have_ended, "the plans to end")
    return max(readings)


async def _halt_ms(stack: Stack, load: Coroutine[Any, Any, object], progress: str) -> float:
    """Until it is answered. It is sent once the count of `progress` shows that the load is on."""
    before = await stack.value(progress)
    async with asyncio.TaskGroup() as group:
        loading = group.create_task(load)
        await until(lambda: stack.value(f"SELECT ({progress}) > {before}"), "the load to start")
        start = time.perf_counter()
        await stack.door.call(stack.approver_token, "POST", "/control/halt")
        seconds = time.perf_counter() - start
        loading.cancel()
    for stream in ("SIGNALS", "SCREENED", "REPORTS"):
        await stack.emptied(stream)
    await stack.door.call(stack.admin_token, "POST", "/control/resume")
    return 1000 * seconds
