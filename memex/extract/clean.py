"""Make an extraction safe to store and to send to every follower."""

import math
import unicodedata
from collections.abc import Iterator
from typing import Any

from memex.config.settings import Limits
from memex.extract.model import Extraction

_MAX_VALUE_CHARACTERS = 10_000
_MAX_VALUES = 1000
_PIECE_CHARACTERS = 1 << 20
_CONTROLS = bytes([*range(9), 11, 12, *range(14, 32), 127])
_CONTROLS_TO_SPACES = bytes.maketrans(_CONTROLS, b" " * len(_CONTROLS))


def clean_text(text: str) -> str:
    """Composed Unicode with Unix line ends, and without controls or lone surrogates."""
    try:
        encoded = text.encode()
    except UnicodeEncodeError:
        # The round trip joins the halves that make a pair.
        encoded = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").encode()
    if b"\r" in encoded:
        encoded = encoded.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    text = encoded.translate(_CONTROLS_TO_SPACES).decode()
    if text.isascii():
        return text
    # Soft hyphens and byte order marks are invisible, yet would split words.
    return unicodedata.normalize("NFC", text.replace("\xad", "").replace("\ufeff", ""))


def clean_value(value: Any) -> Any:
    """The value as JSON can hold it, cut to a size that suits a field."""
    if isinstance(value, str) and value.isascii() and value.isprintable():
        return value[:_MAX_VALUE_CHARACTERS].strip()
    if isinstance(value, dict):
        return {clean_value(str(k)): clean_value(v) for k, v in list(value.items())[:_MAX_VALUES]}
    if isinstance(value, list | tuple):
        return [clean_value(item) for item in value[:_MAX_VALUES]]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or (isinstance(value, int) and abs(value) < 1 << 63):
        return value
    return clean_text(str(value)[:_MAX_VALUE_CHARACTERS]).strip()


def clean(extraction: Extraction, limits: Limits) -> None:
    pages, room, cut = [], limits.text_characters, None
    if len(extraction.pages) > limits.pages:
        cut = f"Only its first {limits.pages:,} pages were read (limits.pages)."
    for page in extraction.pages[: limits.pages]:
        pages.append("".join(map(clean_text, _pieces(page, min(room, len(page))))))
        room -= len(page)
        if room < 0:
            cut = too_much_text(limits)
            break
    extraction.pages = pages
    extraction.metadata = clean_value(extraction.metadata)
    extraction.fields = clean_value(extraction.fields)
    extraction.reason = clean_value(extraction.reason or cut)


def _pieces(text: str, length: int) -> Iterator[str]:
    """The start of a text in runs of whole lines, since cleaning copies its input several times."""
    start = 0
    while start < length:
        end = text.find("\n", start + _PIECE_CHARACTERS, length) + 1 or length
        yield text[start:end]
        start = end


def too_much_text(limits: Limits) -> str:
    return (
        f"Only its first {limits.text_characters:,} characters were read (limits.text_characters)."
    )
