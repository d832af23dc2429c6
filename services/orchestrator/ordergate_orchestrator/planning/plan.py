"""What planning gives: a plan, or the reason there is none."""

from dataclasses import dataclass, field
from typing import Any

from ordergate_contracts.codes import Reason
from ordergate_contracts.json_text import storable
from ordergate_contracts.messages.trajectory import ToolStep
from ordergate_contracts.messages.usage import Usage
from ordergate_contracts.messages.violations import Masked, Violation


@dataclass(frozen=True)
class Plan:
    output: dict[str, Any]  # plain JSON, masked, with a list under `proposed_actions`
    masked: list[Masked]
    usage: Usage
    violations: list[Violation] = field(default_factory=list)  # found in tool results
    facts: ToolStep | None = None  # what a planner that keeps no journal looked at


class PlanFailed(Exception):
    def __init__(self, reason: Reason, detail: str) -> None:
        self.reason = reason
        self.detail = storable(detail)
        super().__init__(self.detail)
