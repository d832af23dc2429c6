"""How the rules planners write an order, its stop and its cost."""

from collections.abc import Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal
from typing import Any

from ordergate_contracts.messages.actions import Verb
from ordergate_contracts.messages.terms import Side
from ordergate_contracts.values import cents, grouped, plain
from ordergate_domain.book.holding import Holding
from ordergate_orchestrator.planning.context import PlanningContext, Priced
from ordergate_orchestrator.planning.rules.history import true_range_share
from ordergate_orchestrator.planning.rules.signal_data import GivenBar
from ordergate_tools.analytics import trading_costs

_MOST_NAMED = 5
_STOP_TRUE_RANGES = 2
_NEAREST_STOP, _FARTHEST_STOP = 0.005, 0.08


def order(
    priced: Priced,
    side: Side,
    quantity: Decimal,
    *,
    description: str,
    risk_score: int,
    verb: Verb | None = None,
    stop: Decimal | None = None,
    opens: bool = True,
    limit: Decimal | None = None,
    requires_approval: bool = False,
) -> dict[str, Any]:
    """A proposed action, without its id. One that opens nothing has its stop only in words."""
    undo = f"{'Sell' if side == 'buy' else 'Buy back'} {grouped(quantity)} {priced.symbol}"
    terms = {
        "action": verb or side.upper(),
        "target": priced.symbol,
        "side": side if verb == "HEDGE" else None,
        "quantity": plain(quantity),
        "notional_usd": plain(cents(quantity * priced.unit_usd)),
        "limit_price": limit and plain(limit),
        "stop_loss": plain(stop) if stop and opens else None,
        "risk_score": risk_score,
        "rollback_plan": f"{undo} if the price reaches {grouped(stop)}."
        if stop
        else f"Cancel what is unfilled, and {undo[0].lower()}{undo[1:]} or as much as has filled.",
        "requires_approval": requires_approval,
        "description": description,
    }
    return {key: value for key, value in terms.items() if value is not None}


def numbered(actions: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    return [{"id": f"a{number}", **action} for number, action in enumerate(actions, 1)]


def at_our_prices(held: Sequence[tuple[Priced, Decimal]]) -> str:
    """The largest positions, for a rationale: "2,000 SPY at 373.87, 500 AAPL at 131.88"."""
    largest = sorted(held, key=lambda each: -abs(each[1] * each[0].unit_usd))
    return first_few(
        [
            f"{grouped(units)} {priced.symbol} at {grouped(priced.price)}"
            for priced, units in largest
        ]
    )


def first_few(items: Sequence[str]) -> str:
    return ", ".join(items[:_MOST_NAMED]) + (" and others" if items[_MOST_NAMED:] else "")


def reducible(symbol: str, side: Side, context: PlanningContext) -> Decimal:
    return context.book.holdings.get(symbol, Holding()).reducible(side)


def beyond_account(
    priced: Priced, side: Side, quantity: Decimal, context: PlanningContext
) -> str | None:
    """A note for an order that is meant to reduce a position which the account does not have."""
    available = reducible(priced.symbol, side, context)
    if quantity <= available:
        return None
    return (
        f"The account has {grouped(available)} {priced.symbol} to {side}, so an order for "
        f"{grouped(quantity)} opens a {'short' if side == 'sell' else 'long'} position."
    )


def stop_price(priced: Priced, side: Side, bars: Sequence[GivenBar]) -> Decimal:
    """Two average true ranges away, on the losing side."""
    daily_range = (
        true_range_share(bars) or trading_costs.USUAL_VOLATILITY[priced.instrument.asset_class]
    )
    share = min(max(_STOP_TRUE_RANGES * daily_range, _NEAREST_STOP), _FARTHEST_STOP)
    distance = priced.price * Decimal(f"{share:.6f}")
    if side == "buy":
        return priced.instrument.to_tick(priced.price - distance, ROUND_FLOOR)
    return priced.instrument.to_tick(priced.price + distance, ROUND_CEILING)


def cost_bps(
    priced: Priced, bars: Sequence[GivenBar], share_of_adv: float, participation: float = 0
) -> float:
    asset_class = priced.instrument.asset_class
    return trading_costs.cost_bps(asset_class, priced.quote, bars, share_of_adv, participation)
