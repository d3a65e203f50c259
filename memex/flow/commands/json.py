"""JSON in Flux."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import Annotated, Any

from memex.flow.commands.markers import (
    ArrayMarker,
    ArrayName,
    RecordCount,
    RecordId,
    marking,
    numbered,
    unmarking,
)
from memex.flow.context import Context
from memex.flow.errors import FlowError
from memex.flow.formats.json import JsonError, json_values, narrowed, to_json
from memex.flow.formats.json_path import compile_path
from memex.flow.module import Kind, module
from memex.flow.record import LIST_MARKER, Fields, Record, gathered, in_order

TypeMarker = Annotated[str, "the end of such a value's name"]
_STRING_OR_COMMENT = re.compile(r'("(?>[^"\\]++|\\.)*+"?)|//[^\n]*|/\*.*?(?:\*/|\Z)', re.DOTALL)


@module("decode-json", Kind.STRING, Kind.RECORD, reads_ahead=True)
def decode_json(
    strings: Iterator[str],
    context: Context,
    *,
    record_path: Annotated[str, "a JSONPath to the records, such as `$.items[*]`"] = "",
    allow_comments: bool = False,
    record_id: RecordId = "%d",
    record_count: RecordCount = 0,
    array_marker: ArrayMarker = LIST_MARKER,
    array_name: ArrayName = "%d",
    boolean_marker: TypeMarker = "",
    number_marker: TypeMarker = "",
) -> Iterator[Record]:
    """Make a record of each JSON object."""
    build = in_order if context.keep_order else gathered
    select = compile_path(record_path) if record_path else None
    has_markers = bool(array_marker != LIST_MARKER or boolean_marker or number_marker)
    if allow_comments:
        strings = (_STRING_OR_COMMENT.sub(_without_comment, string) for string in strings)

    def parsed(texts: Iterator[str]) -> Iterator[Any]:
        for number, text in enumerate(texts, 1):
            try:
                yield from json_values(text, build)
            except JsonError as error:
                raise _in_context(error, text, number) from None

    def decoded() -> Iterator[Any]:
        if not (select or has_markers) and (is_wanted := context.asked.is_wanted):
            # Narrowing is half of the work, and its strings are quick to hand over.
            yield from parsed(context.ahead(map(partial(narrowed, is_wanted), strings)))
        else:
            yield from context.ahead(parsed(strings))

    values: Iterator[Any] = decoded()
    if select:
        values = chain.from_iterable(map(select, values))
    if has_markers:
        values = map(
            marking(build, array_marker, array_name, boolean_marker, number_marker), values
        )
    return numbered(values, record_id, record_count)


def _without_comment(found: re.Match[str]) -> str:
    return found[1] or " " + "\n" * found[0].count("\n")


def _in_context(error: JsonError, string: str, number: int) -> FlowError:
    """A string without line ends is most likely a line of the input."""
    is_line = "\n" not in string
    where = f"Line {number if is_line else error.line} of the input"
    is_opening = is_line and string.rstrip().endswith(("{", "[", ","))
    remedy = "For JSON that spans lines, use as-records in place of as-lines." if is_opening else ""
    return FlowError(f"{where}, column {error.column or 1}: {error.cause}", remedy)


@module("encode-json", Kind.RECORD, Kind.STRING, keeps_order=True)
def encode_json(
    records: Iterator[Fields],
    context: Context,
    *,
    pretty_printing: bool = False,
    array_marker: ArrayMarker = LIST_MARKER,
    boolean_marker: TypeMarker = "",
    number_marker: TypeMarker = "",
) -> Iterator[str]:
    """Write each record as JSON. Values are strings unless a marker says otherwise."""
    has_markers = bool(array_marker != LIST_MARKER or boolean_marker or number_marker)
    if has_markers:
        records = map(unmarking(array_marker, boolean_marker, number_marker), records)
    return (to_json(record, pretty_printing, has_markers) for record in records)
