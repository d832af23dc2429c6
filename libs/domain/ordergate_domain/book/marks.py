"""An account at its last recorded prices, which tells what a booking adds to or takes from it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal

from ordergate_domain.book.entries import ContractSpec, Entry
from ordergate_domain.book.positions import Position

_NOTHING = Decimal(0)


@dataclass(frozen=True)
class Mark:
    usd: Decimal  # for one unit
    time: datetime | None  # of the price; None if it is not known


@dataclass
class LastPrices:
    marks: dict[str, Mark]
    rates: dict[str, Decimal]  # dollars for one unit of each currency

    def value_usd(self, positions: Mapping[str, Position]) -> Decimal:
        """Of these positions and the cash that they have moved. What has no price is left out."""
        moved = (self.cash_usd(position.cash) for position in positions.values())
        return sum(moved, self.held_usd(positions))

    def held_usd(self, positions: Mapping[str, Position]) -> Decimal:
        total = _NOTHING
        for symbol, position in positions.items():
            if not (mark := self.marks.get(symbol)):
                continue
            total += position.quantity * mark.usd
            if position.spec and position.spec.is_future:
                cost_usd = self.unit_usd(position.cost_price, position.spec)
                total -= position.quantity * (mark.usd if cost_usd is None else cost_usd)
        return total

    def cash_usd(self, money: Mapping[str, Decimal]) -> Decimal:
        return sum((amount * self.rates.get(code, 0) for code, amount in money.items()), _NOTHING)

    def unit_usd(self, price: Decimal | None, spec: ContractSpec | None) -> Decimal | None:
        if price is None or not spec or spec.currency not in self.rates:
            return None
        return price * spec.point_value * self.rates[spec.currency]

    def follow(self, entries: Iterable[Entry], specs: Mapping[str, ContractSpec | None]) -> None:
        """Take the prices that these entries tell of, where they are newer than the mark."""
        for entry in sorted(entries, key=lambda each: each.time):
            mark = self.marks.get(entry.symbol)
            is_newer = not mark or not mark.time or mark.time <= (entry.priced_at or entry.time)
            usd = self.unit_usd(entry.price, specs.get(entry.symbol))
            if usd and (
                entry.type in ("valuation", "redefinition") or (entry.is_fill and is_newer)
            ):
                self.marks[entry.symbol] = Mark(usd, entry.time)
            elif entry.type == "redefinition":  # its last price was in another unit
                self.marks.pop(entry.symbol, None)
            elif mark and entry.new and entry.old and is_newer:
                self.marks[entry.symbol] = Mark(mark.usd * entry.old / entry.new, entry.time)
            elif mark and entry.type == "symbol_change" and entry.to_symbol:
                self.marks.setdefault(entry.to_symbol, mark)
            elif entry.to_symbol and (strike_usd := self.unit_usd(entry.price, entry.to_spec)):
                self.marks.setdefault(entry.to_symbol, Mark(strike_usd, entry.time))
