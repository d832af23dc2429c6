"""An account's positions as rows, which the portfolio and its export share."""

from decimal import Decimal

from ordergate_contracts.models import Model
from ordergate_contracts.values import Number, Time
from ordergate_runtime.concurrency.pacing import paced
from ordergate_tools.portfolio import Valued

_PRICE_PLACES = Decimal("1e-8")


class Line(Model):
    symbol: str
    quantity: Number
    average_price: Number | None  # like `price`, in the currency of its quotes
    price: Number | None
    price_time: Time | None
    value_usd: Number | None
    unrealised_pnl_usd: Number | None


async def lines(valued: Valued) -> list[Line]:
    """The filled positions, the largest first."""
    found = []
    async for position in paced((await valued.portfolio()).positions):
        if position.quantity:
            cost = valued.book.holdings[position.symbol].cost
            average = cost and cost.price.quantize(_PRICE_PLACES)
            found.append(Line.model_validate(dict(position) | {"average_price": average}))
    return sorted(found, key=lambda line: -abs(line.value_usd or Decimal(0)))
