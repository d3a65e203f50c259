"""What the workers hand back for display."""

from collections.abc import Callable

from msgspec import Struct

from memex.errors import NotFoundError
from memex.extract.ocr.model import Word

_MOST_CHARACTERS = 1_000_000

Span = tuple[int, int]
# Gives the character ranges of a text that match a query, in order.
Find = Callable[[str], list[Span]]


class Layout(Struct):
    """A page's proportions and words. Each word ends with the space or line break after it."""

    width: int
    height: int
    words: list[Word]


class Formatted(Struct):
    """HTML that can run and load nothing, with a message's headers as plain text."""

    html: str
    headers: dict[str, str] = {}


def within_limit(text: str) -> str:
    if len(text) > _MOST_CHARACTERS:
        raise NotFoundError(f"It is too long to format: over {_MOST_CHARACTERS:,} characters.")
    return text
