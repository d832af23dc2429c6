"""Finds the tables of holdings in a broker's export, which may stack several kinds."""

from dataclasses import dataclass, replace

from ordergate_importers.tables.headings import folded, meanings
from ordergate_importers.tables.numbers import is_figure, is_missing
from ordergate_importers.tables.table import Row, Table
from ordergate_importers.tables.timestamps import is_stamp

_NAMING = {"symbol", "identifier", "name"}
_COLUMNS = (
    *sorted(_NAMING),
    *("quantity", "value", "close", "currency", "side", "detail", "short quantity"),
    *("type", "expiry", "strike", "right", "multiplier", "status", "as of"),
    *("cost", "basis", "exchange", "account"),
)


@dataclass(frozen=True)
class Section:
    header: Row
    columns: dict[str, int]
    rows: list[Row]
    next_title: int = 0  # the line just above the next table's headings


def holds_positions(table: Table) -> bool:
    """Whether a file is a broker's positions rather than a vendor's bars."""
    if table.options.kind or "quantity" in table.options.columns:
        return table.options.kind != "bars"
    for row in table.rows[:500]:
        named = table.columns_named(row) if is_header(table, row) else set()
        if not named & _NAMING:
            continue
        if named >= {"date", "high", "low"}:
            # A watchlist has both a volume and a quantity; in bars, one column may be either.
            if any(meanings(cell).keys() == {"quantity"} for cell in row.cells):
                return "volume" in named
        elif "quantity" in named or (named & {"amount", "value"} and "date" not in named):
            return True
    return False


def find_sections(table: Table) -> list[Section]:
    """The tables of holdings. Every other line gets a warning."""
    sections = []
    unusable: tuple[Row, str] | None = None
    stacked = _stacked(table)
    is_forced = table.options.kind == "positions" and len(stacked) == 1
    for header, rows in stacked:
        named = table.columns_named(header) | table.options.columns.keys()
        if header.cells[:2] == ["Cash Report", "Header"]:
            sections.append(_ending_cash(table, header, rows))
        elif not named & _NAMING:
            _skip(table, rows, "not a table of holdings")
        elif lists_trades(header, table.columns_named(header)) and not is_forced:
            _skip(table, rows, "a table of transactions, not of holdings")
            cause = "these look like transactions; export positions, or use --kind positions"
            unusable = unusable or (header, cause)
        elif section := _section(table, header, rows):
            is_titled = rows and header is not stacked[-1][0]
            sections.append(replace(section, next_title=rows[-1].line) if is_titled else section)
        elif rows:
            _skip(table, rows, "a table with no column of quantities")
            cause = (
                "no column of quantities, and a value is not a number of shares; export the "
                "positions with their quantities, or use --column quantity=HEADING"
            )
            unusable = header, cause
    if any("quantity" in section.columns for section in sections):
        return sections
    advice = "found no headings such as Symbol and Quantity; use --column symbol=1 --column "
    raise table.refusal(*(unusable or (table.rows[0], f"{advice}quantity=2, or --separator")))


def is_header(table: Table, row: Row) -> bool:
    if row.cell(1) == "Header":  # Interactive Brokers marks each row's kind
        return True
    # One letter is a heading in some files of bars, but here it is a ticker.
    words = Row(row.line, [cell for cell in row.cells if len(cell) > 1 or not cell.isascii()])
    enough = len(table.columns_named(words)) >= 2 and len(words.cells) >= 2
    return enough and not any(map(is_figure, row.cells))


def _stacked(table: Table) -> list[tuple[Row, list[Row]]]:
    tables: list[tuple[Row, list[Row]]] = [(Row(1, []), [])]
    for row in table.rows:
        if is_header(table, row):
            tables.append((row, []))
        else:
            tables[-1][1].append(row)
    if len(tables) == 1 and "quantity" in table.options.columns:
        first, *rest = table.rows
        return tables if any(map(is_figure, first.cells)) else [(first, rest)]
    _skip(table, tables[0][1], "not a holding")
    return tables[1:]


def _skip(table: Table, rows: list[Row], reason: str) -> None:
    for row in rows:
        table.warn(row, f"skipped: {reason}")


def lists_trades(header: Row, named: set[str]) -> bool:
    if header.cell(1) == "Header":
        return "position" not in header.cells[0].lower()
    dated_sides = "side" in named and bool(named & {"date", "time"}) and "value" not in named
    return "transaction" in named or dated_sides


def _ending_cash(table: Table, header: Row, rows: list[Row]) -> Section:
    """Interactive Brokers lists each currency, if there are several, after a summary of all."""
    ending = [row for row in rows if row.cell(2) == "Ending Cash"]
    balances = ending[1:] or ending
    _skip(table, [row for row in rows if row not in balances], "not a holding")
    return Section(header, {"name": 2, "currency": 3, "value": 4}, balances)


def _section(table: Table, header: Row, rows: list[Row]) -> Section | None:
    columns = {
        name: index for name in _COLUMNS if (index := _column(table, header, name)) is not None
    }
    amount = table.column(header, "amount")
    if amount is not None and "quantity" in columns:
        if "value" not in table.options.columns:
            columns.setdefault("value", amount)
    elif amount is not None and not _is_money(header.cells[amount], amount, rows):
        columns["quantity"] = amount
        if "value" not in columns:
            table.warn(header, f"{header.cells[amount]!r} is read as a quantity, not as money")
    if "quantity" not in columns:
        return None
    if not columns.keys() & {"symbol", "identifier"} and _are_tickers(columns["name"], rows):
        columns["symbol"] = columns.pop("name")
    _check_one_day(table, rows, columns)
    return Section(header, columns, _without_lots(table, rows, columns))


def _check_one_day(table: Table, rows: list[Row], columns: dict[str, int]) -> None:
    """A history of positions would add each day's holdings to the last."""
    firsts: dict[str, Row] = {}
    for row in rows:
        day, symbol = row.cell(columns.get("as of")), row.cell(columns.get("symbol"))
        first = firsts.setdefault(symbol, row)
        if symbol and day and day != first.cell(columns["as of"]):
            cause = f"line {first.line} has this symbol as of another date; export a single date"
            raise table.refusal(row, cause)


def _column(table: Table, header: Row, name: str) -> int | None:
    if name == "close":  # only a hint about cash, so two of them are no ambiguity
        return next((i for i, cell in enumerate(header.cells) if name in meanings(cell)), None)
    return table.column(header, name)


def _is_money(heading: str, index: int, rows: list[Row]) -> bool:
    cells = [heading, *(row.cell(index) for row in rows)]
    return any(sign in cell for cell in cells for sign in ("$", "€", "£", "USD", "EUR"))


def _are_tickers(index: int, rows: list[Row]) -> bool:
    cells = [row.cell(index) for row in rows if not is_missing(row.cell(index))]
    return sum(cell.isupper() and " " not in cell for cell in cells) * 2 > len(cells)


def _without_lots(table: Table, rows: list[Row], columns: dict[str, int]) -> list[Row]:
    is_summed = any(folded(row.cell(columns.get("detail"))) == "summary" for row in rows)
    kept = []
    for row in rows:
        symbol = row.cell(columns.get("symbol"))
        # E*TRADE puts a lot's date where the symbol would be.
        is_dated = symbol.count("/") == 2 and " " not in symbol and is_stamp(symbol)
        if is_dated or (is_summed and folded(row.cell(columns.get("detail"))) == "lot"):
            table.warn(row, "skipped: a lot of a summed position")
        else:
            kept.append(row)
    return kept
