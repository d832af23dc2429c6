"""Reads holdings and cash from a broker's export."""

import re
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import partial

from ordergate_contracts.currencies import major_unit
from ordergate_contracts.errors import BadInput, quoted
from ordergate_contracts.symbols import COINS, CURRENCIES, asset_class_of, canonical, future_root
from ordergate_contracts.values import plain
from ordergate_importers.positions.cash import cash_with_quantity, is_cash_without_quantity
from ordergate_importers.positions.contracts import FIXED_INCOME, Contract, contract_in
from ordergate_importers.positions.costs import Cost, CostReader, average_price
from ordergate_importers.positions.listings import (
    CUSIP,
    ISIN,
    Listing,
    currency_of,
    how_to_name,
)
from ordergate_importers.positions.sections import Section, find_sections
from ordergate_importers.positions.sides import side_columns, signed, stated_side, titled_side
from ordergate_importers.positions.titles import Title, titles_by_line
from ordergate_importers.read_options import DecimalMark, ReadOptions
from ordergate_importers.tables.headings import currency_in, folded
from ordergate_importers.tables.numbers import (
    currency_named,
    currency_shown,
    decimal_mark,
    is_figure,
    is_missing,
    parse_figure,
)
from ordergate_importers.tables.table import Row, Table
from ordergate_importers.tables.units import figure_column

_TOTAL = re.compile(
    r"((account|grand|portfolio|positions?|sub)[ -]?)?(totals?|totale|totaal|totalt|summe|gesamt"
    r"|gesamtsumme|gesamtwert|итого|合计|合計)( (value|market value|positions|for .*|\(.*\)))?:?",
    re.IGNORECASE,
)
# What brokers call an account, where it could pass for a ticker.
_ACCOUNT = re.compile(
    r"\b(ira|roth|hsa|tfsa|rrsp|isa|sipp|gia|pea|40[13]k|joint|margin|trust|account|individual"
    r"|brokerage|taxable|trading|cash|depot|[a-z]{0,3}\d{7,})\b",
    re.IGNORECASE,
)
_CRYPTO = re.compile("crypto(currency|currencies)?", re.IGNORECASE)
_FUND = re.compile(r"\b(etf|etn|trust|fund|inc|corp)\b", re.IGNORECASE)
_GROUPS = {"STOCKS", "EQUITIES", "BONDS", "OPTIONS", "ETFS", "FUNDS", "CRYPTO"}


@dataclass(frozen=True)
class Position:
    symbol: str | None  # None for a holding that has only a name
    quantity: Decimal
    name: str
    line: int = 0
    fault: str = ""  # why it cannot be booked
    cost: Cost | None = None

    def as_json(self) -> dict[str, str | None]:
        name = {} if self.symbol else {"name": self.name}
        return {"symbol": self.symbol, "quantity": plain(self.quantity), **name}


@dataclass(frozen=True)
class PositionsFile:
    positions: list[Position]  # in the file's order, one for each symbol
    cash: dict[str, Decimal]  # by currency, and empty if the file has no row of cash
    accounts: list[str]  # the broker's, where a column names them
    warnings: list[str]


@dataclass(frozen=True)
class _Cash:
    currency: str
    amount: Decimal


@dataclass(frozen=True)
class _Holding:
    row: Row
    listing: Listing
    name: str
    quantity: Decimal
    contract: Contract | None
    cost_of: Callable[[str], Cost | None]  # given its symbol


def positions_in(table: Table) -> PositionsFile:
    holdings = []
    cash: dict[str, Decimal] = defaultdict(Decimal)
    accounts: dict[str, None] = {}
    sections = find_sections(table)
    titles = titles_by_line(table, {section.header.line for section in sections})
    for section in sections:
        reader = _SectionReader(table, section)
        for row in section.rows:
            entry = reader.entry(row, titles.get(row.line, Title()))
            if entry and (account := row.cell(section.columns.get("account"))):
                accounts[account] = None
            if isinstance(entry, _Cash):
                currency, scale = major_unit(entry.currency)
                cash[currency] += entry.amount * scale
            elif entry:
                holdings.append(entry)
    if not holdings and not cash:
        raise BadInput(f"{table.path}: there are no positions under the headings")
    return PositionsFile(_added_up(table, holdings), dict(cash), list(accounts), table.warnings())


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
        self._costs = CostReader(table, section, self._mark)
        headings = section.header.cells
        self._isin = next((i for i, cell in enumerate(headings) if "isin" in folded(cell)), None)

    def entry(self, row: Row, title: Title) -> _Holding | _Cash | None:
        table, section = self._table, self._section
        symbol = self._cell(row, "symbol") or self._cell(row, "identifier")
        name = self._cell(row, "name")
        label = symbol or name or next(filter(None, row.cells))
        if any(map(_TOTAL.fullmatch, symbol.split()[:2] or [label, *row.cells[:2]])):
            table.warn(row, "skipped: a total")
            return None
        if self._is_title(row) or not (any(map(is_figure, row.cells)) or _is_ticker(symbol)):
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
        isin = row.cell(self._isin) if ISIN.fullmatch(row.cell(self._isin)) else ""
        if not symbol and label.upper() in table.options.read_as:
            symbol = label
        is_coin = self._is_coin(row, symbol, name)
        listing = Listing(symbol, self._cell(row, "exchange"), isin, self._quoted_in(row), is_coin)
        cost_of = partial(self._cost, row, quantity, contract)
        return _Holding(row, listing, name or label, quantity, contract, cost_of)

    def _is_coin(self, row: Row, symbol: str, name: str) -> bool:
        """BTC is also the ticker of a fund that holds bitcoin."""
        is_crypto = any(_CRYPTO.fullmatch(cell) for cell in row.cells)
        return is_crypto and symbol.upper() in COINS and not _FUND.search(name)

    def _is_title(self, row: Row) -> bool:
        """A ticker alone has lost its quantity, but an account's name or number is a title."""
        first, *rest = filter(None, row.cells)
        if rest:
            return False
        return bool(_ACCOUNT.search(first)) or row.line == self._section.next_title

    def _stated_currency(self, row: Row) -> str:
        with suppress(BadInput):
            return currency_named(self._cell(row, "currency"))
        return ""

    def _quoted_in(self, row: Row) -> str:
        index = self._section.columns.get("close")
        shown = currency_shown(self._section.header.cell(index), row.cell(index))
        try:
            return currency_named(self._cell(row, "currency")) or shown
        except BadInput as error:
            raise self._table.refusal(row, f"{error}; or use --column currency=none") from None

    def _cost(
        self, row: Row, quantity: Decimal, contract: Contract | None, symbol: str
    ) -> Cost | None:
        multiplier = self._hint(row, "multiplier")
        if not multiplier and not (contract and contract.kind == "future"):
            multiplier = Decimal(100 if asset_class_of(symbol) == "option" else 1)
        units = multiplier and quantity * multiplier
        return self._costs.cost(row, units, self._stated_currency(row), currency_of(symbol))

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
        shown = currency_shown(heading, self._cell(row, "value"))
        stated = shown or self._stated_currency(row) or currency_in(label)
        if quantity is not None:
            price, value = self._hint(row, "close"), self._hint(row, "value")
            amount = cash_with_quantity(label, name, quantity, price, value)
            stated = label if label in CURRENCIES else stated
        elif is_cash_without_quantity(label, name, _is_ticker(label)):
            amount = self._figure(row, "value")
        else:
            return None
        return None if amount is None else _Cash(stated or "USD", amount)


def _added_up(table: Table, holdings: list[_Holding]) -> list[Position]:
    shares = {holding.listing.ticker for holding in holdings if not holding.contract}
    positions: dict[str | int, Position] = {}
    for holding in holdings:
        if holding.listing.is_left_out(table.options):
            table.warn(holding.row, "skipped: --read-as leaves it out")
            continue
        position = _position(table, holding, shares)
        # Two contracts that read alike may differ in terms that the file leaves out.
        key = position.symbol or (holding.row.line if holding.contract else position.name)
        if earlier := positions.get(key):
            table.warn(
                holding.row, f"{quoted(str(key))} appears again, and its quantities are added"
            )
            position = added(earlier, position)
        positions[key] = position
    return list(positions.values())


def added(first: Position, second: Position) -> Position:
    """Two lots as one. A long and a short, or costs in two currencies, have no average."""
    quantity, cost = first.quantity + second.quantity, None
    if not first.quantity or not second.quantity:
        cost = first.cost if first.quantity else second.cost
    elif first.cost and second.cost and first.cost.currency == second.cost.currency:
        total = first.cost.price * first.quantity + second.cost.price * second.quantity
        if first.quantity * second.quantity > 0:
            cost = first.cost._replace(price=average_price(total, quantity))
    return replace(first, quantity=quantity, cost=cost)


def _position(table: Table, holding: _Holding, shares: set[str]) -> Position:
    row, listing, name, contract = holding.row, holding.listing, holding.name, holding.contract
    written = listing.ticker
    position = Position(None, holding.quantity, name, row.line)
    if contract and contract.occ_symbol:
        listing = replace(listing, ticker=contract.occ_symbol)
    elif contract and (written in shares or not _is_own(written, contract, table.options)):
        words = (written, contract.kind, contract.terms, "" if name == written else name)
        name = " ".join(filter(None, words))
        advice = "" if contract.terms else "; if it is a share or a fund, use --column type=none"
        table.warn(row, f"{quoted(name)} is kept apart from shares, and cannot be priced{advice}")
        fault = f"this {contract.kind} has no symbol of its own"
        is_shared = written in shares
        fault += "" if is_shared else f"; {how_to_name(written or holding.name)}"
        return replace(position, name=name, fault=fault)
    elif not written:
        table.warn(row, f"{quoted(name)} has no symbol, so it cannot be priced")
        return replace(position, fault=f"{quoted(name)} has no symbol; {how_to_name(name)}")
    try:
        symbol = listing.symbol(table.options)
    except BadInput as error:
        fault = f"{error.cause}; {how_to_name(written)}"
        if _is_ticker(written):
            table.warn(row, fault)
            return replace(position, name=f"{written} in {listing.currency}", fault=fault)
        table.warn(row, f"{quoted(written)} is not a ticker, so it cannot be priced")
        return replace(position, symbol=written, fault=fault)
    if ISIN.fullmatch(symbol) or CUSIP.fullmatch(symbol):
        table.warn(row, "an ISIN or a CUSIP stands in for the ticker, so it cannot be priced")
    elif _is_ticker(written) and not contract and canonical(written) != symbol:
        table.warn(row, f"{quoted(written)} is read as {symbol}")
    return replace(position, symbol=symbol, cost=holding.cost_of(symbol))


def _is_own(symbol: str, contract: Contract, options: ReadOptions) -> bool:
    """Whether a symbol names the contract itself, and not what it is written on."""
    if symbol.upper() in options.read_as:
        return True
    if ISIN.fullmatch(symbol) or CUSIP.fullmatch(symbol):
        return contract.kind != "option"  # a 13F lists options under the share's CUSIP
    if contract.kind == "future" and future_root(symbol.removeprefix("/")):
        return True
    return contract.kind == FIXED_INCOME or re.search(r"\d{6}|\d/", symbol) is not None


def _is_ticker(text: str) -> bool:
    try:
        return bool(canonical(text)) and (text.isupper() or text.islower()) and text not in _GROUPS
    except BadInput:
        return ISIN.fullmatch(text) is not None
