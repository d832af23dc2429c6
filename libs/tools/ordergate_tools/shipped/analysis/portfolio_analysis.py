"""The risk in an account's positions."""

import asyncio
import statistics
from decimal import Decimal
from typing import Any

from pydantic import Field

from ordergate_contracts.errors import BadInput
from ordergate_contracts.models import StrictModel
from ordergate_contracts.symbols import Symbol
from ordergate_contracts.values import usd
from ordergate_market.bars import Bar
from ordergate_runtime.concurrency.pacing import yield_to_halts
from ordergate_tools.analytics import risk_measures
from ordergate_tools.base import Scope, tool
from ordergate_tools.market_data import histories
from ordergate_tools.results import footer, pct, usd_text

_SHOWN_POSITIONS = 10


class Arguments(StrictModel):
    benchmark: Symbol = Field("SPY", description="What beta is measured against")
    sessions: int = Field(250, ge=20, le=1000, description="How many past days to measure over")


@tool(Arguments, timeout_seconds=60)
async def portfolio_analysis(scope: Scope, arguments: Arguments) -> dict[str, Any]:
    """The risk in the account's filled positions: one-day 95% value at risk, drawdown, beta to a
    benchmark, and concentration.
    """
    valued = await scope.valued()
    await yield_to_halts()
    book, marks = valued.book, valued.marks
    if (equity := book.equity_usd(marks)) is None:
        raise BadInput(f"there is no price for {_first_few(book.unpriced(marks))}")
    if equity <= 0:
        raise BadInput(f"the account's equity is {usd(equity)}, so risk is no share of it")
    held = {symbol: each.position for symbol, each in book.holdings.items() if each.position}
    values = {symbol: quantity * book.mark(symbol, marks) for symbol, quantity in held.items()}
    result: dict[str, Any] = {
        "account": scope.account,
        "equity_usd": usd_text(equity),
        "gross_usd": usd_text(sum(map(abs, values.values()), Decimal(0))),
        "net_usd": usd_text(sum(values.values(), Decimal(0))),
        "concentration": None,
        "risk": None,
        "benchmark": arguments.benchmark,
        "beta": None,
    }
    if not values:
        return result | footer(scope, ["The account holds no positions."])
    result["concentration"] = _concentration(values, equity)

    notes = []
    values_usd = {symbol: float(value) for symbol, value in values.items()}
    terms = (values_usd, float(equity), arguments.sessions)
    # Leaving a position out would understate the risk, so one without history means no figure.
    try:
        bars = await histories(scope, values, arguments.sessions)
        result["risk"] = await asyncio.to_thread(_risk, bars, *terms)
        bars |= await histories(scope, [arguments.benchmark], arguments.sessions)
        result["beta"] = await asyncio.to_thread(_beta, bars, arguments.benchmark, *terms)
    except BadInput as error:
        notes.append(f"No {'beta' if result['risk'] else 'VaR, drawdown or beta'}: {error}.")
    return result | footer(scope, notes, result["risk"] and result["risk"]["to"])


def _concentration(values: dict[str, Decimal], equity: Decimal) -> dict[str, Any]:
    largest = sorted(values, key=lambda symbol: -abs(values[symbol]))
    gross = sum(abs(value) for value in values.values())
    shares = [float(abs(values[symbol]) / gross) for symbol in largest]
    return {
        "positions": len(values),
        "top3_pct_of_gross": pct(sum(shares[:3])),
        "effective_positions": round(1 / sum(share**2 for share in shares), 2),
        "largest": [
            {
                "symbol": symbol,
                "value_usd": usd_text(values[symbol]),
                "pct_of_gross": pct(share),
                "pct_of_equity": pct(float(values[symbol] / equity)),
            }
            for symbol, share in zip(largest[:_SHOWN_POSITIONS], shares, strict=False)
        ],
    }


def _risk(
    bars: dict[str, list[Bar]], values_usd: dict[str, float], equity_usd: float, sessions: int
) -> dict[str, Any]:
    dates, closes = risk_measures.aligned(bars, sessions + 1)
    profits_usd = risk_measures.daily_profits(values_usd, closes)
    var_usd = risk_measures.value_at_risk(profits_usd)
    drawdowns = risk_measures.drawdowns(values_usd, closes, equity_usd)
    return {
        "var_95_1d_usd": usd_text(Decimal(var_usd)),
        "var_95_1d_pct": pct(var_usd / equity_usd),
        "daily_volatility_pct": pct(statistics.stdev(profits_usd) / equity_usd),
        "max_drawdown_pct": pct(max(drawdowns)),
        "current_drawdown_pct": pct(drawdowns[-1]),
        "from": dates[0],
        "to": dates[-1],
        "sessions": len(profits_usd),
        "method": "What today's positions would have done on those days, as a share of equity, "
        "cash included. It is not the account's own past.",
    }


def _beta(
    bars: dict[str, list[Bar]],
    benchmark: str,
    values_usd: dict[str, float],
    equity_usd: float,
    sessions: int,
) -> float:
    closes = risk_measures.aligned(bars, sessions + 1).closes
    profits_usd = risk_measures.daily_profits(values_usd, closes)
    return round(risk_measures.beta_usd(profits_usd, closes[benchmark]) / equity_usd, 3)


def _first_few(symbols: list[str]) -> str:
    more = len(symbols) - _SHOWN_POSITIONS
    return ", ".join(symbols[:_SHOWN_POSITIONS]) + (f" and {more} more" if more > 0 else "")
