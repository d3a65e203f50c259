"""CSV in Flux."""

import io
from collections.abc import Iterator
from itertools import chain
from typing import Annotated

from memex.flow.context import Context
from memex.flow.errors import FlowError
from memex.flow.formats.csv import csv_row, defused, filled_rows, named, rows
from memex.flow.module import Kind, module
from memex.flow.record import (
    Fields,
    Record,
    gathered,
    id_of,
    in_order,
    literals,
    new_record,
    text_of,
)

Separator = Annotated[str, "one character"]


@module("decode-csv", Kind.STRING, Kind.RECORD)
def decode_csv(
    strings: Iterator[str],
    context: Context,
    separator: Annotated[str, "one character; if empty, a comma or what the header shows"] = "",
    *,
    has_header: Annotated[bool, "titles above it and empty rows are passed over"] = False,
) -> Iterator[Record]:
    """Make a record of each row. Fields are named by the header, or else 0, 1, …"""
    # A quoted cell may span the strings of as-lines.
    lines = chain.from_iterable(map(_lines, strings))
    name = f"{context.place}: the input" if context.place else "the input"
    if has_header:
        build = in_order if context.keep_order else gathered
        table = named(filled_rows(lines, separator, True, name), name, build, pad=False)
    else:
        cells = (row for _, row in rows(lines, separator or ",", True, name))
        table = ({str(column): cell for column, cell in enumerate(row)} for row in cells)
    for number, fields in enumerate(table, 1):
        yield new_record(fields, str(number))


def _lines(string: str) -> Iterator[str]:
    return io.StringIO(string if string.endswith("\n") else string + "\n", newline="")


@module("encode-csv", Kind.RECORD, Kind.STRING, keeps_order=True)
def encode_csv(
    records: Iterator[Fields],
    context: Context,
    separator: Separator = ",",
    *,
    no_quotes: Annotated[bool, "quote only the cells that need it"] = False,
    include_header: Annotated[bool, "the names of the first record"] = False,
    include_record_id: bool = False,
    allow_formulas: Annotated[bool, "put no `'` before cells that start as formulas do"] = False,
) -> Iterator[str]:
    """Write the values of each record as a row, in their order and not by name."""
    if len(separator) != 1:
        raise FlowError(f"A separator is one character, not {separator!r}.")
    guard = str if allow_formulas else defused
    for number, record in enumerate(records):
        pairs = [("record id", id_of(record))] * include_record_id + list(literals(record))
        if include_header and not number:
            yield csv_row((guard(name) for name, _ in pairs), separator, not no_quotes)
        yield csv_row((guard(text_of(value)) for _, value in pairs), separator, not no_quotes)
