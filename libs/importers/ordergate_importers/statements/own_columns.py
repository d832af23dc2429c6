"""Reads a table whose headings are the keys of `account.activity`."""

from datetime import datetime
from typing import Any

from ordergate_contracts.errors import BadInput, quoted, suggest
from ordergate_contracts.messages.book import Activity
from ordergate_contracts.messages.statements import ActivityRow
from ordergate_importers.read_options import DecimalMark
from ordergate_importers.statements.actions import kind_of
from ordergate_importers.statements.transactions import Ids, time_of
from ordergate_importers.tables.headings import folded
from ordergate_importers.tables.numbers import decimal_mark, is_figure, is_missing, read_figure
from ordergate_importers.tables.table import Row, Table
from ordergate_importers.tables.timestamps import is_stamp, read_stamps

_KEYS = {folded(key): key for key in Activity.model_fields}
_FIGURES = ("quantity", "price", "cost", "amount", "fees", "new", "old")
# No broker's export has these together with `type`.
_OURS_ALONE = {"new", "old", "new_symbol", "reverses", "agent"}
_OUR_WORDS = {"trade", "adjustment", "symbolchange", "reversal"}


def own_header(table: Table) -> Row | None:
    for at, header in enumerate(table.rows[:20]):
        keys = [_KEYS.get(folded(cell)) for cell in header.cells if cell]
        if "type" not in keys or sum(map(bool, keys)) < 2:
            continue
        index = [folded(cell) for cell in header.cells].index("type")
        types = {row.cell(index) for row in table.rows[at + 1 :]}
        # A broker says "buy" where we say "trade" and give a side.
        if any(kind_of(each) in ("buy", "sell") for each in types):
            return None
        is_marked = _OURS_ALONE & set(keys) or _OUR_WORDS & set(map(folded, types))
        is_most = keys.count(None) * 3 <= len(keys)
        if is_marked and is_most:
            return header
        # A table of holdings has a type too, such as Stock.
        return header if all(keys) and any(map(kind_of, types)) else None
    return None


def own_activity(table: Table, header: Row, account: str) -> list[ActivityRow]:
    columns = _columns(table, header)
    rows = []
    for row in table.rows:
        is_total = any(folded(cell) == "total" for cell in row.cells[:3])
        is_text = is_total or not (row.cell(columns["type"]) or any(map(is_figure, row.cells)))
        if row.line > header.line and row.cells != header.cells and not is_text:
            rows.append(row)
        elif row is not header:
            table.warn(row, "skipped: not an entry")
    figures = (columns.get(name) for name in _FIGURES)
    mark = decimal_mark(table, rows, figures, "point" if table.separator == "," else None)
    stamps = [(row, text) for row in rows if is_stamp(text := row.cell(columns.get("time")))]
    read = read_stamps(table, stamps, evenly_spaced=False) if stamps else []
    times = {row.line: when for (row, _), when in zip(stamps, read, strict=True)}
    ids, activity = Ids("own"), []
    for row in rows:
        when = times.get(row.line)
        has_time = when is None or bool(when.tzinfo) or when.time() != datetime.min.time()
        try:
            table.check_width(row, header)
            keys = _keys(table, row, columns, mark)
            if keys.setdefault("account", account) != account:
                raise BadInput(f"it is for the account {quoted(keys['account'])}, not {account}")
            if when:
                keys["time"] = time_of(when if has_time else when.date(), table.options.zone)
            entry = Activity.read({"id": "none"} | keys)
        except BadInput as error:
            table.leave_unread(row, str(error).removeprefix(table.located(row, "")))
            continue
        if "id" not in keys:
            content = entry.model_dump(mode="json", exclude={"note", "time"}, exclude_none=True)
            entry = entry.model_copy(update={"id": ids.next(when, sorted(content.items()))})
        activity.append(ActivityRow(line=row.line, activity=entry, has_time_of_day=has_time))
    return activity


def _columns(table: Table, header: Row) -> dict[str, int]:
    columns: dict[str, int] = {}
    for index, heading in enumerate(header.cells):
        key = "time" if folded(heading) == "date" else _KEYS.get(folded(heading))
        if key and columns.setdefault(key, index) != index:
            raise table.refusal(header, f"two columns could be the {key}; remove one")
        if heading and not key:
            hint = suggest(heading, _KEYS.values())
            table.warn(header, f"the column {quoted(heading)} is not read; {hint}")
    return columns


def _keys(table: Table, row: Row, columns: dict[str, int], mark: DecimalMark) -> dict[str, Any]:
    keys: dict[str, Any] = {}
    for key, index in columns.items():
        cell = row.cell(index)
        if key in _FIGURES:
            keys[key] = read_figure(table, row, cell, key, mark)
        elif not is_missing(cell) or (key.endswith("symbol") and cell.isalpha()):
            keys[key] = cell
    return {key: value for key, value in keys.items() if value is not None}
