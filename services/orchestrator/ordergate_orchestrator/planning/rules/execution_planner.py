"""Picks a strategy for one order, lays its slices over market hours and estimates its impact."""

import re
import statistics
from collections.abc import Iterator, Sequence
from datetime import timedelta
from decimal import Decimal
from itertools import islice
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from ordergate_contracts.errors import BadInput
from ordergate_contracts.messages.signals import Signal
from ordergate_contracts.messages.terms import Side
from ordergate_contracts.models import StrictModel
from ordergate_contracts.symbols import Symbol
from ordergate_contracts.values import Name, Positive, grouped, iso, plain
from ordergate_orchestrator.planning.context import PlanningContext, Priced
from ordergate_orchestrator.planning.rules import cues, orders, schedule
from ordergate_orchestrator.planning.rules.history import history
from ordergate_orchestrator.planning.rules.schedule import Window
from ordergate_orchestrator.planning.rules.signal_data import (
    Bars,
    GivenBar,
    Percent,
    no_symbol,
    read_data,
    subject_of,
)

Strategy = Literal["TWAP", "VWAP", "IS", "POV"]
Urgency = Literal["low", "normal", "high"]

_HORIZON_MINUTES = {"low": 390, "normal": 120, "high": 30}
_DECAY = {"low": 0.5, "normal": 1.5, "high": 3.0}
_HOW = {
    "TWAP": "The slices are even.",
    "VWAP": "The slices follow the day's volume.",
    "IS": "The largest slices go first.",
    "POV": "Each slice keeps to a share of its half hour's volume.",
}
_POV_ABOVE_ADV = 0.05
_VWAP_ABOVE_ADV = 0.001
_POV_STEP = timedelta(minutes=30)
_MAX_SLICES = 200
_ADV_DAYS = 20

_UPPER = BeforeValidator(lambda word: word.upper() if isinstance(word, str) else word)
_LOWER = BeforeValidator(lambda word: word.lower() if isinstance(word, str) else word)


class OrderRequest(StrictModel):
    symbol: Symbol | None = None
    side: Annotated[Side | None, _LOWER] = None
    quantity: Positive | None = None
    notional_usd: Positive | None = None
    limit_price: Positive | None = None
    strategy: Annotated[Strategy | None, _UPPER] = None
    urgency: Annotated[Urgency | None, _LOWER] = None
    horizon_minutes: int | None = Field(None, ge=1, le=7200)
    slices: int = Field(8, ge=1, le=100)
    max_participation_pct: Percent = Decimal(10)
    venue: Name = "SMART"
    adv: Positive | None = None
    bars: Bars | None = None


async def plan(signal: Signal, context: PlanningContext) -> dict[str, Any]:
    data = read_data(OrderRequest, signal)
    if (symbol := await subject_of(signal, data.symbol, context)) is None:
        raise no_symbol()
    priced = await context.priced(symbol)
    side, quantity = _terms(signal, data, priced)
    notes: list[str] = []
    bars = await history(priced.instrument, data.bars, context, notes)
    adv = _adv(data, priced, bars)
    share_of_adv = float(quantity / adv)
    urgency = data.urgency or ("high" if cues.is_urgent(signal.input) else "normal")
    strategy, why = _strategy(signal.input, data.strategy, urgency, share_of_adv)

    if strategy == "POV":
        taken, sizes = _capped(quantity, adv, data, priced, _upcoming(priced, _POV_STEP, context))
        if data.horizon_minutes:
            notes.append("POV runs until the order is done, so horizon_minutes is not used.")
    else:
        horizon = timedelta(minutes=data.horizon_minutes or _HORIZON_MINUTES[urgency])
        taken = schedule.within(horizon, _upcoming(priced, horizon / data.slices, context))
        sizes = schedule.share_out(quantity, _weights(strategy, urgency, taken), priced.instrument)
    participation = share_of_adv / sum(window.volume_share for window in taken)
    slices = [
        {
            "time": iso(window.start.replace(microsecond=0)),
            "quantity": plain(size),
            "venue": data.venue,
        }
        for window, size in zip(taken, sizes, strict=True)
        if size
    ]

    review_reasons = []
    if participation * 100 > data.max_participation_pct:
        review_reasons.append(
            f"The order is {participation:.0%} of the volume expected while it works, over "
            f"the cap of {plain(data.max_participation_pct)}%."
        )
    if side == "sell" and priced.instrument.asset_class != "fx":
        review_reasons += filter(None, [orders.beyond_account(priced, side, quantity, context)])
    action = orders.order(
        priced,
        side,
        quantity,
        limit=data.limit_price,
        risk_score=3 if share_of_adv > _POV_ABOVE_ADV or urgency == "high" else 2,
        requires_approval=bool(review_reasons),
        description=f"Worked by {strategy}, with each slice sent at its time.",
    )
    return {
        "execution_strategy": strategy,
        "slices": slices,
        "estimated_market_impact_bps": round(
            orders.cost_bps(priced, bars, share_of_adv, participation), 2
        ),
        "pct_of_adv": round(share_of_adv * 100, 4),
        "rationale": f"{side.capitalize()} {orders.at_our_prices([(priced, quantity)])} by "
        f"{strategy}, as {why}. Average daily volume is {adv:,.0f}. {_HOW[strategy]}",
        "notes": notes + review_reasons,
        "proposed_actions": orders.numbered([action]),
    }


def _terms(signal: Signal, data: OrderRequest, priced: Priced) -> tuple[Side, Decimal]:
    """The side and quantity in `data`, or else in the text."""
    if data.quantity and data.notional_usd:
        raise BadInput("give it or quantity, not both", ("data", "notional_usd"))
    if data.limit_price is None and cues.names_a_price(signal.input):
        raise BadInput("is required, as the text seems to set a price", ("data", "limit_price"))
    sized = data.quantity or data.notional_usd
    typed = None if data.side and sized else cues.typed_order(signal.input)
    side = data.side or (typed.side if typed else None)
    example = f"is required, unless the text says one thing such as 'sell 1,500 {priced.symbol}'"
    if side is None:
        raise BadInput(example, ("data", "side"))
    ticket = cues.TypedOrder(side, data.quantity, data.notional_usd) if sized else typed
    if ticket is None or (quantity := ticket.quantity_of(priced)) is None:
        raise BadInput(example, ("data", "quantity"))
    return side, quantity


def _adv(data: OrderRequest, priced: Priced, bars: Sequence[GivenBar]) -> Decimal:
    volumes = [bar.volume for bar in bars[-_ADV_DAYS:] if bar.volume] if data.bars else []
    adv = data.adv or (statistics.mean(volumes) if volumes else priced.quote.adv)
    if not adv:
        raise BadInput(
            f"is required, as the market source has no volume for {priced.symbol}", ("data", "adv")
        )
    return adv


def _strategy(
    text: str, given: Strategy | None, urgency: Urgency, share_of_adv: float
) -> tuple[Strategy, str]:
    """The strategy, and why."""
    named: list[Strategy] = [given] if given else re.findall(r"\b(?:TWAP|VWAP|POV)\b", text.upper())
    if len(set(named)) == 1:
        return named[0], "the signal asks for it"
    if urgency == "high":
        return "IS", "the order is urgent"
    if share_of_adv > _POV_ABOVE_ADV:
        return "POV", "the order is a large share of a day's volume"
    if share_of_adv > _VWAP_ABOVE_ADV:
        return "VWAP", "the order is large enough to move a quiet market"
    return "TWAP", "the order is a tiny share of a day's volume"


def _upcoming(priced: Priced, step: timedelta, context: PlanningContext) -> Iterator[Window]:
    start = context.now().replace(second=0, microsecond=0) + timedelta(minutes=1)
    sessions = priced.instrument.hours.sessions_from(start)
    return islice(schedule.windows(sessions, start, step), _MAX_SLICES)


def _weights(strategy: Strategy, urgency: Urgency, taken: Sequence[Window]) -> list[float]:
    if strategy == "VWAP":
        return [window.volume_share for window in taken]
    if strategy == "IS":
        return schedule.front_loaded(taken, _DECAY[urgency])
    return [window.length.total_seconds() for window in taken]


def _capped(
    quantity: Decimal, adv: Decimal, data: OrderRequest, priced: Priced, upcoming: Iterator[Window]
) -> tuple[list[Window], list[Decimal]]:
    """Take the allowed share of each window's volume until the order is done."""
    taken, sizes, left = [], [], quantity
    for window in upcoming:
        allowed = adv * Decimal(window.volume_share) * data.max_participation_pct / 100
        taken.append(window)
        sizes.append(min(left, priced.instrument.to_lot(allowed)))
        left -= sizes[-1]
        if not left:
            return taken, sizes
    raise BadInput(
        f"at {plain(data.max_participation_pct)}% of volume, only {grouped(quantity - left)} "
        f"{priced.symbol} fit in {_MAX_SLICES} slices; send less, or raise "
        "data.max_participation_pct"
    )
