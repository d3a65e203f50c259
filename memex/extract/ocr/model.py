"""What OCR finds on a page."""

from typing import NamedTuple

from msgspec import Struct


class Word(NamedTuple):
    """A word and its box: in pixels while a page is read, then in fractions of the page."""

    text: str
    left: float
    top: float
    right: float
    bottom: float


class Reading(Struct, kw_only=True):
    text: str = ""
    # The clockwise quarter turns, in degrees, that set the page upright.
    turn: int = 0
    words: list[Word] = []
    # Why the page cannot be read until something is installed.
    missing: str | None = None
