"""Whether a price is recent enough to value an order."""

import asyncio
from collections.abc import Iterable
from datetime import datetime, timedelta

from ordergate_contracts.messages.quotes import Quote
from ordergate_domain.calendar.hours import warm_up
from ordergate_domain.instruments.instrument import Instrument

MAX_QUOTE_AGE = timedelta(seconds=15)

_loaded: set[tuple[str, int]] = set()


async def load_calendars(instruments: Iterable[Instrument], now: datetime) -> None:
    """In a thread, as an exchange's first use can take seconds, and a halt must not wait."""
    names = {each.calendar for each in instruments}
    for name in filter(None, names):
        if (name, now.year) not in _loaded:
            await asyncio.to_thread(warm_up, now, name)
            _loaded.add((name, now.year))


def is_fresh(quote: Quote, instrument: Instrument, now: datetime) -> bool:
    """A quote is fresh for 15 seconds, and a closed market's last one until it reopens.

    A bar's close is fresh until the next trading day closes.
    """
    if quote.time > now:
        return False
    expiry = quote.time + MAX_QUOTE_AGE
    if now <= expiry:
        return True
    hours = instrument.hours
    if quote.daily:
        return now < hours.next_close(quote.time)
    # It outlives its 15 seconds only if the market has not traded since they ended.
    next_open, _ = next(hours.sessions_from(expiry))
    return now < next_open
