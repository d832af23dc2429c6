"""What a planner may look at: our prices, the account and the instruments."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal

from ordergate_contracts.currencies import major_unit
from ordergate_contracts.errors import BadInput
from ordergate_contracts.messages.quotes import Quote
from ordergate_contracts.values import iso
from ordergate_domain.book.exposure import Book
from ordergate_domain.instruments.instrument import Instrument, Instruments
from ordergate_domain.instruments.pricing import conversion_pairs, point_value_usd
from ordergate_market.freshness import is_fresh
from ordergate_market.sources.base import MarketSource
from ordergate_runtime.concurrency.pacing import paced

_MOST_CAUSES = 20


class _Unpriced(BadInput):
    """Its wording has a `{}` for the symbol, so that symbols with one cause are listed together."""

    def __init__(self, wording: str, symbol: str) -> None:
        super().__init__(wording.format(symbol))
        self.wording, self.symbol = wording, symbol


@dataclass(frozen=True)
class Priced:
    """An instrument at our price."""

    instrument: Instrument
    quote: Quote
    point_value_usd: Decimal

    @property
    def symbol(self) -> str:
        return self.instrument.symbol

    @property
    def price(self) -> Decimal:
        return self.instrument.to_tick(self.quote.price) or self.quote.price

    @property
    def unit_usd(self) -> Decimal:
        return self.price * self.point_value_usd

    def quantity_for(self, amount_usd: Decimal) -> Decimal:
        """The most whole lots that an amount pays for."""
        return self.instrument.to_lot(amount_usd / self.unit_usd)


@dataclass(frozen=True)
class PlanningContext:
    market: MarketSource
    book: Book
    instruments: Instruments
    consulted: dict[str, Priced] = field(default_factory=dict)

    def now(self) -> datetime:
        return self.market.clock.now()

    def positions(self) -> dict[str, Decimal]:
        """The account's positions, as they will be once its working orders fill."""
        expected = {
            symbol: holding.position + holding.working_buys - holding.working_sells
            for symbol, holding in self.book.holdings.items()
        }
        return {symbol: quantity for symbol, quantity in expected.items() if quantity}

    def largest_first(self) -> list[str]:
        """The holdings, by their worth at the last price that the ledger saw."""
        holdings = self.book.holdings
        return sorted(holdings, key=lambda symbol: -abs(holdings[symbol].carried_usd))

    async def priced(self, symbol: str) -> Priced:
        """Raises BadInput for a symbol that cannot be valued in dollars."""
        instrument = self.instruments.identify(symbol)
        if priced := self.consulted.get(instrument.symbol):
            return priced
        quote = await self._quote(instrument.symbol)
        if quote is None:
            raise _Unpriced(f"market source '{self.market.name}' has no price for {{}}", symbol)
        pairs = conversion_pairs(instrument)
        rates = {pair: rate for pair in pairs if (rate := await self._quote(pair))}
        point_value = point_value_usd(instrument, quote.price, rates)
        if point_value is None:
            wording = f"{{}} cannot be valued without a price for {' or '.join(pairs)}"
            raise _Unpriced(wording, symbol)
        return self.consulted.setdefault(instrument.symbol, Priced(instrument, quote, point_value))

    async def all_priced(self, symbols: Iterable[str]) -> dict[str, Priced]:
        """Raises one BadInput that names every symbol which cannot be valued."""
        prices, broken = {}, []
        unpriced: dict[str, dict[str, None]] = defaultdict(dict)
        async for symbol in paced(symbols):
            try:
                prices[symbol] = await self.priced(symbol)
            except _Unpriced as fault:
                unpriced[fault.wording][fault.symbol] = None
            except BadInput as fault:
                broken.append(str(fault))
        causes = [wording.format(", ".join(names)) for wording, names in unpriced.items()]
        if causes := list(dict.fromkeys([*causes, *broken])):
            more = [f"and {len(causes) - _MOST_CAUSES} more"] * (len(causes) > _MOST_CAUSES)
            raise BadInput("; ".join([*causes[:_MOST_CAUSES], *more]))
        return prices

    async def in_usd(self, currency: str, amount: Decimal) -> Decimal:
        currency, scale = major_unit(currency)
        if currency == "USD":
            return amount
        if direct := await self._quote(f"{currency}/USD"):
            return amount * scale * direct.price
        if inverse := await self._quote(f"USD/{currency}"):
            return amount * scale / inverse.price
        raise BadInput(
            f"cash in {currency} cannot be valued without a price for {currency}/USD or "
            f"USD/{currency}"
        )

    async def _quote(self, symbol: str) -> Quote | None:
        instrument = self.instruments.find(symbol)
        quote = await self.market.quote(instrument)
        # Guardrails see only what is traded, but every price here bears on the size of a trade.
        if quote and not is_fresh(quote, instrument, self.now()):
            raise _Unpriced(
                f"the latest price for {{}} is from {iso(quote.time)}, too old to plan with "
                f"at {iso(self.now().replace(microsecond=0))}",
                symbol,
            )
        return quote
