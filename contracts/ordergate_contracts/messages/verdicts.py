"""What guardrails says of a proposal."""

from typing import Literal

from ordergate_contracts.config.accounts import Limits
from ordergate_contracts.messages.actions import Action
from ordergate_contracts.messages.violations import Violation
from ordergate_contracts.models import Model
from ordergate_contracts.values import Number


class Verdict(Model):
    outcome: Literal["pass", "needs_approval", "blocked"]
    actions: list[Action]
    violations: list[Violation]  # the signal's come first
    fingerprint: str
    policy_hash: str
    notional_usd: Number
    risk_score: int
    approvers_needed: int  # 0, 1 or 2
    approval_reasons: list[str]  # why a person is needed, in words for that person
    # With these, release applies the limits again under the account's lock.
    limits: Limits = Limits()
    marks: dict[str, Number] = {}

    def blocked_by(self, found: list[Violation]) -> "Verdict":
        """With what was found after guardrails had judged it."""
        blocked = {"outcome": "blocked", "violations": [*self.violations, *found]}
        return self.model_copy(update=blocked | {"approvers_needed": 0, "approval_reasons": []})
