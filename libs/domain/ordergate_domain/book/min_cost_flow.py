"""A minimum-cost flow, kept up by successive shortest paths as units come and go."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from heapq import heappop, heappush

_NOTHING, _UNLIMITED = Decimal(0), Decimal("Inf")
# The search adds whole numbers, which is quick and exact. Costs are told apart to this many places.
_PLACES = 30


@dataclass
class Network:
    """Nodes and edges are numbers. Edges come in pairs, and the odd one takes back the even one."""

    room: list[Decimal] = field(default_factory=list)  # by edge
    _costs: list[Decimal] = field(default_factory=list)
    # By node: each edge that leaves it, where that leads, and its cost as a whole number.
    _edges: list[tuple[tuple[int, int, int], ...]] = field(default_factory=list)
    # By node. With them no edge that has room costs less than nothing, so a search can stop early.
    _potentials: list[int] = field(default_factory=list)

    def copy(self) -> "Network":
        return Network(self.room[:], self._costs[:], self._edges[:], self._potentials[:])

    def add_node(self) -> int:
        self._edges.append(())
        self._potentials.append(0)
        return len(self._edges) - 1

    def add_edge(
        self,
        start: int,
        end: int,
        cost: Decimal,
        room: Decimal = _UNLIMITED,
        *,
        loses_ties: bool = False,
    ) -> int:
        """Once there is flow, only from a new node, and that must be the next to `send`."""
        edge, weight = len(self.room), 4 * int(cost.scaleb(_PLACES)) + loses_ties
        self.room += room, _NOTHING
        self._costs += cost, -cost
        self._edges[start] += ((edge, end, weight),)
        self._edges[end] += ((edge + 1, start, -weight),)
        return edge

    def send(self, start: int, end: int, units: Decimal) -> Iterator[tuple[Decimal, Decimal, int]]:
        """Cheapest first: how many units took each path, the cost of one, and the last edge."""
        room = self.room
        while units:
            path = self._shortest_path(start, end)
            sent = min(units, *(room[edge] for edge in path))
            for edge in path:
                room[edge] -= sent
                room[edge ^ 1] += sent
            units -= sent
            yield sent, sum((self._costs[edge] for edge in path), _NOTHING), path[0]

    def take_flow(self, start: int, end: int) -> Decimal:
        """Remove all that flows from `start`, and give its cost. Send nothing after that."""
        room, total = self.room, _NOTHING
        while True:
            node, path = start, []
            while node != end:
                used = (each for each in self._edges[node] if not each[0] % 2 and room[each[0] + 1])
                if not (first := next(used, None)):
                    return total
                edge, node, _ = first
                path.append(edge)
            units = min(room[edge + 1] for edge in path)
            for edge in path:
                room[edge + 1] -= units
            total += units * sum(self._costs[edge] for edge in path)

    def _shortest_path(self, start: int, end: int) -> list[int]:
        """Its edges, last first."""
        room, potentials = self.room, self._potentials
        reached, came_by, passed = {start: 0}, {}, {}
        # At one distance, the end comes first, and then the node that was reached first.
        queue, turn = [(0, 0, start)], 0
        while (node := heappop(queue)[-1]) != end:
            if node in passed:
                continue
            passed[node] = reached[node]
            base = reached[node] + potentials[node]
            for edge, to, weight in self._edges[node]:
                if room[edge] and to not in passed:
                    distance = base + weight - potentials[to]
                    if to not in reached or distance < reached[to]:
                        reached[to], came_by[to] = distance, (edge, node)
                        turn += 1
                        heappush(queue, (distance, 0 if to == end else turn, to))
        for each, distance in passed.items():
            potentials[each] += distance - reached[end]
        path = []
        while node != start:
            edge, node = came_by[node]
            path.append(edge)
        return path
