"""News from a file, which is read again whenever it changes."""

import asyncio
from pathlib import Path

import structlog

from ordergate_contracts.errors import BadInput
from ordergate_contracts.messages.news import NewsItem
from ordergate_importers.news_file import read_news
from ordergate_market.news import NewsQuery
from ordergate_market.sources.files.folder_options import folder_options, version_of, with_hint

log = structlog.get_logger()

# In a folder of bars. NEWS.csv, in capitals, is a symbol's.
NEWS_NAMES = ("news.csv", "news.jsonl")


class FileNews:
    name = "file"

    def __init__(self, *candidates: Path) -> None:
        self._candidates = candidates
        self._version: object = None
        self._loaded: list[NewsItem] | str = []
        self._loading = asyncio.Lock()

    async def find(self, query: NewsQuery) -> list[NewsItem]:
        path = self._path()
        async with self._loading:
            if (version := version_of(path)) != self._version:
                self._loaded = await asyncio.to_thread(_load, path)
                self._version = version
        if isinstance(self._loaded, str):
            raise BadInput(self._loaded)
        return await asyncio.to_thread(query.select, self._loaded)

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


def _load(path: Path) -> list[NewsItem] | str:
    """The items or why there are none, so that a broken file is not parsed for every call."""
    try:
        file = read_news(path, folder_options(path.parent).of(path))
    except BadInput as error:
        return with_hint(error)
    # Not in a tool's result, where even a count would tell of items that are still to come.
    if file.warnings:
        log.warning(
            "the news file has warnings; `ordergate data inspect` lists them", file=str(path)
        )
    return file.items
