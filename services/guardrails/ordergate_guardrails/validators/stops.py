"""Whether an order has a stop, and one that would protect it."""

from collections.abc import Iterator

from pydantic import StrictBool

from ordergate_contracts.codes import Code
from ordergate_contracts.values import Positive, plain
from ordergate_guardrails.validators.base import Finding, Output, OutputValidator, shown_pct


class StopLossCheck(OutputValidator):
    required: StrictBool = False
    max_distance_pct: Positive | None = None

    def judge(self, subject: Output) -> Iterator[Finding]:
        for order in subject.orders:
            action = order.action
            stop, reference = action.stop_loss, action.reference_price
            if stop is None and self.required and action.quantity and not order.only_reduces:
                message = (
                    f"{action.side}ing {action.target} opens or adds to a position with no stop "
                    "price, and the policy requires one"
                )
                yield Finding(Code.STOP_MISSING, message, action.id)
            if stop is None or reference is None:
                continue
            # An order fills at the better of the market and its limit.
            prices = (reference, action.limit_price or reference)
            entry = min(prices) if action.side == "buy" else max(prices)
            loss = entry - stop if action.side == "buy" else stop - entry
            distance_pct = loss * 100 / entry
            if loss <= 0:
                message = (
                    f"stop_loss: {plain(stop)} must be "
                    f"{'below' if action.side == 'buy' else 'above'} {plain(entry)}, "
                    f"where this order would {action.side}"
                )
                yield Finding(Code.STOP_WRONG_SIDE, message, action.id, stop, entry)
            elif (limit_pct := self.max_distance_pct) and distance_pct > limit_pct:
                observed = shown_pct(distance_pct)
                message = (
                    f"stop_loss: {plain(stop)} is {plain(observed)}% from {plain(entry)}, "
                    f"and the limit is {plain(limit_pct)}%"
                )
                yield Finding(Code.STOP_TOO_FAR, message, action.id, observed, limit_pct)
