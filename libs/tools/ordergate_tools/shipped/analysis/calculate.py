"""A trader's arithmetic, as named operations. No expression is ever evaluated."""

import inspect
from collections.abc import Awaitable, Callable
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from ordergate_contracts.currencies import currency_code
from ordergate_contracts.errors import BadInput, quoted
from ordergate_contracts.messages.terms import Side
from ordergate_contracts.models import StrictModel
from ordergate_contracts.symbols import Symbol
from ordergate_contracts.values import Amount, Positive
from ordergate_tools import exchange_rates, sizing
from ordergate_tools.arguments import refuse_unused
from ordergate_tools.base import Scope, tool
from ordergate_tools.results import footer

# Each takes the arguments that its signature names, and needs those that have no default.
_OPERATIONS: dict[str, Callable[..., Awaitable[dict[str, Any]]]] = {
    "position_size": sizing.position_size,
    "risk_reward": sizing.risk_reward,
    "convert_currency": exchange_rates.convert_currency,
    "order_impact": sizing.order_impact,
}


def _currency(code: str) -> str:
    if not (3 <= len(code) <= 5 and code.isascii() and code.isalpha()):
        raise ValueError(f"must be a currency such as USD, EUR or BTC, not {quoted(code)}")
    return currency_code(code)


Currency = Annotated[str, AfterValidator(_currency)]


class Arguments(StrictModel):
    operation: Literal["position_size", "risk_reward", "convert_currency", "order_impact"] = Field(
        description="position_size needs stop_loss, risk_pct or risk_usd, and symbol or "
        "entry_price. risk_reward needs stop_loss, target_price, and symbol or entry_price. "
        "convert_currency needs amount, from_currency and to_currency. "
        "order_impact needs symbol, side and quantity."
    )
    symbol: Symbol | None = Field(None, description="Such as AAPL, EUR/USD or BTC/USD")
    entry_price: Positive | None = Field(None, description="Default: the symbol's latest price")
    stop_loss: Positive | None = Field(
        None, description="A price: below the entry for a long, above it for a short"
    )
    target_price: Positive | None = Field(None, description="Where the profit is taken")
    risk_pct: Positive | None = Field(
        None, description="The percentage of capital to lose at the stop: 1 is 1%"
    )
    risk_usd: Positive | None = Field(None, description="The dollars to lose at the stop")
    capital_usd: Positive | None = Field(None, description="Default: the account's equity")
    side: Side | None = Field(None, description="The order's side")
    quantity: Positive | None = Field(None, description="In shares or units")
    amount: Amount | None = Field(None, description="How much to convert")
    from_currency: Currency | None = Field(None, description="Such as EUR or BTC")
    to_currency: Currency | None = Field(None, description="Such as USD")


@tool(Arguments)
async def calculate(scope: Scope, arguments: Arguments) -> dict[str, Any]:
    """Exact trading arithmetic: the position size for a given risk, a trade's risk/reward, a
    currency conversion at the latest rate, or an order's estimated market impact and its effect on
    the account. It places no order.
    """
    operation = _OPERATIONS[arguments.operation]
    _, *taken = inspect.signature(operation).parameters.values()
    given = {name: value for name, value in arguments if value is not None and name != "operation"}
    refuse_unused(given, [each.name for each in taken], arguments.operation)
    for each in taken:
        if each.default is each.empty and each.name not in given:
            raise BadInput(f"is required for {arguments.operation}", (each.name,))
    result = await operation(scope, **given)
    return {"operation": arguments.operation} | result | footer(scope, result.pop("notes", ()))
