"""Takes positions to their target weights with one order an instrument, sales first."""

from decimal import ROUND_HALF_EVEN, Decimal
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from ordergate_contracts.config.accounts import by_symbol
from ordergate_contracts.errors import BadInput
from ordergate_contracts.messages.actions import MAX_ACTIONS
from ordergate_contracts.messages.signals import Signal
from ordergate_contracts.messages.terms import Side
from ordergate_contracts.values import NotNegative, cents, plain, to_step, usd
from ordergate_orchestrator.planning.context import PlanningContext, Priced
from ordergate_orchestrator.planning.rules import orders
from ordergate_orchestrator.planning.rules.history import history
from ordergate_orchestrator.planning.rules.signal_data import CASH_KEYS, Portfolio, read_data
from ordergate_runtime.concurrency.pacing import paced

_ROUNDING = Decimal("0.005")  # three thirds written as 0.333 are meant to sum to 1


def _invested_weights(weights: dict[str, Decimal]) -> dict[str, Decimal]:
    total = sum(weights.values(), Decimal(0))
    if abs(total - 1) > _ROUNDING:
        raise ValueError(
            f"must sum to 1, not {plain(total)}: write 60% as 0.6, and what stays uninvested "
            "under the key cash"
        )
    return by_symbol({key: w / total for key, w in weights.items() if key not in CASH_KEYS})


class Targets(Portfolio):
    target_weights: Annotated[
        dict[str, NotNegative], Field(max_length=MAX_ACTIONS), AfterValidator(_invested_weights)
    ]
    tolerance_pct: Annotated[NotNegative, Field(le=100)] = Decimal("0.1")


_WITHOUT_TARGETS = Targets.model_fields.keys() - {"target_weights"}


async def plan(signal: Signal, context: PlanningContext) -> dict[str, Any]:
    if not signal.data:
        raise BadInput(
            'is required, such as {"target_weights": {"SPY": 0.6, "TLT": 0.4}}', ("data",)
        )
    if isinstance(signal.data, dict) and signal.data.keys() <= _WITHOUT_TARGETS:
        raise BadInput(
            'is required, such as {"SPY": 0.6, "TLT": 0.4}. Add it to the data, which on the '
            "command line can be a second file",
            ("data", "target_weights"),
        )
    data = read_data(Targets, signal)
    held = dict.fromkeys(data.target_weights, Decimal(0)) | data.held(context)
    _require_room(len(held.keys() - data.target_weights.keys()))
    prices = await context.all_priced(held)
    cash_usd = await data.cash_usd(context)
    total_usd = cash_usd + sum(held[symbol] * prices[symbol].unit_usd for symbol in held)
    if total_usd <= 0:
        raise BadInput(
            f"the portfolio is worth {usd(total_usd)}: give data.positions, or data.cash to invest"
        )

    notes: list[str] = []
    changes = _affordable(_changes(held, prices, data, total_usd, notes), prices, cash_usd)
    _require_room(len(changes))
    actions, moved_usd, cost_usd = [], Decimal(0), Decimal(0)
    async for symbol, change in paced(sorted(changes.items(), key=lambda item: item[1] > 0)):
        priced, quantity = prices[symbol], abs(change)
        side: Side = "buy" if change > 0 else "sell"
        before, after = (
            units * priced.unit_usd / total_usd for units in (held[symbol], held[symbol] + change)
        )
        warning = orders.beyond_account(priced, side, quantity, context) if side == "sell" else None
        notes += [warning] if warning else []
        actions.append(
            orders.order(
                priced,
                side,
                quantity,
                risk_score=2,
                requires_approval=bool(warning),
                description=f"Takes {symbol} from {before:.1%} to {after:.1%} of the portfolio.",
            )
        )
        bars = await history(priced.instrument, None, context, notes)
        share_of_adv = float(quantity / priced.quote.adv) if priced.quote.adv else 0
        notional_usd = quantity * priced.unit_usd
        moved_usd += notional_usd
        cost_usd += notional_usd * Decimal(orders.cost_bps(priced, bars, share_of_adv)) / 10_000
    return {
        "rebalance_summary": {
            "portfolio_value_usd": plain(cents(total_usd)),
            "total_moved_usd": plain(cents(moved_usd)),
            "estimated_cost_usd": plain(cents(cost_usd)),
        },
        "rationale": _rationale(held, prices, data, changes, cash_usd),
        "notes": notes,
        "proposed_actions": orders.numbered(actions),
    }


def _require_room(count: int) -> None:
    if count > MAX_ACTIONS:
        raise BadInput(
            f"this takes more than {MAX_ACTIONS} orders, which is all that a proposal holds; "
            "rebalance a part at a time, by giving it as data.positions"
        )


def _rationale(
    held: dict[str, Decimal],
    prices: dict[str, Priced],
    data: Targets,
    changes: dict[str, Decimal],
    cash_usd: Decimal,
) -> str:
    """Each action's description has its weight before and after."""
    positions = [(prices[symbol], quantity) for symbol, quantity in held.items() if quantity]
    holds = [orders.at_our_prices(positions), f"{usd(cash_usd)} in cash" if cash_usd else ""]
    moves = [
        f"{symbol} is {'under' if changes[symbol] > 0 else 'over'} its target of "
        f"{plain(round(data.target_weights.get(symbol, Decimal(0)) * 100, 2))}% "
        f"and is {'bought' if changes[symbol] > 0 else 'sold'}"
        for symbol in sorted(changes, key=lambda each: -abs(changes[each]) * prices[each].unit_usd)
    ]
    outcome = orders.first_few(moves) or "No position is far enough from its target to trade"
    return f"The portfolio holds {' and '.join(filter(None, holds))}. {outcome}."


def _changes(
    held: dict[str, Decimal],
    prices: dict[str, Priced],
    data: Targets,
    total_usd: Decimal,
    notes: list[str],
) -> dict[str, Decimal]:
    """The signed quantity that takes each position to the lot nearest its target."""
    changes = {}
    for symbol, quantity in held.items():
        priced, weight = prices[symbol], data.target_weights.get(symbol, Decimal(0))
        gap_usd = weight * total_usd - quantity * priced.unit_usd
        if weight and abs(gap_usd) / total_usd * 100 <= data.tolerance_pct:
            notes.append(f"{symbol} is within {plain(data.tolerance_pct)} points of its target.")
            continue
        if symbol not in data.target_weights:
            notes.append(f"{symbol} has no target weight, so the position is closed.")
        change = to_step(gap_usd / priced.unit_usd, priced.instrument.lot, ROUND_HALF_EVEN)
        # Rounding must not carry a sale past the position.
        change = max(change, -priced.instrument.to_lot(quantity))
        # A position is closed whole, with any fraction of a lot.
        changes[symbol] = change if weight else -quantity
    return changes


def _affordable(
    changes: dict[str, Decimal], prices: dict[str, Priced], cash_usd: Decimal
) -> dict[str, Decimal]:
    """Trim the purchases, largest first, to what the sales and the cash pay for."""
    values = {symbol: change * prices[symbol].unit_usd for symbol, change in changes.items()}
    short_usd = sum(values.values(), -cash_usd)
    trimmed = dict(changes)
    for symbol in sorted(values, key=values.__getitem__, reverse=True):
        if short_usd > 0 and values[symbol] > 0:
            trimmed[symbol] = prices[symbol].quantity_for(
                max(values[symbol] - short_usd, Decimal(0))
            )
            short_usd -= values[symbol] - trimmed[symbol] * prices[symbol].unit_usd
    return {symbol: change for symbol, change in trimmed.items() if change}
