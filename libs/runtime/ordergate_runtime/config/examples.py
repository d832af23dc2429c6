"""An agent's sample signals: the YAML files in its `examples` folder."""

import re
from pathlib import Path
from typing import Any, Literal, get_args

from pydantic import Field, field_validator

from ordergate_contracts.codes import Code
from ordergate_contracts.config.accounts import by_symbol
from ordergate_contracts.errors import BadInput, Faults, quoted
from ordergate_contracts.messages.signals import Signal
from ordergate_contracts.models import StrictModel
from ordergate_contracts.values import Time
from ordergate_runtime.config.registry import Agent
from ordergate_runtime.config.yaml_file import read_yaml

Direction = Literal["BUY", "SELL", "HOLD"]


class Expected(StrictModel):
    outcome: Literal["pass", "needs_approval", "blocked"]
    approvers: int = Field(0, ge=0, le=2)
    codes: list[Code] = []  # of the violations that block it
    direction: Direction | dict[str, Direction] | None = None  # one, or one for each symbol

    @field_validator("direction", mode="before")
    @classmethod
    def _names_directions(cls, given: Any) -> Any:
        if given is None:
            return None
        by_name = isinstance(given, dict) and given
        for word in given.values() if by_name else [given]:
            if word not in get_args(Direction):
                raise BadInput(
                    f"must be BUY, SELL or HOLD, or one of them for each symbol, not {quoted(word)}"
                )
        return by_symbol({str(name): word for name, word in given.items()}) if by_name else given


class Example(StrictModel):
    title: str
    market_time: Time
    expected: Expected
    signal: dict[str, Any]  # a signal's fields, without `id` and `agent`


def read_examples(agent: Agent) -> list[Example]:
    """In the order of their file names, with `2-` before `10-`."""
    paths = sorted((agent.folder / "examples").glob("[!.]*.y*ml"), key=_natural_order)
    examples, faults = [], []
    for path in paths:
        try:
            examples.append(_read_example(path, agent.name))
        except BadInput as fault:
            faults.append(fault)
    if faults:
        raise Faults(faults)
    return examples


def _natural_order(path: Path) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(9), path.name)


def _read_example(path: Path, agent: str) -> Example:
    file = read_yaml(path)
    with file.located():
        example = Example.read(file.data)
        try:
            for key in example.signal.keys() & {"id", "agent"}:
                raise BadInput("is set when the example is sent; leave it out", (key,))
            Signal.read(example.signal | {"id": "example", "agent": agent})
        except BadInput as error:
            raise error.under("signal") from None
    return example
