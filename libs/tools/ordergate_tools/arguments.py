"""Arguments that several tools take: a symbol, a timeframe, and a start or an end."""

import re
from collections.abc import Collection, Iterable
from datetime import date, datetime
from typing import Annotated

from pydantic import AfterValidator, Field

from ordergate_contracts.errors import BadInput, quoted
from ordergate_contracts.symbols import Symbol
from ordergate_contracts.values import iso, to_time
from ordergate_domain.instruments.instrument import Instrument
from ordergate_market.timeframes import Timeframe
from ordergate_tools.results import stamp


def _moment(text: str) -> str:
    try:
        time = to_time(text.strip())
    except ValueError:
        raise ValueError(
            "must be a date such as 2022-06-14, or a time such as 2022-06-14T15:00:00Z, "
            f"not {quoted(text)}"
        ) from None
    return iso(time) if re.search(r"[T :]", text.strip()) else time.date().isoformat()


SYMBOL_HELP = "A share, FX pair, coin or contract, such as AAPL, SAP.DE, EUR/USD or BTC/USD"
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
    return instrument.hours.close_of(day) if day else to_time(end)


def refuse_unused(given: Iterable[str], allowed: Collection[str], owner: str) -> None:
    """Refuse an argument that would otherwise be ignored."""
    for name in given:
        if name not in allowed:
            takes = ", ".join(allowed) or "no more"
            raise BadInput(f"is not used by {owner}, which takes {takes}", (name,))
