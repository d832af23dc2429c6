"""The latest news received on `market.news`."""

from collections import OrderedDict

from ordergate_contracts.messages.news import NewsItem
from ordergate_market.news import NewsQuery

MAX_BUS_ITEMS = 10_000  # as many as the stream keeps


class BusNews:
    """The latest items received on `market.news`. One sent again replaces itself."""

    name = "bus"

    def __init__(self, max_items: int = MAX_BUS_ITEMS) -> None:
        self._max_items = max_items
        self._items: OrderedDict[object, NewsItem] = OrderedDict()

    def add(self, item: NewsItem) -> None:
        self._items[item.time, item.headline, frozenset(item.symbols)] = item
        if len(self._items) > self._max_items:
            self._items.popitem(last=False)

    async def find(self, query: NewsQuery) -> list[NewsItem]:
        return query.select(self._items.values())
