"""Finds the alerts that a command speaks of, so that nobody has to give an id."""

from decimal import Decimal

from ordergate_orchestrator.planning.rules.assistant_wording import Data, alert_lines, numbered

_TOOL_ARGUMENTS = ("action", "condition", "threshold")


def needs_listing(tool: str, asked: Data) -> bool:
    return tool == "manage_alerts" and asked["action"] != "list" and "alert_id" not in asked


def with_ids(asked: Data, active: list[Data]) -> Data | str:
    """The tool's arguments, or else what to ask the user. It never guesses between several."""
    if not active:
        return "You have no active alerts."
    meant = {
        number: each for number, each in numbered(active).items() if _is_meant(asked, number, each)
    }
    if not meant:
        return f"No active alert of yours fits that. You have:\n\n{alert_lines(numbered(active))}"
    arguments = {name: asked[name] for name in _TOOL_ARGUMENTS if name in asked}
    ids = [each["alert_id"] for each in meant.values()]
    if len(ids) == 1:
        return arguments | {"alert_id": ids[0]}
    if asked["action"] == "delete" and ("all" in asked or "plural" in asked):
        return arguments | {"alert_ids": ids}
    example = f"{asked['action']} alert {min(meant)}"
    if new := " ".join(asked[name] for name in ("condition", "threshold") if name in asked):
        example += f" to {new}"
    return f"Which one? Give its number, as in `{example}`.\n\n{alert_lines(meant)}"


def _is_meant(asked: Data, number: int, alert: Data) -> bool:
    *_, symbol, _, condition, threshold = alert["when"].split()
    return (
        int(asked.get("number", number)) == number
        and asked.get("symbol", symbol).removeprefix("$") == symbol
        and asked.get("its_condition", condition) == condition
        and Decimal(asked.get("its_threshold", threshold)) == Decimal(threshold)
    )
