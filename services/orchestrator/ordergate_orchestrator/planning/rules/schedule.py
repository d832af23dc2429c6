"""Cuts trading hours into windows, and shares an order out among them."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal
from itertools import accumulate, pairwise

from ordergate_domain.instruments.instrument import Instrument

_DAY = timedelta(days=1)


@dataclass(frozen=True)
class Window:
    start: datetime
    length: timedelta
    volume_share: float  # of a day's volume


def windows(
    sessions: Iterable[tuple[datetime, datetime]], start: datetime, step: timedelta
) -> Iterator[Window]:
    """Windows of at most `step` from `start` on. None reaches past its session's close."""
    for opens, closes in sessions:
        time = max(opens, start)
        while time < closes:
            end = min(time + step, closes)
            if closes - opens < _DAY / 2:
                before, after = ((moment - opens) / (closes - opens) for moment in (time, end))
                share = _volume_until(after) - _volume_until(before)
            else:
                share = (end - time) / _DAY  # volume is even in a market that never closes
            yield Window(time, end - time, share)
            time = end


def _volume_until(part_of_session: float) -> float:
    """A U-shaped day, in which the open and the close trade four times as fast as midday."""
    return (part_of_session + ((2 * part_of_session - 1) ** 3 + 1) / 2) / 2


def within(horizon: timedelta, upcoming: Iterable[Window]) -> list[Window]:
    """The first windows, until they hold that much trading time."""
    taken = []
    for window in upcoming:
        taken.append(window)
        horizon -= window.length
        if horizon < timedelta(seconds=1):
            break
    return taken


def front_loaded(taken: Sequence[Window], decay: float) -> list[float]:
    """Weights for a rate of trading that falls by e^decay from the first window to the last."""
    elapsed = list(accumulate((window.length.total_seconds() for window in taken), initial=0))
    left = [math.exp(-decay * seconds / elapsed[-1]) for seconds in elapsed]
    return [before - after for before, after in pairwise(left)]


def share_out(quantity: Decimal, weights: Sequence[float], instrument: Instrument) -> list[Decimal]:
    """Whole lots in proportion to the weights. Rounding the running total keeps the sum exact."""
    totals = list(accumulate(Decimal(weight) for weight in weights))
    # What is left is rounded down, so an odd lot goes early rather than late.
    left = [instrument.to_lot(quantity * (totals[-1] - total) / totals[-1]) for total in totals]
    return [before - after for before, after in pairwise([quantity, *left])]
