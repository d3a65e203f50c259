"""What OCR works on and what it finds."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from msgspec import Struct

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Grey: TypeAlias = "NDArray[np.uint8]"


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def middle(self) -> float:
        return (self.top + self.bottom) / 2

    def grown(self, margin: float) -> "Box":
        return Box(self.left - margin, self.top - margin, self.right + margin, self.bottom + margin)

    def within(self, line: "Box") -> "Box":
        """A word's box cut to the height of its line, or given that height if it lies outside."""
        top, bottom = max(self.top, line.top), min(self.bottom, line.bottom)
        fits = bottom - top > 0.3 * line.height
        return self._replace(top=top if fits else line.top, bottom=bottom if fits else line.bottom)

    def mapped(self, source: "Box", target: "Box") -> "Box":
        """Where this box lies once `source` is moved and stretched onto `target`."""
        across, down = target.width / source.width, target.height / source.height
        left = target.left + (self.left - source.left) * across
        top = target.top + (self.top - source.top) * down
        return Box(left, top, left + self.width * across, top + self.height * down)


class Token(NamedTuple):
    """A word as Tesseract read it."""

    text: str
    # From 0 to 100.
    confidence: float
    box: Box
    starts_paragraph: bool = False


Line = list[Token]


def around(boxes: Iterable[Box]) -> Box:
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return Box(min(lefts), min(tops), max(rights), max(bottoms))


def bounds(tokens: Iterable[Token]) -> Box:
    return around(token.box for token in tokens)


def confidence(tokens: Iterable[Token]) -> float:
    """The mean, weighted by width, so that readings in two scripts compare; 0 for nothing."""
    weighted = [(token.confidence, token.box.width + 1) for token in tokens]
    total = sum(weight for _, weight in weighted)
    return sum(value * weight for value, weight in weighted) / total if weighted else 0


class Word(NamedTuple):
    """A word as it is stored, with its box in fractions of the upright page."""

    text: str
    left: float
    top: float
    right: float
    bottom: float


class Reading(Struct, kw_only=True):
    text: str = ""
    # The clockwise turn, in degrees, that sets the page upright: 0, 90, 180 or 270.
    turn: int = 0
    words: list[Word] = []
    # Why the page cannot be read until something is installed.
    missing: str | None = None
