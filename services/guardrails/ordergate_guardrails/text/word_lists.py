"""Reads the word lists that are shipped beside this module."""

import re
from importlib.resources import files
from itertools import product
from typing import Any

import yaml

_GROUP = re.compile(r"\{(.*?)\}")
_CHOICE = re.compile(r"(?:\{.*?\}|[^|])+")


def read_text(name: str) -> str:
    return files("ordergate_guardrails.text").joinpath(name).read_text(encoding="utf-8")


def read_yaml(name: str) -> Any:
    return yaml.load(read_text(name), yaml.CSafeLoader)


def choices(written: str) -> list[str]:
    """`a|{b|c}{|s}` gives a, b, bs, c and cs. A line may be broken after any `|`."""
    written = written.replace("| ", "|")
    if "{" not in written:
        return written.split("|")
    return [
        "".join(parts)
        for choice in _CHOICE.findall(written)
        for parts in product(*(part.split("|") for part in _GROUP.split(choice)))
    ]
