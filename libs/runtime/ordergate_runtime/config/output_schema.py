"""An agent's `output_schema`, made ready to check an output."""

from textwrap import shorten
from typing import Any

from jsonschema import Draft202012Validator, SchemaError
from jsonschema.protocols import Validator
from jsonschema.validators import validator_for
from referencing import Registry, Resource
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from ordergate_contracts.errors import BadInput, quoted

# The default registry would fetch a remote $ref. An empty one has no way to.
_NO_REFERENCES: Registry[Any] = Registry()


def check_schema(schema: dict[str, Any]) -> None:
    """Raises BadInput, with the path of the fault, for what is not a usable JSON Schema."""
    if not isinstance(schema.get("$schema", ""), str):
        raise BadInput("must be the address of a JSON Schema draft", ("$schema",))
    try:
        validator_for(schema, Draft202012Validator).check_schema(schema)
    except SchemaError as error:
        cause = f"not a valid JSON Schema: {shorten(error.message, 200)}"
        raise BadInput(cause, tuple(error.absolute_path)) from None
    root = Resource.from_contents(schema, DRAFT202012)
    _check_references(root, _NO_REFERENCES.resolver_with_root(root))


def validator_of(schema: dict[str, Any]) -> Validator:
    """For `schema_checks`, which bounds what it costs."""
    return validator_for(schema, Draft202012Validator)(schema, registry=_NO_REFERENCES)


def _check_references(resource: Resource[Any], resolver: Any) -> None:
    if isinstance(resource.contents, dict) and (reference := resource.contents.get("$ref")):
        try:
            resolver.lookup(reference)
        except Unresolvable:
            raise BadInput(
                f"the $ref {quoted(reference)} is not within this schema, and none is fetched"
            ) from None
    for part in resource.subresources():
        _check_references(part, resolver.in_subresource(part))
