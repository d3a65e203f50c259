"""Gather all that the input says about each subject, wherever it stands."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, groupby
from operator import itemgetter
from typing import IO, NamedTuple

from pyoxigraph import RdfFormat

from memex.flow.loader import jsonld, jsonlines, ntriples, rdfxml, turtle
from memex.flow.loader.blank_nodes import BlankNodes
from memex.flow.loader.pieces import Parsed, Reading, refuse_past
from memex.flow.sorting import sort_items

SUBJECT_BYTES = 64 << 20
HELD_BYTES = 100 << 20
# What Python needs to hold a key and a text.
_ITEM_BYTES = 150
_RDF_READERS: dict[str, Callable[[IO[bytes], Reading], Iterator[Parsed]]] = {
    "ntriples": partial(ntriples.read, format=RdfFormat.N_TRIPLES),
    "nquads": partial(ntriples.read, format=RdfFormat.N_QUADS),
    "turtle": partial(turtle.read, format=RdfFormat.TURTLE),
    "trig": partial(turtle.read, format=RdfFormat.TRIG),
    "rdfxml": rdfxml.read,
    "jsonld": jsonld.read,
}
# Neighbouring lines about one subject are moved as one.
_RUN = re.compile(rb"(([^ ]++) .*+\n(?>\2 .*+\n)*+)")
_key = itemgetter(0)


class Subject(NamedTuple):
    key: str
    text: bytes
    """Its lines: canonical N-Quads, or JSON."""


def read_subjects(stream: IO[bytes], format: str, reading: Reading) -> Iterator[Subject]:
    """In the order of their keys. The first comes when the whole input has been read."""
    blank_nodes = BlankNodes()
    settled = blank_nodes.settled
    if is_json := format == "jsonl":
        parts = jsonlines.read(stream, reading)
    else:
        parts = _runs(_RDF_READERS[format](stream, reading), blank_nodes, reading)

    def name(key: bytes) -> str:
        return (key if is_json else settled(key).strip(b"<>")).decode()

    items = sort_items(_collected(parts, reading), _key, size=_size)
    for key, group in groupby(items, _key):
        text = b""
        for _, some in group:
            text += some
            if len(text) > SUBJECT_BYTES:
                reason = f"Its statements are longer than {SUBJECT_BYTES >> 20} MB."
                rest = chain([text], (each for _, each in group))
                reading.tally.fail(reason, map(settled, rest), key=name(key))
                break
        else:
            yield Subject(name(key), settled(text))


def _runs(
    statements: Iterable[Parsed], blank_nodes: BlankNodes, reading: Reading
) -> Iterator[list[tuple[bytes, bytes]]]:
    size = 0
    for parsed in statements:
        size += len(parsed.quads)
        refuse_past(reading.most_bytes or size, size, "Spelt out in full, the input")
        reading.tally.report.statements += parsed.quads.count(b"\n")
        yield _RUN.findall(blank_nodes.marked(parsed))


def _collected(
    parts: Iterable[list[tuple[bytes, bytes]]], reading: Reading
) -> Iterator[tuple[bytes, bytes]]:
    """Keys with their lines. Joining those that fit in memory leaves far fewer to sort."""
    held: defaultdict[bytes, bytearray] = defaultdict(bytearray)
    size = 0
    for part in parts:
        for text, key in part:
            held[key] += text
            size += len(text)
        reading.tally.tick()
        if size + 2 * _ITEM_BYTES * len(held) > HELD_BYTES:
            yield from _emptied(held)
            size = 0
    yield from _emptied(held)


def _emptied(held: dict[bytes, bytearray]) -> Iterator[tuple[bytes, bytes]]:
    for key in list(held):
        yield key, bytes(held.pop(key))


def _size(item: tuple[bytes, bytes]) -> int:
    return len(item[0]) + len(item[1]) + _ITEM_BYTES
