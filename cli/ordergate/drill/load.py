"""Plays the senders and the approvers, and writes down what each of them is told."""

import asyncio
import time
from collections.abc import Callable
from decimal import Decimal
from typing import Any

from ordergate.drill import setup
from ordergate.drill.broker import Broker
from ordergate.drill.evidence import Evidence, Sent, Vote
from ordergate.drill.ingress import APPROVERS, RETRY_SECONDS, Ingress, told
from ordergate.drill.script import Part, Script
from ordergate.drill.stall_detector import until
from ordergate_contracts.codes import Code
from ordergate_contracts.messages.orders import ENDED
from ordergate_contracts.messages.signals import BUS_SENDER, run_id_for
from ordergate_contracts.states import LIVE

Run = dict[str, Any]

_IN_FLIGHT = 48
_CROWD = 5  # orders that go for the last of the limit at once; two more signals then make room
_CROWD_EVERY = 100
_LOOK_AGAIN_SECONDS = 2


class Load:
    def __init__(
        self,
        total: int,
        script: Script,
        doors: Ingress,
        broker: Broker,
        evidence: Evidence,
        tasks: asyncio.TaskGroup,
    ) -> None:
        self.script = script
        self._doors = doors
        self._broker = broker
        self._evidence = evidence
        self._tasks = tasks
        self._total = total
        self.left = total
        self.in_flight = 0
        self.finished = 0
        self._next_crowd = 0

    def number(self) -> int:
        """Takes one of the signals that are left."""
        self.left -= 1
        return self._total - self.left

    async def send(self, count: int) -> None:
        """Returns once that many signals are on their way."""
        goal = self.left - count
        while True:
            await until(lambda: self.in_flight < _IN_FLIGHT)
            if self.left <= max(goal, 0):
                return
            if self._total - self.left >= self._next_crowd and self.left >= _CROWD + 2:
                self._next_crowd = self._total - self.left + _CROWD_EVERY
                self._start_crowd()
            else:
                self.start(self.script.ordinary(self.number()))

    def start(self, part: Part) -> "asyncio.Task[None]":
        self.in_flight += 1
        return self._tasks.create_task(self._play(part))

    async def deliver(self, part: Part) -> None:
        sent, is_in_doubt = part.sent, False
        self._evidence.signals[sent.id] = sent
        if sent.by_bus:
            await self._doors.publish(part.body())
        else:
            ask = ("trader", "POST", "/signals", part.body())
            while not (answer := await self._doors.attempt(*ask)):
                is_in_doubt = True
            if answer.status != 202:
                sent.is_refused = not is_in_doubt and sent.accepted_at is None
                return
        sent.accepted_at = sent.accepted_at or time.time()

    async def hold(self, part: Part) -> Run | None:
        """Send a signal, and give its run if that comes to await approval."""
        await self.deliver(part)
        run = await self._run(part.sent, lambda run: run["status"] != "running")
        return run if run and run["status"] == "awaiting_approval" else None

    async def decide(
        self, sent: Sent, run: Run, user: str, outcome: str, edited: Decimal | None = None
    ) -> None:
        approval = run["approval"]
        body = {"outcome": outcome, "fingerprint": approval["fingerprint"]}
        if edited:
            body["edits"] = {"a1": {"quantity": str(edited)}}
        answer = None
        while not answer:
            asked_at, counted = time.time(), None
            path = f"/approvals/{approval['id']}/decision"
            if answer := await self._doors.attempt(user, "POST", path, body):
                # A decision that was handled twice is refused, and shown among the votes.
                votes = answer.body.get("approval", {}).get("votes", [])
                counted = answer.status == 200 or (outcome == "approve" and user in votes)
            sent.votes.append(Vote(user, outcome, body["fingerprint"], edited, asked_at, counted))
        if outcome == "approve":
            self._tasks.create_task(self._approve_if_asked_again(sent, user, body["fingerprint"]))

    async def _approve_if_asked_again(self, sent: Sent, user: str, fingerprint: str) -> None:
        """The load's orders meet in a few symbols, so a position can shrink under a request."""

        def is_reopened(run: Run) -> bool:
            return (
                run["status"] == "awaiting_approval"
                and run["approval"]["fingerprint"] != fingerprint
                and any("has shrunk" in reason for reason in run["approval_reasons"])
            )

        run = await self._run(sent, lambda run: run["status"] not in LIVE or is_reopened(run))
        if run and is_reopened(run):
            await self.decide(sent, run, user, "approve")

    async def _play(self, part: Part) -> None:
        sent = part.sent
        if not sent.approvers_needed:
            await asyncio.gather(*(self.deliver(part) for _ in range(1 + part.is_sent_twice)))
            # Asking early would only make the api poll.
            ask_at = time.monotonic() + (0 if sent.is_forbidden else _LOOK_AGAIN_SECONDS)
            await until(lambda: sent.id in self._doors.released or time.monotonic() > ask_at)
        elif request := await self.hold(part):
            await self._handle(part, request)
        if run := await self._run(sent, lambda run: run["status"] not in LIVE):
            sent.first_told = told(run)
            await self._until_placed(sent, run)
        self.in_flight -= 1
        self.finished += 1

    async def _handle(self, part: Part, run: Run) -> None:
        sent, (first, second) = part.sent, APPROVERS
        if part.handling == "stale":
            other = run["approval"] | {"fingerprint": run["approval"]["fingerprint"][::-1]}
            await self.decide(sent, {"approval": other}, first, "approve")
        if part.handling in ("stale", "reject"):
            await self.decide(sent, run, second, "reject")
        elif part.handling == "edit":
            await self.decide(sent, run, first, "approve", sent.actions["a1"].quantity - 1)
        else:
            voters = APPROVERS[: sent.approvers_needed]
            await asyncio.gather(*(self.decide(sent, run, user, "approve") for user in voters))

    async def _run(self, sent: Sent, is_ready: Callable[[Run], bool]) -> Run | None:
        pause_seconds = RETRY_SECONDS
        while sent.accepted_at is not None:
            answer = await self._doors.ask("trader", "GET", f"{run_path(sent)}?wait=20")
            if answer.status == 200 and is_ready(answer.body):
                return dict(answer.body)
            await asyncio.sleep(pause_seconds)
            pause_seconds = min(pause_seconds * 1.5, 1)
        return None

    async def _until_placed(self, sent: Sent, run: Run | None) -> None:
        """The load goes no faster than the gateway, or orders would only pile up and expire."""
        look_at = time.monotonic() + _LOOK_AGAIN_SECONDS
        while run and any(
            order["status"] in ("queued", "sent")
            and order["order_id"] not in self._broker.by_client_id
            for order in run["orders"]
        ):
            await asyncio.sleep(0.05)
            if time.monotonic() > look_at:
                run = await self._run(sent, bool)
                look_at = time.monotonic() + _LOOK_AGAIN_SECONDS

    def _start_crowd(self) -> None:
        crowd = [self.script.crowding(self.number()) for _ in range(_CROWD)]
        playing = [self.start(part) for part in crowd]
        closers = [self.number(), self.number()]

        async def make_room() -> None:
            await asyncio.wait(playing)
            outcomes = filter(None, (part.sent.first_told for part in crowd))
            if not any(Code.MAX_POSITION in outcome.codes for outcome in outcomes):
                self._next_crowd = 0  # a halt came first, so the limit has yet to be tested
            for part in crowd:
                await self._run(
                    part.sent, lambda run: all(o["status"] in ENDED for o in run["orders"])
                )
            for number in closers:
                shares = Decimal(setup.CROWD_SHARES)
                self.start(self.script.closing(number, setup.CROWD_SYMBOL, shares))

        self._tasks.create_task(make_room())


def run_path(sent: Sent) -> str:
    return f"/runs/{run_id_for(BUS_SENDER if sent.by_bus else 'trader', sent.id)}"
