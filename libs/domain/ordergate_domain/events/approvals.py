"""A request for approval, and what people did with it."""

from datetime import datetime
from typing import Any

from ordergate_domain.events.base import Event


class ApprovalRequested(Event):
    kind = "approval_requested"
    reasons: list[str]
    id: str
    fingerprint: str
    approvers_needed: int
    votes: list[str]
    expires_at: datetime | None


class ProposalEdited(Event):
    kind = "edited"
    replaces: str  # the fingerprint before the edit
    fingerprint: str
    detail: str


class Voted(Event):
    kind = "voted"
    fingerprint: str
    reason: str | None


class VoteVoided(Event):
    kind = "vote_voided"
    detail: str


class Approved(Event):
    kind = "approved"
    fingerprint: str
    approved_by: list[str]


class DecisionRefused(Event):
    """A `Decision` and its `Refusal`, with their personal data masked."""

    kind = "decision_refused"
    decision: dict[str, Any]
    why: dict[str, Any]


class Reminded(Event):
    kind = "reminded"
    detail: str


class Escalated(Event):
    kind = "escalated"
    owner: str | None
    detail: str
