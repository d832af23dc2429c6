"""What written options oblige, once the shares and bought options that are held have covered them.

Each unit of cover serves one written unit, and is shared out so that the obligation is least. That
is a minimum-cost flow, kept up by successive shortest paths: each new unit takes the cheapest way.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from decimal import Decimal, localcontext
from functools import lru_cache
from heapq import heapify, heappop, heappush
from typing import NamedTuple

from ordergate_contracts.models import Model
from ordergate_contracts.symbols import Right
from ordergate_contracts.values import Number

_NOTHING = Decimal(0)
_NO_COVER = ""  # of which there is always enough
# Digits enough that no sum is rounded.
EXACT_DIGITS = 100


class Option(Model):
    underlying: str
    right: Right
    expiry: date
    delivers: Number  # units of the underlying, for one contract
    strike_usd: Number  # for one of those units
    has_expired: bool = False


class Step(NamedTuple):
    """A quantity, each unit of which counts the same."""

    quantity: Decimal
    unit_usd: Decimal
    is_uncovered: bool = False


@dataclass
class Cover:
    """The calls, or the puts, on one underlying. Quantities are in units of the underlying."""

    _bought: dict[str, Option | None]  # None: the underlying itself
    _free: dict[str, Decimal]
    # By written option: what a unit obliges with each cover that it can use.
    _costs: dict[str, dict[str, Decimal]]
    # By cover: how much of it each written option uses.
    _uses: dict[str, dict[str, Decimal]]
    # By cover that is used up: what one more unit of it would save. They let the search stop early.
    _potentials: dict[str, Decimal]

    def copy(self) -> "Cover":
        uses = {cover: dict(users) for cover, users in self._uses.items()}
        return Cover(
            self._bought, dict(self._free), dict(self._costs), uses, dict(self._potentials)
        )

    def write(
        self, symbol: str, option: Option, uncovered_usd: Decimal, units: Decimal
    ) -> list[Step]:
        """What these units add to the obligation, cheapest first."""
        if symbol not in self._costs:
            gaps = ((name, _gap_usd(option, each)) for name, each in self._bought.items())
            usable = {name: gap for name, gap in gaps if gap is not None and gap <= uncovered_usd}
            self._costs[symbol] = usable | {_NO_COVER: uncovered_usd}
        steps = []
        while units:
            cover, step = self._make_room(self._costs[symbol], units)
            self._use(cover, symbol, step.quantity)
            units -= step.quantity
            steps.append(step)
        return steps

    def sell(self, symbol: str, units: Decimal) -> list[Step]:
        """What losing these units adds to the obligation. The steps end where the cover does."""
        units = min(
            units, sum(self._uses.get(symbol, {}).values(), self._free.get(symbol, _NOTHING))
        )
        steps = []
        while units:
            _, step = self._make_room({symbol: _NOTHING}, units)
            units -= step.quantity
            steps.append(step)
        return steps

    def obligations_usd(self) -> Iterator[tuple[str, Decimal]]:
        """A written option comes once for each cover that it uses."""
        for cover, users in self._uses.items():
            for symbol, units in users.items():
                yield symbol, units * self._costs[symbol][cover]

    def _make_room(self, wanted: dict[str, Decimal], most: Decimal) -> tuple[str, Step]:
        """Take some of one of the wanted covers, moving others' options elsewhere if that pays."""
        with localcontext(prec=EXACT_DIGITS):
            end, unit_usd, came_from = self._cheapest(wanted)
        moves, cover = [], end
        while cover in came_from:
            source, symbol = came_from[cover]
            moves.append((symbol, source, cover))
            cover = source
        units = min(most, self._free.get(end, most), *(self._uses[c][s] for s, c, _ in moves))
        for symbol, source, target in moves:
            self._use(source, symbol, -units)
            self._use(target, symbol, units)
        if end != _NO_COVER:
            self._free[end] -= units
        return cover, Step(units, unit_usd, end == _NO_COVER)

    def _cheapest(
        self, wanted: dict[str, Decimal]
    ) -> tuple[str, Decimal, dict[str, tuple[str, str]]]:
        """The cover with room that is cheapest to reach, its cost, and the moves on the way."""
        potential = self._potentials.get
        reached = {cover: usd + potential(cover, 0) for cover, usd in wanted.items()}
        queue = [self._turn(cover, usd) for cover, usd in reached.items()]
        heapify(queue)
        came_from: dict[str, tuple[str, str]] = {}
        passed: dict[str, Decimal] = {}
        tried: set[str] = set()
        while not self._has_room(nearest := heappop(queue)[-1]):
            if nearest in passed:
                continue
            passed[nearest] = reached[nearest]
            for symbol in [each for each in self._uses[nearest] if each not in tried]:
                tried.add(symbol)
                costs = self._costs[symbol]
                base_usd = reached[nearest] - potential(nearest, 0) - costs[nearest]
                for cover, cost_usd in costs.items():
                    usd = base_usd + cost_usd + potential(cover, 0)
                    if cover not in reached or (usd < reached[cover] and cover not in passed):
                        reached[cover], came_from[cover] = usd, (nearest, symbol)
                        heappush(queue, self._turn(cover, usd))
        for cover, usd in passed.items():
            self._potentials[cover] = potential(cover, 0) + reached[nearest] - usd
        return nearest, reached[nearest], came_from

    def _turn(self, cover: str, usd: Decimal) -> tuple[Decimal, bool, bool, str]:
        """At one cost, cover with room comes first, and no cover last."""
        return usd, cover == _NO_COVER, not self._has_room(cover), cover

    def _has_room(self, cover: str) -> bool:
        return cover == _NO_COVER or bool(self._free[cover])

    def _use(self, cover: str, symbol: str, units: Decimal) -> None:
        users = self._uses[cover]
        if total := users.pop(symbol, _NOTHING) + units:
            users[symbol] = total


@lru_cache(maxsize=256)
def shared_out(
    held: tuple[tuple[str, Option | None, Decimal], ...],
    written: tuple[tuple[str, Option, Decimal, Decimal], ...],
) -> Cover:
    """Of each holding's units, and the arguments of each `write`. Copy it before you change it."""
    free = {symbol: units for symbol, _, units in held}
    uses: dict[str, dict[str, Decimal]] = {symbol: {} for symbol in (*free, _NO_COVER)}
    cover = Cover({symbol: option for symbol, option, _ in held}, free, {}, uses, {})
    with localcontext(prec=EXACT_DIGITS):
        for each in written:
            cover.write(*each)
    return cover


def _gap_usd(written: Option, bought: Option | None) -> Decimal | None:
    """What a unit can still lose with this cover. None if it is no cover."""
    if bought is None:
        return _NOTHING
    if bought.expiry < written.expiry:
        return None
    gap = bought.strike_usd - written.strike_usd
    return max(gap if written.right == "call" else -gap, _NOTHING)
