"""Reads what `ordergate check` is asked: one JSON object, or one per line."""

import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

from pydantic import model_validator

from ordergate_contracts.config.accounts import Positions
from ordergate_contracts.errors import BadInput
from ordergate_contracts.json_text import MAX_DEPTH, parse_json
from ordergate_contracts.models import StrictModel
from ordergate_contracts.symbols import Symbol
from ordergate_contracts.values import Identifier, Name
from ordergate_runtime.config.loading import Config
from ordergate_runtime.config.text_file import decode, read_bytes

_START = re.compile(r"[^\s\ufeff]")
# Only finds where a value ends, so that no number in it can trip Python's own limits.
_SKIPPER = json.JSONDecoder(parse_int=str, parse_float=str)


class CheckInput(StrictModel):
    """A signal's content, and the positions to judge it against."""

    id: Identifier = "check"
    agent: Name = "external"
    input: str | None = None
    symbol: Symbol | None = None
    data: Any = None
    proposed_actions: list[Any] | None = None
    slices: Any = None
    positions: Positions | None = None

    @model_validator(mode="after")
    def _asks_something(self) -> Self:
        parts = (self.input, self.symbol, self.data, self.proposed_actions, self.positions)
        if all(part is None for part in parts):
            raise ValueError("there is nothing to check; give input or proposed_actions")
        return self


def read_inputs(file: str, config: Config, agent: str | None) -> list[tuple[int, CheckInput]]:
    """Each input with its line. `-` is standard input, and `agent` overrides their own."""
    if agent is not None:
        config.agent(agent)
    name = "standard input" if file == "-" else file
    raw = sys.stdin.buffer.read() if file == "-" else read_bytes(Path(file))
    inputs = []
    for line, source in _objects(decode(raw, name).text, name):
        try:
            given = CheckInput.read(parse_json(source))
            given = given.model_copy(update={"agent": agent or given.agent})
            config.agent(given.agent)
        except BadInput as error:
            raise BadInput(f"{name}:{line}: {error}") from None
        inputs.append((line, given))
    if not inputs:
        raise BadInput(f"{name}: is empty; write one JSON object, or one per line")
    return inputs


def _objects(text: str, name: str) -> Iterator[tuple[int, str]]:
    line, counted, end = 1, 0, 0
    while found := _START.search(text, end):
        start = found.start()
        line, counted = line + text.count("\n", counted, start), start
        if found[0] == "[":
            raise BadInput(
                f"{name}:{line}: must be an object, not a list; put one object on each line, "
                'and actions under "proposed_actions"'
            )
        try:
            _, end = _SKIPPER.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise BadInput(
                f"{name}:{line}: not valid JSON: {error.msg} "
                f"(line {error.lineno}, column {error.colno})"
            ) from None
        except RecursionError:
            raise BadInput(f"{name}:{line}: nested deeper than {MAX_DEPTH} levels") from None
        yield line, text[start:end]
