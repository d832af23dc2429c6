"""How much of a proposal that is too large would pass."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal

from ordergate_contracts.codes import Code
from ordergate_contracts.messages.actions import Action
from ordergate_contracts.messages.violations import Severity, Violation, strictness


@dataclass
class Headroom:
    """For a proposal's actions on one symbol and side, such as the slices of one order."""

    actions: int = 0
    asked: Decimal = Decimal(0)
    passes: Decimal = Decimal(0)


def max_quantities(
    violations: Iterable[Violation], severity: Severity = "block"
) -> dict[str, Decimal]:
    """By action: the most that gives no size violation as strict as this."""
    most: dict[str, Decimal] = {}
    for each in violations:
        is_strict = strictness(each.severity) >= strictness(severity)
        if each.action_id and each.max_quantity is not None and is_strict:
            most[each.action_id] = min(each.max_quantity, most.get(each.action_id, Decimal("Inf")))
    return most


def headroom(actions: Sequence[Action], most: dict[str, Decimal]) -> dict[str, Headroom]:
    """By action: the room of its symbol and side, once each action is cut to its `most`."""
    shared: dict[object, Headroom] = defaultdict(Headroom)
    found = {}
    for action in actions:
        if action.quantity:
            room = found[action.id] = shared[action.target, action.side]
            room.actions += 1
            room.asked += action.quantity
            room.passes += min(action.quantity, most.get(action.id, action.quantity))
    return found


def _is_of_size(violation: Violation) -> bool:
    own_words = (Code.NOT_REDUCING, Code.CUSTOM)
    return violation.max_quantity is not None and violation.code not in own_words


def with_advice(violations: Sequence[Violation], actions: Sequence[Action]) -> list[Violation]:
    """Each size violation ends with what would pass every check, not just its own."""
    severities = {each.severity for each in violations if _is_of_size(each)}
    found = {
        severity: headroom(actions, max_quantities(violations, severity)) for severity in severities
    }
    advised = []
    for each in violations:
        if _is_of_size(each) and (room := found[each.severity].get(each.action_id or "")):
            advice = f"at most {room.passes.normalize():,f} would pass here"
            if room.actions > 1:
                advice += f", of the {room.asked.normalize():,f} in all"
            advised.append(each.model_copy(update={"message": f"{each.message}; {advice}"}))
        else:
            advised.append(each)
    return advised
