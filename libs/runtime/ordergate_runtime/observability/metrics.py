"""A metric as it stands at one scrape."""

from collections.abc import Mapping
from decimal import Decimal
from typing import Literal, NamedTuple

Values = Mapping[tuple[str, ...], float | Decimal]


class Metric(NamedTuple):
    name: str
    meaning: str
    labels: tuple[str, ...]
    # By the labels' values. A histogram's keys end in a bucket's bound, or in "sum".
    values: Values
    kind: Literal["gauge", "counter", "histogram"] = "gauge"


def gauge(name: str, meaning: str, value: float | Decimal) -> Metric:
    return Metric(name, meaning, (), {(): value})
