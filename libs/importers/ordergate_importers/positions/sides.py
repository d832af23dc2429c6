"""Whether a holding is long or short, from everything in its row that says so."""

import re
from decimal import Decimal

from ordergate_contracts.errors import quoted
from ordergate_importers.positions.sections import Section
from ordergate_importers.positions.titles import Side, Title
from ordergate_importers.tables.headings import folded, meanings
from ordergate_importers.tables.numbers import is_missing
from ordergate_importers.tables.table import Row, Table

_PLAIN = re.compile(
    r"(?P<long>(buy|positionside)?long(position|stock|equity|call|put|option)?s?)"
    r"|(sell|sold|positionside)?short(sell|sale|ed|position|stock|equity|call|put|option)?s?|shrt|sshort"
    r"|leerverkauf"
)
# These also mean other things: S for stock, Sell for an analyst's rating.
_TERSE = re.compile(
    r"(?P<long>l|b|buy|bought|bot|kauf|achat|compra|largo|多|买|買)"
    r"|s|ss|sh|sell|sold|sld|verkauf|vente|venta|venda|corto|空|卖|売"
)
_NO_SIDE = {"flat", "net", "both", "cash", "margin"}
_FLAGS = {"short", "isshort", "shortflag", "shortposition", "soldshort"}
_TICKED = {"y", "yes", "true", "x", "1"}
_UNTICKED = {"n", "no", "false", "0"}
_NOT_SIDES = re.compile(
    r"term|period|gain|tax|duration|maturity|horizon|rating|recommend|analyst|consensus|signal"
    r"|outlook|prn|opinion|\bst\W?lt\b|\blt\W?st\b",
    re.IGNORECASE,
)
_ADVICE = "correct it, or use --column side=HEADING or --column side=none"


def side_columns(table: Table, section: Section) -> list[int]:
    """Those headed as a side, and any other that holds long and short words."""
    if "side" in table.options.columns:
        return [section.columns["side"]] if "side" in section.columns else []
    found = []
    for index, heading in enumerate(section.header.cells):
        is_free = index not in section.columns.values() and not _NOT_SIDES.search(heading)
        if "side" in meanings(heading) or (is_free and _holds_sides(table, section, index)):
            found.append(index)
    return found


def _holds_sides(table: Table, section: Section, index: int) -> bool:
    heading = section.header.cell(index)
    words = {folded(row.cell(index)): row for row in _holdings(section)}
    words.pop("", None)
    if folded(heading) in _FLAGS or any(map(_PLAIN.fullmatch, words)):
        return True
    shorts = [word for word in words if _side(word) == "short"]
    if not shorts or not all(map(_side, words)):
        return False
    if "l" in words or (folded(heading) == "type" and shorts != ["s"]):
        return True
    row = words[shorts[0]]
    raise table.refusal(
        row,
        f"{quoted(row.cell(index))} under {quoted(heading)} may mean a short; "
        f"use --column side={index + 1} or --column side=none",
    )


def _holdings(section: Section) -> list[Row]:
    return [row for row in section.rows if row.cell(section.columns.get("quantity"))]


def _side(word: str) -> Side | None:
    found = _PLAIN.fullmatch(word) or _TERSE.fullmatch(word)
    return None if found is None else "long" if found["long"] else "short"


def stated_side(table: Table, header: Row, row: Row, columns: list[int]) -> Side | None:
    sides: set[Side] = set()
    for index in columns:
        cell = row.cell(index)
        if folded(header.cell(index)) in _FLAGS and folded(cell) in _TICKED | _UNTICKED:
            if folded(cell) in _TICKED:
                sides.add("short")
        elif side := _side(folded(cell)):
            sides.add(side)
        elif not is_missing(cell) and folded(cell) not in _NO_SIDE:
            raise table.refusal(row, f"side: {quoted(cell)} is neither long nor short; {_ADVICE}")
    if len(sides) > 1:
        raise table.refusal(row, f"side: one column says long and another short; {_ADVICE}")
    return sides.pop() if sides else None


def titled_side(table: Table, row: Row, title: Title, quantity: Decimal) -> Side | None:
    if "side" in table.options.columns or title.side is None:
        return None
    if title.certain:
        return title.side
    if title.side == "short" and quantity > 0:
        raise table.refusal(
            row,
            f"the title on line {title.line} may make this a short; put 'Long Positions' or 'Short "
            "Positions' above it, or use --column side=none to go by the signs alone",
        )
    return None


def signed(
    table: Table, row: Row, quantity: Decimal, side: Side | None, value: Decimal | None
) -> Decimal:
    """The quantity, negative for a short. Signs that disagree get a warning or a refusal."""
    is_negative = value is not None and value < 0
    if side == "long" and quantity < 0:
        raise table.refusal(row, f"marked long, but the quantity is negative; {_ADVICE}")
    if side == "long" and is_negative:
        advice = "correct it, or use --column side=none or --column value=none"
        raise table.refusal(row, f"marked long, but the value is negative; {advice}")
    if quantity > 0 and (side == "short" or is_negative):
        reason = "it is marked as one" if side else "its value is negative"
        table.warn(row, f"read as a short, since {reason}")
        return -quantity
    if quantity < 0 and value and not is_negative and not side:
        table.warn(row, "read as a short, since its quantity is negative, though its value is not")
    return quantity
