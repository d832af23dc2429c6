"""Made-up prices for trying things out. Each is a pure function of its symbol and the time."""

import asyncio
import hashlib
from datetime import datetime, timedelta
from decimal import Decimal
from functools import lru_cache
from itertools import islice, takewhile

from ordergate_contracts.messages.quotes import Quote
from ordergate_domain.calendar.hours import Session, trading_hours
from ordergate_domain.instruments.instrument import Instrument
from ordergate_market.bars import (
    ADV_SESSIONS,
    Bar,
    average_daily_volume,
    session_stamp,
    visible_until,
)
from ordergate_market.intraday import Span, closed_spans
from ordergate_market.news import NewsSource
from ordergate_market.sources.simulated.symbols import DOLLAR_RATES, SHARES, Anchor
from ordergate_runtime.lifecycle.clock import MarketClock

_FIRST_YEAR = 1990
_SAMPLES_PER_BAR = 6
# (period in seconds, weight). The weights sum to one, so no price leaves its band.
_WAVES = ((2_000_000, 0.25), (400_000, 0.3), (70_000, 0.35), (7_000, 0.08), (300, 0.02))


class Simulation:
    name = "simulated"

    def __init__(self, clock: MarketClock, news: NewsSource) -> None:
        self.clock = clock
        self.news = news

    async def quote(self, instrument: Instrument) -> Quote | None:
        if not _is_simulated(instrument.symbol):
            return None
        adv = average_daily_volume(await self.daily_bars(instrument, ADV_SESSIONS))
        time = self.clock.now().replace(microsecond=0)
        price = _price(instrument, time)
        return Quote(symbol=instrument.symbol, price=price, time=time, source=self.name, adv=adv)

    async def daily_bars(
        self, instrument: Instrument, count: int, end: datetime | None = None
    ) -> list[Bar]:
        if not _is_simulated(instrument.symbol):
            return []
        return await asyncio.to_thread(_days, instrument, count, visible_until(self.clock, end))

    async def intraday_bars(
        self, instrument: Instrument, step: timedelta, count: int, end: datetime | None = None
    ) -> list[Bar]:
        if not _is_simulated(instrument.symbol):
            return []
        until = visible_until(self.clock, end)
        return await asyncio.to_thread(_intraday, instrument, step, count, until)

    def problems(self) -> dict[str, str]:
        return {}


def _days(instrument: Instrument, count: int, until: datetime) -> list[Bar]:
    closed = trading_hours(instrument.asset_class).closed_by(until)
    sessions = takewhile(lambda session: session.day.year >= _FIRST_YEAR, closed)
    return [_day(instrument, session) for session in islice(sessions, max(count, 0))][::-1]


def _intraday(instrument: Instrument, step: timedelta, count: int, until: datetime) -> list[Bar]:
    closed = closed_spans(step, trading_hours(instrument.asset_class), until)
    spans = takewhile(lambda each: each[0].day.year >= _FIRST_YEAR, closed)
    bars = [_bar(instrument, session, span, span[0]) for session, span in islice(spans, count)]
    return bars[::-1]


def _is_simulated(symbol: str) -> bool:
    base, slash, currency = symbol.partition("/")
    if not slash:
        return symbol in SHARES
    return base != currency and {base, currency} <= {"USD", *DOLLAR_RATES}


@lru_cache(maxsize=20_000)
def _day(instrument: Instrument, session: Session) -> Bar:
    return _bar(instrument, session, (session.open, session.close), session_stamp(session.day))


def _bar(instrument: Instrument, session: Session, span: Span, stamp: datetime) -> Bar:
    start, end = span
    step = (end - start) / _SAMPLES_PER_BAR
    prices = [_price(instrument, start + step * n) for n in range(_SAMPLES_PER_BAR + 1)]
    base = instrument.symbol.partition("/")[0]
    anchor = SHARES.get(instrument.symbol) or DOLLAR_RATES.get(base)
    activity = 1 + 0.35 * _random(f"{base} volume", session.day.toordinal())
    share = (end - start) / (session.close - session.open)
    volume = Decimal(round(anchor.volume * activity * share) if anchor else 0)
    return Bar(stamp, prices[0], max(prices), min(prices), prices[-1], volume)


def _price(instrument: Instrument, time: datetime) -> Decimal:
    base, slash, currency = instrument.symbol.partition("/")
    seconds = time.timestamp()
    if slash:
        price = _dollars(base, seconds) / _dollars(currency, seconds)
    else:
        price = _around(SHARES[base], base, seconds)
    exact = Decimal(f"{price:.9g}")
    # A tick can be coarser than the price itself, as for JPY/BTC.
    return instrument.to_tick(exact) or exact


def _dollars(currency: str, seconds: float) -> float:
    return 1.0 if currency == "USD" else _around(DOLLAR_RATES[currency], currency, seconds)


def _around(anchor: Anchor, name: str, seconds: float) -> float:
    """A price within the anchor's band. The members of a group share part of their movement."""
    swing = 0.55 * _wave(anchor.group, seconds) + 0.45 * _wave(name, seconds)
    return anchor.price_usd * (1 + anchor.band * swing)


def _wave(seed: str, seconds: float) -> float:
    """Continuous noise between -1 and 1."""
    total = 0.0
    for period, weight in _WAVES:
        step, part = divmod(seconds / period, 1)
        before, after = (_random(f"{seed} {period}", int(step) + n) for n in (0, 1))
        total += weight * (before + (after - before) * part)
    return total


@lru_cache(maxsize=4096)
def _random(seed: str, index: int) -> float:
    digest = hashlib.blake2b(f"{seed} {index}".encode(), digest_size=4).digest()
    return int.from_bytes(digest) / 2**31 - 1
