"""Measures a portfolio against its limits, and proposes the cuts and the hedge that answer."""

import asyncio
from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from typing import Any

from ordergate_contracts.errors import BadInput
from ordergate_contracts.messages.signals import Signal
from ordergate_contracts.messages.terms import Side
from ordergate_contracts.symbols import Symbol
from ordergate_contracts.values import Positive, cents, plain, usd
from ordergate_orchestrator.planning.context import PlanningContext, Priced
from ordergate_orchestrator.planning.rules import orders
from ordergate_orchestrator.planning.rules.history import history
from ordergate_orchestrator.planning.rules.signal_data import (
    Bars,
    Percent,
    Portfolio,
    read_data,
)
from ordergate_runtime.concurrency.pacing import paced
from ordergate_tools.analytics import risk_measures

_DRAWDOWN_CUT = Decimal("0.2")  # of every position
_LIMIT_KEYS = {
    "concentration": "max_position_pct",
    "drawdown": "max_drawdown_pct",
    "var": "max_var_pct",
}
_CRITICAL = Decimal("1.5")  # times the limit


class Limits(Portfolio):
    max_position_pct: Percent = Decimal(40)
    max_var_pct: Percent = Decimal(3)
    max_drawdown_pct: Percent = Decimal(10)
    peak_value_usd: Positive | None = None
    hedge_with: Symbol = "SPY"
    symbol: Symbol | None = None  # whose `bars` these are
    bars: Bars | None = None


@dataclass(frozen=True)
class _Position:
    priced: Priced
    quantity: Decimal
    closes: dict[date, float]
    stop: Decimal

    @property
    def value_usd(self) -> Decimal:
        return self.quantity * self.priced.unit_usd


@dataclass
class _Findings:
    alerts: list[dict[str, str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    breached: list[tuple[str, str]] = field(default_factory=list)  # each kind, and its subject

    def breach(self, kind: str, subject: str, observed_pct: Decimal, limit_pct: Decimal) -> bool:
        """Raise an alert if a figure is over its limit, and say whether it was."""
        if observed_pct <= limit_pct:
            return False
        self.breached.append((kind, subject))
        self.alerts.append(
            {
                "type": kind,
                "severity": "critical" if observed_pct > limit_pct * _CRITICAL else "warning",
                "message": f"{subject} is {observed_pct:.1f}% of capital, over the limit of "
                f"{plain(limit_pct)}%.",
            }
        )
        return True


async def plan(signal: Signal, context: PlanningContext) -> dict[str, Any]:
    data = read_data(Limits, signal)
    found = _Findings()
    portfolio = await _positions(signal, data, context, found.notes)
    given_usd = await data.cash_usd(context)
    cash_usd = context.book.cash_usd if data.cash is None and data.positions is None else given_usd
    sizes_usd = sorted((abs(position.value_usd) for position in portfolio.values()), reverse=True)
    gross_usd = sum(sizes_usd, Decimal(0))
    capital_usd = gross_usd + cash_usd
    if capital_usd <= 0:
        raise BadInput(f"the positions and the cash come to {usd(capital_usd)}; check data.cash")

    profits_usd, falls = await asyncio.to_thread(_simulated, portfolio, capital_usd)
    var_usd = Decimal(risk_measures.value_at_risk(profits_usd))
    fall = (
        max(1 - capital_usd / data.peak_value_usd, Decimal(0)) if data.peak_value_usd else falls[-1]
    )

    cuts = _cuts(portfolio, data, capital_usd, fall, found)
    actions = [
        _cut_order(portfolio[name], cut, context, found) async for name, cut in paced(cuts.items())
    ]
    if found.breach("var", "One-day VaR", var_usd / capital_usd * 100, data.max_var_pct):
        try:
            actions += await _hedge(signal, portfolio, cuts, data, capital_usd, context)
        except BadInput as error:
            found.notes.append(f"No hedge is proposed: {error}.")
    return {
        "risk_summary": {
            "capital_usd": plain(cents(capital_usd)),
            "var_95_1d_usd": plain(cents(var_usd)),
            "max_drawdown_pct": round(float(max(fall, *falls)) * 100, 2),
            "current_drawdown_pct": round(float(fall) * 100, 2),
            "top3_concentration_pct": round(float(sum(sizes_usd[:3]) / gross_usd) * 100, 2),
            "days_observed": len(profits_usd),
        },
        "alerts": found.alerts,
        "suggested_stops": [
            {"symbol": each.priced.symbol, "price": plain(each.stop)} for each in portfolio.values()
        ],
        "rationale": _rationale(portfolio, data, given_usd, found, actions),
        "notes": found.notes,
        "proposed_actions": orders.numbered(actions),
    }


def _rationale(
    portfolio: dict[str, _Position],
    data: Limits,
    cash_usd: Decimal,
    found: _Findings,
    actions: list[dict[str, Any]],
) -> str:
    """The alerts and the summary have what was measured."""
    held = orders.at_our_prices([(each.priced, each.quantity) for each in portfolio.values()])
    cash = f" and {usd(cash_usd)} in cash" if cash_usd else ""
    peak = f", and peaked at {usd(data.peak_value_usd)}" if data.peak_value_usd else ""
    breaches = []
    for kind, subject in found.breached:
        key = _LIMIT_KEYS[kind]
        given = f"the signal's limit of {plain(getattr(data, key))}% of capital"
        limit = given if key in data.model_fields_set else "the default limit"
        breaches.append(f"{subject} is over {limit}.")
    steps = [
        f"{'hedges with' if each['action'] == 'HEDGE' else 'cuts'} {each['target']}"
        for each in actions
    ]
    return " ".join(
        [
            f"The portfolio holds {held}{cash}{peak}.",
            *(breaches or ["It is within every limit."]),
            f"The proposal {orders.first_few(steps)}." if steps else "Nothing is proposed.",
        ]
    )


async def _positions(
    signal: Signal, data: Limits, context: PlanningContext, notes: list[str]
) -> dict[str, _Position]:
    held = data.held(context)
    if not held:
        raise BadInput(
            'there is nothing to measure; give some, such as {"SPY": 2000}', ("data", "positions")
        )
    with_bars = _with_bars(signal, data, held)
    if data.bars and with_bars not in held:
        raise BadInput("must name the position that data.bars belong to", ("data", "symbol"))
    portfolio = {}
    async for symbol, priced in paced((await context.all_priced(held)).items()):
        given = data.bars if symbol == with_bars else None
        bars = await history(priced.instrument, given, context, notes)
        stop = orders.stop_price(priced, "buy" if held[symbol] > 0 else "sell", bars)
        portfolio[symbol] = _Position(
            priced, held[symbol], risk_measures.closes_by_date(bars), stop
        )
    return portfolio


def _with_bars(signal: Signal, data: Limits, held: Collection[str]) -> str | None:
    return data.symbol or signal.symbol or (next(iter(held)) if len(held) == 1 else None)


def _simulated(
    portfolio: dict[str, _Position], capital_usd: Decimal
) -> tuple[list[float], list[Decimal]]:
    """Each past day's profit, and its fall from the peak."""
    closes = _shared_closes({symbol: held.closes for symbol, held in portfolio.items()})
    values_usd = {symbol: float(position.value_usd) for symbol, position in portfolio.items()}
    falls = risk_measures.drawdowns(values_usd, closes, float(capital_usd))
    return risk_measures.daily_profits(values_usd, closes), list(map(Decimal, falls))


def _shared_closes(histories: dict[str, dict[date, float]]) -> risk_measures.Closes:
    try:
        return risk_measures.shared(histories).closes
    except BadInput as error:
        raise BadInput(f"{error}, or give data.bars") from None


def _cuts(
    portfolio: dict[str, _Position],
    data: Limits,
    capital_usd: Decimal,
    fall: Decimal,
    found: _Findings,
) -> dict[str, Decimal]:
    """How much to take off each position, signed like the position."""
    in_drawdown = found.breach("drawdown", "The drawdown", fall * 100, data.max_drawdown_pct)
    cuts = {}
    for symbol, position in portfolio.items():
        share = _DRAWDOWN_CUT if in_drawdown else Decimal(0)
        weight_pct = abs(position.value_usd) / capital_usd * 100
        if found.breach("concentration", symbol, weight_pct, data.max_position_pct):
            share = max(share, 1 - data.max_position_pct / weight_pct)
        if cut := position.priced.instrument.to_lot(position.quantity * share):
            cuts[symbol] = cut
    return cuts


def _cut_order(
    position: _Position, cut: Decimal, context: PlanningContext, found: _Findings
) -> dict[str, Any]:
    side: Side = "sell" if cut > 0 else "buy"
    warning = orders.beyond_account(position.priced, side, abs(cut), context)
    found.notes += [warning] if warning else []
    return orders.order(
        position.priced,
        side,
        abs(cut),
        risk_score=3,
        requires_approval=bool(warning),
        description=f"Cuts {position.priced.symbol} by {cut / position.quantity:.0%}.",
    )


async def _hedge(
    signal: Signal,
    portfolio: dict[str, _Position],
    cuts: dict[str, Decimal],
    data: Limits,
    capital_usd: Decimal,
    context: PlanningContext,
) -> list[dict[str, Any]]:
    """Offsets the share of the portfolio's beta by which VaR is still too high after the cuts."""
    priced = await context.priced(data.hedge_with)
    given = data.bars if priced.symbol == _with_bars(signal, data, portfolio) else None
    bars = await history(priced.instrument, given, context, [])
    histories = {symbol: position.closes for symbol, position in portfolio.items()}
    histories[priced.symbol] = risk_measures.closes_by_date(bars)
    closes = await asyncio.to_thread(_shared_closes, histories)
    left_usd = {
        symbol: float((position.quantity - cuts.get(symbol, 0)) * position.priced.unit_usd)
        for symbol, position in portfolio.items()
    }
    profits_usd = await asyncio.to_thread(risk_measures.daily_profits, left_usd, closes)
    var_usd = risk_measures.value_at_risk(profits_usd)
    limit_usd = float(capital_usd * data.max_var_pct / 100)
    if var_usd <= limit_usd:
        return []
    excess = 1 - limit_usd / var_usd
    hedge_usd = Decimal(excess * risk_measures.beta_usd(profits_usd, closes[priced.symbol]))
    if not (quantity := priced.quantity_for(abs(hedge_usd))):
        raise BadInput(f"it would be for less than one lot of {priced.symbol}")
    side: Side = "sell" if hedge_usd > 0 else "buy"
    return [
        orders.order(
            priced,
            side,
            quantity,
            verb="HEDGE",
            stop=orders.stop_price(priced, side, bars),
            opens=quantity > orders.reducible(priced.symbol, side, context),
            risk_score=3,
            description=f"Offsets {excess:.0%} of the portfolio's beta to {priced.symbol}.",
        )
    ]
