"""How symbols have moved together."""

import asyncio
from typing import Any

from pydantic import Field, field_validator

from ordergate_contracts.models import StrictModel
from ordergate_contracts.symbols import Symbol
from ordergate_tools.analytics.risk_measures import Closes, aligned, correlation
from ordergate_tools.base import Scope, tool
from ordergate_tools.market_data import histories
from ordergate_tools.results import footer


class Arguments(StrictModel):
    symbols: list[Symbol] = Field(
        min_length=2, max_length=15, description='Such as ["SPY", "TLT", "BTC/USD"]'
    )
    sessions: int = Field(90, ge=20, le=1000, description="How many daily returns to compare")

    @field_validator("symbols")
    @classmethod
    def _differ(cls, symbols: list[str]) -> list[str]:
        for symbol in symbols:
            if symbols.count(symbol) > 1:
                raise ValueError(f"{symbol} is listed twice")
        return symbols


@tool(Arguments, cached=True, timeout_seconds=30)
async def get_correlations(scope: Scope, arguments: Arguments) -> dict[str, Any]:
    """The correlation matrix of the daily returns of 2 to 15 symbols, which may mix shares, FX and
    crypto.
    """
    bars = await histories(scope, arguments.symbols, arguments.sessions)
    dates, closes = await asyncio.to_thread(aligned, bars, arguments.sessions + 1)
    matrix = await asyncio.to_thread(_matrix, closes)
    notes = [
        f"{symbol} never moved, so it has no correlation."
        for symbol, row in matrix.items()
        if row[symbol] is None
    ]
    if len(dates) <= arguments.sessions:
        notes.append(f"The symbols share only {len(dates) - 1} daily returns.")
    return {
        "matrix": matrix,
        "from": dates[0],
        "to": dates[-1],
        "sessions": len(dates) - 1,
        "method": "Pearson, of returns between the dates on which every symbol traded",
    } | footer(scope, notes, dates[-1])


def _matrix(closes: Closes) -> dict[str, dict[str, float | None]]:
    def rounded(one: str, other: str) -> float | None:
        figure = correlation(closes[one], closes[other])
        return figure and round(figure, 3)

    return {one: {other: rounded(one, other) for other in closes} for one in closes}
