"""What Interactive Brokers' statements have in common, as CSV and as Flex XML."""

import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from zoneinfo import ZoneInfo

from ordergate_contracts.errors import BadInput
from ordergate_contracts.symbols import asset_class_of, canonical
from ordergate_importers.positions.listings import Listing
from ordergate_importers.statements.actions import Kind
from ordergate_importers.tables.table import Table

ZONE = ZoneInfo("America/New_York")  # of its times, unless the account is set otherwise

# The tables of an activity statement that move cash or shares. The others repeat or sum them.
SECTIONS: dict[str, Kind | None] = {
    "Trades": "trade",
    "Dividends": "dividend",
    "Payment In Lieu Of Dividends": "dividend",
    "Withholding Tax": "fee",
    "Fees": "fee",
    "Other Fees": "fee",
    "Advisor Fees": "fee",
    "Commission Adjustments": "fee",
    "Interest": "interest",
    "Broker Interest Paid": "interest",
    "Broker Interest Received": "interest",
    "Bond Interest Paid": "interest",
    "Bond Interest Received": "interest",
    "Deposits & Withdrawals": "transfer",
    "Transfers": "transfer",
    "Corporate Actions": "reorganisation",
    "Transaction History": None,
}
_CODES: dict[str, Kind] = {"A": "assignment", "Ex": "exercise", "Ep": "expiry"}
_LEG = re.compile(r"\(([^(),]+), [^()]*, [A-Z0-9]*\)$")
_SUBJECT = re.compile(r"([^()]{1,30}?) ?\([A-Z0-9]+\)")


def kind_by_codes(kind: Kind, ticker: str, codes: Iterable[str]) -> Kind:
    """The end of an option is listed as a trade, with a code. So are the shares that it moves."""
    with suppress(BadInput):
        if asset_class_of(canonical(ticker)) == "option":
            return next((_CODES[code] for code in codes if code in _CODES), kind)
    return kind


def ticker_in(description: str) -> str:
    """From "MSFT(US5949181045) Cash Dividend", or the brackets that end a corporate action."""
    found = _LEG.search(description[-200:]) or _SUBJECT.match(description)
    return found[1] if found else ""


def listed_symbols(table: Table) -> dict[str, str]:
    """An activity statement says where each ticker is listed in a table of its own."""
    symbols: dict[str, str] = {}
    counts: Counter[str] = Counter()
    headings: list[str] = []
    for row in table.rows:
        if row.cells[0] != "Financial Instrument Information":
            continue
        if row.cell(1) == "Header":
            headings = row.cells
            continue
        said = dict(zip(headings, row.cells, strict=False))
        ticker = said.get("Symbol", "")
        counts[ticker.upper()] += 1
        with suppress(BadInput):
            bare = re.sub(r"(?<=[A-Z0-9]{2})[a-z]$|\.$", "", ticker)
            symbol = Listing(bare, said.get("Listing Exch", "")).symbol(table.options)
            if said.get("Asset Category") == "Stocks" and symbol != canonical(bare):
                symbols[ticker.upper()] = symbol
    # A ticker that is held on two exchanges is told apart by its currency instead.
    return {ticker: symbol for ticker, symbol in symbols.items() if counts[ticker] == 1}
