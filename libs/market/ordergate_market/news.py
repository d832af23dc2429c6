"""News items, and which of them a question may see."""

import heapq
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Protocol

from ordergate_contracts.errors import BadInput
from ordergate_contracts.messages.news import NewsItem
from ordergate_domain.instruments.instrument import Instrument


@dataclass(frozen=True)
class NewsQuery:
    instrument: Instrument | None  # None: all news
    start: datetime | None
    end: datetime  # never later than the market clock
    count: int

    def select(self, items: Iterable[NewsItem]) -> list[NewsItem]:
        """The newest items that match, newest first."""
        names = self._names()
        matching = (
            item
            for item in items
            if (self.start or item.time) <= item.time <= self.end
            and (not names or not names.isdisjoint(item.symbols))
        )
        return heapq.nlargest(self.count, matching, key=lambda item: item.time)

    def _names(self) -> set[str]:
        if self.instrument is None:
            return set()
        symbol = self.instrument.symbol
        is_coin = self.instrument.asset_class == "crypto"
        return {symbol, *([symbol.partition("/")[0]] if is_coin else self.instrument.related)}


class NewsSource(Protocol):
    name: str

    async def find(self, query: NewsQuery) -> list[NewsItem]:
        """Raises BadInput if the source cannot say, which is not the same as no news."""


class NoNews:
    name = "none"

    async def find(self, query: NewsQuery) -> list[NewsItem]:
        raise BadInput(
            "there is no news source, and headlines are never simulated; "
            "an operator can set ORDERGATE_NEWS to a file, bus or alpaca"
        )
