"""Reads Interactive Brokers' Flex XML. ibflex types each element, so a fault names its line."""

import re
import warnings
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any
from xml.etree.ElementTree import Element
from xml.parsers import expat

from ibflex.parser import FlexParserError, parse_data_element

from ordergate_contracts.currencies import currency_code
from ordergate_contracts.errors import BadInput, quoted
from ordergate_importers.positions.costs import Cost
from ordergate_importers.positions.listings import Listing
from ordergate_importers.statements.actions import Kind, kind_of
from ordergate_importers.statements.interactive_brokers import ZONE, kind_by_codes
from ordergate_importers.statements.statement import Statement
from ordergate_importers.statements.transactions import (
    Transaction,
    activity_from,
    position_from,
)
from ordergate_importers.tables.table import Row, Table

# Only these are typed, so that a new code in a field that we do not use refuses nothing.
_TYPED = frozenset(
    """position costBasisPrice endingCash quantity tradePrice price ibCommission commission taxes
    amount proceeds cashTransfer taxAmount salesTax dateTime tradeDate tradeTime date reportDate
    toDate""".split()  # noqa: SIM905
)
_DATES = ("dateTime", "tradeDate", "date", "reportDate", "toDate")
_ACTIVITY = ("Trade", "TradeConfirm", "CashTransaction", "CorporateAction", "Transfer", "SalesTax")
_LISTS = {"Trades", "TradeConfirms", "CashTransactions", "CorporateActions", "Transfers"}
_NOT_BOOKED = {"StockGrantActivity", "CFDCharge", "TradeTransfer", "DebitCardActivity"}
_DETAILS = ("", "EXECUTION", "DETAIL", "TRANSFER")
_NOTHING = Decimal(0)

_Elements = dict[str, list[tuple[Row, dict[str, str]]]]


def flex_statement(table: Table, text: str, account: str) -> tuple[Statement, list[str]]:
    """The statement, and the broker's accounts that it covers."""
    elements = _elements(table, text)
    if "FlexStatement" not in elements:
        raise BadInput(f"{table.path}: this is an answer from the Flex service, with no statement")
    statement = Statement()
    zone = table.options.zone or ZONE
    if "OpenPositions" in elements:
        statement.positions = []
        for row, said in _latest(elements, "OpenPosition", "reportDate", "SUMMARY"):
            with _refusing(table, row):
                holding, cost = _holding(row, said)
            statement.positions += position_from(table, holding, cost)
        statement.cash = _cash(table, elements)
        days = []
        for row, said in elements["FlexStatement"]:
            with _refusing(table, row):
                days.append(_typed("FlexStatement", said).toDate)
        if day := max(filter(None, days), default=None):
            statement.as_of = datetime.combine(day, time(23, 59, 59), zone)
    if _LISTS & elements.keys():
        transactions = sorted(_transactions(table, elements), key=lambda each: each.day)
        statement.activity = activity_from(table, transactions, account, zone, "flex")
    if statement.positions is None and statement.activity is None:
        advice = "add Open Positions and Cash Report, or Trades, to the query"
        raise BadInput(f"{table.path}: this Flex statement has nothing to book; {advice}")
    return statement, [said.get("accountId", "") for _, said in elements["FlexStatement"]]


@contextmanager
def _refusing(table: Table, row: Row) -> Iterator[None]:
    try:
        yield
    except BadInput as error:
        raise table.refusal(row, str(error)) from None


def _elements(table: Table, text: str) -> _Elements:
    elements: _Elements = defaultdict(list)
    parser = expat.ParserCreate()

    def start(tag: str, attributes: dict[str, str]) -> None:
        elements[tag].append((Row(parser.CurrentLineNumber, []), attributes))

    def doctype(*_: object) -> None:
        raise BadInput(f"{table.path}: a Flex statement has no DOCTYPE; download it again")

    parser.StartElementHandler, parser.StartDoctypeDeclHandler = start, doctype
    try:
        parser.Parse(text, True)
    except expat.ExpatError as error:
        cause = f"the XML is damaged or cut short ({expat.ErrorString(error.code)})"
        raise BadInput(f"{table.path}:{error.lineno}: {cause}") from None
    return dict(elements)


def _typed(tag: str, said: dict[str, str]) -> Any:
    attributes = {name: value for name, value in said.items() if name in _TYPED}
    for name in attributes.keys() & _DATES:
        # ibflex would take any such date for a US one.
        if "/" in attributes[name]:
            raise BadInput("a date has slashes; set the query's date format to yyyyMMdd")
        attributes[name] = re.sub(r" [A-Z]{3,4}$", "", attributes[name])
    if tag == "FlexStatement":
        attributes |= {"accountId": "", "fromDate": said.get("toDate", ""), "period": ""}
        attributes |= {"whenGenerated": said.get("toDate", "")}
    try:
        with warnings.catch_warnings(action="ignore"):
            typed = parse_data_element(Element(tag, attributes))
    except FlexParserError as error:
        raise BadInput(quoted(str(error).partition(" to <class")[0]).strip("\"'")) from None
    figures = (getattr(typed, name, None) for name in attributes)
    if any(isinstance(f, Decimal) and not (f.is_finite() and abs(f) < 1e15) for f in figures):
        raise BadInput("a figure is not a finite number below 1e15")
    return typed


def _latest(
    elements: _Elements, tag: str, dated: str, level: str
) -> list[tuple[Row, dict[str, str]]]:
    """Those of the last day, where a query is broken out by day, and without their parts."""
    every = elements.get(tag, [])
    starts = [(row.line, said.get("toDate", "")) for row, said in elements["FlexStatement"]]
    last = max(day for _, day in starts)
    if len({day for _, day in starts}) > 1:
        if not all(said.get(dated) for _, said in every):
            raise BadInput("the statement covers several days apart; add Report Date to the query")
        every = [(row, said) for row, said in every if said[dated] == last]
    return [each for each in every if each[1].get("levelOfDetail", level) == level] or every


def _listing(said: dict[str, str]) -> Listing:
    ticker, exchange, isin, currency = (
        "" if (text := said.get(name, "")) == "--" else text
        for name in ("symbol", "listingExchange", "isin", "currency")
    )
    is_bond = said.get("assetCategory") in ("BOND", "BILL")
    return Listing(
        said.get("cusip") or isin or ticker if is_bond else ticker,
        exchange,
        isin,
        currency,
        said.get("assetCategory") == "CRYPTO",
    )


def _holding(row: Row, said: dict[str, str]) -> tuple[Transaction, Cost | None]:
    typed, listing = _typed("OpenPosition", said), _listing(said)
    if typed.position is None:
        raise BadInput("the position has no quantity; add Quantity to the query")
    asset = said.get("assetCategory", "").lower()
    price = typed.costBasisPrice and abs(typed.costBasisPrice)
    if price and asset in ("bond", "bill"):
        price /= 100
    holding = Transaction(row.line, "transfer", date.min, listing, typed.position, asset=asset)
    return holding, Cost(price, listing.currency) if price else None


def _cash(table: Table, elements: _Elements) -> dict[str, Decimal] | None:
    cash: dict[str, Decimal] = defaultdict(Decimal)
    reports = _latest(elements, "CashReportCurrency", "toDate", "Currency")
    bases = {said.get("currency") for _, said in elements.get("AccountInformation", [])}
    for row, said in [
        each for each in reports if each[1].get("currency") != "BASE_SUMMARY"
    ] or reports:
        currency = said.get("currency")
        if currency in (None, "BASE_SUMMARY"):
            currency = next(iter(bases)) if len(bases) == 1 else None
            if not currency:
                table.warn(row, "the base currency is taken to be USD")
        with _refusing(table, row):
            if (amount := _typed("CashReportCurrency", said).endingCash) is not None:
                cash[currency_code(currency or "USD")] += amount
    return dict(cash) or None


def _transactions(table: Table, elements: _Elements) -> Iterator[Transaction]:
    for tag in _NOT_BOOKED & elements.keys():
        for row, _ in elements[tag]:
            table.leave_unread(row, f"{tag} is not a kind of transaction that we know")
    for row, said in elements.get("OptionEAE", []):
        if said.get("transactionType") == "Cash Settlement":
            table.leave_unread(
                row, "an option is settled in cash; book it as an expiry with a price"
            )
    for tag in _ACTIVITY:
        every = elements.get(tag, [])
        has_details = any(said.get("levelOfDetail", "") in _DETAILS for _, said in every)
        for row, said in every:
            if has_details and said.get("levelOfDetail", "") not in _DETAILS:
                table.warn(row, "skipped: a summary or a lot of other rows")
                continue
            try:
                yield _transaction(row, tag, said)
            except BadInput as error:
                table.leave_unread(row, str(error))


def _transaction(row: Row, tag: str, said: dict[str, str]) -> Transaction:
    typed, listing = _typed(tag, said), _listing(said)
    when = next(filter(None, (getattr(typed, name, None) for name in _DATES)), None)
    if when is None:
        raise BadInput("it has no date; add Date/Time to the query")
    if isinstance(when, datetime) and when.time() == time():
        when = when.date()
    reference = said.get("transactionID") or said.get("tradeID", "")
    base = Transaction(row.line, "transfer", when, listing, currency=listing.currency)
    base = replace(base, reference=reference, note=said.get("description", ""))
    asset = said.get("assetCategory", "").lower()
    kind: Kind | None
    if tag == "SalesTax":
        return replace(base, kind="fee", amount=typed.salesTax)
    if tag == "CashTransaction":
        if not (kind := kind_of(said.get("type", ""))):
            raise BadInput(f"{quoted(said.get('type'))} is not a kind of transaction that we know")
        return replace(base, kind=kind, amount=typed.amount)
    if tag == "Transfer":
        quantity = typed.quantity and abs(typed.quantity)
        quantity = quantity and -quantity if said.get("direction") == "OUT" else quantity
        return replace(base, quantity=quantity, amount=typed.cashTransfer, asset=asset)
    if tag == "CorporateAction":
        # One that is taken back has the opposite quantity, and the same words.
        is_split = said.get("type") in ("FS", "FI", "RS") and "Ca" not in said.get("code", "")
        kind = "split" if is_split else "reorganisation"
        return replace(
            base, kind=kind, quantity=typed.quantity, amount=typed.proceeds, asset=asset or "stk"
        )
    is_confirm = tag == "TradeConfirm"
    commission = typed.commission if is_confirm else typed.ibCommission
    fees = -(commission or _NOTHING) - (getattr(typed, "taxes", None) or _NOTHING)
    codes = (said.get("notes") or said.get("code", "")).split(";")
    return replace(
        base,
        kind=kind_by_codes("trade", listing.ticker, codes),
        quantity=typed.quantity,
        price=typed.price if is_confirm else typed.tradePrice,
        fees=fees,
        fee_currency=said.get("ibCommissionCurrency") or said.get("commissionCurrency", ""),
        asset=asset,
    )
