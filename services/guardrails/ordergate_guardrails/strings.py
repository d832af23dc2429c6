"""Every string in a JSON value, folded once for all the validators that read it."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

from ordergate_contracts.errors import FieldPath, format_path
from ordergate_contracts.json_text import storable
from ordergate_guardrails.text.words import fold


class String(NamedTuple):
    path: FieldPath
    text: str
    folded: str

    @property
    def is_value(self) -> bool:
        return self.path[-1] != self.text

    @property
    def field(self) -> str:
        return storable(format_path(self.path))


class Strings:
    """The keys and values under some fields. A string that repeats is given only once."""

    def __init__(self, fields: dict[str, Any], *, named: bool = True) -> None:
        """`named` is false where the fields' own names are ours, and not the author's words."""
        self._roots: list[tuple[FieldPath, Any]] = (
            [((), fields)] if named else [((name,), value) for name, value in fields.items()]
        )

    def __iter__(self) -> Iterator[String]:
        return iter(self._found)

    @cached_property
    def _found(self) -> list[String]:
        found: dict[str, String] = {}
        pending = self._roots[::-1]
        while pending:
            path, value = pending.pop()
            if isinstance(value, str) and value not in found:
                found[value] = String(path, value, fold(value))
            elif isinstance(value, dict):
                for key, item in reversed(value.items()):
                    pending += [((*path, str(key)), item), ((*path, str(key)), key)]
            elif isinstance(value, list):
                pending += reversed([((*path, index), item) for index, item in enumerate(value)])
        return list(found.values())
