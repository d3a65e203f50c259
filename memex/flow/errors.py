"""Errors of workflows, which say where they happened."""

from collections.abc import Iterable
from typing import NamedTuple
from urllib.parse import urlsplit

from memex.errors import MemexError, nearest


class Place(NamedTuple):
    """Lines and columns count from 1; 0 is not known."""

    file: str
    line: int = 0
    column: int = 0

    def __str__(self) -> str:
        return ":".join(str(part) for part in self if part)


class FlowError(MemexError):
    """A run failed. An error without a place gets that of the command that raised it."""

    def __init__(self, cause: str, remedy: str = "", place: Place | None = None) -> None:
        super().__init__(cause, remedy)
        self.place = place

    def __str__(self) -> str:
        return f"{self.place}: {super().__str__()}" if self.place else super().__str__()


class ScriptError(FlowError):
    """The workflow itself is wrong, so nothing has run."""

    exit_code = 2


def suggestion(name: str, known: Iterable[str]) -> str:
    """The remedy for a misspelt name."""
    names = list(known)
    # Comparing takes quadratic time.
    return f"Did you mean {nearest(name[:100], names)}?" if names else ""


def shown(url: str) -> str:
    """An address for messages. All but its host may hold secrets."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return "the address"
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}" if parts.netloc else "the address"
