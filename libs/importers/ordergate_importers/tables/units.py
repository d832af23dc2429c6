"""Columns that count in thousands or millions, as a heading or a note says."""

import re
from dataclasses import dataclass
from decimal import Decimal

from ordergate_contracts.errors import quoted
from ordergate_importers.read_options import DecimalMark
from ordergate_importers.tables.headings import unit_in
from ordergate_importers.tables.numbers import has_scale, is_figure, read_figure
from ordergate_importers.tables.table import Row, Table

_ODD_UNIT = re.compile(r"[(\[].*(00|10\^|\blots?\b|手).*[)\]]", re.IGNORECASE)
_NOTE = re.compile(r"\bin (hundreds|thousands|millions|billions|'?000'?s?)\b|\(\W?000'?s?\)", re.I)
_SUBJECTS = {
    "volume": re.compile(r"\bvol(umes?)?\b", re.IGNORECASE),
    "quantity": re.compile(r"\b(shares?|quantit\w+|units)\b", re.IGNORECASE),
    "value": re.compile(r"\b(values?|dollars)\b|\$", re.IGNORECASE),
}


@dataclass(frozen=True)
class FigureColumn:
    name: str
    index: int | None
    power: int = 0  # of ten

    def read(self, table: Table, row: Row, mark: DecimalMark) -> Decimal | None:
        cell = row.cell(self.index)
        number = read_figure(table, row, cell, self.name, mark)
        # 1.2M under "Volume (M)" says its unit twice.
        return (
            number.scaleb(self.power) if number and self.power and not has_scale(cell) else number
        )


def figure_column(table: Table, header: Row | None, name: str, index: int | None) -> FigureColumn:
    if header is None or index is None:
        return FigureColumn(name, index)
    heading = header.cell(index)
    power, bare = unit_in(heading)
    if _ODD_UNIT.search(bare):
        raise table.refusal(header, f"the size of the unit in {quoted(heading)} {_unknown(name)}")
    if not power and name in _SUBJECTS:
        power = _noted_power(table, header, name, index)
    if power:
        table.warn(header, f"{quoted(heading)} is multiplied by {10**power:,}")
    return FigureColumn(name, index, power)


def _noted_power(table: Table, header: Row, name: str, index: int) -> int:
    """The unit in a second row of headings, a title or a footnote."""
    for row in (*table.rows[:50], *table.rows[-20:]):
        if row == header or any(map(is_figure, row.cells)):
            continue
        power, rest = unit_in(row.cell(index))
        if power and not rest and row.line == header.line + 1:
            return power
        text = " ".join(row.cells)
        if len(row.columns()) > 1 or not (notes := list(_NOTE.finditer(text))):
            continue
        subjects = {subject for subject, words in _SUBJECTS.items() if words.search(text)}
        if len(notes) > 1 or not subjects or "except" in text.lower():
            cause = f"whether this note covers the {name} {_unknown(name)}"
            raise table.refusal(row, f"{cause}, or move the note into the headings")
        if name in subjects:
            return unit_in(notes[0][0])[0]
    return 0


def _unknown(name: str) -> str:
    leave_out = f", or use --column {name}=none" if name in ("volume", "value") else ""
    return f"is not known; write the heading as in '{name.title()} (x100)'{leave_out}"
