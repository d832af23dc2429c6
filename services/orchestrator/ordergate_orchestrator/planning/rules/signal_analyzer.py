"""Adds up the evidence for a rise or a fall, and sizes an order by the loss at its stop."""

import statistics
from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import islice
from typing import Annotated, Any, Literal

from pydantic import Field

from ordergate_contracts.errors import BadInput
from ordergate_contracts.messages.actions import Verb
from ordergate_contracts.messages.signals import Signal
from ordergate_contracts.messages.terms import Side
from ordergate_contracts.models import StrictModel
from ordergate_contracts.symbols import Symbol
from ordergate_contracts.values import Amount, NotNegative, Positive, grouped, usd
from ordergate_orchestrator.planning.context import PlanningContext, Priced
from ordergate_orchestrator.planning.rules import cues, orders
from ordergate_orchestrator.planning.rules.cues import Cue
from ordergate_orchestrator.planning.rules.history import closes, history, rsi
from ordergate_orchestrator.planning.rules.signal_data import (
    Bars,
    GivenBar,
    no_symbol,
    read_data,
    subject_of,
)
from ordergate_tools.analytics.risk_measures import MONTH_OF_BARS
from ordergate_tools.analytics.trading_costs import USUAL_SPREAD_BPS, spread_bps

_POINTS_TO_TRADE = 2
_CASH_AT_RISK = Decimal("0.0005")  # lost at the stop, at full confidence
_MOST_CASH = Decimal("0.0075")
_SHARE_TO_CUT = Decimal("0.25")
_MOST_COMPARED = 20  # holdings, at their latest prices, to find the largest
_FEARFUL_VIX = 25
_HEAVY_VOLUME = Decimal("1.5")
_UNUSUAL_SPREADS = 5  # times the usual spread of the asset class
_PRICE_GAP = Decimal("0.02")
_READINGS = {
    "rsi": "an RSI of {}",
    "vix": "a VIX of {}",
    "macd": "a MACD of {}",
    "macd_signal": "a signal line of {}",
    "earnings_surprise_pct": "an earnings surprise of {}%",
    "volume_ratio": "volume of {} times the average",
    "volume": "volume of {}",
}


class Readings(StrictModel):
    symbol: Symbol | None = None
    price: Positive | None = None
    bid: Positive | None = None
    ask: Positive | None = None
    volume: NotNegative | None = None
    volume_ratio: NotNegative | None = None
    rsi: Annotated[NotNegative, Field(le=100)] | None = None
    macd: Amount | None = None
    macd_signal: Amount = Decimal(0)
    earnings_surprise_pct: Amount | None = None
    vix: NotNegative | None = None
    timeframe: Literal["intraday", "swing", "position"] = "swing"
    bars: Bars | None = None


async def plan(signal: Signal, context: PlanningContext) -> dict[str, Any]:
    data = read_data(Readings, signal)
    typed = {name: cues.reading(name, signal.input) for name in ("rsi", "vix")}
    data = data.model_copy(update={k: v for k, v in typed.items() if getattr(data, k) is None})
    symbol = await subject_of(signal, data.symbol, context)
    if symbol is None and data.vix is not None:
        symbol = await _largest_equity(context)
    if symbol is None:
        raise no_symbol()
    priced = await context.priced(symbol)
    notes: list[str] = []
    bars = await history(priced.instrument, data.bars, context, notes)

    evidence = list(dict.fromkeys([*cues.cues_in(signal.input), *_measured(data, priced, bars)]))
    if not evidence:
        raise BadInput(
            f"nothing to judge {symbol} by: say what happened (a breakout, an earnings miss, "
            f"RSI 65), or give {MONTH_OF_BARS} daily bars as data.bars"
        )
    points = sum(cue.points for cue in evidence)
    if points and _heavy_volume(data, priced):
        evidence.append(Cue(1 if points > 0 else -1, "heavy volume"))
        points += evidence[-1].points
    confidence = min(Decimal("0.4") + Decimal("0.08") * abs(points), Decimal("0.9"))
    review_reasons = list(_review_reasons(signal, data, priced))

    direction = "HOLD"
    action: dict[str, Any] = {"action": "HOLD", "target": symbol}
    if abs(points) >= _POINTS_TO_TRADE:
        side: Side = "buy" if points > 0 else "sell"
        direction = side.upper()
        action = _order(signal, priced, side, confidence, bars, context)
        if review_reasons:
            action |= {"requires_approval": True}
    listed = ", ".join(f"{cue.workings or cue.reason} ({cue.points:+})" for cue in evidence)
    score = (
        f"The evidence adds up to {points:+}, where a trade takes {_POINTS_TO_TRADE} either way: "
        f"{listed}."
    )
    return {
        "instrument": symbol,
        "direction": direction,
        "rationale": _rationale(direction, priced, evidence, data),
        "confidence": float(confidence),
        "timeframe": data.timeframe,
        "notes": [*notes, *review_reasons, score],
        "proposed_actions": orders.numbered([action]),
    }


def _rationale(direction: str, priced: Priced, evidence: list[Cue], data: Readings) -> str:
    sides = {
        "For a rise": [cue.reason for cue in evidence if cue.points > 0],
        "For a fall": [cue.reason for cue in evidence if cue.points < 0],
        "For neither": [cue.reason for cue in evidence if not cue.points],
        "The signal gives": [
            words.format(grouped(figure))
            for name, words in _READINGS.items()
            if name in data.model_fields_set and (figure := getattr(data, name)) is not None
        ],
    }
    lines = [f"{side}: {', '.join(items)}." for side, items in sides.items() if items]
    price = grouped(priced.price)
    return " ".join([f"{direction.capitalize()} {priced.symbol}, now at {price}.", *lines])


async def _largest_equity(context: PlanningContext) -> str | None:
    """What a signal about the whole market is taken to mean."""
    held = context.positions()
    shares = (
        symbol
        for symbol in context.largest_first()
        if held.get(symbol, 0) > 0 and context.instruments.find(symbol).asset_class == "equity"
    )
    prices = await context.all_priced(islice(shares, _MOST_COMPARED))
    return max(prices, key=lambda symbol: held[symbol] * prices[symbol].unit_usd, default=None)


def _measured(data: Readings, priced: Priced, bars: Sequence[GivenBar]) -> Iterator[Cue]:
    strength = rsi(bars) if data.rsi is None else float(data.rsi)
    if strength is not None:
        yield _strength_cue(strength)
    if data.macd is not None and data.macd != data.macd_signal:
        above = data.macd > data.macd_signal
        yield Cue(1, "MACD above its signal") if above else Cue(-1, "MACD below its signal")
    if data.earnings_surprise_pct:
        yield cues.BEAT if data.earnings_surprise_pct > 0 else cues.MISS
    if data.vix is not None:
        fearful = data.vix >= _FEARFUL_VIX and priced.instrument.asset_class != "fx"
        yield Cue(
            -2 if fearful else 0, "a high VIX" if fearful else "the VIX", f"VIX at {data.vix:.0f}"
        )
    if len(bars) >= MONTH_OF_BARS:
        *before, last = closes(bars[-MONTH_OF_BARS:])
        gap = last / statistics.fmean(before) - 1
        relation = f"{'below' if gap < 0 else 'above' if gap else 'at'} its 20-day average"
        size = f"{abs(gap):.1%} " if gap else ""
        yield Cue(
            (gap > 0) - (gap < 0), f"a last close {relation}", f"a last close {size}{relation}"
        )


def _strength_cue(strength: float) -> Cue:
    if strength > 70:
        points, word = -1, "overbought"
    elif strength >= 55:
        points, word = 1, "strong"
    elif strength > 45:
        points, word = 0, "neutral"
    elif strength >= 30:
        points, word = -1, "weak"
    else:
        points, word = 1, "oversold"
    return Cue(points, f"{word} RSI", f"RSI {word} at {strength:.0f}")


def _heavy_volume(data: Readings, priced: Priced) -> bool:
    ratio = data.volume_ratio
    if ratio is None and data.volume and priced.quote.adv:
        ratio = data.volume / priced.quote.adv
    return ratio is not None and ratio >= _HEAVY_VOLUME


def _review_reasons(signal: Signal, data: Readings, priced: Priced) -> Iterator[str]:
    """Reasons for a person to look before an order goes."""
    spread = spread_bps(data.bid, data.ask)
    spread = max(spread or 0, spread_bps(priced.quote.bid, priced.quote.ask) or 0)
    if spread > _UNUSUAL_SPREADS * USUAL_SPREAD_BPS[priced.instrument.asset_class]:
        yield f"The spread is unusual: {spread:.0f} bps."
    if data.price and abs(data.price / priced.price - 1) > _PRICE_GAP:
        yield (
            f"The signal's price, {grouped(data.price)}, is far from ours, {grouped(priced.price)}."
        )
    if cues.names_a_price(signal.input):
        yield "The text seems to set a limit or a stop, which the rules planner does not read."
    typed = cues.typed_order(signal.input)
    if cues.names_a_size(signal.input) and not (typed and typed.quantity_of(priced)):
        yield f"The text seems to set a size, which is read only as in 'sell 10 {priced.symbol}'."


def _order(
    signal: Signal,
    priced: Priced,
    side: Side,
    confidence: Decimal,
    bars: Sequence[GivenBar],
    context: PlanningContext,
) -> dict[str, Any]:
    stop = orders.stop_price(priced, side, bars)
    held = orders.reducible(priced.symbol, side, context)
    typed = cues.typed_order(signal.input)
    if typed and typed.side == side and (size := typed.quantity_of(priced)) is not None:
        quantity, description = size, "The size that the signal asks for."
    elif held:
        quantity = priced.instrument.to_lot(held * _SHARE_TO_CUT) or held
        description = f"Cuts the position of {grouped(held)} by {quantity / held:.0%}."
    elif side == "sell" and cues.CALL_TO_CUT in cues.cues_in(signal.input):
        raise BadInput(f"the account holds no {priced.symbol} to cut")
    else:
        loss_share = abs(priced.price - stop) / priced.price
        cash_share = min(_CASH_AT_RISK * confidence / loss_share, _MOST_CASH)
        quantity = priced.quantity_for(context.book.cash_usd * cash_share)
        description = f"Loses about {usd(quantity * priced.unit_usd * loss_share)} at the stop."
        if quantity <= 0:
            raise BadInput(
                f"the account's cash, {usd(context.book.cash_usd)}, is too little to size an order "
                f"for {priced.symbol}; state a size, as in 'buy 10 {priced.symbol}'"
            )
    # Selling a currency pair is no more a short than buying it.
    shorts = side == "sell" and quantity > held and priced.instrument.asset_class != "fx"
    verb: Verb | None = "SHORT" if shorts else None
    return orders.order(
        priced,
        side,
        quantity,
        verb=verb,
        stop=stop,
        opens=quantity > held,
        risk_score=3 if shorts else 2,
        description=description,
    )
