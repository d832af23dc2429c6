"""What a load gives: a figure under it, beside the same figure without it, from one run."""

from typing import NotRequired, TypedDict


class Ratio(TypedDict):
    name: str
    unit: str
    loaded: float
    usual: float
    # The targets, if it has any.
    under: NotRequired[float]  # in `unit`
    most_times: NotRequired[float]  # the usual
