"""Counts as bars that lead somewhere."""

from collections.abc import Mapping
from typing import NamedTuple

# Beyond this span, empty steps would crowd out the others.
_MOST_STEPS = 40


class Bar(NamedTuple):
    label: str
    documents: int
    href: str
    is_chosen: bool = False


def without_gaps(counts: Mapping[int, int]) -> dict[int, int]:
    """Counts in the order of their numbers, with the empty steps between them."""
    steps = sorted(counts)
    if steps and steps[-1] - steps[0] < _MOST_STEPS:
        steps = list(range(steps[0], steps[-1] + 1))
    return {step: counts.get(step, 0) for step in steps}
