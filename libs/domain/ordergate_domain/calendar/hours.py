"""When markets are open."""

import threading
from collections.abc import Callable, Iterator
from datetime import UTC, date, datetime, timedelta
from datetime import time as TimeOfDay
from functools import cache
from typing import NamedTuple
from zoneinfo import ZoneInfo

from ordergate_contracts.errors import BadInput, quoted, suggest
from ordergate_contracts.symbols import AssetClass

DAY = timedelta(days=1)

_NEW_YORK = ZoneInfo("America/New_York")
_FX_ROLLOVER = TimeOfDay(17)
# These share one calendar, and naming them here spares a policy the import of exchange-calendars.
_NYSE_NAMES = frozenset({"XNYS", "NYSE", "XNAS", "NASDAQ"})
# Most of the cost of building a calendar is the same for one year as for ten.
_YEARS_PER_BUILD = 10
_FIRST_DAY, _LAST_DAY = date(1890, 1, 1), date(2209, 12, 31)

_opening = threading.Lock()


class Session(NamedTuple):
    """One trading day, with its times in UTC."""

    day: date
    open: datetime
    close: datetime
    lunch: tuple[datetime, datetime] | None = None

    def stretches(self) -> list[tuple[datetime, datetime]]:
        if self.lunch:
            return [(self.open, self.lunch[0]), (self.lunch[1], self.close)]
        return [(self.open, self.close)]


class Hours:
    """A market's sessions. It is open from the opening instant up to, but not at, the close.

    On days that it does not know, it has its usual hours and no holidays.
    """

    def __init__(
        self,
        timezone: ZoneInfo,
        session_on: Callable[[date], Session | None],
        first_day: date = _FIRST_DAY,
        last_day: date = _LAST_DAY,
    ) -> None:
        self.timezone = timezone
        self.session_on = session_on
        self.first_day, self.last_day = first_day, last_day

    def knows(self, time: datetime) -> bool:
        """Some exchanges announce their holidays a year at a time."""
        return self.first_day <= self._date(time) <= self.last_day

    def is_open(self, time: datetime) -> bool:
        day = self._date(time)
        sessions = filter(None, map(self.session_on, (day - DAY, day, day + DAY)))
        return any(start <= time < end for each in sessions for start, end in each.stretches())

    def sessions_from(self, time: datetime) -> Iterator[tuple[datetime, datetime]]:
        """The open and close of the session in progress, if any, and of those after it.

        A session with a lunch break comes in two parts.
        """
        for session in self._walk(self._date(time) - DAY, DAY):
            yield from (stretch for stretch in session.stretches() if stretch[1] > time)

    def closed_by(self, time: datetime) -> Iterator[Session]:
        """The trading days that have ended, newest first."""
        return (each for each in self._walk(self._date(time), -DAY) if each.close <= time)

    def next_close(self, time: datetime) -> datetime:
        """When the first trading day that ends after this time does so."""
        sessions = self._walk(self._date(time) - DAY, DAY)
        return next(session.close for session in sessions if session.close > time)

    def day_of(self, time: datetime) -> date:
        """The trading day of a time. In FX, Monday begins on Sunday evening."""
        day = self._date(time)
        following = self.session_on(day + DAY)
        return following.day if following and following.open <= time else day

    def close_of(self, day: date) -> datetime:
        """When a day's prices are final: at its close or, if it had no session, at its end."""
        session = self.session_on(day)
        return session.close if session else _utc(day + DAY, TimeOfDay(), self.timezone)

    def _date(self, time: datetime) -> date:
        if time.tzinfo is None:
            raise ValueError("a time with no zone would be read in the host's")
        return time.astimezone(self.timezone).date()

    def _walk(self, day: date, step: timedelta) -> Iterator[Session]:
        while True:
            if session := self.session_on(day):
                yield session
            day += step


@cache
def trading_hours(asset_class: AssetClass, exchange: str | None = None) -> Hours:
    """The hours of an exchange, or else the usual ones of an asset class."""
    if exchange is not None:
        name = exchange.strip().upper()
        if name in _NYSE_NAMES:
            return _nyse()
        with _opening:  # so that two threads do not both take seconds over it
            return _other_exchange(name)
    if asset_class == "fx":
        return Hours(_NEW_YORK, _fx_session)
    if asset_class == "crypto":
        return Hours(ZoneInfo("UTC"), _crypto_session)
    return _nyse()


def warm_up(around: datetime | None = None, exchange: str | None = None) -> None:
    """Load a calendar, the NYSE's by default. It takes seconds: use a thread."""
    time = around or datetime.now(UTC)
    for moment in (time - 366 * DAY, time, time + 31 * DAY):
        trading_hours("equity", exchange).is_open(moment)


def _utc(day: date, time: TimeOfDay, zone: ZoneInfo) -> datetime:
    return datetime.combine(day, time, zone).astimezone(UTC)


def _fx_session(day: date) -> Session | None:
    if day.weekday() >= 5:
        return None
    opens, closes = (_utc(each, _FX_ROLLOVER, _NEW_YORK) for each in (day - DAY, day))
    return Session(day, opens, closes)


def _crypto_session(day: date) -> Session:
    midnight = datetime.combine(day, TimeOfDay(), UTC)
    return Session(day, midnight, midnight + DAY)


@cache
def _nyse() -> Hours:
    return Hours(_NEW_YORK, _Calendar("XNYS").session_on)


@cache
def _other_exchange(name: str) -> Hours:
    import exchange_calendars

    names = exchange_calendars.get_calendar_names()
    if name not in (known := {each.upper(): each for each in names}):
        hint = suggest(name, (each.lower() for each in known))
        if not hint.startswith("did you mean"):
            hint = "use its market identifier code, such as XNYS, XLON or XTKS"
        raise BadInput(f"unknown exchange {quoted(name)}; {hint}")
    calendar = exchange_calendars.get_calendar(known[name])
    first, last = calendar.bound_min(), calendar.bound_max()
    days = first.date() if first else _FIRST_DAY, last.date() if last else _LAST_DAY
    return Hours(ZoneInfo(str(calendar.tz)), _Calendar(calendar.name, *days).session_on, *days)


class _Calendar:
    """An exchange's sessions, taken from exchange-calendars as they are first needed."""

    def __init__(self, code: str, first: date = _FIRST_DAY, last: date = _LAST_DAY) -> None:
        self._code = code
        self._first, self._last = first, last
        self._decades: dict[int, dict[date, Session]] = {}
        self._lock = threading.Lock()

    def session_on(self, day: date) -> Session | None:
        if not self._first <= day <= self._last:
            return self._usual_session(day)
        first_year = day.year - day.year % _YEARS_PER_BUILD
        if first_year not in self._decades:
            with self._lock:
                if first_year not in self._decades:
                    self._decades[first_year] = self._build(first_year)
        return self._decades[first_year].get(day)

    def _usual_session(self, day: date) -> Session | None:
        """That of the same weekday in the nearest weeks that are known, where it was longest."""
        edge, step = (self._last, -DAY) if day > self._last else (self._first, DAY)
        near = (edge + step * count for count in range(28))
        alike = filter(
            None, (self.session_on(each) for each in near if each.weekday() == day.weekday())
        )
        if not (usual := max(alike, key=lambda each: each.close - each.open, default=None)):
            return None
        later = day - usual.day
        lunch = usual.lunch and (usual.lunch[0] + later, usual.lunch[1] + later)
        return Session(day, usual.open + later, usual.close + later, lunch)

    def _build(self, first_year: int) -> dict[date, Session]:
        import exchange_calendars

        start = max(date(first_year, 1, 1), self._first)
        end = min(date(first_year + _YEARS_PER_BUILD - 1, 12, 31), self._last)
        schedule = exchange_calendars.get_calendar(self._code, str(start), str(end)).schedule
        columns = (schedule[name].array for name in ("open", "close", "break_start", "break_end"))
        times = (column.tz_convert(UTC).to_pydatetime() for column in columns)
        return {
            day: Session(day, opens, closes, (pause, resume) if opens < pause < closes else None)
            for day, opens, closes, pause, resume in zip(schedule.index.date, *times, strict=True)
        }
