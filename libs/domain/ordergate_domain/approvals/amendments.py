"""What an approver changed in a proposal."""

from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal

from ordergate_contracts.messages.actions import Action
from ordergate_contracts.messages.approvals import Edit
from ordergate_contracts.models import Model
from ordergate_contracts.values import Time, plain
from ordergate_domain.wording.field_words import for_people


class Amendment(Model):
    by: str
    at: Time
    changes: list[str]


def changes(before: Sequence[Action], after: Sequence[Action]) -> list[str]:
    """In words: AAPL quantity 6,000 → 7,000."""
    edited = {action.id: action for action in after}
    found = []
    for old in before:
        if not (new := edited.get(old.id)):
            size = f" {_term(old.quantity)}" if old.makes_order else ""
            found.append(f"{old.action}{size} {old.target} left out")
            continue
        for field in Edit.model_fields:
            if (was := getattr(old, field)) != (now := getattr(new, field)):
                found.append(f"{old.target} {for_people(field)} {_term(was)} → {_term(now)}")
    return found


def _term(value: Decimal | datetime | None) -> str:
    if isinstance(value, datetime):
        return f"{value:%d %b %H:%M:%S} UTC"
    return "none" if value is None else f"{Decimal(plain(value)):,f}"
