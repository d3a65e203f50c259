"""Find the strongest chain of associations from one document to another."""

import itertools
import math
import time
from collections import Counter
from collections.abc import Callable

from msgspec import Struct

from memex.document import Document
from memex.trails.related import Association

# The first looks go by strength alone, so a short chain is the strongest there is. After them
# any chain will do, and the search heads for the other end while a person will still wait.
_SURE_LOOKS, _SECONDS = 20, 0.8
# How many associations a look takes in. Only the weak ones lead out of a subject.
_NEAR, _FAR = 30, 400
# Of two chains that are equally sure, the shorter is the better.
_HOP_COST = 0.15

# A document's strongest associations, up to a limit.
Neighbours = Callable[[str, int], list[Association]]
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
        self._times_met: Counter[str] = Counter()
        self._lure: dict[str, float] | None = None

    @property
    def reach(self) -> float:
        """Every document that is cheaper than this has been looked at."""
        return min(map(self.costs.__getitem__, self.open), default=math.inf)

    def head_for(self, lure: dict[str, float]) -> None:
        """Look far from now on, and first at what resembles the other end."""
        self._lure, self.open = lure, set(self.costs)

    def widen(self, neighbours: Neighbours) -> None:
        id = min(self.open, key=self._rank)
        self.open.remove(id)
        for each in neighbours(id, _NEAR if self._lure is None else _FAR):
            self._times_met[each.id] += 1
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

    def _rank(self, id: str) -> tuple[float, float, str]:
        if self._lure is None:
            return 0, self.costs[id], id
        # What has been met often lies amid known ground.
        met = self._times_met[id] or 1
        return -self._lure.get(id, 0) / met**2, met, id


def strongest_chain(
    start: Document, goal: Document, neighbours: Neighbours, resemblance: Resemblance
) -> list[Hop]:
    """Dijkstra's search from both ends. Empty if they do not meet in time."""
    forth, back = _Frontier(start), _Frontier(goal)
    deadline = time.monotonic() + _SECONDS
    for look in itertools.count():
        met = ((forth.costs[id] + back.costs[id], id) for id in forth.costs.keys() & back.costs)
        best, meeting = min(met, default=(math.inf, None))
        if look >= _SURE_LOOKS and (meeting or time.monotonic() > deadline):
            break
        if look == _SURE_LOOKS:
            forth.head_for(resemblance(goal))
            back.head_for(resemblance(start))
        sides = [side for side in (forth, back) if side.open]
        if not sides or sum(side.reach for side in sides) >= best:
            break
        sides[look % len(sides)].widen(neighbours)
    if meeting is None:
        return []
    first_half = [Hop(id, forth.names[id], why) for id, _, why in forth.way_back(meeting)]
    second_half = [Hop(id, back.names[id], why) for _, id, why in back.way_back(meeting)]
    return [Hop(start.id, start.file_name, []), *reversed(first_half), *second_half]
