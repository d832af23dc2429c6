"""Where prices and news come from."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

from ordergate_contracts.errors import BadInput, quoted
from ordergate_market.news import NewsSource, NoNews
from ordergate_market.sources.alpaca.alpaca_api import AlpacaApi
from ordergate_market.sources.alpaca.alpaca_news import AlpacaNews
from ordergate_market.sources.alpaca.source import Alpaca
from ordergate_market.sources.base import MarketSource
from ordergate_market.sources.bus.bus_news import BusNews
from ordergate_market.sources.bus.bus_quotes import BusQuotes
from ordergate_market.sources.files.bars_folder import BarsFolder
from ordergate_market.sources.files.file_news import NEWS_NAMES, FileNews
from ordergate_market.sources.simulated.simulation import Simulation
from ordergate_runtime.config.settings import Settings, load_settings
from ordergate_runtime.lifecycle.clock import MarketClock


def open_source(name: str, clock: MarketClock, settings: Settings | None = None) -> MarketSource:
    """The settings hold Alpaca's keys, and may name other news than the source's own."""
    alpaca = cache(lambda: AlpacaApi(settings or load_settings()))
    news = _open_news(settings.news, alpaca) if settings and settings.news else None
    if name == "simulated":
        return Simulation(clock, news or NoNews())
    if name == "bus":
        return BusQuotes(clock, news)
    if name == "alpaca":
        return Alpaca(alpaca(), clock, news or AlpacaNews(alpaca()))
    folder = _folder(name)
    return BarsFolder(folder, clock, news or FileNews(*(folder / each for each in NEWS_NAMES)))


async def close_source(source: MarketSource) -> None:
    for part in (source, source.news):
        if isinstance(part, Alpaca | AlpacaNews):
            await part.api.aclose()


def _open_news(name: str, alpaca: Callable[[], AlpacaApi]) -> NewsSource:
    if name == "bus":
        return BusNews()
    if name == "alpaca":
        return AlpacaNews(alpaca())
    path = Path(name).expanduser()
    try:
        if path.is_file():
            return FileNews(path.absolute())
    except OSError as error:
        raise BadInput(f"ORDERGATE_NEWS: {quoted(name)}: {error.strerror}") from None
    raise BadInput(
        f"ORDERGATE_NEWS: there is no file {quoted(name)}; use bus, alpaca, or a file of news"
    )


def _folder(name: str) -> Path:
    folder = Path(name).expanduser()
    try:
        if name and folder.is_dir():
            return folder.resolve()
        is_file = folder.is_file()
    except OSError as error:
        raise BadInput(f"market data: {quoted(name)}: {error.strerror}") from None
    if is_file:
        raise BadInput(f"market data: {name} is a file; name the folder that holds it")
    raise BadInput(
        f"market data: there is no folder {quoted(name)}; "
        "use simulated, bus, alpaca, or a folder of SYMBOL.csv files"
    )
