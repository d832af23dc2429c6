"""An output against a JSON Schema."""

import json
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import Any

from jsonschema.protocols import Validator
from pydantic import Field, field_validator

from ordergate_contracts.codes import Code
from ordergate_contracts.errors import BadInput, format_path
from ordergate_guardrails.validators.base import Finding, Output, OutputValidator
from ordergate_runtime.config.output_schema import check_schema
from ordergate_runtime.config.schema_checks import check

_MAX_FINDINGS = 10


class SchemaMatch(OutputValidator):
    json_schema: dict[str, Any] | None = Field(None, alias="schema")

    @field_validator("json_schema")
    @classmethod
    def _is_usable(cls, schema: dict[str, Any] | None) -> dict[str, Any] | None:
        if schema is not None:
            _require_usable(json.dumps(schema))
        return schema

    def judge(self, subject: Output) -> Iterator[Finding]:
        schema = subject.output_schema if self.json_schema is None else self.json_schema
        _require_usable(json.dumps(schema))
        try:
            mismatches = check(schema, subject.output, _mismatches)
        except BadInput as fault:
            mismatches = [f"output: {fault}"]
        return (Finding(Code.SCHEMA_MISMATCH, each) for each in mismatches)


def _mismatches(schema: Validator, output: Any) -> list[str]:
    found = []
    for error in islice(schema.iter_errors(output), _MAX_FINDINGS):
        field = format_path(tuple(error.absolute_path)) or "output"
        cause = error.message
        if len(cause) > 200:  # it quotes the whole value
            cause = f"fails the schema's '{error.validator}'"
        found.append(f"{field}: {cause}")
    return found


@lru_cache(maxsize=256)
def _require_usable(schema_json: str) -> None:
    check_schema(json.loads(schema_json))
