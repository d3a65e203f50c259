"""Formeta in Flux."""

import re
from collections.abc import Iterator

from memex.flow.context import Context
from memex.flow.formats.formeta import Style, formeta_groups, to_formeta
from memex.flow.module import Kind, module
from memex.flow.record import Fields, Record, gathered, id_of, in_order, new_record
from memex.flow.source import Source

_SIGNS = re.compile(r"\\.|['{}]", re.DOTALL)


@module("as-formeta-records", Kind.READER, Kind.STRING)
def as_formeta_records(sources: Iterator[Source], context: Context) -> Iterator[str]:
    """Cut after each top-level group."""
    for source in sources:
        parts: list[str] = []
        depth, is_quoted = 0, False
        with source.reading():
            for line in source.text():
                start = 0
                for sign in _SIGNS.finditer(line):
                    is_quoted ^= sign[0] == "'"
                    if is_quoted or sign[0] not in "{}":
                        continue
                    depth += 1 if sign[0] == "{" else -1
                    if depth == 0:
                        yield "".join([*parts, line[start : sign.end()]])
                        parts, start = [], sign.end()
                parts.append(line[start:])
        if rest := "".join(parts):
            yield rest


@module("decode-formeta", Kind.STRING, Kind.RECORD)
def decode_formeta(strings: Iterator[str], context: Context) -> Iterator[Record]:
    """Make a record of each top-level group, whose name is the id."""
    for string in strings:
        for name, fields in formeta_groups(string, in_order if context.keep_order else gathered):
            yield new_record(fields, name)


@module("encode-formeta", Kind.RECORD, Kind.STRING, keeps_order=True)
def encode_formeta(
    records: Iterator[Fields], context: Context, *, style: Style = "concise"
) -> Iterator[str]:
    """Write each record as Formeta."""
    return (to_formeta(id_of(record), record, style) for record in records)
