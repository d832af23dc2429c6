"""Runs a second, and the time from signal to order. The contenders take turns."""

import asyncio
import json
import sys
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any

from benchmarks.speed import pacing
from benchmarks.speed.failure import Failed
from benchmarks.speed.figures import rate, spread
from benchmarks.speed.ground import Ground, bare_environment
from benchmarks.speed.ours.stack import OUTSTANDING, open_desk
from benchmarks.speed.work import CHECKOUT, MODES, Json

# Takes `prepare`, `window` or `one_by_one`, and that step's arguments.
Entrant = Callable[..., Awaitable[Any]]

_SAMPLES_PER_SECOND = 60  # of the window
_SAMPLES_IN_A_TURN = 20


async def measure(ground: Ground, names: Sequence[str], parts: Sequence[str]) -> Json:
    figures: Json = {part: {name: {} for name in names} for part in parts}
    async with AsyncExitStack() as exits:
        entrants = {}
        for name in names:
            entering = _ours(ground) if name == "ordergate" else _rival(ground, name)
            entrants[name] = await exits.enter_async_context(entering)
        if "latency" in parts:
            times: dict[str, list[float]] = defaultdict(list)
            samples = ground.seconds * _SAMPLES_PER_SECOND
            for name, count in pacing.turns(names, samples, _SAMPLES_IN_A_TURN):
                times[name] += await entrants[name]("one_by_one", round(count))
            figures["latency"] = {name: spread(times[name]) for name in names}
        for mode in MODES if "throughput" in parts else ():
            for name in names:
                await entrants[name]("prepare", mode)
            windows = defaultdict(list)
            for name, seconds in pacing.turns(names, ground.seconds, pacing.TURN_SECONDS):
                windows[name].append(await entrants[name]("window", mode, seconds))
            for name in names:
                figures["throughput"][name][mode] = rate(windows[name])
    return figures


@asynccontextmanager
async def _ours(ground: Ground) -> AsyncIterator[Entrant]:
    async with open_desk(ground) as stack:
        await pacing.warm_up(stack, "auto")

        async def do(step: str, *arguments: Any) -> Any:
            if step == "prepare":
                return await pacing.warm_up(stack, *arguments)
            if step == "one_by_one":
                done: Any = await pacing.one_by_one(stack, *arguments)
            else:
                mode, seconds = arguments
                done = await pacing.window(stack, mode, OUTSTANDING, seconds, stack.meter)
            await stack.sealed()  # or the next contender would share the cores with that
            return done

        yield do


@asynccontextmanager
async def _rival(ground: Ground, name: str) -> AsyncIterator[Entrant]:
    log = ground.home / "logs" / f"{name}.log"
    async with ground.fresh_database(name) as url:
        with log.open("wb") as errors:
            process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-m", "benchmarks.speed.rivals"),
                cwd=CHECKOUT,
                env=bare_environment(),
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                stderr=errors,
                start_new_session=True,
            )

        async def do(*step: Any) -> Any:
            assert process.stdin
            assert process.stdout
            process.stdin.write(json.dumps(step).encode() + b"\n")
            if not (answer := await process.stdout.readline()):
                raise Failed(f"{name} stopped:\n{log.read_text(errors='replace')[-3000:]}")
            return json.loads(answer)

        try:
            await do(name, str(ground.home), url, ground.servers.postgres.pid, ground.seconds)
            yield do
            await do("check")
        finally:
            if process.returncode is None:
                process.kill()
                await process.wait()
