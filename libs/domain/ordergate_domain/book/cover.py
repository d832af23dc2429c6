"""What written options oblige, once the shares and bought options that are held have covered them.

Each unit of cover serves one written unit, and is shared out so that the obligation is least. That
is a minimum-cost flow. A unit goes from its option along the bought strikes of one expiry to its
cover, so the network grows with the options and not with the pairs of them.
"""

from bisect import bisect_right
from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal, localcontext
from functools import lru_cache
from typing import NamedTuple

from ordergate_contracts.models import Model
from ordergate_contracts.symbols import Right
from ordergate_contracts.values import Number
from ordergate_domain.book.min_cost_flow import Network

_NOTHING = Decimal(0)
_END, _UNDERLYING = 0, 1  # the first nodes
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

    _network: Network
    # By expiry: the bought strikes in order, and their nodes.
    _chains: dict[date, tuple[list[Decimal], list[int]]]
    _held: dict[str, tuple[int, int]]  # each cover's node, and its edge to the end
    _written: dict[str, tuple[int, int]]  # each option's node, and its edge for having no cover
    total_usd: Decimal = _NOTHING

    def copy(self) -> "Cover":
        return replace(self, _network=self._network.copy(), _written=dict(self._written))

    def write(
        self, symbol: str, option: Option, uncovered_usd: Decimal, units: Decimal
    ) -> list[Step]:
        """What these units add to the obligation, cheapest first."""
        if not units:
            return []
        if symbol not in self._written:
            self._written[symbol] = self._connect(option, uncovered_usd)
        return self._send(self._written[symbol][0], _END, units)

    def buy_back(self, symbol: str, units: Decimal) -> None:
        self._send(_END, self._written[symbol][0], units)

    def sell(self, symbol: str, units: Decimal) -> list[Step]:
        """What losing these units adds to the obligation. The steps end where the cover does."""
        if symbol not in self._held:
            return []
        (node, edge), room = self._held[symbol], self._network.room
        free = min(units, room[edge])
        used = min(units - free, room[edge + 1])
        room[edge] -= free
        room[edge + 1] -= used
        return [Step(free, _NOTHING)] * bool(free) + self._send(node, _END, used)

    def obligations_usd(self) -> dict[str, Decimal]:
        """By written option."""
        rest = self._network.copy()
        with localcontext(prec=EXACT_DIGITS):
            return {s: rest.take_flow(node, _END) for s, (node, _) in self._written.items()}

    def uncovered_units(self) -> dict[str, Decimal]:
        """By written option."""
        return {s: self._network.room[edge + 1] for s, (_, edge) in self._written.items()}

    def _connect(self, option: Option, uncovered_usd: Decimal) -> tuple[int, int]:
        """To the underlying, and to the nearest strikes of each expiry that is no earlier."""
        network, strike = self._network, _ranked_strike(option)
        node = network.add_node()
        network.add_edge(node, _UNDERLYING, _NOTHING)
        for expiry, (strikes, nodes) in self._chains.items():
            if expiry >= option.expiry:
                above = bisect_right(strikes, strike)
                for place in range(max(above - 1, 0), min(above + 1, len(strikes))):
                    network.add_edge(node, nodes[place], max(strikes[place] - strike, _NOTHING))
        return node, network.add_edge(node, _END, uncovered_usd, loses_ties=True)

    def _send(self, start: int, end: int, units: Decimal) -> list[Step]:
        if not units:
            return []
        uncovered = {edge for _, edge in self._written.values()}
        with localcontext(prec=EXACT_DIGITS):
            paths = self._network.send(start, end, units)
            steps = [Step(sent, usd, edge in uncovered) for sent, usd, edge in paths]
            self.total_usd += sum(step.quantity * step.unit_usd for step in steps)
        return steps


@lru_cache(maxsize=256)
def shared_out(
    held: tuple[tuple[str, Option | None, Decimal], ...],
    written: tuple[tuple[str, Option, Decimal, Decimal], ...],
) -> Cover:
    """Of each holding's units, and the arguments of each `write`. Copy it before you change it."""
    network = Network()
    for _ in (_END, _UNDERLYING):
        network.add_node()
    bought = {(each.expiry, _ranked_strike(each)) for _, each, _ in held if each}
    node_of = {key: network.add_node() for key in sorted(bought)}
    chains: dict[date, tuple[list[Decimal], list[int]]] = {}
    for (expiry, strike), node in node_of.items():
        strikes, nodes = chains.setdefault(expiry, ([], []))
        if strikes:
            network.add_edge(nodes[-1], node, strike - strikes[-1])
            network.add_edge(node, nodes[-1], _NOTHING)
        strikes.append(strike)
        nodes.append(node)
    covers = {}
    for symbol, option, units in held:
        node = node_of[option.expiry, _ranked_strike(option)] if option else _UNDERLYING
        covers[symbol] = node, network.add_edge(node, _END, _NOTHING, units)
    cover = Cover(network, chains, covers, {})
    for each in written:
        cover.write(*each)
    return cover


def _ranked_strike(option: Option) -> Decimal:
    """A written unit can still lose as much as its cover's is higher than its own."""
    return option.strike_usd if option.right == "call" else -option.strike_usd
