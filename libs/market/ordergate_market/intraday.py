"""Bars shorter than a day. They cover regular hours, and count from the session's open."""

from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from itertools import groupby

from ordergate_domain.calendar.hours import Hours, Session
from ordergate_market.bars import Bar, joined

Span = tuple[datetime, datetime]


def closed_spans(step: timedelta, hours: Hours, until: datetime) -> Iterator[tuple[Session, Span]]:
    """The start and end of each bar that has closed, newest first. A day's last may be short."""
    for session in hours.closed_by(hours.next_close(until)):
        started = -((session.open - min(session.close, until)) // step)
        for number in reversed(range(started)):
            start = session.open + step * number
            if (end := min(start + step, session.close)) <= until:
                yield session, (start, end)


def closed_bars(
    newest_first: Iterable[Bar], interval: timedelta, step: timedelta, hours: Hours, until: datetime
) -> Iterator[Bar]:
    """Join bars of one interval into bars of a multiple of it, newest first."""
    spans = groupby(newest_first, lambda bar: _span_of(bar.time, interval, step, hours))
    for span, parts in spans:
        if span and span[1] <= until:
            yield joined(span[0], list(parts)[::-1])


def _span_of(time: datetime, interval: timedelta, step: timedelta, hours: Hours) -> Span | None:
    session = hours.session_on(hours.day_of(time))
    if session is None:
        return None
    # Hourly bars may start on the hour in a session that opens at half past.
    opens = session.open - (session.open - time) % interval
    closes = session.close + (time - session.close) % interval
    if not opens <= time < closes:
        return None
    start = time - (time - opens) % step
    return start, min(start + step, closes)
