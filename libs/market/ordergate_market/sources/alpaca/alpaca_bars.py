"""Alpaca's historical bars."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from datetime import datetime, timedelta
from datetime import time as TimeOfDay
from decimal import Decimal
from itertools import islice

from ordergate_contracts.errors import BadInput
from ordergate_contracts.models import Model
from ordergate_contracts.values import NotNegative, Positive, Time, iso
from ordergate_domain.calendar.hours import DAY
from ordergate_domain.instruments.instrument import Instrument
from ordergate_market.bars import ADV_SESSIONS, Bar, average_daily_volume, session_stamp
from ordergate_market.intraday import closed_bars
from ordergate_market.sources.alpaca.alpaca_api import AlpacaApi, Page

MINUTE = timedelta(minutes=1)

_PAGE_BARS = 10_000
_FIRST = "2015-01-01T00:00:00Z"  # before the oldest data that Alpaca has
# Alpaca's hourly bars start on the hour, so ours are joined from half hours.
_LONGEST_INTERVAL = timedelta(minutes=30)
_LONGEST_GAP = timedelta(days=7)


class _WireBar(Model):
    t: Time
    o: Positive
    h: Positive
    l: Positive  # noqa: E741
    c: Positive
    v: NotNegative

    def at(self, time: datetime) -> Bar:
        return Bar(time, self.o, self.h, self.l, self.c, self.v)


class _Bars(Page):
    bars: dict[str, list[_WireBar]] | None

    def of(self, instrument: Instrument) -> list[_WireBar]:
        return (self.bars or {}).get(instrument.symbol, [])


def is_us_share(instrument: Instrument) -> bool:
    is_in_dollars = (instrument.asset_class, instrument.currency) == ("equity", "USD")
    return is_in_dollars and instrument.calendar in (None, "XNYS")


def endpoint(api: AlpacaApi, instrument: Instrument, name: str) -> tuple[str, dict[str, str]]:
    """The path for shares or coins, and what every query of it says."""
    if instrument.asset_class == "crypto":
        return f"/v1beta3/crypto/us/{name}", {}
    if not is_us_share(instrument):
        raise BadInput(f"the alpaca source has {name} only for US shares and crypto")
    adjustment = {"adjustment": "split"} if name == "bars" else {}
    return f"/v2/stocks/{name}", {"feed": api.feed, **adjustment}


async def daily_bars(
    api: AlpacaApi, instrument: Instrument, count: int, until: datetime
) -> list[Bar]:
    days: list[Bar] = []
    async for page in _pages(api, [instrument], "1Day", _FIRST, until, count + 2):
        days += _closed_days(page.of(instrument), instrument, until)
        if len(days) >= count:
            break
    return sorted(days, key=lambda bar: bar.time)[max(len(days) - count, 0) :]


async def intraday_bars(
    api: AlpacaApi, instrument: Instrument, step: timedelta, count: int, until: datetime
) -> list[Bar]:
    interval, hours = min(step, _LONGEST_INTERVAL), instrument.hours
    parts: list[Bar] = []
    bars: list[Bar] = []
    # Most of a share's bars may lie outside regular hours.
    size = max((count + 2) * (step // interval) * 3, 1000)
    async for page in _pages(api, [instrument], f"{interval // MINUTE}Min", _FIRST, until, size):
        parts += [each.at(each.t) for each in page.of(instrument)]
        parts.sort(key=lambda bar: bar.time, reverse=True)
        # One more than is wanted, as the oldest may go on in the next page.
        newest = islice(closed_bars(parts, interval, step, hours, until), count + 1)
        bars = await asyncio.to_thread(list, newest)
        if len(bars) > count:
            break
    return bars[:count][::-1]


async def last_minute(api: AlpacaApi, instrument: Instrument, until: datetime) -> Bar | None:
    """The last one-minute bar that has closed, in regular hours or outside them."""
    start = iso(until - _LONGEST_GAP)
    async for page in _pages(api, [instrument], "1Min", start, until, 2, for_price=True):
        if closed := [each for each in page.of(instrument) if each.t + MINUTE <= until]:
            last = max(closed, key=lambda each: each.t)
            return last.at(last.t)
    return None


async def average_volumes(
    api: AlpacaApi, instruments: Sequence[Instrument], until: datetime
) -> dict[str, Decimal | None]:
    """The ADV of instruments of one class, in as few requests as their bars fit."""
    days: dict[str, list[Bar]] = {each.symbol: [] for each in instruments}
    start = iso(until - DAY * ADV_SESSIONS * 2)
    async for page in _pages(api, instruments, "1Day", start, until, _PAGE_BARS, for_price=True):
        for each in instruments:
            days[each.symbol] += _closed_days(page.of(each), each, until)
    return {
        symbol: average_daily_volume(sorted(bars, key=lambda bar: bar.time))
        for symbol, bars in days.items()
    }


def _pages(
    api: AlpacaApi,
    instruments: Sequence[Instrument],
    timeframe: str,
    start: str,
    until: datetime,
    size: int,
    *,
    for_price: bool = False,
) -> AsyncIterator[_Bars]:
    path, common = endpoint(api, instruments[0], "bars")
    query: dict[str, str | int] = {
        **common,
        "symbols": ",".join(each.symbol for each in instruments),
        "timeframe": timeframe,
        "start": min(start, iso(until)),
        "end": iso(until),
        "sort": "desc",
        "limit": min(size, _PAGE_BARS),
    }
    return api.pages(path, query, _Bars, for_price=for_price)


def _closed_days(bars: list[_WireBar], instrument: Instrument, until: datetime) -> list[Bar]:
    """Alpaca dates a day's bar at its start, and gives all of it for any `end` within the day."""
    hours = instrument.hours
    closed = []
    for bar in bars:
        start = bar.t.astimezone(hours.timezone)
        is_calendar_day = start.time() == TimeOfDay()
        if (hours.close_of(start.date()) if is_calendar_day else bar.t + DAY) <= until:
            closed.append(bar.at(session_stamp(start.date())))
    return closed
