"""News from Alpaca."""

import html
from contextlib import suppress

from ordergate_contracts.errors import BadInput
from ordergate_contracts.messages.news import NewsItem
from ordergate_contracts.models import Model
from ordergate_contracts.symbols import canonical, underlying
from ordergate_contracts.values import Time, iso
from ordergate_market.news import NewsQuery
from ordergate_market.sources.alpaca.alpaca_api import AlpacaApi, Page

_FIRST = "2015-01-01T00:00:00Z"  # without a start, Alpaca searches only today
_PAGE_ITEMS = 50


class _Article(Model):
    headline: str = ""
    created_at: Time | None = None
    updated_at: Time | None = None
    summary: str | None = None
    source: str | None = None
    url: str | None = None
    symbols: list[str] = []


class _Articles(Page):
    news: list[_Article]


class AlpacaNews:
    name = "alpaca"

    def __init__(self, api: AlpacaApi) -> None:
        self.api = api

    async def find(self, query: NewsQuery) -> list[NewsItem]:
        end = iso(query.end)
        start = iso(query.start) if query.start else min(_FIRST, end)
        asked = {"start": start, "end": end, "sort": "desc", "limit": str(_PAGE_ITEMS)}
        if query.instrument:
            asked["symbols"] = underlying(query.instrument.symbol).replace("/", "")
        items: list[NewsItem] = []
        async for page in self.api.pages("/v1beta1/news", asked, _Articles):
            items = query.select([*items, *filter(None, map(_item, page.news))])
            if len(items) >= query.count:
                break
        return items


def _item(article: _Article) -> NewsItem | None:
    if not article.created_at or not article.headline.strip():
        return None
    symbols = []
    for name in article.symbols[:500]:
        with suppress(BadInput):
            symbols.append(canonical(name))
    return NewsItem.read(
        {
            # Alpaca keeps only the last wording, which may tell what happened since the first.
            "time": max(article.created_at, article.updated_at or article.created_at),
            "headline": html.unescape(article.headline),
            "summary": html.unescape(article.summary or "").strip() or None,
            "source": article.source or None,
            "url": article.url or None,
            "symbols": symbols,
        }
    )
