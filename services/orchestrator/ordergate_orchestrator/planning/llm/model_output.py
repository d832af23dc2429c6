"""The shape asked of a model, and the reading of what it wrote. It is never repaired."""

import json
import re
from collections.abc import Iterator
from typing import Any, get_args

from jsonschema.exceptions import best_match
from jsonschema.protocols import Validator

from ordergate_contracts.errors import BadInput, quoted
from ordergate_contracts.json_text import parse_json
from ordergate_contracts.messages.actions import Verb
from ordergate_contracts.messages.terms import Side
from ordergate_runtime.config.schema_checks import check

_ACTION = {
    "type": "object",
    "properties": {
        "id": {"type": "string", "description": "Unique in this proposal: a1, a2 and so on."},
        "action": {"enum": list(get_args(Verb))},
        "target": {"type": "string", "description": "One symbol: AAPL, EUR/USD, BTC/USD."},
        "side": {"enum": list(get_args(Side)), "description": "For HEDGE only."},
        "quantity": {"type": "number", "description": "Positive. A HOLD has none."},
        "notional_usd": {"type": "number", "description": "Quantity times usd_per_unit."},
        "limit_price": {"type": "number", "description": "A market order has none."},
        "stop_loss": {"type": "number", "description": "A price, never a percentage."},
        "not_before": {"type": "string", "description": "ISO 8601, UTC. Only to delay the order."},
        "risk_score": {"enum": [1, 2, 3, 4, 5]},
        "rollback_plan": {"type": "string", "description": "How to get out again."},
        "requires_approval": {"type": "boolean"},
        "description": {"type": "string"},
    },
    "required": [
        "id",
        "action",
        "target",
        "notional_usd",
        "risk_score",
        "rollback_plan",
        "requires_approval",
    ],
}
# Guardrails name the action and the field of a bad figure, which says more than a failed run.
_FIGURES = {"quantity", "notional_usd", "limit_price", "stop_loss", "not_before", "risk_score"}

# A JSON string holds no line break, so a fence at the start of a line is never inside one.
_FENCE = re.compile(r"^ {0,3}```", re.MULTILINE)
_OPENING = re.compile(r"[{\[]")
_TOKEN = re.compile(r'"(?:[^"\\\n]|\\.)*+"?|[{}\[\]]')


def answer_schema(output_schema: dict[str, Any]) -> dict[str, Any]:
    """An agent's schema, with the shape of an action filled in unless it gives its own."""
    if "$ref" in output_schema:
        return output_schema
    properties = output_schema.get("properties", {})
    actions = properties.get("proposed_actions")
    actions = actions if isinstance(actions, dict) else {}
    if actions.get("items") in (None, {}, {"type": "object"}) and "$ref" not in actions:
        actions = actions | {"type": "array", "items": _ACTION}
    return output_schema | {
        "type": "object",
        "properties": properties | {"proposed_actions": actions},
        "required": list(dict.fromkeys([*output_schema.get("required", []), "proposed_actions"])),
    }


def read_output(text: str, schema: dict[str, Any]) -> dict[str, Any]:
    """The one whole JSON object with `proposed_actions` in a model's text. Raises BadInput."""
    answers = {
        span: value
        for part in _FENCE.split(text)
        for span in _outermost(part)
        if '"proposed_actions"' in span
        and isinstance(value := parse_json(span), dict)
        and "proposed_actions" in value
    }
    if not answers:
        raise BadInput("it holds no JSON object with proposed_actions")
    span, output = answers.popitem()
    if any(other != output for other in answers.values()):
        raise BadInput("it holds several JSON answers that differ")
    if not isinstance(output["proposed_actions"], list):
        raise BadInput("must be a list", ("proposed_actions",))
    # parse_json keeps a very long number as its digits, which a schema would take for text.
    check(schema, json.loads(span, parse_int=_whole), _require_fit)
    return output


def _whole(digits: str) -> int | float:
    return int(digits) if len(digits) < 100 else float(digits)  # int() refuses thousands of digits


def _outermost(text: str) -> Iterator[str]:
    """Each bracketed span that lies inside no other, so that a fragment is never the answer."""
    position = 0
    while opening := _OPENING.search(text, position):
        depth = 0
        for token in _TOKEN.finditer(text, opening.start()):
            depth += (token[0] in "{[") - (token[0] in "}]")
            if depth == 0:
                position = token.end()
                yield text[opening.start() : position]
                break
        else:
            if "{" in text[opening.start() :]:
                raise BadInput("its JSON stops before it is complete")
            return


def _require_fit(schema: Validator, output: Any) -> None:
    faults = (fault for fault in schema.iter_errors(output) if not _is_figure(*fault.absolute_path))
    if fault := best_match(faults):
        # The other messages repeat the whole value.
        brief = fault.validator in ("required", "additionalProperties")
        cause = (
            fault.message
            if brief and len(fault.message) <= 200
            else f"{quoted(fault.instance)} breaks the schema's rule "
            f"{fault.validator}: {quoted(fault.validator_value)}"
        )
        raise BadInput(cause, tuple(fault.absolute_path))


def _is_figure(*path: str | int) -> bool:
    return len(path) == 3 and path[0] == "proposed_actions" and path[2] in _FIGURES
