"""Find the strongest chain of associations from one document to another."""

import itertools
import math
import time
from collections.abc import Callable

from msgspec import Struct

from memex.document import Document
from memex.trails.related import Association

# The first looks go by strength alone, so a short chain is the strongest there is. After them
# any chain will do, and the search heads for the other end while a person will still wait.
_SURE_LOOKS, _SECONDS = 20, 0.6
# Of two chains that are equally sure, the shorter is the better.
_HOP_COST = 0.15

Neighbours = Callable[[str], list[Association]]
# How much other documents resemble one, by id.
Resemblance = Callable[[Document], dict[str, float]]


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
        self.open = {start.id}
        self.lure: dict[str, float] = {}

    @property
    def reach(self) -> float:
        """Every document that is cheaper than this has been looked at."""
        return min(map(self.costs.__getitem__, self.open), default=math.inf)

    def widen(self, neighbours: Neighbours) -> None:
        id = min(self.open, key=lambda id: (-self.lure.get(id, 0), self.costs[id], id))
        self.open.remove(id)
        for each in neighbours(id):
            cost = self.costs[id] + _HOP_COST - math.log(max(each.strength, 1e-3))
            if cost < self.costs.get(each.id, math.inf):
                if each.id not in self.costs:
                    self.open.add(each.id)
                self.costs[each.id], self.came_by[each.id] = cost, (id, each.reasons)
                self.names[each.id] = each.file_name

    def way_back(self, id: str) -> list[tuple[str, str, list[str]]]:
        """Each document from this one to the start, with the next and the reasons between them."""
        way = []
        while id in self.came_by:
            way.append((id, *self.came_by[id]))
            id = self.came_by[id][0]
        return way


def strongest_chain(
    start: Document, goal: Document, neighbours: Neighbours, resemblance: Resemblance
) -> list[Hop]:
    """Dijkstra's search from both ends. Empty if they do not meet in time."""
    forth, back = _Frontier(start), _Frontier(goal)
    deadline = time.monotonic() + _SECONDS
    for look in itertools.count():
        met = ((forth.costs[id] + back.costs[id], id) for id in forth.costs.keys() & back.costs)
        best, meeting = min(met, default=(math.inf, None))
        sides = [side for side in (forth, back) if side.open]
        if not sides or sum(side.reach for side in sides) >= best:
            break
        if look >= _SURE_LOOKS and (meeting or time.monotonic() > deadline):
            break
        if look == _SURE_LOOKS:
            forth.lure, back.lure = resemblance(goal), resemblance(start)
        sides[look % len(sides)].widen(neighbours)
    if meeting is None:
        return []
    first_half = [Hop(id, forth.names[id], why) for id, _, why in forth.way_back(meeting)]
    second_half = [Hop(id, back.names[id], why) for _, id, why in back.way_back(meeting)]
    return [Hop(start.id, start.file_name, []), *reversed(first_half), *second_half]
