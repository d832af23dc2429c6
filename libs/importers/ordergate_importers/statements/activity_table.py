"""Reads the tables of transactions in a broker's CSV or workbook, by their headings."""

import re
from dataclasses import dataclass, replace
from datetime import date, datetime
from decimal import Decimal
from functools import lru_cache

from ordergate_contracts.errors import BadInput, quoted
from ordergate_importers.positions.listings import ISIN, Listing
from ordergate_importers.positions.sections import find_sections, is_header
from ordergate_importers.read_options import DecimalMark
from ordergate_importers.statements.actions import Kind, kind_of
from ordergate_importers.statements.interactive_brokers import SECTIONS, kind_by_codes, ticker_in
from ordergate_importers.statements.transactions import Transaction
from ordergate_importers.tables.headings import folded, meanings
from ordergate_importers.tables.numbers import (
    currency_named,
    currency_shown,
    decimal_mark,
    is_figure,
    is_missing,
    read_figure,
)
from ordergate_importers.tables.table import Row, Table
from ordergate_importers.tables.timestamps import is_stamp, read_stamps

# In order of preference. The symbol, the quantity and the exchange have their usual headings.
_NAMES = {
    "date": """date time, trade date, run date, activity date, transaction date, date, time,
        timestamp, executed at, filled at, exec time, datum, buchungstag, settle date,
        settlement date, report date""",
    "time": "time, trade time, uhrzeit",
    "type": """action, buy sell, transaction type, trans code, transaction, activity type, activity,
        side, type, typ, transaktion, description""",
    "price": """t price, trade price, price, price share, price per share, share price, unit price,
        fill price, execution price, average price, avg price, kurs, preis""",
    "amount": "net amount, amount, total amount, total, net, cash amount, betrag",
    "fees": """fees comm, comm fee, commission fees, commission, commissions, ib commission, comm,
        comm in usd, fees, fee, taxes, stamp duty, accrued interest, gebühren""",
    "currency": "currency price share, price currency, currency, currency primary, ccy, währung",
    "amount currency": "currency total, amount currency",
    "fee currency": "ib commission currency, commission currency, fee currency",
    "instrument": "instrument",
    "isin": "isin",
    "asset": "asset category, asset class, asset type",
    "reference": "transaction id, trade id, execution id, exec id, reference, id",
    "note": "description, transaction description, security description, notes, memo, note, name",
    "codes": "code, notes codes",
    "detail": "data discriminator, level of detail",
    "status": "status, state",
    "direction": "direction",
    "proceeds": "proceeds",
}
_RANKS = {
    column: {folded(name): rank for rank, name in enumerate(names.split(","))}
    for column, names in _NAMES.items()
}
# Headings that only US brokers use, whose dates have the month first.
_US_HEADINGS = {"rundate", "feescomm", "principalamount", "transcode"}
_DONE = re.compile("|filled|executed|completed?|posted|settled|done|confirmed")
_NOT_DONE = re.compile("cancell?ed|rejected|expired|failed|pending|open|working|new")
_TOTAL = re.compile(r"((transactions?|sub|grand) ?)?total\b", re.IGNORECASE)
# Robinhood names an option only in the description.
_OPTION = re.compile(r"\b[A-Z]{1,6} \d\d?/\d\d?/20\d\d (Call|Put) \$[\d,]+\.?\d*")
_OF_A_HOLDING = re.compile("acqui|open|purchas|lot|expir|exp |matur|div|earn", re.IGNORECASE)
_OUTGOING = re.compile(r"\bout(going|bound)?\b|\bsent\b", re.IGNORECASE)


@dataclass(frozen=True)
class ActivitySection:
    header: Row
    rows: list[Row]
    columns: dict[str, int]
    kind: Kind | None  # of every row, where no column says

    @property
    def is_ibkr(self) -> bool:
        return self.header.cell(1) == "Header" or any(
            folded(cell) in ("currencyprimary", "ibcommission") for cell in self.header.cells
        )

    def accounts(self) -> set[str]:
        headed = (i for i, cell in enumerate(self.header.cells) if "account" in meanings(cell))
        index = None if self.kind == "transfer" else next(headed, None)
        return {
            row.cell(index)
            for row in self.rows
            if row.cell(self.columns["date"]) and len(row.cells) > 2
        }


@lru_cache(maxsize=4096)
def _ranks(heading: str) -> dict[str, int]:
    spellings = (folded(heading), folded(re.sub(r"\(.*?\)| (in )?[A-Z]{3}$", "", heading[:80])))
    return {
        column: rank
        for column, ranks in _RANKS.items()
        if (rank := next((ranks[each] for each in spellings if each in ranks), None)) is not None
    }


def _headed(header: Row, column: str) -> list[int]:
    ranks = {i: _ranks(cell).get(column) for i, cell in enumerate(header.cells)}
    return sorted((i for i, rank in ranks.items() if rank is not None), key=lambda i: ranks[i] or 0)


def activity_sections(table: Table) -> list[ActivitySection]:
    stacked: list[tuple[Row, list[Row]]] = []
    for row in table.rows:
        is_ours = _headed(row, "date") and _headed(row, "type") and row.cell(1) != "Data"
        if is_ours or (not any(map(is_figure, row.cells)) and is_header(table, row)):
            stacked.append((row, []))
        elif stacked:
            stacked[-1][1].append(row)
    return [section for header, rows in stacked if (section := _section(table, header, rows))]


def _section(table: Table, header: Row, rows: list[Row]) -> ActivitySection | None:
    is_marked = header.cell(1) == "Header"  # Interactive Brokers names each table in its rows
    if is_marked and header.cells[0] not in SECTIONS:
        return None
    headings = Row(header.line, ["", "", *header.cells[2:]]) if is_marked else header
    columns = {name: found[0] for name in _NAMES if (found := _headed(headings, name))}
    if "date" not in columns and "date" not in table.options.columns:
        return None
    for name in ("symbol", "quantity", "exchange", *table.options.columns):
        columns.pop(name, None)
        if (index := table.column(headings, name)) is not None:
            columns[name] = index
    if "symbol" not in columns and (found := _headed(headings, "instrument")):
        columns["symbol"] = found[0]
    if is_marked and columns.get("symbol") == columns.get("codes"):
        columns.pop("symbol", None)
    if columns.get("time") == columns["date"]:
        del columns["time"]
    if is_marked and (kind := SECTIONS[header.cells[0]]):
        return ActivitySection(header, rows, columns, kind)

    def known(index: int) -> int:
        return sum(kind_of(row.cell(index)) is not None for row in rows[:200])

    if "type" not in table.options.columns and (candidates := _headed(headings, "type")):
        columns["type"] = max(candidates, key=known)
    named = headings.columns()
    is_told = table.options.kind == "activity" or is_marked
    # A table of holdings may have a date and a side too, but it has their value.
    may_be_holdings = "value" in named and not is_told
    kinds = known(columns["type"]) if "type" in columns else 0
    if is_told or "transaction" in named:
        if kinds or (not rows and "type" in columns):
            return ActivitySection(header, rows, columns, None)
        is_untyped = "type" not in columns or columns["type"] == columns.get("note")
        if not may_be_holdings and not is_untyped:
            return ActivitySection(header, rows, columns, None)
        if not may_be_holdings and columns.keys() >= {"quantity", "price"}:
            return ActivitySection(header, rows, columns, "trade")
    dated = sum(is_stamp(row.cell(columns["date"])) for row in rows[:200])
    is_most = kinds * 2 > dated and not may_be_holdings
    return ActivitySection(header, rows, columns, None) if is_most else None


def refuse_unknown_transactions(table: Table) -> None:
    """Transactions under headings that we do not know must not be added up as holdings."""
    for section in find_sections(table):
        rows, columns = section.rows[:200], section.columns
        naming = [columns.get(name) for name in ("symbol", "identifier", "name")]
        names = [tuple(map(row.cell, naming)) for row in rows]
        kinds = {
            kind_of(cell) for row in rows for i, cell in enumerate(row.cells) if i not in naming
        }
        is_repeating = len(set(names)) < len(names) or {"buy", "sell"} <= kinds
        if "value" in section.header.columns() and not is_repeating:
            continue
        for index, heading in enumerate(section.header.cells):
            cells = {row.cell(index) for row in rows}
            days = [cell for cell in cells if not is_figure(cell) and is_stamp(cell)]
            if len(days) > 1 and not _OF_A_HOLDING.search(heading):
                raise table.refusal(
                    section.header,
                    f"with several dates under {quoted(heading)}, these look like transactions "
                    "whose headings we do not know; use --kind activity with --column date=HEADING "
                    "and --column type=HEADING, or --kind positions if they are holdings",
                )


def transactions_in(table: Table, section: ActivitySection) -> list[Transaction]:
    columns = section.columns
    if not table.options.date_order and _US_HEADINGS & set(map(folded, section.header.cells)):
        table = replace(table, options=table.options.model_copy(update={"date_order": "mdy"}))
    detail = _detail(section)
    rows = [row for row in section.rows if _is_transaction(table, section, row, detail)]
    stamps = [(row, _stamp(section, row)) for row in rows]
    times = read_stamps(table, stamps, evenly_spaced=False) if rows else []
    figures = (columns.get(name) for name in ("quantity", "price", "amount", "fees"))
    mark = decimal_mark(table, rows, figures, "point" if table.separator == "," else None)
    reader = _RowReader(table, section, mark, rows)
    transactions = []
    for row, when in zip(rows, times, strict=True):
        # Midnight stands for a date alone.
        is_day = (when.hour, when.minute, when.second) == (0, 0, 0)
        try:
            transactions.append(reader.transaction(row, when.date() if is_day else when))
        except BadInput as error:
            table.leave_unread(row, str(error).removeprefix(table.located(row, "")))
    return transactions


def _stamp(section: ActivitySection, row: Row) -> str:
    # Schwab writes "07/15/2024 as of 07/12/2024", and the account changed on the first.
    day = row.cell(section.columns["date"]).partition(" as of ")[0].replace(";", " ")
    return day if ":" in day else f"{day} {row.cell(section.columns.get('time'))}".strip()


def _is_transaction(table: Table, section: ActivitySection, row: Row, counted: str) -> bool:
    columns = section.columns
    status = folded(row.cell(columns.get("status")))
    detail = folded(row.cell(columns.get("detail")))
    if not is_stamp(_stamp(section, row)):
        if any(map(_TOTAL.match, row.cells[:5])):
            table.warn(row, "skipped: a total")
        elif sum(map(bool, row.cells)) > 2 and any(map(is_figure, row.cells)):
            table.leave_unread(row, f"{quoted(_stamp(section, row))} is not a date")
        else:
            table.warn(row, "skipped: not a transaction")
    elif detail not in ("", counted, "detail", "transfer"):
        table.warn(row, "skipped: a summary or a lot of other rows")
    elif _NOT_DONE.fullmatch(status):
        table.warn(row, "skipped: not carried out")
    elif not _DONE.fullmatch(status):
        table.leave_unread(row, f"the status {quoted(row.cell(columns['status']))} is not known")
    else:
        return True
    return False


def _detail(section: ActivitySection) -> str:
    """Trades may be listed by order, by execution or by both, and only one must count."""
    details = {folded(row.cell(section.columns.get("detail"))) for row in section.rows}
    return next((each for each in ("execution", "order", "trade") if each in details), "order")


class _RowReader:
    def __init__(
        self, table: Table, section: ActivitySection, mark: DecimalMark, rows: list[Row]
    ) -> None:
        self._table, self._section, self._mark = table, section, mark
        columns = section.columns
        is_chosen = "fees" in table.options.columns
        self._fees = [columns["fees"]] if is_chosen else _headed(section.header, "fees")
        # Some brokers sign their amounts, and others leave it to the kind of transaction.
        self._is_signed = section.is_ibkr or any(
            re.search(r"[-(\u2212]", cell := row.cell(columns.get("amount"))) and is_figure(cell)
            for row in rows
        )

    def transaction(self, row: Row, when: datetime | date) -> Transaction:
        section = self._section
        self._table.check_width(row, section.header)
        action, note = self._cell(row, "type"), self._cell(row, "note")
        kind = section.kind or kind_of(action)
        if kind is None:
            raise BadInput(f"{quoted(action[:60])} is not a kind of transaction that we know")
        # Robinhood marks the shares that leave with an S.
        cell = self._cell(row, "quantity")
        quantity = self._figure(row, "quantity", re.sub(r"^([\d.]+)S$", r"-\1", cell))
        amount = self._figure(row, "amount")
        ticker = self._ticker(row, note)
        if section.is_ibkr and kind in ("trade", "buy", "sell"):
            kind = kind_by_codes(kind, ticker, re.split("[;,]", self._cell(row, "codes")))
        elif section.is_ibkr and kind == "reorganisation":
            kind = "split" if " SPLIT " in note.upper() else kind
            amount = self._figure(row, "proceeds")
        elif kind == "buy" and quantity and quantity < 0:
            raise BadInput(f"{quoted(action[:60])} has a negative quantity")
        is_out = kind == "transfer" and _OUTGOING.search(f"{action} {self._cell(row, 'direction')}")
        if is_out and quantity:
            quantity = -abs(quantity)
        if amount and (is_out or kind == "withdrawal" or (kind == "fee" and not self._is_signed)):
            amount = -abs(amount)
        currency = self._currency(row, "currency")
        isin, asset = self._cell(row, "isin"), self._cell(row, "asset").lower()
        return Transaction(
            row.line,
            kind,
            when,
            Listing(
                ticker,
                self._cell(row, "exchange"),
                isin if ISIN.fullmatch(isin) else "",
                self._shown(row, "price") or currency,
                is_coin=asset.startswith("crypto"),
            ),
            quantity,
            self._figure(row, "price"),
            amount,
            self._currency(row, "amount currency") or self._shown(row, "amount") or currency,
            self._charged(row),
            self._currency(row, "fee currency") or self._shown(row, "fees"),
            asset,
            reference=self._cell(row, "reference"),
            note=action
            if len(action) > 30
            else ": ".join(dict.fromkeys(filter(None, (action, note)))),
        )

    def _ticker(self, row: Row, note: str) -> str:
        if option := _OPTION.search(note):
            return option[0].replace(",", "")
        return self._cell(row, "symbol") or (ticker_in(note) if self._section.is_ibkr else "")

    def _charged(self, row: Row) -> Decimal:
        """Interactive Brokers writes a charge as negative, and a rebate as positive."""
        figures = (
            read_figure(self._table, row, row.cell(index), "fees", self._mark) or Decimal(0)
            for index in self._fees
        )
        return sum((-each if self._section.is_ibkr else abs(each) for each in figures), Decimal(0))

    def _cell(self, row: Row, name: str) -> str:
        text = row.cell(self._section.columns.get(name))
        return "" if is_missing(text) and not (text.isalpha() and text.isupper()) else text

    def _figure(self, row: Row, name: str, text: str = "") -> Decimal | None:
        cell = row.cell(self._section.columns.get(name))
        return read_figure(self._table, row, text if text[:1] == "-" else cell, name, self._mark)

    def _currency(self, row: Row, name: str) -> str:
        return currency_named(self._cell(row, name))

    def _shown(self, row: Row, name: str) -> str:
        index = self._section.columns.get(name)
        return currency_shown(self._section.header.cell(index), row.cell(index))
