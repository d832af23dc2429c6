"""What the gateway gives a broker."""

from ordergate_contracts.messages.orders import ApprovedAction
from ordergate_contracts.messages.terms import OrderTerms
from ordergate_contracts.symbols import AssetClass
from ordergate_contracts.values import Number


class Ticket(OrderTerms):
    client_id: str  # the order's id; a stop that is placed again has `-2`, `-3` and so on after it
    asset_class: AssetClass
    reference_price: Number  # at release
    point_value_usd: Number

    @classmethod
    def of(cls, order: ApprovedAction, point_value_usd: Number, **changes: object) -> "Ticket":
        ours = {"client_id": order.order_id, "point_value_usd": point_value_usd}
        return cls.model_validate(dict(order) | ours | changes)
