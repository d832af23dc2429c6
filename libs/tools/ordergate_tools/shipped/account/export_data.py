"""Bars, positions or trades as CSV."""

import csv
import io
from collections.abc import Iterable
from datetime import datetime
from decimal import Decimal
from typing import Any, Literal

from pydantic import Field

from ordergate_contracts.csv_text import without_formulas
from ordergate_contracts.errors import BadInput
from ordergate_contracts.models import StrictModel
from ordergate_contracts.symbols import Symbol
from ordergate_contracts.values import plain
from ordergate_ledger.book import trades
from ordergate_portfolio import portfolio
from ordergate_tools.base import Scope, tool
from ordergate_tools.market_data import history
from ordergate_tools.results import footer, stamp

MAX_BYTES = 16_000
_BAR_COLUMNS = ("date", "open", "high", "low", "close", "volume")

Row = Iterable[object]


class Arguments(StrictModel):
    dataset: Literal["bars", "positions", "trades"] = Field(
        description="A symbol's daily bars, or the account's positions or trades"
    )
    symbol: Symbol | None = Field(None, description="For bars: such as AAPL or BTC/USD")
    rows: int = Field(100, ge=1, le=250, description="At most this many")
    offset: int = Field(
        0, ge=0, le=10_000, description="For more rows: the next_offset of the last result"
    )


@tool(Arguments)
async def export_data(scope: Scope, arguments: Arguments) -> dict[str, Any]:
    """CSV text of a symbol's latest daily bars, or of the account's positions or latest trades. If
    next_offset is not null there are more rows.
    """
    header, found = await _read(scope, arguments, arguments.rows + 1)
    head = _line(header)
    lines, size = [], len(head)
    for line in map(_line, found[: arguments.rows]):
        if (size := size + len(line.encode())) > MAX_BYTES:
            break
        lines.append(line)
    name = (arguments.symbol or f"{scope.account}-{arguments.dataset}").replace("/", "-")
    return {
        "filename": f"{name}.csv",
        "rows": len(lines),
        "next_offset": arguments.offset + len(lines) if len(found) > len(lines) else None,
        "csv": head + "".join(lines if arguments.dataset == "positions" else reversed(lines)),
    } | footer(scope)


async def _read(scope: Scope, arguments: Arguments, count: int) -> tuple[Row, list[Row]]:
    """The header, and the rows past the offset: the newest or the largest first."""
    offset = arguments.offset
    if arguments.dataset == "bars":
        if not arguments.symbol:
            raise BadInput("is required for bars", ("symbol",))
        bars = (await history(scope, arguments.symbol, offset + count))[::-1][offset:]
        return _BAR_COLUMNS, [
            (bar.time.date(), bar.open, bar.high, bar.low, bar.close, bar.volume) for bar in bars
        ]
    if arguments.symbol:
        raise BadInput("is only for bars", ("symbol",))
    if arguments.dataset == "positions":
        positions = await (await scope.valued()).filled_positions()
        rows: list[Row] = [dict(each).values() for each in positions[offset : offset + count]]
        return portfolio.FilledPosition.model_fields, rows
    agents = await scope.agents()
    async with scope.ledger.session() as session:
        traded = await trades.latest(session, scope.account, agents, count, offset)
    return trades.Trade.model_fields, [dict(trade).values() for trade in traded]


def _line(row: Row) -> str:
    text = io.StringIO()
    csv.writer(text).writerow(map(_cell, row))
    return text.getvalue()


def _cell(value: object) -> object:
    if isinstance(value, Decimal):
        return plain(value)
    if isinstance(value, datetime):
        return stamp(value)
    return without_formulas(value) if isinstance(value, str) else value
