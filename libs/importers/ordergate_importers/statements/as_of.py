"""The time of a table of holdings, from a title, a footnote or a column."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, time

from ordergate_contracts.errors import quoted
from ordergate_importers.statements.interactive_brokers import ZONE
from ordergate_importers.tables.headings import meanings
from ordergate_importers.tables.table import Row, Table
from ordergate_importers.tables.timestamps import times_by_order

_LEAD = re.compile(r"\b(?:as (?:of|at)|date downloaded|downloaded on)\b:? *(.{6,60})$", re.I)
_CLOCK_FIRST = re.compile(r"(\d\d?:\d\d.*?), (.*)")


def as_of_in(table: Table) -> datetime | None:
    """A date alone stands for the end of that day."""
    for row, text, is_ibkr in _candidates(table):
        text = _CLOCK_FIRST.sub(r"\2 \1", text.rstrip(".,")) if text[:5].count(":") else text
        order = table.options.date_order or ("mdy" if re.search(r"\bE[SD]?T\b", text) else None)
        times = set(times_by_order(text, order).values())
        if len(times) > 1:
            note = f"{quoted(text)} can be read several ways, so the file is taken to be current"
            table.warn(row, f"{note}; --date-order settles it")
            return None
        for when in times:
            if when.time() == time():
                when = when.replace(hour=23, minute=59, second=59)
            zone = table.options.zone or (ZONE if is_ibkr else UTC)
            return when if when.tzinfo else when.replace(tzinfo=zone)
    return None


def _candidates(table: Table) -> Iterator[tuple[Row, str, bool]]:
    rows = table.rows[:20]
    for row, below in zip(rows, [*rows[1:], Row(0, [])], strict=True):
        if row.cells[:3] == ["Statement", "Data", "Period"]:
            yield row, row.cell(3).rpartition(" - ")[2], True
        for index, heading in enumerate(row.cells):
            if "as of" in meanings(heading) and len(row.cells) > 2:
                yield below, below.cell(index), False
    for row in (*rows, *table.rows[-10:]):
        if len(row.cells) <= 3 and (found := _LEAD.search(", ".join(row.cells)[-200:])):
            yield row, found[1].lstrip(", "), False
