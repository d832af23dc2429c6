import asyncio
import time

from ordergate_runtime.concurrency.pacing import paced, yield_to_halts


async def test_long_loops_take_turns_and_let_short_work_by():
    done = []

    async def long(name):
        async for _ in paced(range(30)):
            time.sleep(0.004)
            done.append(name)

    async def short():
        for _ in range(5):
            await yield_to_halts()
            await asyncio.sleep(0)
        done.append("short")

    await asyncio.gather(long("a"), long("b"), short())

    assert set(done[:25]) == {"a", "b", "short"}
