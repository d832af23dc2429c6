"""How tools write figures and times, and say where a result comes from."""

from collections.abc import Sequence
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Any

from ordergate_contracts.values import cents, iso, plain
from ordergate_domain.instruments.instrument import Instrument
from ordergate_market.bars import Bar
from ordergate_market.timeframes import INTRADAY, Timeframe
from ordergate_tools.base import Scope

_LONGEST_HOLIDAY = timedelta(days=7)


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


def usd_text(amount: Decimal | None) -> str | None:
    return None if amount is None else plain(cents(amount))


def volume_text(volume: Decimal | None) -> str | None:
    """None where the source does not say."""
    return plain(round(volume, 0 if volume >= 1000 else 6)) if volume else None


def footer(scope: Scope, notes: Sequence[str] = (), last_bar: date | None = None) -> dict[str, Any]:
    """Where and when a result comes from, and what its reader must know."""
    now, notes = scope.market.clock.now(), list(notes)
    if last_bar and now.date() - last_bar > _LONGEST_HOLIDAY:
        notes.append(f"The bars end on {last_bar}, {(now.date() - last_bar).days:,} days ago.")
    if scope.market.name == "simulated":
        notes.append("The prices are simulated, so this says nothing about any real market.")
    return {**provenance(scope), "notes": notes}


def pct(share: float) -> float:
    # Adding nothing turns -0.0 into 0.0.
    return round(100 * share, 2) + 0.0
