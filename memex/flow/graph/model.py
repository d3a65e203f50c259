"""What a graph is made of, as it was declared."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from msgspec import Struct

from memex.errors import Interrupted, MemexError, describe
from memex.flow.errors import FlowError, Place, ScriptError
from memex.flow.record import Fields


class Node(Struct, eq=False):
    id: str
    type: str
    attributes: dict[str, Any]
    # The file and line, for a graph that was loaded.
    place: Place | None = None


class Field(Struct, frozen=True):
    """One field that an edge lets through."""

    name: str
    rename: str = ""
    # Empty leaves the value as it is.
    type: str = ""
    trim: bool = False
    size: int | None = None
    # How a date is spelt, for `strptime`.
    format: str = ""
    # The decimal mark of a number.
    decimal: str = ""
    place: Place | None = None


class Metadata(Struct, frozen=True):
    name: str
    fields: Sequence[Field]
    place: Place | None = None


class Edge(Struct, eq=False):
    source: str
    target: str
    metadata: str = ""
    place: Place | None = None


class Break(Struct, frozen=True):
    node: str
    offset: int = 0
    rows: int = 10
    place: Place | None = None


class Count(Struct):
    received: int = 0
    sent: int = 0
    # What a writer has done, in words.
    outcome: str = ""


class Result(Struct):
    nodes: dict[str, Count]
    warnings: list[str]
    # The records at the break node, if there is one.
    preview: list[Fields] | None = None

    @property
    def lines(self) -> list[str]:
        """What each writer did or, if there is none, how many records each node sent."""
        if self.preview is not None:
            return ["The graph names a break node, so nothing was written."]
        written = [f"{id}: {each.outcome}" for id, each in self.nodes.items() if each.outcome]
        return written or [f"{id}: {each.sent:,} sent" for id, each in self.nodes.items()]


def refusal(place: Place | None, cause: str, remedy: str = "") -> ScriptError:
    return ScriptError(cause, remedy, place)


@contextmanager
def blaming(place: Place | None, subject: str, kind: type[FlowError] = FlowError) -> Iterator[None]:
    """Say where in the graph an error arose."""
    try:
        yield
    except (Interrupted, BrokenPipeError):
        raise
    except (MemexError, OSError, UnicodeError, RecursionError) as error:
        raise kind(
            f"{subject}: {describe(error)}" if subject else describe(error), "", place
        ) from error
