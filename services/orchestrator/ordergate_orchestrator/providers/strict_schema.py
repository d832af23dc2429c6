"""A schema in the form that an API enforces: every key is required, an optional one nullable.

OpenAI takes no other form. Anthropic does, but Claude may then skip an optional key that comes
before a required one, and an order that loses its limit price is a market order.
"""

import json
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from jsonschema import Draft202012Validator

from ordergate_contracts.errors import BadInput
from ordergate_contracts.json_text import MAX_DEPTH, parse_json
from ordergate_orchestrator.providers.base import Json

_TYPES = {str: "string", bool: "boolean", int: "integer", float: "number", type(None): "null"}
# Each can allow or demand a value that the strict form would leave no way to write.
_UNSUPPORTED = {
    *("allOf", "not", "if", "dependencies", "dependentRequired", "dependentSchemas"),
    *("patternProperties", "propertyNames", "unevaluatedProperties", "minProperties"),
    *("prefixItems", "contains", "$dynamicRef", "$recursiveRef", "$id"),
}
_STRUCTURAL = {
    *("type", "enum", "const", "properties", "required", "additionalProperties", "items"),
    *("$ref", "anyOf", "oneOf"),
}
_DOCUMENT_KEYWORDS = {"$schema", "$id", "$defs", "definitions"}
# They tell the choices of a union apart. Not `pattern`, which may be slow.
_BOUNDS = ("minimum", "maximum", "minLength", "maxLength")
# References are written out, and each can double the size.
_MAX_PARTS = 2000


class NotStrict(Exception):
    """The schema says something that the strict form cannot."""


def strict_schema(schema: Json, kept: Collection[str] = (), marks_optional: bool = False) -> Json:
    """Bounds and formats that are not `kept` move to the description. The planner checks them."""
    root = {key: value for key, value in schema.items() if key not in _DOCUMENT_KEYWORDS}
    strict = _Rewriter(schema.get("$defs", {}), kept, marks_optional).rewrite(root, 0)
    if strict.get("type") != "object":
        raise NotStrict
    return strict


@dataclass
class _Rewriter:
    definitions: Any
    kept: Collection[str]
    marks_optional: bool  # lists the keys that were optional, under a keyword of our own
    parts: int = 0

    def rewrite(self, schema: Any, depth: int) -> Json:
        self.parts += 1
        # A recursive schema ends here too.
        if depth > MAX_DEPTH or self.parts > _MAX_PARTS:
            raise NotStrict
        if not isinstance(schema, dict) or schema.keys() & _UNSUPPORTED:
            raise NotStrict
        rest = dict(schema)
        if key := next((key for key in ("$ref", "anyOf", "oneOf") if key in rest), None):
            given = rest.pop(key)
            if rest.keys() & _STRUCTURAL:
                raise NotStrict
            if key == "$ref":
                return self.rewrite(_definition(given, self.definitions) | rest, depth + 1)
            strict = _any_of([self.rewrite(each, depth + 1) for each in given])
        else:
            strict = self._typed(rest, depth)
        strict |= {key: rest.pop(key) for key in self.kept if key in rest}
        description = rest.pop("description", "")
        if description := f"{description} {json.dumps(rest) if rest else ''}".strip():
            strict["description"] = description
        return strict

    def _typed(self, rest: Json, depth: int) -> Json:
        """Takes the keywords that it uses out of `rest`."""
        strict: Json = {}
        if "const" in rest:
            rest["enum"] = [rest.pop("const")]
        kinds = rest.pop("type", None)
        if "enum" in rest:
            strict["enum"] = rest.pop("enum")
            kinds = list(dict.fromkeys(_TYPES.get(type(value)) for value in strict["enum"]))
        kinds = kinds if isinstance(kinds, list) else [kinds]
        if not kinds or None in kinds:
            raise NotStrict
        strict["type"] = kinds[0] if len(kinds) == 1 else kinds
        if "object" in kinds:
            properties, required = rest.pop("properties", {}), rest.pop("required", [])
            is_map = rest.pop("additionalProperties", False) is not False or not properties
            if is_map or set(required) - properties.keys():
                raise NotStrict
            inner = {key: self.rewrite(value, depth + 1) for key, value in properties.items()}
            strict["properties"] = {
                key: value if key in required else _nullable(value) for key, value in inner.items()
            }
            strict |= {"required": list(properties), "additionalProperties": False}
            if self.marks_optional:
                strict["optional"] = properties.keys() - required
        if "array" in kinds:
            strict["items"] = self.rewrite(rest.pop("items", None), depth + 1)
        return strict


def _definition(reference: str, definitions: Any) -> Json:
    name = reference.removeprefix("#/$defs/")
    found = definitions.get(name) if isinstance(definitions, dict) and name != reference else None
    if not isinstance(found, dict):
        raise NotStrict
    return found


def _any_of(choices: list[Json]) -> Json:
    return {"anyOf": [each for choice in choices for each in choice.get("anyOf", [choice])]}


def _nullable(strict: Json) -> Json:
    kinds = [choice["type"] for choice in strict.get("anyOf", [strict])]
    if any("null" in kind for kind in kinds):
        return strict
    return (strict if "anyOf" in strict else {}) | _any_of([strict, {"type": "null"}])


class _Number(float):
    """Keeps the digits that the model wrote, which a float might round."""

    def __init__(self, digits: str) -> None:
        self.digits = digits


def without_nulls(text: str, schema: Json) -> str:
    """An answer to the strict form, as an answer to the schema itself."""
    try:
        parse_json(text)
    except BadInput:
        return text  # for the planner to refuse
    answer = json.loads(text.removeprefix("\ufeff"), parse_float=_Number, parse_int=_Number)
    pruned = _pruned(answer, [strict_schema(schema, _BOUNDS, marks_optional=True)])
    return text if pruned == answer else _written(pruned)


def _pruned(value: Any, schemas: list[Json]) -> Any:
    """The value without the nulls that stand for absent keys."""
    if not isinstance(value, list | dict):
        return value
    needed = "items" if isinstance(value, list) else "properties"
    choices = [each for each in _any_of(schemas)["anyOf"] if needed in each]
    if len(choices) > 1:
        fitting = [each for each in choices if Draft202012Validator(each).is_valid(value)]
        choices = fitting[:1] or choices
    if isinstance(value, list):
        return [_pruned(item, [each["items"] for each in choices]) for item in value]
    pruned = {}
    for key, item in value.items():
        having = [each for each in choices if key in each["properties"]]
        if item is not None or not any(key in each["optional"] for each in having):
            pruned[key] = _pruned(item, [each["properties"][key] for each in having])
    return pruned


def _written(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_written, value))}]"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{_written(k)}: {_written(v)}' for k, v in value.items())}}}"
    return value.digits if isinstance(value, _Number) else json.dumps(value, ensure_ascii=False)
