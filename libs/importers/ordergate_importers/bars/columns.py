"""Finds the columns of a table of bars."""

from contextlib import suppress
from dataclasses import dataclass

from ordergate_contracts.errors import BadInput
from ordergate_contracts.symbols import canonical
from ordergate_importers.tables.headings import meanings
from ordergate_importers.tables.numbers import is_figure
from ordergate_importers.tables.table import Row, Table
from ordergate_importers.tables.timestamps import is_stamp

PRICES = ("open", "high", "low", "close")

_MAX_TITLE_ROWS = 200


@dataclass(frozen=True)
class BarColumns:
    header: Row | None
    model: Row  # the headings or, with none, the first bar
    date: int
    time: int | None  # a time of day in a column of its own
    symbol: int | None
    figures: dict[str, int]  # the close, and whichever other prices and volume there are

    def stamp(self, row: Row) -> str:
        clock = row.cell(self.time)
        if clock.isdigit():
            clock = clock.zfill(4 if len(clock) <= 4 else 6)
            clock = ":".join(clock[start : start + 2] for start in range(0, len(clock), 2))
        return f"{row.cell(self.date)} {clock}".strip()


def find_columns(table: Table) -> BarColumns:
    top = table.rows[:_MAX_TITLE_ROWS]
    header = max(top, key=lambda row: _header_score(table, row))
    if _header_score(table, header)[0]:
        return _by_heading(table, header)
    return _by_position(table)


def symbol_of(cell: str) -> str:
    with suppress(BadInput):
        return canonical(cell)
    return cell


def _header_score(table: Table, row: Row) -> tuple[bool, int]:
    named = table.columns_named(row) & {"date", "time", "volume", *PRICES}
    enough = "close" in named or ("close" in table.options.columns and bool(named))
    return enough and len(row.cells) > 1 and not any(map(is_figure, row.cells)), len(named)


def _by_heading(table: Table, header: Row) -> BarColumns:
    position = table.rows.index(header)
    below = table.rows[position + 1 : position + _MAX_TITLE_ROWS]
    sample = next((row for row in below if _is_data(row)), None)
    if sample is None:
        raise table.refusal(header, "there are no bars with a date under these headings")
    date, time = table.column(header, "date"), table.column(header, "time")
    if date is None and time is not None:
        date, time = time, None
    if date is None:
        date = next((index for index, cell in enumerate(sample.cells) if is_stamp(cell)), None)
        if date is None or (date and meanings(header.cell(date))):
            raise table.refusal(header, "no column of dates; name it with --column date=HEADING")
    if time is not None and len(sample.cell(time)) > 6 and is_stamp(sample.cell(time)):
        date, time = time, None
    # pandas writes "Price" above its dates, and the tickers in a row beside the headings.
    cells = ["" if index == date else cell for index, cell in enumerate(header.cells)]
    beside = table.rows[max(position - 1, 0) : position] + below[:1]
    headings = Row(header.line, _of_one_ticker(table, cells, beside))
    figures = {
        name: index
        for name in (*PRICES, "volume")
        if (index := table.column(headings, name)) is not None
    }
    if "close" not in figures:
        raise table.refusal(header, "no column of closes; name it with --column close=HEADING")
    if "volume" in figures and "volume" not in table.options.columns:
        figures["volume"] = _filled_volume(headings, figures["volume"], below)
    return BarColumns(header, header, date, time, table.column(headings, "symbol"), figures)


def _is_data(row: Row) -> bool:
    return len(row.cells) > 1 and any(is_stamp(cell) or is_figure(cell) for cell in row.cells)


def _of_one_ticker(table: Table, headings: list[str], beside: list[Row]) -> list[str]:
    for row in beside:
        tickers = [symbol_of(cell) for cell in row.cells[1:]]
        if "symbol" in meanings(row.cells[0]) and len(set(tickers)) > 1:
            wanted = chosen_ticker(table, row, tickers)
            return [
                heading if symbol_of(row.cell(index)) == wanted else ""
                for index, heading in enumerate(headings)
            ]
    return headings


def chosen_ticker(table: Table, row: Row, tickers: list[str]) -> str:
    """The symbol that the options pick, from a file that holds several."""
    if table.options.ticker is None or table.options.ticker not in tickers:
        names = ", ".join(name[:20] for name in list(dict.fromkeys(tickers))[:6])
        raise table.refusal(row, f"the file holds bars of {names}; choose one with --ticker")
    return table.options.ticker


def _filled_volume(headings: Row, preferred: int, rows: list[Row]) -> int:
    """MetaTrader leaves its volume at zero for FX, and counts ticks in another column."""
    others = (index for index, cell in enumerate(headings.cells) if "volume" in meanings(cell))
    data = [row for row in rows if _is_data(row)]
    filled = (i for i in (preferred, *others) if any(row.cell(i).strip("0.,") for row in data))
    return next(filled, preferred)


def _by_position(table: Table) -> BarColumns:
    """With no headings that we know: a date, perhaps a time, then open, high, low and close."""
    chosen = table.options.columns
    top = table.rows[:_MAX_TITLE_ROWS]
    first = next((row for row in top if _is_data(row) and any(map(is_stamp, row.cells))), None)
    if first and "close" in chosen:
        at = {name: index for name in chosen if (index := table.column(top[0], name)) is not None}
        figures: dict[str, int] = {name: at[name] for name in (*PRICES, "volume") if name in at}
        return BarColumns(None, first, at.get("date", 0), at.get("time"), at.get("symbol"), figures)
    if first and not any(len(row.cells) >= 5 for row in top[: top.index(first)]):
        time = 1 if ":" in first.cell(1) else None
        start = 2 if time else 1
        figures = dict(zip((*PRICES, "volume"), range(start, len(first.cells)), strict=False))
        if is_stamp(first.cell(0)) and "close" in figures:
            table.warn(first, "no headings, so the columns are read as date, " + ", ".join(figures))
            return BarColumns(None, first, 0, time, None, figures)
    raise table.refusal(
        top[0],
        "found no headings of bars (Date, Close) or of positions (Symbol, Quantity); name the "
        "columns, as in --column date=1 --column close=5 or --column symbol=1 --column quantity=2",
    )
