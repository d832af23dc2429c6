"""A split's ratio, and whether a change in a quantity or a price looks like one."""

from dataclasses import dataclass
from decimal import Decimal

from ordergate_contracts.values import Number, plain

_ONE = Decimal(1)
_WHOLE = (2, 3, 4, 5, 6, 7, 8, 10, 12, 15, 20, 25, 30, 35, 40, 50, 60, 75, 80, 100, 150, 200, 250)


@dataclass(frozen=True)
class Ratio:
    new: Number  # shares after the split, for each `old` before it
    old: Number

    def __str__(self) -> str:
        return f"{plain(self.new)}:{plain(self.old)}"

    @property
    def factor(self) -> Decimal:
        return self.new / self.old

    def inverse(self) -> "Ratio":
        return Ratio(self.old, self.new)

    def is_nearer_than_none(self, factor: Decimal) -> bool:
        """Whether a change by this factor is more like this split than like no split."""
        return distance(factor, self.factor) < distance(factor, _ONE)


_FORWARD = (Ratio(Decimal(3), Decimal(2)), *(Ratio(Decimal(new), _ONE) for new in _WHOLE))


def distance(one: Decimal, other: Decimal) -> Decimal:
    """How many times the larger of two positive figures is the smaller."""
    return max(one, other) / min(one, other)


def likely_split(factor: Decimal) -> Ratio | None:
    """The usual ratio that is close to `factor`: shares after over before, or prices the other way.

    A price also moves on the day. The larger the ratio, the less likely it is that the whole change
    is such a move, so the closeness asked for goes from 2.5% at 3:2 to 10% from 3:1 on.
    """
    if factor <= 0:
        return None
    size = distance(factor, _ONE)
    nearest = min(_FORWARD, key=lambda ratio: distance(ratio.factor, size))
    if distance(nearest.factor, size) - 1 > min((nearest.factor - 1) / 20, Decimal("0.1")):
        return None
    return nearest if factor > 1 else nearest.inverse()
