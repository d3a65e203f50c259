"""Small changes to records, and their literals as strings."""

from collections.abc import Iterator
from itertools import groupby
from typing import Annotated, Any

from memex.flow.commands.markers import numbering
from memex.flow.context import Context
from memex.flow.fix.java_regex import compile_java
from memex.flow.module import Kind, module
from memex.flow.record import (
    Fields,
    Pairs,
    Record,
    gathered,
    id_of,
    in_order,
    literals,
    marked,
    new_record,
    occurrences,
    text_of,
)


def _flat(value: Any, start: str, marker: str) -> Pairs:
    for name, member in marked(value):
        if isinstance(member, dict | list):
            yield from _flat(member, start + name + marker, marker)
        else:
            yield start + name, member


@module("flatten", Kind.RECORD, Kind.RECORD, keeps_order=True)
def flatten(
    records: Iterator[Fields], context: Context, *, entity_marker: str = "."
) -> Iterator[Record]:
    """Keep only the literals, named by their paths."""
    build = in_order if context.keep_order else gathered
    return (new_record(build(_flat(each, "", entity_marker)), id_of(each)) for each in records)


@module("encode-literals", Kind.RECORD, Kind.STRING, keeps_order=True)
def encode_literals(
    records: Iterator[Fields], context: Context, *, separator: str = "\t"
) -> Iterator[str]:
    """Give the name and value of each literal."""
    for record in records:
        for name, value in literals(record):
            text = "null" if value is None else text_of(value)
            yield name + separator + text if name else text


@module("literal-to-object", Kind.RECORD, Kind.STRING, keeps_order=True)
def literal_to_object(
    records: Iterator[Fields],
    context: Context,
    *,
    pattern: Annotated[str, "a regex for the whole name"] = "(?s).*",
) -> Iterator[str]:
    """Give the value of each literal."""
    fits = compile_java(pattern).fullmatch
    return (text_of(value) for each in records for name, value in literals(each) if fits(name))


@module("object-to-literal", Kind.OBJECT, Kind.RECORD)
def object_to_literal(
    items: Iterator[Any], context: Context, *, literal_name: str = "obj", record_id: str = ""
) -> Iterator[Record]:
    """Make a record with one field of each string."""
    name = numbering(record_id)
    return (new_record({literal_name: str(item)}, name(n)) for n, item in enumerate(items, 1))


@module("change-id", Kind.RECORD, Kind.RECORD, keeps_order=True)
def change_id(
    records: Iterator[Fields],
    context: Context,
    *,
    id_literal: Annotated[str, "its dotted path"] = "_id",
    keep_id_literal: bool = False,
    keep_records_without_id_literal: bool = True,
) -> Iterator[Record]:
    """Take each record's id from one of its literals."""
    build = in_order if context.keep_order else gathered

    def without_id(fields: Fields, start: str, found: list[str]) -> Pairs:
        for name, value in occurrences(fields):
            if isinstance(value, dict):
                value = build(without_id(value, f"{start}{name}.", found))
            elif start + name == id_literal and not isinstance(value, list):
                found.append(text_of(value))
                if not keep_id_literal:
                    continue
            yield name, value

    for record in records:
        found: list[str] = []
        fields = build(without_id(record, "", found))
        if found or keep_records_without_id_literal:
            yield new_record(fields, found[-1] if found else id_of(record))


@module("merge-same-ids", Kind.RECORD, Kind.RECORD, keeps_order=True)
def merge_same_ids(records: Iterator[Fields], context: Context) -> Iterator[Record]:
    """Join neighbouring records that have the same id."""
    build = in_order if context.keep_order else gathered
    for name, group in groupby(records, id_of):
        yield new_record(build(pair for record in group for pair in occurrences(record)), name)
