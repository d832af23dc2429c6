"""Bars at any timeframe that a source can give."""

from datetime import date, datetime, timedelta
from itertools import groupby
from typing import Literal

from ordergate_domain.calendar.hours import DAY
from ordergate_domain.instruments.instrument import Instrument
from ordergate_market.bars import Bar, joined, session_stamp
from ordergate_market.sources.base import MarketSource

Timeframe = Literal["1m", "5m", "15m", "1h", "4h", "1d", "1w", "1mo"]

INTRADAY: dict[Timeframe, timedelta] = {
    "1m": timedelta(minutes=1),
    "5m": timedelta(minutes=5),
    "15m": timedelta(minutes=15),
    "1h": timedelta(hours=1),
    "4h": timedelta(hours=4),
}


async def bars_at(
    source: MarketSource,
    instrument: Instrument,
    timeframe: Timeframe,
    count: int,
    end: datetime | None = None,
) -> list[Bar]:
    """Up to `count` bars that had closed by `end` and by the market clock, oldest first."""
    if timeframe in INTRADAY:
        return await source.intraday_bars(instrument, INTRADAY[timeframe], count, end)
    if timeframe == "1d":
        return await source.daily_bars(instrument, count, end)
    # One period more for the one in progress, and one for the oldest, which may be cut.
    most_days = (count + 2) * (7 if timeframe == "1w" else 31)
    days = await source.daily_bars(instrument, most_days, end)
    if not days:
        return []
    hours = instrument.hours
    following = days[-1].time.date() + DAY
    while hours.session_on(following) is None:
        following += DAY
    periods = groupby(days, lambda bar: _first_day(bar.time.date(), timeframe))
    in_progress = _first_day(following, timeframe)
    bars = [joined(session_stamp(day), list(parts)) for day, parts in periods if day != in_progress]
    return bars[-count:]


def _first_day(day: date, timeframe: Timeframe) -> date:
    return day - DAY * day.weekday() if timeframe == "1w" else day.replace(day=1)
