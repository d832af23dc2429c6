"""The prices that a proposal needs."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from ordergate_contracts.errors import BadInput
from ordergate_contracts.messages.actions import means_everything
from ordergate_contracts.messages.quotes import Quote
from ordergate_domain.book.exposure import Book
from ordergate_domain.instruments.instrument import Instrument, Instruments
from ordergate_domain.instruments.pricing import conversion_pairs
from ordergate_market.freshness import load_calendars
from ordergate_market.sources.alpaca.source import Alpaca
from ordergate_market.sources.base import MarketSource

_QUOTES_BETWEEN_YIELDS = 50


async def quotes_for(
    actions: list[Any], book: Book, instruments: Instruments, source: MarketSource
) -> dict[str, Quote]:
    """Quotes for the targets of unread actions, and for every holding."""
    return await quotes_of([*targets_of(actions, instruments), *book.holdings], instruments, source)


async def quotes_of(
    symbols: Iterable[str], instruments: Instruments, source: MarketSource
) -> dict[str, Quote]:
    """Quotes, by symbol, for these symbols, options' underlyings, and their exchange rates.

    A symbol with no price is left out; `source.problems()` says why if its data is broken.
    Read the market clock after this call, as a quote dated later than it is never fresh.
    """
    needed = _needed(symbols, instruments)
    await load_calendars(needed, source.clock.now())
    if isinstance(source, Alpaca):  # asked together, they share a request and its timeout
        quotes = await asyncio.gather(*(_quote(source, each) for each in needed))
    else:
        quotes = []
        for count, each in enumerate(needed, 1):
            quotes.append(await _quote(source, each))
            if count % _QUOTES_BETWEEN_YIELDS == 0:
                await asyncio.sleep(0)
    return {each.symbol: quote for each, quote in zip(needed, quotes, strict=True) if quote}


def among(
    quotes: dict[str, Quote], symbols: Iterable[str], instruments: Instruments
) -> dict[str, Quote]:
    """Of the quotes for several proposals, those that one of them needs."""
    needed = (each.symbol for each in _needed(symbols, instruments))
    return {symbol: quotes[symbol] for symbol in needed if symbol in quotes}


def targets_of(actions: list[Any], instruments: Instruments) -> set[str]:
    """The symbols that unread actions name. Guardrails refuse what is no symbol."""
    symbols = set()
    for target in _targets(actions):
        with suppress(BadInput):
            if not means_everything(target):
                symbols.add(instruments.find(target).symbol)
    return symbols


def trades_everything(actions: list[Any]) -> bool:
    written = (each for each in actions if isinstance(each, dict))
    orders = [each for each in written if str(each.get("action")).strip().upper() != "HOLD"]
    return any(map(means_everything, _targets(orders)))


def _targets(actions: list[Any]) -> set[str]:
    targets = (action.get("target") for action in actions if isinstance(action, dict))
    return {each for each in targets if isinstance(each, str)}


async def _quote(source: MarketSource, instrument: Instrument) -> Quote | None:
    with suppress(BadInput):
        return await source.quote(instrument)
    return None


def _needed(symbols: Iterable[str], instruments: Instruments) -> list[Instrument]:
    needed: dict[str, Instrument] = {}
    named = [instruments.find(symbol) for symbol in sorted(symbols)]
    underlyings = [
        instruments.find(each.underlying) for each in named if each.underlying and each.right
    ]
    for instrument in (*named, *underlyings):
        needed[instrument.symbol] = instrument
        for pair in conversion_pairs(instrument):
            with suppress(BadInput):  # a declared currency that no pair is known for
                rate = instruments.find(pair)
                needed[rate.symbol] = rate
    return list(needed.values())
