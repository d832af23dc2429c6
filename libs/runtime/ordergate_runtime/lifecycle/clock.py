"""The market's clock. Deadlines use the database's, never this one."""

from datetime import UTC, datetime, timedelta


class MarketClock:
    """Runs at normal speed, from now or from a moment in the past."""

    def __init__(self, as_of: datetime | None = None) -> None:
        self._offset = as_of - datetime.now(UTC) if as_of else timedelta(0)

    def now(self) -> datetime:
        return self.at(datetime.now(UTC))

    def at(self, real_time: datetime) -> datetime:
        return real_time + self._offset
