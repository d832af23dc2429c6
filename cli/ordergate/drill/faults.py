"""The faults, and their order. Each has a round of the load, and counts only once it has fired."""

import asyncio
import math
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from random import Random

from ordergate.drill.broker import Broker
from ordergate.drill.evidence import Evidence, HaltSpan, Sent
from ordergate.drill.ingress import APPROVERS, Ingress
from ordergate.drill.load import Load, Run
from ordergate.drill.stall_detector import until
from ordergate.drill.workers.fleet import WORKERS, Fleet
from ordergate.drill.workers.points import MAIN_POINTS, OTHER_POINTS, REPEAT_POINTS, Traps
from ordergate.stack.process import Server
from ordergate.stack.servers import Servers
from ordergate_contracts.errors import BadInput

# These are laid in wait, and fire when the load comes to them.
_LAID = ("crash_at_point", "freeze_worker", "repeat_message", "drop_reply", "drop_request")
_STRUCK = ("kill_service", "kill_nats", "kill_postgres")
_RACES = ("race_reject", "race_expiry", "race_halt")
KINDS = (*_STRUCK, *_LAID, *_RACES)

_SIGNALS_IN_ONE_CYCLE = 400  # in which each kind fires; four times the load has two
_POINTS_PER_ROUND = 2
_RACERS = 2
_START_ATTEMPTS = 5
_EXPIRY_SECONDS = (3, 8, 25, 75)


class Faults:
    def __init__(
        self,
        seed: int,
        load: Load,
        doors: Ingress,
        fleet: Fleet,
        servers: Servers,
        broker: Broker,
        traps: Traps,
        evidence: Evidence,
        fired: Counter[str],
    ) -> None:
        self._chance = Random(f"{seed} faults")
        self._load = load
        self._doors = doors
        self._fleet = fleet
        self._servers = servers
        self._broker = broker
        self._traps = traps
        self._evidence = evidence
        self._fired = fired
        self._victims = self._dealt(WORKERS)
        self._freezes = self._dealt(MAIN_POINTS)
        self._crashes = self._dealt(MAIN_POINTS, OTHER_POINTS)

    async def run(self) -> None:
        """Returns once the whole load is on its way."""
        rounds: list[Callable[[int], Awaitable[None]]] = [
            self._kill_service,
            lambda batch: self._kill_server(batch, self._servers.nats, "kill_nats"),
            lambda batch: self._kill_server(batch, self._servers.postgres, "kill_postgres"),
            self._race_reject,
            self._race_expiry,
            self._race_halt,
        ]
        cycles = math.ceil(math.sqrt(self._load.left / _SIGNALS_IN_ONE_CYCLE))
        # A last round with no fault of its own springs what is still laid.
        rounds_left = cycles * len(rounds) + 1
        for _ in range(cycles):
            self._lay()
            for fault in self._chance.sample(rounds, len(rounds)):
                for point in islice(self._crashes, _POINTS_PER_ROUND):
                    self._traps.arm("crash", point)
                # Less what the races take for themselves.
                await fault(max(self._load.left // rounds_left - _RACERS, 1))
                rounds_left -= 1
        await self._load.send(self._load.left)

    def _lay(self) -> None:
        self._traps.arm("freeze", next(self._freezes))
        for point in REPEAT_POINTS:
            self._traps.arm("repeat", point)
        self._broker.to_drop.update(drop_reply=3, drop_request=1)

    def _dealt(self, *piles: Sequence[str]) -> Iterator[str]:
        """Each once, before any comes again."""
        while True:
            for pile in piles:
                yield from self._chance.sample(pile, len(pile))

    async def _stir(self, count: int) -> None:
        """Send some signals, and return while they are moving."""
        await self._load.send(count)
        finished = self._load.finished
        await until(lambda: self._load.finished > finished or not self._load.in_flight)

    async def _kill_service(self, batch: int) -> None:
        await self._stir(batch)
        await asyncio.gather(*map(self._fleet.kill, set(islice(self._victims, 2))))

    async def _kill_server(self, batch: int, server: Server, kind: str) -> None:
        async def outage() -> None:
            if server.running():
                await asyncio.to_thread(server.kill)
                self._fired[kind] += 1
            await asyncio.sleep(self._chance.uniform(0.2, 1))
            # Its port can be in use for a moment, as the source of someone's connection.
            for _ in range(_START_ATTEMPTS - 1):
                with suppress(BadInput):
                    return await asyncio.to_thread(server.start)
                await asyncio.sleep(1)
            return await asyncio.to_thread(server.start)

        await self._stir(batch - batch // 2)
        await asyncio.gather(outage(), self._load.send(batch // 2))

    async def _requests(self, expires_at: float | None = None) -> list[tuple[Sent, Run]]:
        """Some requests for approval, each with its signal."""
        load = self._load
        parts = [load.script.held(load.number()) for _ in range(min(_RACERS, load.left))]
        for part in parts:
            part.sent.expires_at = expires_at
        runs = await asyncio.gather(*map(load.hold, parts))
        return [(part.sent, run) for part, run in zip(parts, runs, strict=True) if run]

    async def _race_reject(self, batch: int) -> None:
        requests, _ = await asyncio.gather(self._requests(), self._load.send(batch))
        sides = list(zip(APPROVERS, ("approve", "reject"), strict=True))
        await asyncio.gather(
            *(
                self._load.decide(*request, *side)
                for request in requests
                for side in self._chance.sample(sides, len(sides))
            )
        )
        self._fired["race_reject"] += bool(requests)

    async def _race_expiry(self, batch: int) -> None:
        async def approve_at(moment: float, sent: Sent, run: Run) -> None:
            await asyncio.sleep(moment - time.time())
            await self._load.decide(sent, run, APPROVERS[0], "approve")

        async def race() -> None:
            # A deadline that passes before the request opens is no race, so the next is longer.
            for seconds in _EXPIRY_SECONDS:
                deadline = time.time() + seconds
                if requests := await self._requests(deadline):
                    moments = [deadline - self._chance.uniform(-0.02, 0.2) for _ in requests]
                    await asyncio.gather(*map(approve_at, moments, *zip(*requests, strict=True)))
                    self._fired["race_expiry"] += 1
                    return

        await asyncio.gather(race(), self._load.send(batch))

    async def _race_halt(self, batch: int) -> None:
        async def halt() -> HaltSpan:
            await asyncio.sleep(self._chance.uniform(0, 0.1))
            answer = await self._doors.ask(APPROVERS[1], "POST", "/control/halt")
            self._evidence.halts.append(span := HaltSpan(time.time(), answer.body["in_doubt"]))
            return span

        load = self._load
        requests = await self._requests()
        await self._stir(batch)
        approvals = (load.decide(*request, APPROVERS[0], "approve") for request in requests)
        span, _ = await asyncio.gather(halt(), asyncio.gather(*approvals))
        self._fired["race_halt"] += bool(requests)
        # One by each door. Neither may trade after the resume.
        during = [load.script.plain(load.number()) for _ in range(min(2, load.left))]
        await asyncio.gather(*map(load.deliver, during))
        await asyncio.sleep(self._chance.uniform(0, 1))
        span.resume_asked_at = time.time()
        await self._doors.ask("admin", "POST", "/control/resume")
