"""What the workers hand back for display."""

from collections.abc import Callable

from msgspec import Struct

from memex.extract.ocr.model import Word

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
