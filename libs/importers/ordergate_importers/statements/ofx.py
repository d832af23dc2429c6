"""Reads an investment statement in OFX or QFX.

ofxparse reads each aggregate. Its reader of whole files takes quadratic time, and leaves out
currencies, the ratios of splits and the line of a fault.
"""

import warnings
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, date, datetime
from decimal import Decimal

from bs4 import Tag
from ofxparse.ofxparse import OfxParser, soup_maker

from ordergate_contracts.currencies import currency_code
from ordergate_contracts.errors import BadInput, quoted
from ordergate_importers.positions.listings import ISIN, Listing
from ordergate_importers.statements.actions import Kind, kind_of
from ordergate_importers.statements.statement import Statement
from ordergate_importers.statements.transactions import (
    Transaction,
    activity_from,
    position_from,
)
from ordergate_importers.tables.table import Row, Table

_KINDS: dict[str, Kind] = {
    "income": "dividend",
    "retofcap": "dividend",
    "invexpense": "fee",
    "margininterest": "interest",
    "split": "split",
    "transfer": "transfer",
    "jrnlfund": "sweep",
    "jrnlsec": "sweep",
}
_KINDS |= {f"buy{asset}": "buy" for asset in ("stock", "mf", "opt", "debt", "other")}
_KINDS |= {f"sell{asset}": "sell" for asset in ("stock", "mf", "opt", "debt", "other")}
_BANK_KINDS: dict[str, Kind] = {"INT": "interest", "DIV": "dividend", "FEE": "fee", "SRVCHG": "fee"}
_POSITIONS = ["posstock", "posmf", "posopt", "posdebt", "posother"]
_TRANSACTIONS = [*_KINDS, "reinvest", "closureopt", "stmttrn"]
_NOTHING = Decimal(0)


class _Fields:
    """An aggregate's values. Old OFX closes no value, so they nest, and any depth will do."""

    def __init__(self, tag: Tag) -> None:
        self.name, self.row = tag.name, Row(tag.sourceline or 1, [])
        self._tags: dict[str, Tag] = {}
        for each in tag.descendants:
            if isinstance(each, Tag):
                self._tags.setdefault(each.name, each)

    def has(self, name: str) -> bool:
        return name in self._tags

    def text(self, name: str) -> str:
        return _text(self._tags.get(name))

    def figure(self, name: str) -> Decimal | None:
        if not (text := self.text(name)):
            return None
        with suppress(ArithmeticError):
            if len(text) < 60 and abs(number := OfxParser.toDecimal(self._tags[name])) < 1e15:
                return Decimal(number)
        raise BadInput(f"{name.upper()}: {quoted(text)} is not a number")


def _text(tag: Tag | None) -> str:
    first = tag.contents[0] if tag and tag.contents else ""
    return first.strip() if isinstance(first, str) else ""


def _time(text: str) -> datetime | date:
    try:
        day = date.fromisoformat(text[:8])
        # Brokers fill in midnight, noon or the close where they have only a date.
        if text[8:14] in ("", "000000", "120000", "160000"):
            return day
        when: datetime = OfxParser.parseOfxDateTime(text)
        return when.replace(tzinfo=UTC)
    except (ValueError, OverflowError, AttributeError):
        raise BadInput(f"{quoted(text)} is not a date") from None


def ofx_statement(table: Table, text: str, account: str) -> tuple[Statement, list[str]]:
    """The statement, and the broker's accounts that it covers."""
    if "</OFX>" not in text.upper():
        raise BadInput(f"{table.path}: this OFX file is cut short; download it again")
    with warnings.catch_warnings(action="ignore"):  # that XML is being read as HTML
        soup = soup_maker(text)
    if not (accounts := soup.find_all("invstmtrs")):
        is_bank = soup.find(["stmtrs", "ccstmtrs"])
        kind = "a bank's or a card's statement" if is_bank else "an OFX answer with no statement"
        raise BadInput(f"{table.path}: this is {kind}, not that of an investment account")
    tickers = dict(_tickers(soup))
    statement, transactions = Statement(), []
    cash: dict[str, Decimal] = defaultdict(Decimal)
    for each in accounts:
        currency = _text(each.find("curdef")).upper() or "USD"
        if each.find("invposlist"):
            statement.positions = statement.positions or []
        fields = _Fields(each.find("invbal") or Tag(name="invbal"))
        try:
            if fields.has("availcash"):
                cash[currency_code(currency)] += _balance(fields)
            for fields in map(_Fields, each.find_all(_POSITIONS)):
                holding = _holding(fields, tickers, currency)
                statement.positions = statement.positions or []
                statement.positions += position_from(table, holding, None)
            # The first is the statement's own.
            if as_of := _text(each.find("dtasof")):
                statement.as_of = _end_of(_time(as_of))
        except BadInput as error:
            raise table.refusal(fields.row, str(error)) from None
        for fields in map(_Fields, each.find_all(_TRANSACTIONS)):
            try:
                transactions += _transactions(fields, tickers, currency)
            except BadInput as error:
                table.leave_unread(fields.row, f"{fields.text('fitid')[:40]}: {error}")
    if statement.positions is not None:
        statement.cash = dict(cash) or None
    if soup.find("invtranlist"):
        transactions.sort(key=lambda each: each.day)
        statement.activity = activity_from(table, transactions, account, UTC, "ofx")
    if statement.positions is None and statement.activity is None:
        raise BadInput(f"{table.path}: this OFX statement has neither positions nor transactions")
    return statement, [_text(each.find("acctid")) for each in accounts]


def _end_of(when: datetime | date) -> datetime:
    if isinstance(when, datetime):
        return when
    return datetime(when.year, when.month, when.day, 23, 59, 59, tzinfo=UTC)


def _balance(fields: _Fields) -> Decimal:
    """A negative margin balance is money owed. Some brokers repeat the cash as a positive one."""
    cash, margin = (fields.figure(name) or _NOTHING for name in ("availcash", "marginbalance"))
    return cash if margin == cash else cash + margin


def _tickers(soup: Tag) -> Iterator[tuple[str, str]]:
    for fields in map(_Fields, soup.find_all("secinfo")):
        yield fields.text("uniqueid"), fields.text("ticker")


def _listing(fields: _Fields, tickers: dict[str, str], usual: str) -> Listing:
    code = fields.text("uniqueid")
    # Under ORIGCURRENCY, the figures have been converted to the statement's currency.
    currency = fields.text("cursym").upper() if fields.has("currency") else ""
    isin = code if ISIN.fullmatch(code) else ""
    return Listing(tickers.get(code) or code, "", isin, currency or usual)


def _holding(fields: _Fields, tickers: dict[str, str], currency: str) -> Transaction:
    units = fields.figure("units")
    if units is None:
        raise BadInput("the position has no UNITS")
    return Transaction(
        fields.row.line,
        "transfer",
        date.min,
        _listing(fields, tickers, currency),
        -abs(units) if fields.text("postype").upper() == "SHORT" else units,
        fields.figure("unitprice"),
        asset=fields.name.removeprefix("pos"),
    )


def _transactions(fields: _Fields, tickers: dict[str, str], currency: str) -> list[Transaction]:
    name, listing = fields.name, _listing(fields, tickers, currency)
    charges = ("commission", "fees", "taxes", "load")
    each = Transaction(
        fields.row.line,
        _KINDS.get(name, "transfer"),
        _time(fields.text("dttrade") or fields.text("dtposted")),
        listing,
        fields.figure("units"),
        fields.figure("unitprice"),
        fields.figure("trnamt" if name == "stmttrn" else "total"),
        listing.currency,
        sum((abs(fields.figure(charge) or _NOTHING) for charge in charges), _NOTHING),
        asset="opt" if name.endswith("opt") else "",
        reference=fields.text("fitid"),
        note=fields.text("memo") or fields.text("name"),
    )
    paid = each.amount and -abs(each.amount)
    income: Kind = "interest" if fields.text("incometype") == "INTEREST" else "dividend"
    if name == "stmttrn":
        by_words = kind_of(fields.text("name") or each.note)
        kind = by_words if by_words in ("interest", "fee", "dividend") else "transfer"
        return [replace(each, kind=_BANK_KINDS.get(fields.text("trntype").upper(), kind))]
    if name == "reinvest":
        received = replace(each, kind=income, quantity=None, amount=paid and -paid)
        return [received, replace(each, kind="buy")]
    if name == "closureopt":
        if not (closure := kind_of(fields.text("optaction"))):
            raise BadInput(f"OPTACTION: {quoted(fields.text('optaction'))} is not known")
        return [replace(each, kind=closure)]
    if name == "split":
        new, old = fields.figure("numerator"), fields.figure("denominator")
        before, after = fields.figure("oldunits"), fields.figure("newunits")
        # Brokers disagree on which of the two is the numerator, and the units settle it.
        if new and old and before and after and (new > old) != (abs(after) > abs(before)):
            new, old = old, new
        ratio = (new, old) if new and old else (after, before) if after and before else None
        return [replace(each, ratio=ratio)]
    if name == "transfer" and each.quantity and fields.text("tferaction").upper() == "OUT":
        return [replace(each, quantity=-abs(each.quantity))]
    if name in ("invexpense", "margininterest"):
        return [replace(each, amount=paid)]
    return [replace(each, kind=income) if name == "income" else each]
