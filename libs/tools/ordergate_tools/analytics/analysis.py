"""The history that the analysis tools work on, and what their results say of it."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import date, timedelta
from typing import Any

from ordergate_contracts.errors import BadInput
from ordergate_market.bars import Bar
from ordergate_runtime.concurrency.pacing import paced
from ordergate_tools.base import Scope
from ordergate_tools.market_lookup import end_of, find_bars, provenance

# Longer than any market's holiday.
_OLD = timedelta(days=7)


async def history(scope: Scope, symbol: str, count: int, last_day: date | None = None) -> list[Bar]:
    instrument = scope.config.instruments.find(symbol)
    end = end_of(last_day.isoformat(), instrument) if last_day else None
    return await find_bars(scope, instrument, "1d", count, end)


async def histories(scope: Scope, symbols: Iterable[str], sessions: int) -> dict[str, list[Bar]]:
    """Enough bars to share so many sessions, though crypto has three for a share's two."""
    count = sessions * 3 // 2 + 10
    return {symbol: await history(scope, symbol, count) async for symbol in paced(symbols)}


def footer(scope: Scope, notes: Sequence[str] = (), last_bar: date | None = None) -> dict[str, Any]:
    """Where and when a result comes from, and what its reader must know."""
    now, notes = scope.market.clock.now(), list(notes)
    if last_bar and now.date() - last_bar > _OLD:
        notes.append(f"The bars end on {last_bar}, {(now.date() - last_bar).days:,} days ago.")
    if scope.market.name == "simulated":
        notes.append("The prices are simulated, so this says nothing about any real market.")
    return {**provenance(scope), "notes": notes}


def pct(share: float) -> float:
    # Adding nothing turns -0.0 into 0.0.
    return round(100 * share, 2) + 0.0


def only(given: Mapping[str, Any], allowed: Collection[str], owner: str) -> None:
    """Refuse an argument that would otherwise be ignored."""
    for name, value in given.items():
        if value is not None and name not in allowed:
            takes = ", ".join(allowed) or "no more"
            raise BadInput(f"is not used by {owner}, which takes {takes}", (name,))
