"""What the gateway gives a broker."""

from typing import Literal

from ordergate_contracts.messages.actions import Side
from ordergate_contracts.models import Model
from ordergate_contracts.symbols import AssetClass
from ordergate_contracts.values import Number


class Ticket(Model):
    """One order, as a broker is given it."""

    client_id: str  # the order's id; a stop that is placed again has `-2`, `-3` and so on after it
    symbol: str
    asset_class: AssetClass
    side: Side
    quantity: Number
    order_type: Literal["market", "limit", "stop"]
    limit_price: Number | None = None
    stop_price: Number | None = None
    time_in_force: Literal["day", "gtc"]
    reference_price: Number  # at release
    point_value_usd: Number
