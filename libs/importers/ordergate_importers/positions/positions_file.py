"""Reads holdings and cash from a broker's export."""

import re
from collections import defaultdict
from dataclasses import dataclass, replace
from decimal import Decimal

from ordergate_contracts.errors import BadInput, quoted
from ordergate_contracts.symbols import CURRENCIES, canonical
from ordergate_contracts.values import plain
from ordergate_importers.positions.cash import cash_with_quantity, is_cash_without_quantity
from ordergate_importers.positions.contracts import FIXED_INCOME, Contract, contract_in
from ordergate_importers.positions.sections import Section, find_sections
from ordergate_importers.positions.sides import side_columns, signed, stated_side, titled_side
from ordergate_importers.positions.titles import Title, titles_by_line
from ordergate_importers.read_options import DecimalMark
from ordergate_importers.tables.headings import currency_in, folded
from ordergate_importers.tables.numbers import decimal_mark, is_figure, is_missing, parse_figure
from ordergate_importers.tables.table import Row, Table
from ordergate_importers.tables.units import figure_column

_TOTAL = re.compile(
    r"((account|grand|portfolio|positions?|sub)[ -]?)?(totals?|totale|totaal|totalt|summe|gesamt"
    r"|gesamtsumme|gesamtwert|итого|合计|合計)( (value|market value|positions|for .*|\(.*\)))?:?",
    re.IGNORECASE,
)
_ISIN = re.compile(r"[A-Z]{2}[A-Z0-9]{9}\d")
_CUSIP = re.compile(r"\d{3}[A-Z0-9]{5}\d")
_GROUPS = {"STOCKS", "EQUITIES", "BONDS", "OPTIONS", "ETFS", "FUNDS", "CRYPTO"}


@dataclass(frozen=True)
class Position:
    symbol: str | None  # None for a holding that has only a name
    quantity: Decimal
    name: str

    def as_json(self) -> dict[str, str | None]:
        name = {} if self.symbol else {"name": self.name}
        return {"symbol": self.symbol, "quantity": plain(self.quantity), **name}


@dataclass(frozen=True)
class PositionsFile:
    positions: list[Position]  # in the file's order, one for each symbol
    cash: Decimal
    warnings: list[str]


@dataclass(frozen=True)
class _Cash:
    currency: str
    amount: Decimal


@dataclass(frozen=True)
class _Holding:
    row: Row
    symbol: str  # as written, or empty
    name: str
    quantity: Decimal
    contract: Contract | None
    currency: str


def positions_in(table: Table) -> PositionsFile:
    holdings = []
    cash: dict[str, list[tuple[Row, Decimal]]] = defaultdict(list)
    sections = find_sections(table)
    titles = titles_by_line(table, {section.header.line for section in sections})
    for section in sections:
        reader = _SectionReader(table, section)
        for row in section.rows:
            entry = reader.entry(row, titles.get(row.line, Title()))
            if isinstance(entry, _Cash):
                cash[entry.currency].append((row, entry.amount))
            elif entry:
                holdings.append(entry)
    if not holdings and not cash:
        raise BadInput(f"{table.path}: there are no positions under the headings")
    return PositionsFile(_added_up(table, holdings), _cash_total(table, cash), table.warnings())


class _SectionReader:
    def __init__(self, table: Table, section: Section) -> None:
        self._table, self._section = table, section
        self._figures = {
            name: figure_column(table, section.header, name, section.columns.get(name))
            for name in ("quantity", "short quantity", "value")
        }
        usual: DecimalMark | None = "point" if table.separator == "," else None
        indexes = (column.index for column in self._figures.values())
        self._mark = decimal_mark(table, section.rows, indexes, usual)
        self._sides = side_columns(table, section)

    def entry(self, row: Row, title: Title) -> _Holding | _Cash | None:
        table, section = self._table, self._section
        symbol = self._cell(row, "symbol") or self._cell(row, "identifier")
        name = self._cell(row, "name")
        label = symbol or name or next(filter(None, row.cells))
        if any(map(_TOTAL.fullmatch, symbol.split()[:2] or [label, *row.cells[:2]])):
            table.warn(row, "skipped: a total")
            return None
        if not any(map(is_figure, row.cells)) and not _is_ticker(symbol):
            table.warn(row, "skipped: not a holding")
            return None
        if not title.is_held or folded(self._cell(row, "status")) == "closed":
            table.warn(row, "skipped: not an open position")
            return None
        if section.header.cells:
            table.check_width(row, section.header)
        quantity = self._quantity(row)
        if cash := self._cash(row, label, name, quantity):
            table.warn(row, f"{quoted(label)} is counted as cash")
            return cash
        if quantity is None:
            if _is_ticker(symbol):
                text = row.cell(section.columns["quantity"])
                cause = f"must be a finite number, not {quoted(text) if text else 'empty'}"
                raise table.refusal(row, f"quantity of {symbol}: {cause}")
            table.warn(row, f"skipped: {quoted(label)} has no quantity")
            return None
        contract = contract_in(table, section, row, title.group, self._mark)
        side = stated_side(table, section.header, row, self._sides) or titled_side(
            table, row, title, quantity
        )
        value = self._hint(row, "value")
        if value and value < 0 < quantity and contract and contract.kind in ("future", "CFD"):
            table.warn(row, "the negative value is taken for a loss, not for the mark of a short")
            value = None
        quantity = signed(table, row, quantity, side, value)
        return _Holding(row, symbol, name or label, quantity, contract, self._cell(row, "currency"))

    def _cell(self, row: Row, name: str) -> str:
        text = row.cell(self._section.columns.get(name))
        # NA and NAN are tickers.
        return "" if is_missing(text) and not (text.isalpha() and text.isupper()) else text

    def _figure(self, row: Row, name: str) -> Decimal | None:
        return self._figures[name].read(self._table, row, self._mark)

    def _hint(self, row: Row, name: str) -> Decimal | None:
        cell = self._cell(row, name)
        if name in self._figures and is_figure(cell):
            return self._figure(row, name)
        return parse_figure(cell, self._mark)

    def _quantity(self, row: Row) -> Decimal | None:
        quantity, short = self._figure(row, "quantity"), self._figure(row, "short quantity")
        if not short or self._figures["quantity"].index == self._figures["short quantity"].index:
            return quantity if not short else -abs(short)
        heading = self._section.header.cell(self._section.columns["quantity"])
        if not quantity or "long" in folded(heading):
            return (quantity or 0) - abs(short)
        if quantity > 0:
            cause = f"{quoted(heading)} may or may not include the short quantity"
            raise self._table.refusal(row, f"{cause}; head it 'Long Quantity', or remove the other")
        return quantity

    def _cash(self, row: Row, label: str, name: str, quantity: Decimal | None) -> _Cash | None:
        heading = self._section.header.cell(self._section.columns.get("value"))
        stated = currency_in(heading) or self._cell(row, "currency").upper() or currency_in(label)
        if quantity is not None:
            price, value = self._hint(row, "close"), self._hint(row, "value")
            amount = cash_with_quantity(label, name, quantity, price, value)
            stated = label if label in CURRENCIES else stated
        elif is_cash_without_quantity(label, name, _is_ticker(label)):
            amount = self._figure(row, "value")
        else:
            return None
        currency = stated if stated and stated in CURRENCIES else "USD"
        return None if amount is None else _Cash(currency, amount)


def _added_up(table: Table, holdings: list[_Holding]) -> list[Position]:
    shares = {holding.symbol for holding in holdings if not holding.contract}
    positions: dict[str | int, Position] = {}
    currencies: dict[str | int, str] = {}
    for holding in holdings:
        position = _position(table, holding, shares)
        # Two contracts that read alike may differ in terms that the file leaves out.
        key = position.symbol or (holding.row.line if holding.contract else position.name)
        if holding.currency and currencies.setdefault(key, holding.currency) != holding.currency:
            cause = f"{quoted(str(key))} is held in two currencies, so it may be two companies"
            raise table.refusal(holding.row, f"{cause}; give one its market's suffix, as in T.TO")
        if earlier := positions.get(key):
            table.warn(
                holding.row, f"{quoted(str(key))} appears again, and its quantities are added"
            )
            position = replace(position, quantity=earlier.quantity + position.quantity)
        positions[key] = position
    return list(positions.values())


def _position(table: Table, holding: _Holding, shares: set[str]) -> Position:
    row, symbol, name, contract = holding.row, holding.symbol, holding.name, holding.contract
    if contract and contract.occ_symbol:
        return Position(contract.occ_symbol, holding.quantity, name)
    if not contract or (symbol not in shares and _is_own(symbol, contract)):
        return Position(_symbol(table, row, symbol, name), holding.quantity, name)
    words = (symbol, contract.kind, contract.terms, "" if name == symbol else name)
    name = " ".join(filter(None, words))
    advice = "" if contract.terms else "; if it is a share or a fund, use --column type=none"
    table.warn(row, f"{quoted(name)} is kept apart from shares, and cannot be priced{advice}")
    return Position(None, holding.quantity, name)


def _is_own(symbol: str, contract: Contract) -> bool:
    """Whether a symbol names the contract itself, and not what it is written on."""
    if _ISIN.fullmatch(symbol) or _CUSIP.fullmatch(symbol):
        return contract.kind != "option"  # a 13F lists options under the share's CUSIP
    return contract.kind == FIXED_INCOME or re.search(r"\d{6}|\d/", symbol) is not None


def _is_ticker(text: str) -> bool:
    try:
        return bool(canonical(text)) and (text.isupper() or text.islower()) and text not in _GROUPS
    except BadInput:
        return _ISIN.fullmatch(text) is not None


def _symbol(table: Table, row: Row, symbol: str, label: str) -> str | None:
    if not symbol:
        table.warn(row, f"{quoted(label)} has no symbol, so it cannot be priced")
        return None
    if _ISIN.fullmatch(symbol) or _CUSIP.fullmatch(symbol):
        table.warn(row, "an ISIN or a CUSIP stands in for the ticker, so it cannot be priced")
        return symbol
    try:
        return canonical(symbol.rstrip("*"))
    except BadInput:
        table.warn(row, f"{quoted(symbol)} is not a ticker, so it cannot be priced")
        return symbol


def _cash_total(table: Table, cash: dict[str, list[tuple[Row, Decimal]]]) -> Decimal:
    """Cash in the file's one currency or, where there are several, in dollars."""
    counted = next(iter(cash)) if len(cash) == 1 else "USD"
    for currency, entries in cash.items():
        for row, amount in entries:
            if currency != counted:
                table.warn(row, f"cash of {plain(amount)} {currency} is left out of the total")
            elif currency != "USD":
                table.warn(row, f"the cash is in {currency}, not in dollars")
    return sum((amount for _, amount in cash.get(counted, [])), Decimal(0))
