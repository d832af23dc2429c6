"""Reads news from CSV or JSON Lines."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from datetime import time as TimeOfDay
from pathlib import Path
from zoneinfo import ZoneInfo

from ordergate_contracts.errors import BadInput, quoted
from ordergate_contracts.json_text import parse_json
from ordergate_contracts.messages.news import NewsItem, read_sentiment
from ordergate_contracts.symbols import canonical
from ordergate_importers.read_options import ReadOptions
from ordergate_importers.tables.headings import folded
from ordergate_importers.tables.table import Row, Table, read_lines, read_table
from ordergate_importers.tables.timestamps import is_stamp, names_a_day, read_stamps

# Each column's headings, the likeliest first, without case, spaces or underscores.
_HEADINGS = {
    "headline": "headline title headlines newstitle news",
    "date": "publishedat publishedutc timepublished published publisheddate publishdate pubdate "
    "createdat datetime timestamp date",
    "time": "time",
    "symbols": "symbols symbol tickers ticker stocks stock related",
    "summary": "summary description",
    "source": "source publisher",
    "url": "url link articleurl",
    "sentiment": "sentiment sentimentlabel sentimentscore",
    "high_impact": "highimpact impact",
}
_JSON_SUFFIXES = (".jsonl", ".ndjson")
_MAX_TITLE_ROWS = 50
_NO_VALUE = {"", "-", "n/a", "nan", "null", "none"}
_FLAGS = dict.fromkeys(("true", "yes", "y", "1", "high"), True)
_FLAGS |= dict.fromkeys(("false", "no", "n", "0", "low", "medium"), False)
# Its day ends after those of the other large markets.
_LATE_ZONE = ZoneInfo("America/New_York")


@dataclass(frozen=True)
class NewsFile:
    items: list[NewsItem]  # oldest first
    warnings: list[str]


def holds_news(path: Path, options: ReadOptions) -> bool:
    if options.kind or path.suffix.lower() in _JSON_SUFFIXES:
        return options.kind in ("news", None)
    with suppress(BadInput):
        return not _headed_table(path, options)[1].columns() & {"close", "quantity"}
    return False


def read_news(path: Path, options: ReadOptions) -> NewsFile:
    if path.suffix.lower() in _JSON_SUFFIXES:
        table = read_lines(path, options)
        records = _json_records(table)
    else:
        table, header = _headed_table(path, options)
        records = _csv_records(table, header)
    dated = []
    for row, record in records:
        stamp = _stamp(record)
        if not record.get("headline"):
            table.warn(row, "skipped: no headline")
        elif not names_a_day(stamp):
            table.warn(row, "withheld: no date that can be read")
        else:
            dated.append((row, record, stamp))
    stamps = read_stamps(table, [(row, stamp) for row, _, stamp in dated], evenly_spaced=False)
    items: dict[str, NewsItem] = {}
    for (row, record, _), time in zip(dated, stamps, strict=True):
        item = _item(table, row, record, _known_from(table, row, time))
        if items.setdefault(item.model_dump_json(), item) is not item:
            table.warn(row, "skipped: the same item appears earlier")
    return NewsFile(sorted(items.values(), key=lambda item: item.time), table.warnings())


def _columns(headings: list[str]) -> dict[str, int]:
    positions = {folded(heading): index for index, heading in reversed(list(enumerate(headings)))}
    found = {
        column: [positions[name] for name in names.split() if name in positions]
        for column, names in _HEADINGS.items()
    }
    return {column: indexes[0] for column, indexes in found.items() if indexes}


def _headed_table(path: Path, options: ReadOptions) -> tuple[Table, Row]:
    """Headlines are full of other separators, so the right one is the one that shows headings."""
    refusal = BadInput(f"{path}: found no headings of news; it needs `time` and `headline`")
    for separator in [options.separator] if options.separator else [None, *",;\t|"]:
        try:
            table = read_table(path, options.model_copy(update={"separator": separator}))
        except BadInput as error:
            refusal = error if separator == options.separator else refusal
            continue
        for row in table.rows[:_MAX_TITLE_ROWS]:
            columns = _columns(row.cells)
            if "headline" in columns and columns.keys() & {"date", "time"}:
                return table, row
    raise refusal


def _csv_records(table: Table, header: Row) -> list[tuple[Row, dict[str, str]]]:
    columns = _columns(header.cells)
    if "symbols" not in columns:
        table.warn(header, "no `symbols` column, so a search by symbol finds nothing")
    rows = [row for row in table.rows if row.line > header.line and row.cells != header.cells]
    for row in rows:
        table.check_width(row, header)
    return [(row, _record(row.cells, columns)) for row in rows]


def _json_records(table: Table) -> list[tuple[Row, dict[str, str]]]:
    records = []
    for row in table.rows:
        try:
            data = parse_json(row.cells[0])
        except BadInput as error:
            raise table.refusal(row, str(error).replace("line 1, ", "")) from None
        if not isinstance(data, dict):
            raise table.refusal(row, "each line must be one JSON object")
        cells = [_as_cell(value) for value in data.values()]
        records.append((row, _record(cells, _columns(list(data)))))
    return records


def _as_cell(value: object) -> str:
    if isinstance(value, list):
        return ",".join(map(_as_cell, value))
    return _as_cell(value.get("name")) if isinstance(value, dict) else str(value).strip()


def _record(cells: list[str], columns: dict[str, int]) -> dict[str, str]:
    present = {column: cells[index] for column, index in columns.items() if index < len(cells)}
    return {column: cell for column, cell in present.items() if cell.lower() not in _NO_VALUE}


def _stamp(record: dict[str, str]) -> str:
    day, time = record.get("date", ""), record.get("time", "")
    if is_stamp(time):
        return time
    return f"{day} {time}" if day and time and ":" not in day else day


def _known_from(table: Table, row: Row, time: datetime) -> datetime:
    zone = table.options.zone
    if time.time() == TimeOfDay():
        table.warn(row, "no time of day, so it is shown only once that day has ended")
        return datetime.combine(time.date(), TimeOfDay(23, 59, 59), zone or _LATE_ZONE)
    if not (time.tzinfo or zone):
        table.warn(row, "the time has no zone, and is read as UTC; --timezone changes that")
    return time.replace(tzinfo=time.tzinfo or zone or UTC)


def _item(table: Table, row: Row, record: dict[str, str], time: datetime) -> NewsItem:
    data: dict[str, object] = {**record, "time": time}
    data["symbols"] = _symbols(table, row, record.get("symbols", ""))
    if "sentiment" in record:
        try:
            data["sentiment"] = read_sentiment(record["sentiment"].replace(",", "."))
        except BadInput:
            table.warn(row, "the sentiment is no label or score from -1 to 1, so it is computed")
            del data["sentiment"]
    if "high_impact" in record:
        data["high_impact"] = _FLAGS.get(record["high_impact"].lower())
        if data["high_impact"] is None:
            table.warn(row, "the impact is not true or false, so it is computed")
    try:
        return NewsItem.read(data)
    except BadInput as error:
        raise table.refusal(row, str(error)) from None


def _symbols(table: Table, row: Row, cell: str) -> list[str]:
    symbols = []
    # A space parts two symbols, but for a share class: "BRK B".
    for name in filter(None, re.split(r"""[,;|\[\]'"]|\s+(?![ABCabc]\b)""", cell)):
        try:
            symbols.append(canonical(name.rstrip(".")))
        except BadInput:
            table.warn(row, f"{quoted(name)} is not a symbol")
    return symbols
