"""Which of a rationale's numbers appear in what its author was shown."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from ordergate.evaluation.numbers import Unit, WrittenNumber, numbers_in

# Among more values than these, some value rounds to almost any number that could be invented.
_MOST_ROWS = 10
_MOST_ENTRIES = 30
_DIGITS_THAT_IDENTIFY = 5

_NUMBER = re.compile(r"-?\d{1,30}(\.\d{1,30})?([eE][-+]?\d{1,2})?")
_KEY_UNITS: dict[Unit, set[str]] = {
    "percent": {"pct", "percent"},
    "bps": {"bps"},
    "usd": {"usd", "price", "open", "high", "low", "close", "bid", "ask", "cash"},
    "times": {"ratio"},
}
_PARTS_OF_ONE: dict[Unit | None, int] = {None: 1, "percent": 100, "bps": 10_000}


@dataclass(frozen=True)
class Faithfulness:
    found: list[str]
    not_found: list[str]

    @property
    def share(self) -> float:
        """Nothing is earned by stating no number."""
        return len(self.found) / (len(self.found) + len(self.not_found)) if self.found else 0


@dataclass(frozen=True)
class _SourceValue:
    value: Decimal
    unit: Unit | None
    in_bulk: bool  # one of so many values that only a precise match counts


def faithfulness(rationale: str, sources: list[Any]) -> Faithfulness:
    """`sources` are plain JSON. A number counts once, however often it is repeated."""
    values = {known for source in sources for known in _values_in(source, None, in_bulk=False)}
    distinct: dict[tuple[Decimal, Unit | None, bool], WrittenNumber] = {}
    for stated in numbers_in(rationale):
        distinct.setdefault((stated.value, stated.unit, stated.is_signed), stated)
    result = Faithfulness([], [])
    for stated in distinct.values():
        is_found = any(_matches(stated, known) for known in values)
        (result.found if is_found else result.not_found).append(stated.written)
    return result


def _matches(stated: WrittenNumber, known: _SourceValue) -> bool:
    is_precise = stated.digits >= _DIGITS_THAT_IDENTIFY
    for value, is_same_unit in _in_unit(known, stated.unit):
        gap = abs(value - stated.value if stated.is_signed else abs(value) - abs(stated.value))
        # One digit says too little: a "2" is not the 1.8 of something else.
        may_round = is_precise if known.in_bulk else stated.digits > 1 or is_same_unit
        if gap == 0 or (may_round and gap <= stated.step / 2):
            return True
    return False


def _in_unit(known: _SourceValue, unit: Unit | None) -> Iterator[tuple[Decimal, bool]]:
    """What a fact may come to in a unit, and whether it is known to be that kind of thing."""
    if unit == known.unit or None in (unit, known.unit):
        yield known.value, unit is not None and unit == known.unit
    source = None if known.unit == "times" else known.unit
    if unit != source and unit in _PARTS_OF_ONE and source in _PARTS_OF_ONE:
        fraction = known.value / _PARTS_OF_ONE[source]
        if abs(fraction) < 1 or (unit and source):
            yield fraction * _PARTS_OF_ONE[unit], unit is not None


def _values_in(value: Any, unit: Unit | None, *, in_bulk: bool) -> Iterator[_SourceValue]:
    if isinstance(value, dict):
        in_bulk = in_bulk or len(value) > _MOST_ENTRIES
        for key, item in value.items():
            yield from _values_in(item, _unit_of(key) or unit, in_bulk=in_bulk)
    elif isinstance(value, list):
        is_table = len(value) > _MOST_ROWS
        for item in value:
            yield from _values_in(item, unit, in_bulk=in_bulk or is_table)
        for item in _notable_values(value) if is_table and not in_bulk else []:
            yield from _values_in(item, unit, in_bulk=False)
    elif (number := _number(value)) is not None:
        yield _SourceValue(number, unit, in_bulk)
    elif isinstance(value, str):
        in_text = numbers_in(value)
        for stated in in_text:
            yield _SourceValue(stated.value, stated.unit, in_bulk or len(in_text) > _MOST_ENTRIES)


def _notable_values(rows: list[Any]) -> Iterator[Any]:
    """What a reader takes from a table: its ends, and each column's least and greatest."""
    yield from (rows[0], rows[-1])
    columns: dict[str, list[Decimal]] = {}
    for row in rows:
        cells = row if isinstance(row, list) else [row]
        for name, cell in row.items() if isinstance(row, dict) else enumerate(cells):
            if (number := _number(cell)) is not None:
                columns.setdefault(str(name), []).append(number)
    for name, numbers in columns.items():
        yield {name: [min(numbers), max(numbers)]}


def _number(value: Any) -> Decimal | None:
    is_scalar = isinstance(value, int | float | str | Decimal)
    return Decimal(str(value)) if is_scalar and _NUMBER.fullmatch(str(value)) else None


def _unit_of(key: str) -> Unit | None:
    words = set(key.lower().split("_"))
    return next((unit for unit, marks in _KEY_UNITS.items() if words & marks), None)
