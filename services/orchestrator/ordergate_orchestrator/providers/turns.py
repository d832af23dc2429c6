"""A run's turns, put in the order that every model API demands, whichever model made them."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from ordergate_contracts.errors import BadInput
from ordergate_contracts.json_text import parse_json, storable
from ordergate_contracts.messages.tools import ToolResult
from ordergate_contracts.messages.trajectory import ModelStep, ToolCall
from ordergate_orchestrator.providers.base import Turn

CONTINUE = "Continue."
_NOT_RUN = ToolResult(success=False, error="this call was not run")


@dataclass
class Call:
    id: str
    name: str
    arguments: dict[str, Any]
    result: ToolResult = _NOT_RUN

    def result_text(self) -> str:
        # The ledger reorders keys, and a resumed run must send the same text as before.
        result = self.result.model_dump(mode="json", exclude_none=True)
        return json.dumps(result, sort_keys=True, separators=(",", ":"), ensure_ascii=False)


@dataclass
class AssistantTurn:
    """A model's turn, with the result of each of its calls."""

    text: str = ""
    calls: list[Call] = field(default_factory=list)
    replay: dict[str, Any] = field(default_factory=dict)


def arrange(turns: Sequence[Turn]) -> list[str | AssistantTurn]:
    """The user speaks first, no turn is empty, and each call has one result and its own id."""
    arranged: list[str | AssistantTurn] = []
    waiting: list[tuple[str, Call]] = []
    ids: set[str] = set()
    for turn in turns:
        if isinstance(turn, str):
            waiting = []
            if turn.strip():
                arranged.append(turn)
        elif isinstance(turn, ModelStep):
            waiting = [(call.id, _sendable(call, ids)) for call in turn.calls]
            answer = AssistantTurn(
                turn.text, [call for _, call in waiting], next(iter(turn.replay), {})
            )
            if answer.text.strip() or answer.calls:
                arranged.append(answer)
        elif answered := next((pair for pair in waiting if pair[0] == turn.call.id), None):
            waiting.remove(answered)
            answered[1].result = turn.result
        else:
            # The rules call tools without a model's step. It is still a result, not the user's.
            call = _sendable(turn.call, ids)
            call.result = turn.result
            arranged.append(AssistantTurn(calls=[call]))
    return arranged if arranged and isinstance(arranged[0], str) else [CONTINUE, *arranged]


def _sendable(call: ToolCall, ids: set[str]) -> Call:
    call_id, number = call.id, len(ids)
    while call_id in ids or not re.fullmatch(r"[A-Za-z0-9_-]{1,40}", call_id):
        call_id, number = f"call_{number}", number + 1
    ids.add(call_id)
    name = re.sub(r"[^A-Za-z0-9_-]", "_", call.name)[:64] or "unnamed"
    return Call(call_id, name, call.arguments if isinstance(call.arguments, dict) else {})


def read_call(call_id: str, name: str, arguments: str) -> ToolCall:
    """Arguments that are not one JSON object are kept as text, for the tool to refuse."""
    try:
        parsed = parse_json(arguments.strip() or "{}")
    except BadInput:
        parsed = None
    return ToolCall(
        id=storable(call_id),
        name=storable(name),
        arguments=parsed if isinstance(parsed, dict) else storable(arguments),
    )


def with_schema(system: str, schema: dict[str, Any]) -> str:
    """For an API that will not hold the answer to its schema. The planner checks it either way."""
    rule = f"Your final answer must be JSON that matches this JSON Schema:\n{json.dumps(schema)}"
    return f"{system}\n\n{rule}".strip()
