"""What a follower does with messages that it cannot use, however many come."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime

import structlog
from nats.js.errors import APIError

from ordergate_contracts.values import iso
from ordergate_runtime.bus.client import Bus
from ordergate_runtime.bus.delivery import Delivery
from ordergate_runtime.lifecycle.transient_errors import describe

log = structlog.get_logger()

_PERIOD_SECONDS = 60
_KEPT_IN_A_PERIOD = 5
_MOST_CAUSES = 5


@dataclass
class _Period:
    """By the server's stamps, so that every replica, and every replay, makes the same letters."""

    number: int
    kept: int = 0
    first: Delivery | None = None  # of those that were only counted
    last_at: datetime | None = None
    causes: Counter[str] = field(default_factory=Counter)


class BadMessages:
    """The first few of each minute are dead letters, and one more stands for the rest."""

    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self._period = _Period(0)
        self.count = 0

    async def add(self, delivery: Delivery, cause: str) -> None:
        await self.end_period(delivery.time)
        period = self._period
        if period.kept < _KEPT_IN_A_PERIOD:
            await self._dead_letter(delivery, cause)
            period.kept += 1
        else:
            period.first, period.last_at = period.first or delivery, delivery.time
            is_listed = cause in period.causes or len(period.causes) < _MOST_CAUSES
            period.causes[cause if is_listed else "other causes"] += 1
        self.count += 1

    async def end_period(self, now: datetime) -> None:
        """If the period is over, one dead letter sums up what it only counted."""
        period = self._period
        if (number := int(now.timestamp() // _PERIOD_SECONDS)) <= period.number:
            return
        if period.first and period.last_at:
            causes = "; ".join(f"{cause} ({n:,})" for cause, n in period.causes.most_common())
            until = iso(period.last_at.replace(microsecond=0))
            summary = f"{period.causes.total():,} more were refused, from this one until {until}"
            await self._dead_letter(period.first, f"{summary}: {causes}")
        self._period = _Period(number)

    async def _dead_letter(self, delivery: Delivery, cause: str) -> None:
        """Dead letters may be full, and prices must not stop. The stream still has the message."""
        try:
            await self._bus.dead_letter(delivery, cause)
        except APIError as error:
            log.error("no room for a dead letter", key=delivery.key, cause=describe(error))
