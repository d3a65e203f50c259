"""What every type of node is, and what a run lends to it."""

import threading
from collections.abc import Generator, Iterable
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import islice
from typing import Annotated, ClassVar

from msgspec import Meta, Struct

from memex.batched import batched
from memex.errors import Interrupted, UsageError
from memex.flow import context as flow
from memex.flow.graph import batch
from memex.flow.graph.batch import Batch
from memex.flow.record import Fields

Rows = Annotated[int, Meta(ge=0)]
Given = Annotated[str, Meta(min_length=1)]


@dataclass
class Context(flow.Context):
    """Its `variables` are the graph's properties."""

    # Closed when the run ends.
    resources: ExitStack = field(default_factory=ExitStack)
    aborted: threading.Event = field(default_factory=threading.Event)

    def stop_if_aborted(self) -> None:
        if self.aborted.is_set():
            raise Interrupted("The graph was aborted.")


class Component(Struct, kw_only=True, dict=True):
    """A type of node. Its fields are its attributes; one instance serves one run.

    Records are shared between the branches of a graph, so none may be changed in place.
    """

    # The attribute that the text inside a `Node` element gives.
    text_attribute: ClassVar[str] = ""

    skiprows: Rows = 0
    maxrows: Rows | None = None

    def prepare(self, context: Context) -> None:
        """Refuse wrong attributes. Nothing is fetched or written yet."""

    def take(self, records: Batch, context: Context) -> Batch:
        """What to send on at once for these records."""
        return records

    def rest(self, context: Context) -> Iterable[Fields]:
        """What to send on once all input has come."""
        return ()

    def rest_in_batches(self, context: Context, wanted: int | None) -> Generator[Batch, None, None]:
        """The same. No more than `wanted` will be used, so a fault after those does not count."""
        records = iter(self.rest(context))
        try:
            yield from batched(islice(records, wanted), batch.SIZE)
        finally:
            if isinstance(records, Generator):
                records.close()


class Reader(Component, kw_only=True):
    """Has no input, and so sends all from `rest`."""


class Writer(Component, kw_only=True):
    """Has no output, and shows nothing to the world until the whole graph has run."""

    def write(self, batches: Iterable[Batch], fields: list[str], context: Context) -> str:
        """Write all, and say what was done. Files replace the old ones as the run ends."""
        raise NotImplementedError


def listed(text: str) -> list[str]:
    return [item.strip() for item in text.replace(";", ",").split(",") if item.strip()]


def delimiter_of(text: str) -> str:
    delimiter = "\t" if text.lower() in (r"\t", "tab") else text
    if len(delimiter) != 1 or delimiter in '"\r\n':
        raise UsageError(f"`delimiter` must be one character and no quote, not {text!r}.")
    return delimiter


def newline_of(text: str) -> str:
    newline = text.replace(r"\r", "\r").replace(r"\n", "\n")
    if newline not in ("\n", "\r\n", "\r"):
        raise UsageError(rf"`newline` must be \n, \r\n or \r, not {text!r}.")
    return newline


def require_memex(context: Context) -> None:
    if not context.open_memex:
        raise UsageError("This graph has no memex.", "Make it with `Memex().graph()`.")
