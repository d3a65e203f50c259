"""Check and tidy what callers hand in."""

import os
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

from memex.errors import UsageError
from memex.ingest.arrival import displayable


def as_list(one_or_many: Any) -> list[Any]:
    return [one_or_many] if isinstance(one_or_many, str | os.PathLike) else list(one_or_many)


def clean_text(text: str) -> str:
    return unicodedata.normalize("NFC", displayable(text)).replace("\0", "")


def clean_tags(tags: Iterable[str]) -> list[str]:
    cleaned = [" ".join(clean_text(tag).split()).removeprefix("#") for tag in as_list(tags)]
    if not all(cleaned):
        raise UsageError("A tag cannot be empty.")
    return cleaned


def typed_tags(texts: Iterable[str]) -> list[str]:
    """Where a person types tags, commas separate them. A program's list is taken as it is."""
    return [tag for text in texts for tag in [*filter(str.strip, text.split(","))] or [""]]


def typed_unwanted_tags(texts: Sequence[str]) -> list[str]:
    """Each text also counts whole, since a tag that came from elsewhere may hold a comma."""
    return [*texts, *typed_tags(texts)]
