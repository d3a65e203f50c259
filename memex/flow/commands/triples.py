"""Records as triples, to count and sort."""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import groupby
from operator import attrgetter
from typing import Annotated, Any, Literal

from memex.flow.context import Context
from memex.flow.errors import FlowError
from memex.flow.fix.java_text import utf16
from memex.flow.formats.formeta import formeta_groups, to_formeta
from memex.flow.module import Kind, module
from memex.flow.record import (
    LIST_MARKER,
    Fields,
    Record,
    gathered,
    id_of,
    in_order,
    marked,
    new_record,
    text_of,
)
from memex.flow.sorting import sort_items
from memex.flow.triple import Triple

Part = Literal["subject", "predicate", "object", "all"]


@module("stream-to-triples", Kind.RECORD, Kind.TRIPLE, keeps_order=True)
def stream_to_triples(
    records: Iterator[Fields],
    context: Context,
    *,
    record_predicate: Annotated[str, "if set, a whole record is one triple"] = "",
    redirect: Annotated[bool, "the literal `_id` is the subject"] = False,
) -> Iterator[Triple]:
    """Give the id, name and value of each top-level field. An entity's value is Formeta."""
    for record in records:
        subject = text_of(record.pop("_id")) if redirect and "_id" in record else id_of(record)
        for name, value in [(record_predicate, record)] if record_predicate else marked(record):
            if isinstance(value, dict | list):
                yield Triple(subject, name, to_formeta("", value), is_entity=True)
            else:
                yield Triple(subject, name, text_of(value))


@module("collect-triples", Kind.TRIPLE, Kind.RECORD)
def collect_triples(triples: Iterator[Triple], context: Context) -> Iterator[Record]:
    """Make a record of each run of triples with one subject."""
    build = in_order if context.keep_order else gathered

    def field(triple: Triple) -> tuple[str, Any]:
        if not triple.is_entity:
            return triple.predicate, triple.object
        _, fields = next(formeta_groups(triple.object, build))
        if triple.predicate.endswith(LIST_MARKER):
            return triple.predicate.removesuffix(LIST_MARKER), list(fields.values())
        return triple.predicate, fields

    for subject, group in groupby(triples, attrgetter("subject")):
        yield new_record(build(map(field, group)), subject)


def _part(by: Part) -> Callable[[Triple], str]:
    return str if by == "all" else attrgetter(by)


@module("count-triples", Kind.TRIPLE, Kind.TRIPLE)
def count_triples(
    triples: Iterator[Triple],
    context: Context,
    *,
    count_by: Part = "subject",
    count_predicate: str = "count",
) -> Iterator[Triple]:
    """Give each distinct subject, predicate or object with its count, sorted."""
    counts = Counter(map(_part(count_by), triples))
    for key in sorted(counts, key=utf16):
        yield Triple(key, count_predicate, str(counts[key]))


@module("sort-triples", Kind.TRIPLE, Kind.TRIPLE)
def sort_triples(
    triples: Iterator[Triple],
    context: Context,
    *,
    by: Part = "subject",
    order: Literal["increasing", "decreasing"] = "increasing",
    numeric: bool = False,
) -> Iterator[Triple]:
    """Sort triples, on disk if they are many. Equal ones keep their order."""
    part = _part(by)

    def key(triple: Triple) -> object:
        if by == "all":
            return tuple(map(utf16, triple[:3]))
        try:
            return int(part(triple)) if numeric else utf16(part(triple))
        except ValueError:
            raise FlowError(f"{part(triple)[:50]!r} is not a whole number.") from None

    return sort_items(triples, key, reverse=order == "decreasing")
