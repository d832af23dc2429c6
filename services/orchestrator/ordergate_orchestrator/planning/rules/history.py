"""Price history, from a signal or the market source, and the figures taken from it."""

from collections.abc import Sequence
from itertools import pairwise

from ordergate_contracts.errors import BadInput
from ordergate_contracts.values import iso
from ordergate_domain.instruments.instrument import Instrument
from ordergate_orchestrator.planning.context import PlanningContext
from ordergate_orchestrator.planning.rules.signal_data import GivenBar
from ordergate_tools.analytics import indicators

YEAR_OF_BARS = 251  # 250 daily returns
_WILDER_DAYS = 14


async def history(
    instrument: Instrument, given: list[GivenBar] | None, context: PlanningContext, notes: list[str]
) -> list[GivenBar]:
    """Up to a year of daily bars, oldest first. Adds a note if any given bar is left out."""
    if not given:
        return [
            GivenBar.model_construct(
                time=bar.time, high=bar.high, low=bar.low, close=bar.close, volume=bar.volume
            )
            for bar in await context.market.daily_bars(instrument, YEAR_OF_BARS)
        ]
    now = context.now().replace(microsecond=0)
    visible = [bar for bar in given if bar.time <= now]
    if not visible:
        raise BadInput(f"all are later than the market's time, {iso(now)}", ("data", "bars"))
    if later := len(given) - len(visible):
        notes.append(f"Left out {later} of the bars, as they are later than the market's time.")
    if len(visible) > YEAR_OF_BARS:
        notes.append(f"Used the last {YEAR_OF_BARS} of {len(visible):,} bars.")
    return visible[-YEAR_OF_BARS:]


def closes(bars: Sequence[GivenBar]) -> list[float]:
    return [float(bar.close) for bar in bars]


def rsi(bars: Sequence[GivenBar]) -> float | None:
    """Wilder's 14-day relative strength index."""
    return indicators.rsi(closes(bars), _WILDER_DAYS)[-1] if len(bars) > _WILDER_DAYS else None


def true_range_share(bars: Sequence[GivenBar]) -> float | None:
    """Wilder's 14-day average true range, as a share of the last close."""
    ranges = [
        float(max(bar.high or bar.close, last.close) - min(bar.low or bar.close, last.close))
        for last, bar in pairwise(bars)
    ]
    if len(ranges) < _WILDER_DAYS:
        return None
    return indicators.wilder_average(ranges, _WILDER_DAYS)[-1] / float(bars[-1].close)
