"""Screens what a tool said as a signal would be, and withholds what would have blocked one."""

from collections.abc import Callable
from functools import cache
from typing import Any

from ordergate_contracts.codes import Code
from ordergate_contracts.messages.tool_results import Cleared, Unscreened
from ordergate_contracts.messages.tools import ToolResult
from ordergate_contracts.messages.violations import Masked, Violation, blocking

Screen = Callable[[Any, list[Masked]], list[Violation]]

# These ask whether a signal should be acted on, and not whether a text is safe to read.
_NOT_ABOUT_TEXT = ("off_topic", "market_hours_check")


def screen_tool_result(asked: Unscreened, screen: Screen) -> Cleared:
    """One hostile headline costs the agent that headline, and not every run that reads news."""

    def found_in(value: Any, masked: list[Masked]) -> list[Violation]:
        return [each for each in screen(value, masked) if each.validator not in _NOT_ABOUT_TEXT]

    @cache
    def shown(text: str) -> str:
        found = blocking(found_in(text, []))
        return f"[withheld: {found[0].code}]" if found else text

    result = asked.result
    violations = found_in(result.data if result.success else result.error, asked.masked)
    if withheld := [each for each in blocking(violations) if each.code != Code.PII_DETECTED]:
        result = ToolResult.model_validate(_each_string(result.as_json(), shown))
        if blocking(found_in(result.data if result.success else result.error, [])):
            result = ToolResult(success=False, error=f"withheld: {withheld[0].code}")
    return Cleared(
        result=result, violations=[_as_warning(asked.tool, v, withheld) for v in violations]
    )


def _each_string(value: Any, change: Callable[[str], str], is_ours: bool = True) -> Any:
    if isinstance(value, dict):
        return {
            key if is_ours else change(key): _each_string(item, change, False)
            for key, item in value.items()
        }
    if isinstance(value, list):
        return [_each_string(item, change, False) for item in value]
    return change(value) if isinstance(value, str) else value


def _as_warning(tool: str, violation: Violation, withheld: list[Violation]) -> Violation:
    message = f"{tool}: {violation.message}" + ", so it was withheld" * (violation in withheld)
    severity = "warning" if violation.severity == "block" else violation.severity
    return violation.model_copy(update={"message": message, "severity": severity})
