"""What an OMS is sent, and what it says back."""

from decimal import Decimal
from typing import Literal, Self

from pydantic import model_validator

from ordergate_contracts.config.accounts import PAPER_ACCOUNT
from ordergate_contracts.errors import BadInput
from ordergate_contracts.messages.actions import PositionEffect, Side
from ordergate_contracts.models import Model
from ordergate_contracts.states import ActionState
from ordergate_contracts.subjects import Subject
from ordergate_contracts.symbols import AssetClass
from ordergate_contracts.values import Identifier, NotNegative, Number, Time, plain

ReportStatus = Literal[
    "accepted", "partially_filled", "filled", "cancelled", "rejected", "expired", "uncertain"
]
OrderStatus = Literal["scheduled", "queued", "sent", ReportStatus]
ENDED: tuple[OrderStatus, ...] = ("filled", "cancelled", "rejected", "expired")

STATE_OF: dict[OrderStatus, ActionState] = {
    "scheduled": "authorized",
    "queued": "authorized",
    "sent": "executing",
    "accepted": "executing",
    "partially_filled": "executing",
    "uncertain": "uncertain",
    "filled": "succeeded",
    "rejected": "failed",
    "cancelled": "cancelled",
    "expired": "cancelled",
}


class ApprovedAction(Model):
    """A message on `approved_actions`: one order."""

    order_id: Identifier
    schema_version: int = 1
    run_id: str
    sender: str
    signal_id: str
    action_id: str
    account: str
    agent: str
    agent_version: str
    symbol: str
    asset_class: AssetClass
    currency: str
    side: Side
    position_effect: PositionEffect
    quantity: Number
    order_type: Literal["market", "limit", "stop"]
    limit_price: Number | None
    time_in_force: Literal["day", "gtc"]
    stop_loss: Number | None
    stop_order_id: str | None
    reference_price: Number
    price_source: str
    price_time: Time
    notional_usd: Number
    fingerprint: str
    policy_hash: str
    approved_by: list[str]
    released_at: Time
    expires_at: Time

    @property
    def trades_at_once(self) -> bool:
        """Whether it was marketable at release."""
        if self.limit_price is None:
            return True
        room = self.limit_price - self.reference_price
        return room >= 0 if self.side == "buy" else room <= 0


def subjects_for(account: str) -> tuple[Subject, Subject]:
    """Where an account's orders and cancels go. No OMS can read the paper account's."""
    if account == PAPER_ACCOUNT:
        return Subject.PAPER_ORDERS, Subject.PAPER_CANCELS
    return Subject.APPROVED_ACTIONS, Subject.ORDERS_CANCEL


class Cancel(Model):
    """A message on `orders.cancel`."""

    order_id: Identifier
    reason: str


class OrderReport(Model):
    """A message on `orders.reported`. Its figures are totals so far."""

    order_id: Identifier
    status: ReportStatus
    filled_quantity: NotNegative | None = None
    average_price: NotNegative | None = None
    fees_usd: NotNegative | None = None
    reason: str | None = None

    @model_validator(mode="after")
    def _a_fill_has_its_figures(self) -> Self:
        if self.status in ("filled", "partially_filled") and not self.filled_quantity:
            raise BadInput(f"must be positive when {self.status}", ("filled_quantity",))
        if self.filled_quantity and not self.average_price:
            raise BadInput("must be positive once anything has filled", ("average_price",))
        return self


def after_report(
    status: OrderStatus, filled: Decimal, quantity: Decimal, report: OrderReport
) -> tuple[OrderStatus, Decimal]:
    """An order's status and filled quantity, such that repeats and reordering are harmless."""
    filled = max(filled, report.filled_quantity or Decimal(0))
    if filled > quantity:
        raise BadInput(
            f"{plain(filled)} is more than the order's {plain(quantity)}", ("filled_quantity",)
        )
    if filled == quantity or "filled" in (status, report.status):
        return "filled", filled
    if status in ("cancelled", "rejected", "expired"):
        return status, filled
    if report.status == "accepted" and filled:
        return "partially_filled", filled
    return report.status, filled
