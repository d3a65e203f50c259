"""Commands that pass everything on. The braces after a tee do the branching."""

from collections.abc import Iterator
from typing import Annotated, Any

from memex.flow.context import Context
from memex.flow.module import Kind, module


@module("stream-tee", Kind.RECORD, Kind.SAME, keeps_order=True)
def stream_tee(items: Iterator[Any], context: Context) -> Iterator[Any]:
    """Send each record to every branch: `stream-tee | { a | b } { c | d }`."""
    return items


@module("object-tee", Kind.ANY, Kind.SAME, keeps_order=True)
def object_tee(items: Iterator[Any], context: Context) -> Iterator[Any]:
    """Send each string, reader or triple to every branch."""
    return items


@module("xml-tee", Kind.XML, Kind.SAME)
def xml_tee(items: Iterator[Any], context: Context) -> Iterator[Any]:
    """Send each XML document to every branch."""
    return items


@module("pass-through", Kind.ANY, Kind.SAME, keeps_order=True)
def pass_through(items: Iterator[Any], context: Context) -> Iterator[Any]:
    """Change nothing."""
    return items


@module("wait-for-inputs", Kind.ANY, Kind.SAME, keeps_order=True)
def wait_for_inputs(
    items: Iterator[Any], context: Context, count: Annotated[int, "ignored"] = 1
) -> Iterator[Any]:
    """Change nothing: a wormhole's flow always waits for all that feed it."""
    return items
