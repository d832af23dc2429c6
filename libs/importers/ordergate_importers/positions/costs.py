"""A holding's average price, from a cost that may be for one unit or for the whole holding."""

from decimal import ROUND_HALF_EVEN, Decimal
from typing import NamedTuple

from ordergate_contracts.currencies import major_unit
from ordergate_contracts.values import to_step
from ordergate_importers.positions.sections import Section
from ordergate_importers.read_options import DecimalMark
from ordergate_importers.tables.headings import folded
from ordergate_importers.tables.numbers import currency_shown, parse_figure
from ordergate_importers.tables.table import Row, Table


class Cost(NamedTuple):
    price: Decimal
    currency: str  # empty if the file does not say
    is_per_contract: bool = False  # it is from a total, and the file gives no multiplier


def average_price(total: Decimal, units: Decimal) -> Decimal:
    return to_step(abs(total / units), Decimal("1e-10"), ROUND_HALF_EVEN)


class CostReader:
    def __init__(self, table: Table, section: Section, mark: DecimalMark) -> None:
        self._section, self._mark = section, mark
        self._each, self._total = section.columns.get("cost"), section.columns.get("basis")
        heading = section.header.cell(self._total)
        is_open = self._each is None and not table.options.columns.keys() & {"cost", "basis"}
        if is_open and self._total is not None and self._is_for_each(table, heading):
            self._each, self._total = self._total, None

    def cost(self, row: Row, units: Decimal | None, currency: str, usual: str) -> Cost | None:
        """`units` is the quantity times the multiplier, where that is known.

        `currency` is the row's, and `usual` is the one that the listing's cash moves in.
        """
        header = self._section.header
        if units and (total := self._figure(row, self._total)):
            shown = currency_shown(header.cell(self._total), row.cell(self._total))
            is_whole = abs(units) == abs(self._hint(row, "quantity") or 0)
            return Cost(average_price(total, units), shown or currency or usual, is_whole)
        if not (each := self._figure(row, self._each)):
            return None
        shown = currency_shown(header.cell(self._each), row.cell(self._each)) or currency
        price, value = self._hint(row, "close"), self._hint(row, "value")
        # Prices in pence or in per cent of a bond's face, beside a value in pounds or dollars.
        is_hundredths = units and price and value and 90 < abs(price * units / value) < 110
        if is_hundredths and major_unit(shown)[1] == 1 and each * 10 > (price or 0):
            return Cost(abs(each) / 100, shown or usual)
        return Cost(abs(each), shown)

    def _is_for_each(self, table: Table, heading: str) -> bool:
        """A heading such as Cost is used for both, and the holdings' prices show which."""
        if folded(heading.partition("(")[0]) not in ("cost", "costbasis"):
            return False
        votes = 0
        for row in self._section.rows:
            cost, quantity = self._figure(row, self._total), self._hint(row, "quantity")
            value = self._hint(row, "value")
            if not cost or not quantity or abs(quantity) < 4:
                continue
            if value := value or self._value_at_price(row, quantity):
                # Which of the two it is nearer to, as a ratio.
                votes += 1 if cost * cost < abs(value * value / quantity) else -1
        is_each = votes > 0 if votes else "basis" not in folded(heading)
        if not votes:
            meant, other = ("each unit", "basis") if is_each else ("the whole holding", "cost")
            note = f"{heading!r} is read as the cost of {meant}"
            table.warn(self._section.header, f"{note}; --column {other}=HEADING changes that")
        return is_each

    def _value_at_price(self, row: Row, quantity: Decimal) -> Decimal:
        index = self._section.columns.get("close")
        unit = currency_shown(self._section.header.cell(index), row.cell(index))
        return quantity * (self._figure(row, index) or 0) * major_unit(unit)[1]

    def _hint(self, row: Row, name: str) -> Decimal | None:
        return self._figure(row, self._section.columns.get(name))

    def _figure(self, row: Row, index: int | None) -> Decimal | None:
        return parse_figure(row.cell(index), self._mark)
