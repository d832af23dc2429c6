"""Checks with a remote server's JSON Schema."""

from functools import partial
from textwrap import shorten
from typing import Any

from jsonschema.exceptions import best_match
from jsonschema.protocols import Validator

from ordergate_contracts.errors import BadInput
from ordergate_runtime.config.schema_checks import check_apart, require_usable, run_in_lane

Json = dict[str, Any]


async def check_schema(url: str, schema: Json) -> None:
    """Raises BadInput if it is unusable."""
    await run_in_lane(url, partial(require_usable, schema))


async def check_arguments(url: str, schema: Json, arguments: Json) -> None:
    """Raises BadInput if they do not fit, or if that cannot be told in time."""
    await run_in_lane(url, partial(check_apart, schema, arguments, _require_fit))


def _require_fit(schema: Validator, arguments: Json) -> None:
    if error := best_match(schema.iter_errors(arguments)):
        raise BadInput(shorten(error.message, 200), tuple(error.absolute_path))
