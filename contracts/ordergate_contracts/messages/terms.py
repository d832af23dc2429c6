"""An order's terms, which travel as one value from the check to the broker."""

from typing import Literal

from ordergate_contracts.models import Model
from ordergate_contracts.values import Number, Time

Side = Literal["buy", "sell"]
PositionEffect = Literal["open", "close", "reverse"]


class OrderTerms(Model):
    """All that decides what an order does. An approval's fingerprint covers every field.

    A new field needs a default, as stored orders lack it. An action gives its value by name.
    """

    symbol: str
    side: Side
    quantity: Number
    order_type: Literal["market", "limit", "stop"]
    limit_price: Number | None = None
    stop_price: Number | None = None  # that triggers a stop order
    time_in_force: Literal["day", "gtc"]
    stop_loss: Number | None = None  # the price of the protective stop that follows its fills
    reduce_only: bool = False
    not_before: Time | None = None  # on the market clock
