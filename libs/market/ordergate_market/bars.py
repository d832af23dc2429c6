"""The prices of a trading day, or of a longer or a shorter period."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime
from decimal import Decimal

from ordergate_runtime.lifecycle.clock import MarketClock

ADV_SESSIONS = 20


@dataclass(frozen=True, slots=True)
class Bar:
    time: datetime  # its start; for a day or longer, the first date as midnight UTC
    open: Decimal
    high: Decimal
    low: Decimal
    close: Decimal
    volume: Decimal  # zero where the source does not say


def session_stamp(day: date) -> datetime:
    return datetime(day.year, day.month, day.day, tzinfo=UTC)


def joined(time: datetime, parts: Sequence[Bar]) -> Bar:
    """One bar from several, which come oldest first."""
    return Bar(
        time=time,
        open=parts[0].open,
        high=max(part.high for part in parts),
        low=min(part.low for part in parts),
        close=parts[-1].close,
        volume=sum((part.volume for part in parts), Decimal(0)),
    )


def visible_until(clock: MarketClock, end: datetime | None) -> datetime:
    """An end that is asked for, unless the market clock has not reached it."""
    now = clock.now()
    return min(end, now) if end else now


def average_daily_volume(bars: Sequence[Bar]) -> Decimal | None:
    """The mean volume of the last 20 bars, or None where the source gives no volumes."""
    volumes = [bar.volume for bar in bars[-ADV_SESSIONS:]]
    return sum(volumes, Decimal(0)) / len(volumes) if any(volumes) else None
