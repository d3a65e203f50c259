"""Gather all that the input says about each subject, wherever it stands."""

import re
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
_RDF_READERS: dict[str, Callable[[IO[bytes], Reading], Iterator[Parsed]]] = {
    "ntriples": partial(ntriples.read, format=RdfFormat.N_TRIPLES),
    "nquads": partial(ntriples.read, format=RdfFormat.N_QUADS),
    "turtle": partial(turtle.read, format=RdfFormat.TURTLE),
    "trig": partial(turtle.read, format=RdfFormat.TRIG),
    "rdfxml": rdfxml.read,
    "jsonld": jsonld.read,
}
# Neighbouring lines about one subject are sorted as one item.
_RUN = re.compile(rb"(([^ ]++) .*+\n(?:\2 .*+\n)*+)")
_key = itemgetter(1)


class Subject(NamedTuple):
    key: str
    text: bytes
    """Its lines: canonical N-Quads, or JSON."""


def read_subjects(stream: IO[bytes], format: str, reading: Reading) -> Iterator[Subject]:
    """In the order of their keys. The first comes when the whole input has been read."""
    if format == "jsonl":
        for key, text in _gathered(jsonlines.read(stream, reading), reading):
            yield Subject(key.decode(), text)
        return
    blank_nodes = BlankNodes()
    size = 0

    def runs(parsed: Parsed) -> list[tuple[bytes, bytes]]:
        nonlocal size
        size += len(parsed.quads)
        refuse_past(reading.most_bytes or size, size, "Spelt out in full, the input")
        reading.tally.report.statements += parsed.quads.count(b"\n")
        return _RUN.findall(blank_nodes.marked(parsed))

    parts = map(runs, _RDF_READERS[format](stream, reading))
    for key, text in _gathered(parts, reading, blank_nodes.settled):
        yield Subject(key.strip(b"<>").decode(), text)


def _gathered(
    parts: Iterable[list[tuple[bytes, bytes]]],
    reading: Reading,
    settled: Callable[[bytes], bytes] = bytes,
) -> Iterator[tuple[bytes, bytes]]:
    def ticking(part: list[tuple[bytes, bytes]]) -> list[tuple[bytes, bytes]]:
        reading.tally.tick()
        return part

    items = chain.from_iterable(map(ticking, parts))
    for key, group in groupby(sort_items(items, _key, size=_size), _key):
        text = bytearray()
        for some, _ in group:
            text += some
            if len(text) > SUBJECT_BYTES:
                reason = f"Its statements are longer than {SUBJECT_BYTES >> 20} MB."
                rest = chain([bytes(text)], (each for each, _ in group))
                name = settled(key).strip(b"<>").decode()
                reading.tally.fail(reason, map(settled, rest), key=name)
                break
        else:
            yield settled(key), settled(bytes(text))


def _size(item: tuple[bytes, bytes]) -> int:
    # With what Python needs to hold them.
    return len(item[0]) + len(item[1]) + 150
