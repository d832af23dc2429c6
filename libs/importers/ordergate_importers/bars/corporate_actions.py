"""The splits and dividends in a file of daily bars that its prices do not already contain."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

from ordergate_contracts.errors import quoted
from ordergate_domain.book.splits import Ratio, distance
from ordergate_importers.bars.columns import BarColumns
from ordergate_importers.tables.table import Row, Table

_SPLIT = re.compile(r"(stock)?splits?(factor|coefficient|ratio)?")
_DIVIDEND = re.compile(r"(ex|cash)?dividends?(amount)?|divcash")
_ADJUSTED_CLOSE = re.compile(r"adj(usted)?close")
_FIGURES = re.compile(r"(\d{1,9}(?:\.\d*)?)(?: ?[:/] ?([1-9]\d{0,8}))?")


@dataclass(frozen=True)
class CorporateAction:
    time: datetime  # of the first bar that trades without it
    split: Ratio | None = None
    dividend: Decimal | None = None  # for each share, in the unit of the prices


class Day(NamedTuple):
    row: Row
    time: datetime
    open: Decimal
    close: Decimal


def actions_in(table: Table, columns: BarColumns, days: Sequence[Day]) -> list[CorporateAction]:
    cells = columns.header.cells if columns.header else ()
    headings = [re.sub("[^a-z]", "", cell.lower()) for cell in cells]
    if not headings or _ADJUSTED_CLOSE.fullmatch(headings[columns.figures["close"]]):
        return []
    splits = []
    for before, day, figure in _figures(table, headings, _SPLIT, days):
        exact, moved = Fraction(figure).limit_denominator(1000), before.close / day.open
        if exact and distance(moved, figure) < distance(moved, Decimal(1)):
            splits.append(CorporateAction(day.time, Ratio(*map(Decimal, exact.as_integer_ratio()))))
    # Only yfinance has this heading. It leaves out Adj Close when it has adjusted all the prices.
    if "stocksplits" in headings and not (splits or any(map(_ADJUSTED_CLOSE.fullmatch, headings))):
        return []
    paid = _figures(table, headings, _DIVIDEND, days)
    dividends = (CorporateAction(day.time, dividend=figure) for _, day, figure in paid)
    return sorted([*splits, *dividends], key=lambda action: action.time)


def _figures(
    table: Table, headings: list[str], wanted: re.Pattern[str], days: Sequence[Day]
) -> Iterator[tuple[Day, Day, Decimal]]:
    """Each day that has one, with the day before. A split may be written 4, 4:1 or 4/1."""
    index = next((i for i, heading in enumerate(headings) if wanted.fullmatch(heading)), None)
    for before, day in pairwise(days if index is not None else ()):
        if not (cell := day.row.cell(index)):
            continue
        if not (found := _FIGURES.fullmatch(cell.replace(",", "."))):
            table.warn(day.row, f"{quoted(cell)} is no split or dividend, and is left out")
        elif figure := Decimal(found[1]) / Decimal(found[2] or 1):
            yield before, day, figure
