"""Reads price bars from a vendor's export."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from datetime import time as TimeOfDay
from decimal import Decimal
from itertools import pairwise
from pathlib import Path

from ordergate_contracts.errors import BadInput, quoted
from ordergate_contracts.values import plain
from ordergate_domain.calendar.hours import DAY
from ordergate_importers.bars.columns import (
    PRICES,
    BarColumns,
    chosen_ticker,
    find_columns,
    symbol_of,
)
from ordergate_importers.bars.corporate_actions import CorporateAction, Day, actions_in
from ordergate_importers.read_options import DecimalMark
from ordergate_importers.tables.numbers import decimal_mark, is_figure
from ordergate_importers.tables.table import Row, Table
from ordergate_importers.tables.timestamps import is_stamp, read_stamps
from ordergate_importers.tables.units import FigureColumn, figure_column

_SUMMARY_WORDS = ("total", "sum", "average", "avg", "mean", "gesamt", "moyenne", "итого", "合计")


@dataclass(frozen=True, slots=True)
class FileBar:
    time: datetime  # UTC, except that a daily bar keeps its own zone and so its date
    open: Decimal
    high: Decimal
    low: Decimal
    close: Decimal
    volume: Decimal | None

    def as_json(self) -> dict[str, str | None]:
        return {
            "time": self.time.isoformat().replace("+00:00", "Z"),
            **{name: plain(getattr(self, name)) for name in PRICES},
            "volume": None if self.volume is None else plain(self.volume),
        }


@dataclass(frozen=True, slots=True)
class Gap:
    """A dated row with no usable close."""

    time: datetime
    cause: str  # with its file and line


@dataclass(frozen=True)
class BarsFile:
    path: Path
    bars: list[FileBar]  # oldest first, never empty
    gaps: list[Gap]
    interval: timedelta
    zone_assumed: bool
    warnings: list[str]
    actions: list[CorporateAction] = field(default_factory=list)


def bars_in(table: Table) -> BarsFile:
    """Refuses a file whose newest bar has no close, since an older one must not stand in."""
    file = bars_and_gaps_in(table)
    if file.gaps and file.gaps[-1].time > file.bars[-1].time:
        raise BadInput(file.gaps[-1].cause)
    return file


def bars_and_gaps_in(table: Table) -> BarsFile:
    columns = find_columns(table)
    rows = _of_one_symbol(table, columns, _data_rows(table, columns))
    times, interval, zone_assumed = _times(table, columns, rows)
    if absent := [name for name in PRICES if name not in columns.figures]:
        table.warn(columns.model, f"no {' or '.join(absent)}, so the close stands in")
    has_commas = any("," in row.cell(columns.figures["close"]) for row in rows)
    usual = table.separator == "," or not (has_commas or table.separator == ";")
    mark = decimal_mark(table, rows, columns.figures.values(), "point" if usual else None)

    bars: dict[datetime, tuple[Row, FileBar]] = {}
    gaps = []
    figures = _figure_columns(table, columns, rows)
    if columns.header is None and "close" not in table.options.columns:
        _check_order(table, figures, rows, mark)
    for row, time in zip(rows, times, strict=True):
        bar = _bar(table, figures, row, time, mark)
        if isinstance(bar, str):
            table.warn(row, f"skipped: {bar}")
            gaps.append(Gap(time, table.located(row, bar)))
        elif time not in bars:
            bars[time] = row, bar
        elif bars[time][1] == bar:
            table.warn(row, "skipped: the same bar appears earlier")
        else:
            other = bars[time][0].line
            raise table.refusal(row, f"line {other} has another bar for this time; remove one")
    if not bars:
        raise BadInput(gaps[-1].cause)
    days = (Day(row, time, bar.open, bar.close) for time, (row, bar) in bars.items())
    in_order = sorted(days, key=lambda day: day.time) if interval == DAY else []
    return BarsFile(
        actions=actions_in(table, columns, in_order),
        path=table.path,
        bars=[bars[time][1] for time in sorted(bars)],
        # A dividend or a split gets a row of its own, beside that day's bar.
        gaps=sorted((gap for gap in gaps if gap.time not in bars), key=lambda gap: gap.time),
        interval=interval,
        zone_assumed=zone_assumed,
        warnings=table.warnings(),
    )


def _data_rows(table: Table, columns: BarColumns) -> list[Row]:
    """The rows that are bars, however broken. Titles, footers and totals get a warning."""
    header = columns.header
    rows = []
    for row in table.rows:
        if header and row.cells == header.cells:
            continue
        if (header is None or row.line > header.line) and _is_bar(columns, row):
            table.check_width(row, columns.model)
            rows.append(row)
        else:
            table.warn(row, "skipped: not a bar")
    if not rows:
        raise table.refusal(header or table.rows[0], "there are no bars under these headings")
    return rows


def _is_bar(columns: BarColumns, row: Row) -> bool:
    date = row.cell(columns.date)
    if not is_figure(row.cell(columns.figures["close"])):
        # A date alone, or the start of one, is a bar that was cut short.
        return is_stamp(date) or (len(row.cells) == 1 and date[:1].isdigit() and " " not in date)
    label = date or row.cells[0]
    return not any(word in label.lower() for word in _SUMMARY_WORDS)


def _of_one_symbol(table: Table, columns: BarColumns, rows: list[Row]) -> list[Row]:
    symbols = {
        cell: symbol_of(cell) for cell in dict.fromkeys(r.cell(columns.symbol) for r in rows)
    }
    named = [symbol for symbol in symbols.values() if symbol]
    if not named or (len(set(named)) == 1 and not table.options.ticker):
        return rows
    wanted = chosen_ticker(table, columns.model, named)
    return [row for row in rows if symbols[row.cell(columns.symbol)] == wanted]


def _times(
    table: Table, columns: BarColumns, rows: list[Row]
) -> tuple[list[datetime], timedelta, bool]:
    """Each row's time, the interval between bars, and whether their zone had to be assumed."""
    stamps = read_stamps(table, [(row, columns.stamp(row)) for row in rows])
    zone = table.options.zone
    times = [time.replace(tzinfo=time.tzinfo or zone or UTC) for time in stamps]
    interval = _interval(times)
    if interval >= DAY:
        dated = [t.astimezone(zone) if zone and t.time() != TimeOfDay() else t for t in times]
        return dated, interval, False
    zone_assumed = not zone and any(time.tzinfo is None for time in stamps)
    if zone_assumed:
        table.warn(rows[0], "the times have no zone, and are read as UTC; --timezone changes that")
    return [time.astimezone(UTC) for time in times], interval, zone_assumed


def _interval(times: list[datetime]) -> timedelta:
    steps = Counter(later - earlier for earlier, later in pairwise(sorted(set(times))))
    # A change of clocks makes a day 23 hours, and a half day's close comes three hours early.
    within_day = Counter({step: n for step, n in steps.items() if step < timedelta(hours=20)})
    if within_day.total() * 4 > steps.total():
        return within_day.most_common(1)[0][0]
    longer = sum(count for step, count in steps.items() if step > timedelta(days=5))
    if steps.total() < 2 or longer * 4 <= steps.total() * 3:
        return DAY
    return steps.most_common(1)[0][0]


def _figure_columns(table: Table, columns: BarColumns, rows: list[Row]) -> dict[str, FigureColumn]:
    header = columns.header
    figures = {name: figure_column(table, header, name, i) for name, i in columns.figures.items()}
    closes = (row.cell(columns.figures["close"]) for row in rows)
    if header and "ts_event" in header.cells and all(c.isdigit() and len(c) > 6 for c in closes):
        table.warn(header, "the prices are read as billionths, which is how Databento writes them")
        for name in figures.keys() & PRICES:
            figures[name] = FigureColumn(name, columns.figures[name], -9)
    return figures


def _check_order(
    table: Table, figures: dict[str, FigureColumn], rows: list[Row], mark: DecimalMark
) -> None:
    """Refuse bars with no headings that cannot be in OHLC order, such as Coinbase's."""
    out_of_order = []
    for row in rows[:100]:
        prices = [figures[name].read(table, row, mark) or 0 for name in PRICES]
        if all(prices) and (prices[1], prices[2]) != (max(prices), min(prices)):
            out_of_order.append(row)
    if len(out_of_order) * 2 > len(rows[:100]):
        raise table.refusal(
            out_of_order[0],
            "there are no headings, and the prices are not in the order open, high, low, close; "
            "name each column, as in --column low=2 --column high=3 --column close=5",
        )


def _bar(
    table: Table, figures: dict[str, FigureColumn], row: Row, time: datetime, mark: DecimalMark
) -> FileBar | str:
    """A row's bar, or why its close cannot be used."""

    def figure(name: str) -> Decimal | None:
        return figures[name].read(table, row, mark) if name in figures else None

    close = figure("close")
    if close is None or close <= 0:
        cell = row.cell(figures["close"].index)
        return f"close: must be a finite, positive number, not {quoted(cell) if cell else 'empty'}"
    volume = figure("volume")
    if volume and volume < 0:
        raise table.refusal(row, f"volume: must not be negative, but is {plain(volume)}")
    opening, high, low = (figure(name) for name in PRICES[:3])
    if any(price and price < 0 for price in (opening, high, low)):
        return "open, high and low: must be positive"
    if high and low and high < low:
        return "high: must not be below the low"
    if high and low and not low / 2 <= close <= high * 2:
        return "close: is far outside the high and the low"
    if high and low and not (low <= close <= high and low <= (opening or close) <= high):
        table.warn(row, "the open or the close is outside the high and the low")
    if not (opening and high and low) and figures.keys() >= set(PRICES):
        table.warn(row, "an open, high or low is missing, so the close stands in")
    ends = (opening or close, close)
    return FileBar(time, ends[0], high or max(ends), low or min(ends), close, volume)
