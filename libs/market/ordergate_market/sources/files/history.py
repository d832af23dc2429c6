"""A file's bars on a market's calendar: what could be known at each moment."""

from bisect import bisect_right
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime, timedelta
from datetime import time as TimeOfDay
from decimal import Decimal
from itertools import groupby, islice

from ordergate_contracts.errors import BadInput
from ordergate_domain.calendar.hours import DAY, Hours
from ordergate_importers.bars.bars_file import BarsFile, FileBar, Gap
from ordergate_importers.bars.corporate_actions import CorporateAction
from ordergate_market.bars import Bar, joined, session_stamp
from ordergate_market.intraday import closed_bars


@dataclass(frozen=True, eq=False)
class History:
    """Each close and each daily bar, in order, with the time from which it is visible."""

    closes: list[tuple[datetime, Decimal | Gap]]
    days: list[tuple[datetime, Bar]]
    intraday: list[FileBar] = field(default_factory=list)
    interval: timedelta = DAY
    actions: list[CorporateAction] = field(default_factory=list)  # each at its session's open

    def last_close(self, now: datetime) -> tuple[datetime, Decimal] | None:
        """Raises BadInput if the latest bar has no price: an older one must not stand in."""
        visible = bisect_right(self.closes, now, key=lambda entry: entry[0])
        if not visible:
            return None
        time, close = self.closes[visible - 1]
        if isinstance(close, Gap):
            raise BadInput(close.cause)
        return time, close

    def daily_bars(self, now: datetime, count: int) -> list[Bar]:
        visible = bisect_right(self.days, now, key=lambda entry: entry[0])
        return [bar for _, bar in self.days[max(visible - count, 0) : visible]]

    def opening(self, now: datetime, hours: Hours) -> tuple[datetime, Decimal] | None:
        """The time and price at which a session opened, while the rest of its bar is hidden."""
        visible = bisect_right(self.days, now, key=lambda entry: entry[0])
        if visible == len(self.days):
            return None
        bar = self.days[visible][1]
        session = hours.session_on(bar.time.date())
        if not session or now < session.open:
            return None
        # A thinly traded symbol's first bar can begin long after the bell.
        started = bisect_right(self.intraday, now, key=lambda bar: bar.time)
        if self.intraday and not (started and self.intraday[started - 1].time >= session.open):
            return None
        return session.open, bar.open

    def intraday_bars(self, now: datetime, step: timedelta, count: int, hours: Hours) -> list[Bar]:
        if self.days and step % self.interval:
            held = "daily" if self.interval == DAY else f"{self.interval.seconds / 60:g}-minute"
            raise BadInput(
                f"this symbol's file holds {held} bars, which cannot make "
                f"{step.seconds // 60}-minute ones; use a longer timeframe, such as 1d"
            )
        started = bisect_right(self.intraday, now, key=lambda bar: bar.time)
        newest_first = (_as_bar(self.intraday[index]) for index in reversed(range(started)))
        return list(islice(closed_bars(newest_first, self.interval, step, hours, now), count))[::-1]


def history_of(file: BarsFile, hours: Hours) -> History:
    if file.interval > DAY:
        # Such a bar is dated at its start, so its close would be seen before it happened.
        raise BadInput(
            f"{file.path}: its bars are {file.interval.days} days apart; "
            "market data needs daily or intraday bars"
        )
    return _daily(file, hours) if file.interval == DAY else _intraday(file, hours)


def _daily(file: BarsFile, hours: Hours) -> History:
    closes: list[tuple[datetime, Decimal | Gap]] = []
    days: list[tuple[datetime, Bar]] = []
    for gap in file.gaps:
        # Vendors write an empty row for a holiday, where no price is missing.
        if session := hours.session_on(_session_date(gap.time, hours)):
            closes.append((session.close, gap))
    for bar in file.bars:
        day = _session_date(bar.time, hours)
        closed = hours.close_of(day)
        if days and days[-1][0] == closed:
            raise BadInput(f"{file.path}: two daily bars fall in the session of {day}; remove one")
        closes.append((closed, bar.close))
        days.append((closed, _joined(day, [bar])))
    actions = [
        replace(action, time=session.open)
        for action in file.actions
        if (session := hours.session_on(_session_date(action.time, hours)))
    ]
    return History(sorted(closes, key=lambda entry: entry[0]), days, actions=actions)


def _session_date(time: datetime, hours: Hours) -> date:
    return time.date() if time.time() == TimeOfDay() else hours.day_of(time)


def _intraday(file: BarsFile, hours: Hours) -> History:
    """A stamp is taken as its bar's start, so no close is seen early whichever a vendor meant."""
    if file.zone_assumed:
        file = _in_likely_zone(file, hours)
    closes: list[tuple[datetime, Decimal | Gap]] = [
        *((bar.time + file.interval, bar.close) for bar in file.bars),
        *((gap.time + file.interval, gap) for gap in file.gaps),
    ]
    days = []
    regular = (bar for bar in file.bars if _in_session(bar.time, file, hours))
    for day, group in groupby(regular, key=lambda bar: hours.day_of(bar.time)):
        bars = list(group)
        days.append((max(hours.close_of(day), bars[-1].time + file.interval), _joined(day, bars)))
    return History(sorted(closes, key=lambda entry: entry[0]), days, file.bars, file.interval)


def _in_session(start: datetime, file: BarsFile, hours: Hours) -> bool:
    session = hours.session_on(hours.day_of(start))
    return session is not None and session.open - file.interval < start < session.close


def _in_likely_zone(file: BarsFile, hours: Hours) -> BarsFile:
    """Times with no zone are UTC, unless an exchange's hours show that they are local."""
    session = next(hours.closed_by(file.bars[0].time))
    if session.close - session.open >= DAY:
        return file
    zone = hours.timezone
    local = replace(
        file,
        bars=[replace(bar, time=bar.time.replace(tzinfo=zone)) for bar in file.bars],
        gaps=[replace(gap, time=gap.time.replace(tzinfo=zone)) for gap in file.gaps],
    )
    fitting = [
        reading
        for reading in (file, local)
        # A bar stamped at the very close holds the closing auction.
        if all(
            _in_session(bar.time, file, hours) or _in_session(bar.time - file.interval, file, hours)
            for bar in reading.bars
        )
    ]
    if len(fitting) != 1:
        raise BadInput(
            f"{file.path}: its times have no zone, and the market's hours do not settle it; "
            f"use --timezone {zone.key} or --timezone UTC"
        )
    return fitting[0]


def _joined(day: date, bars: list[FileBar]) -> Bar:
    return joined(session_stamp(day), [_as_bar(bar) for bar in bars])


def _as_bar(bar: FileBar) -> Bar:
    time = bar.time.astimezone(UTC)
    return Bar(time, bar.open, bar.high, bar.low, bar.close, bar.volume or Decimal(0))
