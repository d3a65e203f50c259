"""YAML in Flux."""

from collections.abc import Iterator
from typing import Annotated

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
from memex.flow.formats.yaml import to_yaml, yaml_values
from memex.flow.module import Kind, module
from memex.flow.record import LIST_MARKER, Fields, Record, gathered, in_order


@module("decode-yaml", Kind.STRING, Kind.RECORD)
def decode_yaml(
    strings: Iterator[str],
    context: Context,
    *,
    record_id: RecordId = "%d",
    record_count: RecordCount = 0,
    array_marker: ArrayMarker = LIST_MARKER,
    array_name: ArrayName = "%d",
) -> Iterator[Record]:
    """Make a record of each YAML document."""
    build = in_order if context.keep_order else gathered
    values = (value for string in strings for value in yaml_values(string, build))
    convert = marking(build, array_marker, array_name)
    marked = values if array_marker == LIST_MARKER else map(convert, values)
    return numbered(marked, record_id, record_count)


@module("encode-yaml", Kind.RECORD, Kind.STRING, keeps_order=True)
def encode_yaml(
    records: Iterator[Fields],
    context: Context,
    *,
    array_marker: ArrayMarker = LIST_MARKER,
    pretty_printing: Annotated[bool, "ignored"] = False,
) -> Iterator[str]:
    """Write each record as a YAML document, with every value in double quotes."""
    if array_marker != LIST_MARKER:
        records = map(unmarking(array_marker), records)
    return map(to_yaml, records)
