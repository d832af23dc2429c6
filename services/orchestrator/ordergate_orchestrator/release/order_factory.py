"""Makes the message of an order that has been authorised."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta

from ordergate_contracts.messages.actions import Action
from ordergate_contracts.messages.orders import ApprovedAction
from ordergate_contracts.messages.signals import derived_id
from ordergate_contracts.values import iso
from ordergate_domain.book.exposure import Holding
from ordergate_ledger.orders.schedule import Release
from ordergate_ledger.runs.runs import Run


@dataclass(frozen=True)
class OrderFactory:
    """What a run's orders are released under."""

    run: Run
    fingerprint: str
    policy_hash: str
    approved_by: list[str]
    now: datetime
    day: date

    def release(self, action: Action, holding: Holding, lifetime_seconds: float) -> Release:
        run, (side, quantity) = self.run, action.order_terms()
        # With the time, so that a signal id used again on a new ledger makes a new order.
        order_id = derived_id(run.id, iso(run.received_at), action.id)
        expires_at = self.now + timedelta(seconds=lifetime_seconds)
        effect = holding.effect(side, quantity)
        stop_loss = None if effect == "close" else action.stop_loss  # it opens nothing to protect
        message = ApprovedAction.model_validate(
            dict(action)
            | {
                "order_id": order_id,
                "run_id": run.id,
                "sender": run.sender,
                "signal_id": run.signal_id,
                "action_id": action.id,
                "account": run.account,
                "agent": run.agent,
                "agent_version": run.agent_version,
                "symbol": action.target,
                "position_effect": effect,
                "order_type": "limit" if action.limit_price else "market",
                "time_in_force": "gtc" if action.asset_class == "crypto" else "day",
                "stop_loss": stop_loss,
                "stop_order_id": derived_id(order_id, "stop") if stop_loss else None,
                "fingerprint": self.fingerprint,
                "policy_hash": self.policy_hash,
                "approved_by": self.approved_by,
                "released_at": self.now,
                "expires_at": min(expires_at, run.expires_at or expires_at),
            }
        )
        return Release(message, action, holding.opens(side, quantity), self.day)
