"""A burst of one-order signals, for an account with thousands of holdings and for a small one."""

import statistics
import time

from benchmarks.speed import pacing
from benchmarks.speed.ground import Ground
from benchmarks.speed.ours.stack import open_desk
from benchmarks.speed.stalls import account
from benchmarks.speed.stalls.ratio import Ratio

_MANY, _FEW = 5000, 50
_SIGNALS = 100
_LEAST_BURSTS = 3


async def measure(ground: Ground) -> list[Ratio]:
    return [
        Ratio(
            name=f"{_SIGNALS} signals at {_MANY:,} holdings, against {_FEW}",
            unit="ms",
            loaded=await _burst_ms(ground, _MANY),
            usual=await _burst_ms(ground, _FEW),
            most_times=3,
        )
    ]


async def _burst_ms(ground: Ground, holdings: int) -> float:
    """The mean over a window, so that the account's valuations are on the clock."""
    with account.changed(ground, holdings):
        async with open_desk(ground) as stack:
            await pacing.warm_up(stack, "auto")
            times: list[float] = []
            while sum(times) < ground.seconds or len(times) < _LEAST_BURSTS:
                start = time.perf_counter()
                await pacing.flat_out(stack, "auto", _SIGNALS, lambda started: started < _SIGNALS)
                times.append(time.perf_counter() - start)
    return 1000 * statistics.mean(times)
