"""CSV in Flux."""

import io
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Annotated

from memex.flow.commands.markers import numbered
from memex.flow.context import Context
from memex.flow.formats import csv
from memex.flow.formats.table import HeaderRows, Totals, below_header
from memex.flow.module import Kind, module
from memex.flow.record import (
    Fields,
    Record,
    gathered,
    id_of,
    in_order,
    literals,
    text_of,
)


@module("decode-csv", Kind.STRING, Kind.RECORD)
def decode_csv(
    strings: Iterator[str],
    context: Context,
    separator: Annotated[str, "one character; if empty, a comma or what the header shows"] = "",
    *,
    has_header: Annotated[bool, "titles above it and empty rows are passed over"] = False,
    header_rows: Annotated[
        HeaderRows, "`auto` stops at what looks like a second row of the header"
    ] = "auto",
    totals: Annotated[Totals, "what to do at a row of totals below a header"] = "stop",
) -> Iterator[Record]:
    """Make a record of each row. Fields are named by the header, or else 0, 1, …"""
    csv.check_delimiter(separator or ",")
    # A quoted cell may span the strings of as-lines.
    lines = chain.from_iterable(map(_lines, strings))
    name = f"{context.place}: the input" if context.place else "the input"
    if has_header or header_rows != "auto":
        sheet = csv.sheet_pages(lines, name, separator)
        table = below_header(sheet, name, header_rows=header_rows, totals=totals, pad=False)
    else:
        pages = csv.pages(lines, name, separator or ",")
        table = csv.by_position(filter(None, page.rows) for page in pages)
    return numbered(csv.records_of(table, in_order if context.keep_order else gathered), "%d", 0)


def _lines(string: str) -> Iterable[str]:
    if "\n" not in string and "\r" not in string:
        return (string + "\n",)
    return io.StringIO(string if string.endswith("\n") else string + "\n", newline="")


@module("encode-csv", Kind.RECORD, Kind.STRING, keeps_order=True)
def encode_csv(
    records: Iterator[Fields],
    context: Context,
    separator: Annotated[str, "one character"] = ",",
    *,
    no_quotes: Annotated[bool, "quote only the cells that need it"] = False,
    include_header: Annotated[bool, "the names of the first record"] = False,
    include_record_id: bool = False,
    allow_formulas: Annotated[bool, "put no `'` before cells that start as formulas do"] = False,
) -> Iterator[str]:
    """Write the values of each record as a row, in their order and not by name."""
    csv.check_delimiter(separator)

    def row(cells: list[str]) -> str:
        cells = cells if allow_formulas else list(map(csv.defused, cells))
        return csv.csv_row(cells, separator, not no_quotes)

    def rows() -> Iterator[str]:
        header: list[str] | None = None
        for number, record in enumerate(records, 1):
            pairs = [("record id", id_of(record))] * include_record_id + list(literals(record))
            if include_header and number == 1:
                yield row(header := [name for name, _ in pairs])
            elif header is not None and header != [name for name, _ in pairs]:
                cause = f"Record {number} has other fields than the header, or another order"
                print(f"{context.place}: {cause}, so columns do not line up.", file=context.log)
                header = None
            yield row([text_of(value) for _, value in pairs])

    return rows()
