"""The `alpaca` source. One request refreshes the prices of all that was asked for lately."""

import asyncio
import time
from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from decimal import Decimal

from ordergate_contracts.errors import BadInput
from ordergate_contracts.messages.quotes import Quote
from ordergate_contracts.values import iso
from ordergate_domain.calendar.hours import warm_up
from ordergate_domain.instruments.instrument import Instrument
from ordergate_market.bars import Bar, visible_until
from ordergate_market.news import NewsSource
from ordergate_market.sources.alpaca import alpaca_bars
from ordergate_market.sources.alpaca.alpaca_api import AlpacaApi, Invalid
from ordergate_market.sources.alpaca.alpaca_prices import (
    SOURCE,
    Outcome,
    latest_prices,
    past_prices,
)
from ordergate_market.sources.bus.bus_quotes import CLOCK_SKEW
from ordergate_runtime.lifecycle.clock import MarketClock

# An account's other runs wait while the gate asks for one's prices.
PRICE_TIMEOUT_SECONDS = 2.5
PRICE_SECONDS = 3.0  # how long a price, or a failure to get one, is kept

_PAST_PRICE_SECONDS = 60
_INVALID_SECONDS = 60
_ADV_SECONDS = 900
_WATCH_SECONDS = 60
_BARS_SECONDS = 30
_MAX_WATCHED = 2000
_MAX_KEPT_SERIES = 64
_SYMBOLS_PER_REQUEST = 200


@dataclass(slots=True)
class _Watch:
    """An instrument that was asked for. Its times are monotonic."""

    instrument: Instrument
    asked_at: float = 0
    outcome: Outcome = None
    kept_until: float = 0
    adv: Decimal | None = None
    adv_until: float = 0

    def keep(self, outcome: Outcome, seconds: float) -> None:
        self.outcome, self.kept_until = outcome, time.monotonic() + seconds


class Alpaca:
    name = SOURCE

    def __init__(self, api: AlpacaApi, clock: MarketClock, news: NewsSource) -> None:
        self.api = api
        self.clock = clock
        self.news = news
        self._watched: dict[Instrument, _Watch] = {}  # the longest unasked first
        self._refreshing: defaultdict[object, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._series: dict[object, tuple[float, list[Bar]]] = {}
        self._has_calendar = False

    async def quote(self, instrument: Instrument) -> Quote | None:
        watch = self._watch(instrument)
        if watch.kept_until <= time.monotonic():
            await asyncio.sleep(0)  # so that all who ask together share a request
            async with self._refreshing[_kind(instrument)]:
                if watch.kept_until <= time.monotonic():
                    await self._refresh(watch)
        if isinstance(watch.outcome, str):
            raise BadInput(watch.outcome)
        return watch.outcome

    async def daily_bars(
        self, instrument: Instrument, count: int, end: datetime | None = None
    ) -> list[Bar]:
        if instrument.asset_class == "fx":
            return []  # Alpaca has rates at moments, with no high or low
        key = instrument, count, end
        kept_until, bars = self._series.get(key, (0, []))
        if kept_until <= time.monotonic():
            until = visible_until(self.clock, end)
            bars = await alpaca_bars.daily_bars(self.api, instrument, count, until)
            self._series.pop(key, None)
            self._series[key] = time.monotonic() + _BARS_SECONDS, bars
            if len(self._series) > _MAX_KEPT_SERIES:
                del self._series[next(iter(self._series))]
        return list(bars)

    async def intraday_bars(
        self, instrument: Instrument, step: timedelta, count: int, end: datetime | None = None
    ) -> list[Bar]:
        if instrument.asset_class == "fx":
            return []
        until = visible_until(self.clock, end)
        return await alpaca_bars.intraday_bars(self.api, instrument, step, count, until)

    def problems(self) -> dict[str, str]:
        lately = time.monotonic() - _WATCH_SECONDS
        return {
            watch.instrument.symbol: watch.outcome
            for watch in self._watched.values()
            if isinstance(watch.outcome, str) and watch.asked_at > lately
        }

    def _watch(self, instrument: Instrument) -> _Watch:
        watch = self._watched.pop(instrument, None) or _Watch(instrument)
        watch.asked_at = time.monotonic()
        self._watched[instrument] = watch
        if len(self._watched) > _MAX_WATCHED:
            del self._watched[next(iter(self._watched))]
        return watch

    async def _refresh(self, wanted: _Watch) -> None:
        if wanted.instrument.asset_class == "equity" and not self._has_calendar:
            await asyncio.to_thread(warm_up, self.clock.now())  # it would use up the timeout
            self._has_calendar = True
        now, kind = time.monotonic(), _kind(wanted.instrument)
        is_past = datetime.now(UTC) - self.clock.now() > CLOCK_SKEW
        # A past price costs a request of its own, so only those awaited now are fetched.
        since = now - (2 * PRICE_TIMEOUT_SECONDS if is_past else _WATCH_SECONDS)
        due = [wanted] + [
            watch
            for watch in self._watched.values()
            if watch is not wanted and _kind(watch.instrument) == kind
            if watch.kept_until <= now and watch.asked_at > since
        ]
        starts = range(0, len(due), _SYMBOLS_PER_REQUEST)
        batches = (due[start : start + _SYMBOLS_PER_REQUEST] for start in starts)
        try:
            async with asyncio.timeout(PRICE_TIMEOUT_SECONDS):
                await asyncio.gather(*(self._price(batch, is_past) for batch in batches))
        except TimeoutError:
            cause = f"Alpaca did not answer within {PRICE_TIMEOUT_SECONDS:g} s"
            for watch in due:
                if watch.kept_until <= now:
                    watch.keep(cause, PRICE_SECONDS)

    async def _price(self, batch: list[_Watch], is_past: bool) -> None:
        instruments, now = [watch.instrument for watch in batch], self.clock.now()
        try:
            if is_past:
                outcomes = await past_prices(self.api, instruments, now)
            else:
                outcomes = await latest_prices(self.api, instruments)
            # A failure here is no price either: without its ADV an order would skip a limit.
            priced = [w for w in batch if isinstance(outcomes[w.instrument.symbol], Quote)]
            await self._measure_volume(priced, now)
        except BadInput as error:
            is_invalid = isinstance(error, Invalid)
            if is_invalid and (half := len(batch) // 2):
                await asyncio.gather(
                    *(self._price(b, is_past) for b in (batch[:half], batch[half:]))
                )
                return
            for watch in batch:
                watch.keep(str(error), _INVALID_SECONDS if is_invalid else PRICE_SECONDS)
            return
        for watch in batch:
            outcome = outcomes[watch.instrument.symbol]
            if isinstance(outcome, Quote):
                outcome = self._dated(outcome, watch.adv)
            is_settled = is_past and not isinstance(outcome, str)
            watch.keep(outcome, _PAST_PRICE_SECONDS if is_settled else PRICE_SECONDS)

    async def _measure_volume(self, priced: list[_Watch], now: datetime) -> None:
        due = [watch for watch in priced if watch.adv_until <= time.monotonic()]
        if due and due[0].instrument.asset_class != "fx":
            volumes = await alpaca_bars.average_volumes(self.api, [w.instrument for w in due], now)
            for watch in due:
                watch.adv = volumes[watch.instrument.symbol]
                watch.adv_until = time.monotonic() + _ADV_SECONDS

    def _dated(self, quote: Quote, adv: Decimal | None) -> Outcome:
        now = self.clock.now()
        if quote.time > now + CLOCK_SKEW:
            return f"Alpaca's price is dated {iso(quote.time)}, ahead of this machine's clock"
        return quote.model_copy(update={"time": min(quote.time, now), "adv": adv})


def _kind(instrument: Instrument) -> object:
    """Instruments of one kind share an endpoint."""
    return instrument.asset_class, instrument.asset_class == "equity" and instrument.currency
