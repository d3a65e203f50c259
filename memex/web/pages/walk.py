"""Where a reader stands on a trail."""

from typing import NamedTuple, Self

from memex.text.normalise import words
from memex.trails.book import ShownStep, Trail

# Two phrases of this length fit in a query.
_MARKED_CHARACTERS = 900


class Walk(NamedTuple):
    trail: Trail
    step: ShownStep
    before: ShownStep | None
    after: ShownStep | None

    @classmethod
    def at(cls, trail: Trail, number: int, id: str) -> Self | None:
        """The step on this document that is nearest to `number`: steps may have moved since."""
        steps = [step for step in trail.steps if step.id]
        here = [at for at, step in enumerate(steps) if step.id == id]
        if not here:
            return None
        at = min(here, key=lambda at: abs(steps[at].number - number))
        before, step, after = [None, *steps, None][at : at + 3]
        assert step
        return cls(trail, step, before, after)

    @property
    def query(self) -> str:
        """Marks the passage, both as the text has it and as it was quoted from a formatted page."""
        phrases = dict.fromkeys([self.step.phrase, " ".join(words(self.step.quote))])
        return " OR ".join(f'"{_start(phrase)}"' for phrase in phrases if phrase)


def _start(phrase: str) -> str:
    return f"{phrase} "[:_MARKED_CHARACTERS].rsplit(" ", 1)[0]
