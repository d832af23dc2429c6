"""What the tools that read the market share: their arguments, and how they write figures."""

import re
from datetime import date, datetime
from decimal import Decimal
from typing import Annotated

from pydantic import AfterValidator, Field

from ordergate_contracts.errors import BadInput, quoted
from ordergate_contracts.symbols import Symbol
from ordergate_contracts.values import iso, plain, to_time
from ordergate_domain.calendar.hours import trading_hours
from ordergate_domain.instruments.instrument import Instrument
from ordergate_market.bars import Bar
from ordergate_market.timeframes import INTRADAY, Timeframe, bars_at
from ordergate_tools.base import Scope


def _moment(text: str) -> str:
    try:
        time = to_time(text.strip())
    except ValueError:
        raise ValueError(
            "must be a date such as 2022-06-14, or a time such as 2022-06-14T15:00:00Z, "
            f"not {quoted(text)}"
        ) from None
    return iso(time) if re.search(r"[T :]", text.strip()) else time.date().isoformat()


SYMBOL_HELP = "A share, FX pair or coin, such as AAPL, EUR/USD or BTC/USD"

SymbolArgument = Annotated[Symbol, Field(description=SYMBOL_HELP)]
TimeframeArgument = Annotated[
    Timeframe, Field(description="The length of a bar: 1m is a minute, and 1mo a month")
]
Moment = Annotated[str, AfterValidator(_moment)]
Start = Annotated[Moment | None, Field(description="The first date (2022-06-01), or a UTC time")]
End = Annotated[
    Moment | None,
    Field(description="The last date, or a UTC time. Nothing after the market time is shown."),
]


def day_of(moment: str) -> date | None:
    """The date, if a moment names a whole day."""
    return None if "T" in moment else date.fromisoformat(moment)


def check_order(start: datetime | None, end: datetime, now: datetime) -> None:
    if start and start > now:
        raise BadInput(f"is after the market time, {stamp(now)}", ("start",))
    if start and start > end:
        raise BadInput("must not be after end", ("start",))


def end_of(end: str | None, instrument: Instrument) -> datetime | None:
    """A date means the close of its session."""
    if end is None:
        return None
    day = day_of(end)
    return trading_hours(instrument.asset_class).close_of(day) if day else to_time(end)


async def find_bars(
    scope: Scope, instrument: Instrument, timeframe: Timeframe, count: int, end: datetime | None
) -> list[Bar]:
    """Never empty."""
    market = scope.market
    if bars := await bars_at(market, instrument, timeframe, count, end):
        return bars
    if market.name == "bus":
        raise BadInput("the bus source carries prices only, and has no bars")
    now = market.clock.now()
    raise BadInput(
        f"the {market.name} source has no {timeframe} bars of {instrument.symbol} "
        f"that closed by {stamp(min(end or now, now))}"
    )


def provenance(scope: Scope) -> dict[str, str]:
    return {"source": scope.market.name, "market_time": stamp(scope.market.clock.now())}


def stamp(time: datetime) -> str:
    return iso(time.replace(microsecond=0))


def bar_stamp(bar: Bar, timeframe: Timeframe) -> str:
    return iso(bar.time) if timeframe in INTRADAY else bar.time.date().isoformat()


def at_tick(instrument: Instrument, price: Decimal) -> Decimal:
    """As the gate would value it. A tick can be coarser than the price itself."""
    return instrument.to_tick(price) or price


def price_text(instrument: Instrument, price: Decimal) -> str:
    return plain(at_tick(instrument, price))


def volume_text(volume: Decimal | None) -> str | None:
    """None where the source does not say."""
    return plain(round(volume, 0 if volume >= 1000 else 6)) if volume else None
