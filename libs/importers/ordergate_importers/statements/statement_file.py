"""Reads any broker's export as a statement."""

from dataclasses import replace
from pathlib import Path

from ordergate_contracts.errors import BadInput, quoted
from ordergate_contracts.messages.statements import MAX_ROWS
from ordergate_importers.positions.cash import is_money_market
from ordergate_importers.positions.positions_file import Position, added, positions_in
from ordergate_importers.positions.sections import holds_positions
from ordergate_importers.read_options import ReadOptions
from ordergate_importers.statements import interactive_brokers
from ordergate_importers.statements.activity_table import (
    activity_sections,
    refuse_unknown_transactions,
    transactions_in,
)
from ordergate_importers.statements.as_of import as_of_in
from ordergate_importers.statements.own_columns import own_activity, own_header
from ordergate_importers.statements.statement import Statement
from ordergate_importers.statements.transactions import activity_from
from ordergate_importers.tables.file_kinds import FLEX, MAX_BYTES, OFX, is_workbook
from ordergate_importers.tables.table import Row, Table, table_in, text_in
from ordergate_runtime.config.text_file import read_bytes

_MOST_ROWS = 2 * MAX_ROWS  # totals and lots make no entry


def read_statement(path: Path, options: ReadOptions, account: str) -> Statement:
    """Reads CSV, .xlsx, Flex XML or OFX. The activity is given to `account`.

    Raises BadInput for a file that is no statement, or whose holdings cannot be counted.
    """
    if options.kind not in (None, "positions", "activity"):
        raise BadInput(f"--kind: a statement holds positions or activity, not {options.kind}")
    raw = read_bytes(path, MAX_BYTES)
    text = "" if is_workbook(path, raw) else text_in(path, raw, options.encoding)[0]
    table = Table(path, options, "", [], encoding_assumed=False)
    if OFX.match(text, endpos=2000):
        from ordergate_importers.statements.ofx import ofx_statement

        _require_few(path, text.upper().count("<FITID>"))
        statement, accounts = ofx_statement(table, text, account)
    elif FLEX.match(text, endpos=2000):
        from ordergate_importers.statements.flex import flex_statement

        _require_few(path, text.count("<Trade ") + text.count("<CashTransaction "))
        statement, accounts = flex_statement(table, text, account)
    else:
        table = table_in(path, raw, options, _MOST_ROWS + 1)
        _require_few(path, len(table.rows))
        statement, accounts = _from_table(table, account)
    statement.unread_activity = table.unread()
    if options.kind == "positions":
        statement.activity, statement.unread_activity = None, []
    if options.kind == "activity" or statement.positions is None:
        statement.positions = statement.cash = statement.as_of = None
    if statement.positions is None and statement.activity is None:
        raise BadInput(f"{path}: the file has no {options.kind}")
    if statement.positions is not None:
        _tidy(table, statement)
    statement.warnings = table.warnings()
    if len(accounts := list(dict.fromkeys(filter(None, accounts)))) > 1:
        names = ", ".join(map(quoted, accounts[:5]))
        statement.warnings.insert(0, f"the file's {len(accounts)} accounts are added up: {names}")
    return statement


def _require_few(path: Path, rows: int) -> None:
    if rows > _MOST_ROWS:
        cause = f"too large: it has over {_MOST_ROWS:,} rows; export a shorter period at a time"
        raise BadInput(f"{path}: {cause}")


def _from_table(table: Table, account: str) -> tuple[Statement, list[str]]:
    listed = interactive_brokers.listed_symbols(table)
    table.options = table.options.model_copy(update={"read_as": listed | table.options.read_as})
    kind, statement, accounts = table.options.kind, Statement(), []
    if kind != "positions" and (header := own_header(table)):
        return Statement(activity=own_activity(table, header, account)), []
    sections = [] if kind == "positions" else activity_sections(table)
    if sections:
        transactions = [each for section in sections for each in transactions_in(table, section)]
        is_ibkr = any(section.is_ibkr for section in sections)
        zone = table.options.zone or (interactive_brokers.ZONE if is_ibkr else None)
        statement.activity = activity_from(table, transactions, account, zone, "table")
        accounts = [name for section in sections for name in section.accounts()]
    taken = {row.line for section in sections for row in (section.header, *section.rows)}
    rest = replace(
        table, rows=[row for row in table.rows if row.line not in taken], encoding_assumed=False
    )
    if sections:
        rest.options = table.options.model_copy(update={"columns": {}})
    else:
        _refuse_other_tables(table)
    if kind != "activity" and (not sections or _lists_holdings(rest)):
        if kind != "positions":
            refuse_unknown_transactions(rest)
        file = positions_in(rest)
        statement.positions, statement.cash = file.positions, file.cash or None
        statement.as_of = as_of_in(rest)
        return statement, accounts + file.accounts
    for row in rest.rows:
        table.warn(row, "skipped: not a transaction")
    return statement, accounts


def _lists_holdings(table: Table) -> bool:
    marked = {row.cells[0] for row in table.rows if row.cell(1) == "Header"}
    return any("Open Positions" in name for name in marked) if marked else holds_positions(table)


def _refuse_other_tables(table: Table) -> None:
    if holds_positions(table) and table.options.kind != "activity":
        return
    for row in table.rows[:50]:
        named = row.columns()
        if named >= {"high", "low"} or (named >= {"date", "close"} and "quantity" not in named):
            cause = "this is a file of price bars, not a broker's positions or activity"
            raise BadInput(f"{table.path}: {cause}")
    if table.options.kind == "activity":
        advice = "use --column date=HEADING --column type=HEADING"
        raise table.refusal(table.rows[0], f"found no headings such as Date and Action; {advice}")


def _tidy(table: Table, statement: Statement) -> None:
    """Leaves one position a symbol, and counts money-market funds as cash."""
    positions: dict[str, Position] = {}
    for each in statement.positions or []:
        if not each.quantity:
            continue
        if each.fault or not each.symbol:
            statement.unread_positions.append(f"line {each.line}: {each.fault}")
        elif is_money_market(each.symbol):
            table.warn(Row(each.line, []), f"{quoted(each.symbol)} is counted as cash")
            statement.cash = statement.cash or {}
            statement.cash["USD"] = statement.cash.get("USD", 0) + each.quantity
        else:
            earlier = positions.get(each.symbol)
            positions[each.symbol] = added(earlier, each) if earlier else each
    statement.positions = [each for each in positions.values() if each.quantity]
