"""News from a file, which is read again whenever it changes."""

import asyncio
from pathlib import Path

import structlog

from ordergate_contracts.errors import BadInput
from ordergate_contracts.messages.news import NewsItem
from ordergate_importers.news_file import read_news
from ordergate_importers.read_options import ReadOptions
from ordergate_market.news import NewsQuery
from ordergate_market.sources.files.cached_file import CachedFile

log = structlog.get_logger()

# In a folder of bars. NEWS.csv, in capitals, is a symbol's.
NEWS_NAMES = ("news.csv", "news.jsonl")


class FileNews:
    name = "file"

    def __init__(self, *candidates: Path) -> None:
        self._candidates = candidates
        self._file = CachedFile(_parse)

    async def find(self, query: NewsQuery) -> list[NewsItem]:
        return await asyncio.to_thread(query.select, await self._file.read(self._path()))

    def _path(self) -> Path:
        present = [path for path in self._candidates if path.exists()]
        names = [path.name for path in present or self._candidates]
        if len(present) > 1:
            raise BadInput(f"{present[0].parent}: {' and '.join(names)} both hold news; keep one")
        if not present:
            raise BadInput(
                f"there is no news source: {self._candidates[0].parent} has no "
                f"{' or '.join(names)}; an operator can add it, or set ORDERGATE_NEWS"
            )
        return present[0]


def _parse(path: Path, options: ReadOptions) -> list[NewsItem]:
    file = read_news(path, options)
    # Not in a tool's result, where even a count would tell of items that are still to come.
    if file.warnings:
        log.warning(
            "the news file has warnings; `ordergate data inspect` lists them", file=str(path)
        )
    return file.items
