"""How long one agent's order waits while another agent has a backlog."""

import asyncio
import statistics
import time
from collections.abc import Sequence

import yaml

from benchmarks.speed import pacing
from benchmarks.speed.failure import Failed
from benchmarks.speed.ground import Ground
from benchmarks.speed.ours.stack import open_desk
from benchmarks.speed.stalls.ratio import Ratio
from benchmarks.speed.work import ACCOUNT, Json
from ordergate_runtime.config.agent_versions import publish

_RUNS_AT_REST = 20
_PAUSE_SECONDS = 0.1
_LONGEST_WAIT_MS = 1000


def add_agent(ground: Ground, name: str, llm: Json) -> None:
    definition = {"guardrails": ACCOUNT["guardrails"], "llm": llm}
    (file := ground.home / f"{name}.yaml").write_text(yaml.safe_dump(definition))
    publish(ground.home / "config", name, file, message="For the benchmark", author="bench")


async def wait_behind(ground: Ground, name: str, backlog: Sequence[Json]) -> Ratio:
    """The worst wait, from when the bus has the whole backlog until the window or it ends."""
    ended = (
        f"SELECT count(*) FROM runs WHERE agent = '{backlog[0]['agent']}' AND status <> 'running'"
    )
    async with open_desk(ground) as stack:
        await pacing.warm_up(stack, "auto")
        at_rest = await pacing.one_by_one(stack, _RUNS_AT_REST)
        await asyncio.gather(*map(stack.send, backlog))
        waits: list[float] = []
        end = time.perf_counter() + ground.seconds
        while time.perf_counter() < end and await stack.value(ended) < len(backlog):
            waits.append(await pacing.timed(stack, stack.next_signal("auto")))
            await asyncio.sleep(_PAUSE_SECONDS)
        if not waits:
            raise Failed(f"{name}: the backlog was gone before anything could wait behind it")
    return Ratio(
        name=f"Wait behind {name}",
        unit="ms",
        loaded=1000 * max(waits),
        usual=1000 * statistics.median(at_rest),
        under=_LONGEST_WAIT_MS,
    )
