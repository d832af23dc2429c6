"""Options, futures, warrants and bonds, which exports often list under a share's ticker."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date

from ordergate_contracts.errors import BadInput, quoted
from ordergate_contracts.symbols import asset_class_of, canonical
from ordergate_importers.positions.sections import Section
from ordergate_importers.read_options import DecimalMark
from ordergate_importers.tables.headings import folded
from ordergate_importers.tables.numbers import is_figure, is_missing, read_figure
from ordergate_importers.tables.table import Row, Table
from ordergate_importers.tables.timestamps import days_by_order

# An asset class, which a fund that trades as a share can be in too.
FIXED_INCOME = "fixed income"

_KINDS = {
    "future option": "fop|fsfop|futopt|futures?options?|options?onfutures?",
    "option": "(equity|stock|index|equityandindex|listed|us|long|short)?"
    "(opt|optn|option|call|put|calloption|putoption)s?|optstk|optidx|optionen",
    "future": "(equity|stock|index|singlestock)?(fut|future)s?|futstk|futidx|ssf|perp|perpetual",
    "warrant": "war|wt|wts|warrants?|rights?|iopt|optionsschein",
    "CFD": "cfds?|swaps?",
    "bond": "(corporate|corp|government|municipal|treasury|convertible)?(bond|bill)|anleihe"
    "|(corporate|corp|convertible)bonds|(corporate|treasury)note",
    FIXED_INCOME: "fixedincome|(government|municipal|treasury)?bonds|debt|anleihen",
}
_SHARES = re.compile("stk|(common)?stocks?|equity|equities|shares?|etfs?")
_LABELS = re.compile("account|portfolio|strategy|note|comment|tag|sector|industry", re.IGNORECASE)
_TYPE_HEADING = re.compile("typ|class|kind", re.IGNORECASE)
_FUND = re.compile(r"\b(etfs?|etn|funds?|fd|ishares|spdr)\b", re.IGNORECASE)
_NAMED = {
    "option": re.compile(r"\d (call|put)\b|\b(call|put) \$?\d|^(call|put) .*\d", re.IGNORECASE),
    "bond": re.compile(r"\d ?%.*(\bdue\b|\d/\d|\b20\d\d\b)", re.IGNORECASE),
}
_RIGHTS = {"c": "C", "call": "C", "calls": "C", "p": "P", "put": "P", "puts": "P"}


@dataclass(frozen=True)
class Contract:
    kind: str
    terms: str  # its expiry, strike and right, as the file writes them
    occ_symbol: str | None = None


def contract_in(
    table: Table, section: Section, row: Row, group: str, mark: DecimalMark
) -> Contract | None:
    """What a row holds, if it is not a share, a fund or a coin. `group` is the title above it."""
    symbol, name = (row.cell(section.columns.get(column)) for column in ("symbol", "name"))
    expiry, strike, right = (_term(section, row, term) for term in ("expiry", "strike", "right"))
    types = _types(table, section, row)
    right = _RIGHTS.get(folded(right)) or next(
        (_RIGHTS[word] for word in types if word in _RIGHTS and (strike or len(word) > 1)), ""
    )
    kind = _kind(types) or ("option" if strike or right else "dated contract" if expiry else None)
    if not kind and "type" not in table.options.columns and not any(map(_SHARES.fullmatch, types)):
        named = (each for each, words in _NAMED.items() if words.search(name))
        kind = None if _FUND.search(name) else next(named, _kind([folded(group)]))
    if not kind or (kind in ("bond", FIXED_INCOME) and _FUND.search(name)):
        return None
    if kind == FIXED_INCOME and (expiry or _NAMED["bond"].search(name)):
        kind = "bond"
    occ_symbol = next(filter(None, map(_as_option, row.cells)), None)
    is_standard = kind == "option" and _term(section, row, "multiplier") in ("", "100", "100.0")
    if is_standard and not occ_symbol and right and is_figure(strike):
        mills = (read_figure(table, row, strike, "strike", mark) or 0) * 1000
        if (day := _expiry(table, section, row)) and mills == int(mills):
            occ_symbol = _as_option(f"{symbol} {day:%y%m%d}{right}{int(mills):08}")
    return Contract(kind, " ".join(filter(None, (expiry, strike, right))), occ_symbol)


def _term(section: Section, row: Row, name: str) -> str:
    cell = row.cell(section.columns.get(name))
    return "" if is_missing(cell) or not cell.strip("0.,$-/ ") else cell


def _types(table: Table, section: Section, row: Row) -> list[str]:
    """The cells that may name the kind of instrument, whatever their heading."""
    if "type" in table.options.columns:
        return [folded(row.cell(section.columns.get("type")))]
    tickers = section.columns.get("symbol", section.columns.get("name"))
    types = []
    for index, cell in enumerate(row.cells):
        heading = section.header.cell(index)
        if cell != row.cell(tickers) and not _LABELS.search(heading):
            types.append(folded(cell))
            # Under such a heading one word is enough: "Equity Option (Call)".
            if _TYPE_HEADING.search(heading) and not _FUND.search(cell):
                types += map(folded, re.findall("[A-Z]?[a-z]+|[A-Z]+", cell))
    return types


def _kind(words: list[str]) -> str | None:
    return next(
        (kind for kind, names in _KINDS.items() for word in words if re.fullmatch(names, word)),
        None,
    )


def _as_option(text: str) -> str | None:
    with suppress(BadInput):
        if len(text) > 15 and asset_class_of(symbol := canonical(text)) == "option":
            return symbol
    return None


def _expiry(table: Table, section: Section, row: Row) -> date | None:
    """The day of expiry, in the date order that fits the whole column."""
    text = _term(section, row, "expiry")
    days = days_by_order(text, table.options.date_order)
    for other in section.rows:
        if len(set(days.values())) < 2:
            break
        if fitting := days_by_order(_term(section, other, "expiry"), None):
            days = {order: day for order, day in days.items() if order in fitting} or days
    if len(set(days.values())) > 1:
        options = " or ".join(f"--date-order {order}" for order in days)
        raise table.refusal(row, f"expiry: {quoted(text)} can be read several ways; use {options}")
    return next(iter(days.values()), None)
