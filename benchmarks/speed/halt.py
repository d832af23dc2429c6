"""From sending a halt, under full load, until it has answered and every replica has heard it."""

import asyncio
import json
import math
import random
import time

from nats.aio.msg import Msg

from benchmarks.speed import pacing
from benchmarks.speed.failure import until
from benchmarks.speed.figures import spread
from benchmarks.speed.ground import Ground
from benchmarks.speed.ours.stack import OUTSTANDING, Stack, open_desk
from benchmarks.speed.work import Json
from ordergate_contracts.messages.halts import ControlState
from ordergate_contracts.services import SERVICES
from ordergate_runtime.observability.replicas import HEARTBEAT_SUBJECT

_HALTS_PER_SECOND = 10  # of the window
_LOADED_SECONDS = (0.1, 0.3)  # from the first order until the halt


class _Beats:
    def __init__(self, replicas: int) -> None:
        self._replicas = replicas
        self.first: dict[str, dict[str, float]] = {}  # by the version heard, then by replica

    async def on_beat(self, message: Msg) -> None:
        now, beat = time.perf_counter(), json.loads(message.data)
        self.first.setdefault(beat["heard"], {}).setdefault(beat["id"], now)

    async def heard_by_all(self, state: Json) -> float:
        version = ControlState.model_validate(state).version()

        async def have_heard() -> bool:
            return len(self.first.get(version, ())) == self._replicas

        await until(have_heard, "every replica to hear of a halt or a resume")
        return max(self.first[version].values())

    async def beyond(self, known: set[str]) -> None:
        async def have_moved() -> bool:
            fresh = (each for version, each in self.first.items() if version not in known)
            return any(len(each) == self._replicas for each in fresh)

        await until(have_moved, "every replica to hear of a halt")


async def measure(ground: Ground) -> Json:
    async with open_desk(ground, [(service,) for service in SERVICES]) as stack:
        beats, waits = _Beats(len(SERVICES)), random.Random(7)
        await stack.insider.subscribe(HEARTBEAT_SUBJECT, cb=beats.on_beat)
        await pacing.warm_up(stack, "auto")
        halts = [
            await _halt_once(stack, beats, waits.uniform(*_LOADED_SECONDS))
            for _ in range(math.ceil(ground.seconds * _HALTS_PER_SECOND))
        ]
    answered, heard, stopped = zip(*halts, strict=True)
    return spread(heard) | {
        "answered": spread(answered),
        "replicas": len(SERVICES),
        "runs_stopped_per_halt": sum(stopped) / len(stopped),
    }


async def _halt_once(stack: Stack, beats: _Beats, wait_seconds: float) -> tuple[float, float, int]:
    before = len(stack.oms.places)

    async def orders_flow() -> bool:
        return len(stack.oms.places) > before

    async with asyncio.TaskGroup() as group:
        load = group.create_task(pacing.flat_out(stack, "auto", OUTSTANDING, lambda _: True))
        await until(orders_flow, "orders to flow")
        await asyncio.sleep(wait_seconds)
        start = time.perf_counter()
        answer = await stack.door.call(stack.approver_token, "POST", "/control/halt")
        answered = time.perf_counter()
        # The version is asked for only now, so that the asking delays nobody's hearing.
        await beats.beyond({ControlState(halted=False, halts=[]).version()})
        status = await stack.door.call(stack.approver_token, "GET", "/control/status")
        heard = await beats.heard_by_all(status)
        load.cancel()
    for stream in ("SIGNALS", "SCREENED", "REPORTS"):
        await stack.emptied(stream)
    beats.first.clear()
    await beats.heard_by_all(await stack.door.call(stack.admin_token, "POST", "/control/resume"))
    beats.first.clear()
    return answered - start, max(answered, heard) - start, answer["stopped_runs"]
