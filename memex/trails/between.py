"""Find the strongest chain of associations from one document to another."""

import heapq
import math
from collections.abc import Callable

from msgspec import Struct

from memex.document import Document
from memex.trails.related import Association

# Each look at a document's associations takes some milliseconds, and a person is waiting.
_LOOKS = 40
# Of two chains that are equally sure, the shorter is the better.
_HOP_COST = 0.15

Neighbours = Callable[[str], list[Association]]


class Hop(Struct):
    id: str
    file_name: str
    # Why it follows the one before; none for the first.
    reasons: list[str]


class _Frontier:
    """The cheapest known way from one end to each document reached."""

    def __init__(self, start: Document) -> None:
        self.costs, self.names = {start.id: 0.0}, {start.id: start.file_name}
        self.came_by: dict[str, tuple[str, list[str]]] = {}
        self.open = [(0.0, start.id)]

    def widen(self, neighbours: Neighbours) -> None:
        cost, id = heapq.heappop(self.open)
        for each in neighbours(id):
            further = cost + _HOP_COST - math.log(max(each.strength, 1e-3))
            if further < self.costs.get(each.id, math.inf):
                self.costs[each.id], self.came_by[each.id] = further, (id, each.reasons)
                self.names[each.id] = each.file_name
                heapq.heappush(self.open, (further, each.id))
        while self.open and self.open[0][0] > self.costs[self.open[0][1]]:
            heapq.heappop(self.open)

    def way_back(self, id: str) -> list[tuple[str, str, list[str]]]:
        """Each document from this one to the start, with the next and the reasons between them."""
        way = []
        while id in self.came_by:
            way.append((id, *self.came_by[id]))
            id = self.came_by[id][0]
        return way


def strongest_chain(start: Document, goal: Document, neighbours: Neighbours) -> list[Hop]:
    """Dijkstra's search from both ends. Empty if they do not meet within the looks allowed."""
    forth, back = _Frontier(start), _Frontier(goal)
    best, meeting = (0.0, start.id) if start.id == goal.id else (math.inf, None)
    for look in range(_LOOKS):
        sides = [side for side in (forth, back) if side.open]
        if not sides or sum(side.open[0][0] for side in sides) >= best:
            break
        sides[look % len(sides)].widen(neighbours)
        for id in sorted(forth.costs.keys() & back.costs.keys()):
            if (cost := forth.costs[id] + back.costs[id]) < best:
                best, meeting = cost, id
    if meeting is None:
        return []
    first_half = [Hop(id, forth.names[id], why) for id, _, why in forth.way_back(meeting)]
    second_half = [Hop(id, back.names[id], why) for _, id, why in back.way_back(meeting)]
    return [Hop(start.id, start.file_name, []), *reversed(first_half), *second_half]
