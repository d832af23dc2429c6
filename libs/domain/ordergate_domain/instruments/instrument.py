"""What a symbol trades in: its currency, tick and lot."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from decimal import ROUND_DOWN, ROUND_HALF_EVEN, Decimal
from functools import lru_cache

from ordergate_contracts.config.instruments import InstrumentDefinition
from ordergate_contracts.symbols import AssetClass, asset_class_of, canonical
from ordergate_contracts.values import to_step


@dataclass(frozen=True)
class Instrument:
    symbol: str
    asset_class: AssetClass
    currency: str
    lot: Decimal
    multiplier: Decimal
    tick: Decimal | None = None  # None: it depends on the price

    def tick_at(self, price: Decimal) -> Decimal:
        if self.tick:
            return self.tick
        if self.asset_class == "fx":
            return Decimal("0.001") if price >= 20 else Decimal("0.00001")
        if self.asset_class == "crypto":
            return Decimal("0.01") if price >= 100 else Decimal("0.00000001")
        return Decimal("0.01") if price >= 1 else Decimal("0.0001")

    def to_tick(self, price: Decimal, rounding: str = ROUND_HALF_EVEN) -> Decimal:
        return to_step(price, self.tick_at(price), rounding)

    def to_lot(self, quantity: Decimal) -> Decimal:
        return to_step(quantity, self.lot, ROUND_DOWN)


@dataclass(frozen=True)
class Instruments:
    definitions: Mapping[str, InstrumentDefinition] = field(default_factory=dict)

    def find(self, spelling: str) -> Instrument:
        """The instrument for any usual spelling. Raises BadInput for what is not a symbol."""
        symbol = canonical(spelling)
        return _instrument(symbol, self.definitions.get(symbol))


@lru_cache(maxsize=10_000)
def _instrument(symbol: str, known: InstrumentDefinition | None) -> Instrument:
    asset_class = (known and known.asset_class) or asset_class_of(symbol)
    instrument = Instrument(
        symbol=symbol,
        asset_class=asset_class,
        currency=symbol.partition("/")[2] or "USD",
        lot=Decimal("0.00000001") if asset_class == "crypto" else Decimal(1),
        multiplier=Decimal(100 if asset_class == "option" else 1),
    )
    return replace(instrument, **known.model_dump(exclude_none=True)) if known else instrument
