"""JSON-LD: one document, or one on each line."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import IO, Any
from urllib.parse import quote

import msgspec
import pyoxigraph
from msgspec import Raw
from pyoxigraph import BlankNode, DefaultGraph, Quad, RdfFormat

from memex.flow.loader import pieces
from memex.flow.loader.contexts import Contexts
from memex.flow.loader.jsonlines import JSON_ERRORS, data_lines, json_cause
from memex.flow.loader.pieces import Parsed, Piece, Reading, cause, line_ends, salvage, to_quads
from memex.flow.loader.shape import BARE_NAMES

_DOCUMENT_BYTES = 512 << 20
# JSON-LD drops the names that no context defines. This keeps them.
_FALLBACK = {"@vocab": BARE_NAMES}
_HAS_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:").match
_ESCAPED_LETTER = re.compile(rb"\\u00[4-7]")
_top_level = msgspec.json.Decoder(dict[str, Raw] | list[Raw]).decode
_nodes = msgspec.json.Decoder(list[Raw]).decode


def read(stream: IO[bytes], reading: Reading) -> Iterator[Parsed]:
    contexts = Contexts(reading.base, reading.fetch_contexts)
    for number, document in enumerate(_documents(stream)):
        try:
            yield from _statements(document, number, contexts, reading)
        except (*JSON_ERRORS, SyntaxError) as error:
            place = re.search(r"\(byte (\d+)\)", str(error))
            line = document.line + (line_ends(document.text[: int(place[1])]) if place else 0)
            reading.tally.fail(json_cause(error), document.text, line=line)


def _documents(stream: IO[bytes]) -> Iterator[Piece]:
    blocks = pieces.blocks(stream, _DOCUMENT_BYTES)
    start = list(islice(blocks, 1))
    first_lines = [line.text for line in islice(data_lines(start), 3)]
    # Within one document, whole objects on two lines running would have a comma between them.
    is_whole = [_is_json(text) for text in first_lines]
    if not first_lines or is_whole[0] or is_whole[1:] == [True, True]:
        yield from data_lines(chain(start, blocks))
        return
    text = bytearray()
    for block in chain(start, blocks):
        text += block.text
        pieces.refuse_past(_DOCUMENT_BYTES, len(text), "The JSON-LD document")
    # Not copied, for it may be large.
    yield Piece(1, text)  # type: ignore[arg-type]


def _is_json(text: bytes) -> bool:
    with suppress(*JSON_ERRORS):
        _top_level(text)
        return True
    return False


def _statements(
    document: Piece, number: int, contexts: Contexts, reading: Reading
) -> Iterator[Parsed]:
    top = _top_level(document.text)
    nodes, around = (top, {}) if isinstance(top, list) else _split(top)
    context = contexts.inlined(msgspec.json.decode(around.pop("@context", b"[]")))
    if not any(isinstance(each, dict) and "@vocab" in each for each in context):
        context.insert(0, _FALLBACK)

    def whole(some: Sequence[Piece]) -> bytes:
        graph = {"@graph": [Raw(node.text) for node in some]} if nodes else {}
        return msgspec.json.encode({"@context": context, **around, **graph})

    def parse(some: Sequence[Piece]) -> Parsed:
        text = whole(some)
        if text.count(b'"@context"') > 1 or _ESCAPED_LETTER.search(text):
            text = msgspec.json.encode(contexts.inlined_within(msgspec.json.decode(text)))
        return Parsed(_checked_quads(text, reading.base), text, number)

    def reject(node: Piece, error: SyntaxError) -> None:
        text = msgspec.json.format(whole([node]), indent=-1)
        reading.tally.fail(cause(error), text, line=node.line)

    for batch in pieces.batches(_located(nodes, document)) if nodes else [[document]]:
        yield from salvage(batch, parse, reject)


def _split(top: dict[str, Raw]) -> tuple[list[Raw], dict[str, Any]]:
    """The nodes of a document that is only a graph, and what stands around them."""
    if "@graph" in top and top.keys() <= {"@context", "@id", "@graph"}:
        with suppress(msgspec.ValidationError):
            nodes = _nodes(top["@graph"])
            return nodes, {name: value for name, value in top.items() if name != "@graph"}
    return [], top


def _located(nodes: list[Raw], document: Piece) -> Iterator[Piece]:
    line, start = document.line, 0
    for text in map(bytes, nodes):
        found = document.text.find(text, start)
        line += line_ends(document.text[start:found])
        yield Piece(line, text)
        line, start = line + line_ends(text), found + len(text)


def _checked_quads(text: bytes, base: str) -> bytes:
    """A strict JSON-LD parser skips a bad IRI in silence; as N-Quads it is an error."""
    quads = to_quads(text, RdfFormat.JSON_LD, base, lenient=True)
    with suppress(SyntaxError):
        return to_quads(quads, RdfFormat.N_QUADS)
    respelt = map(_respelt, pyoxigraph.parse(text, RdfFormat.JSON_LD, base_iri=base, lenient=True))
    return to_quads("".join(respelt).encode(), RdfFormat.N_QUADS)


def _respelt(quad: Quad) -> str:
    """JSON-LD allows any text as a name or as a blank node's label. N-Quads do not."""
    predicate = quad.predicate.value
    if predicate.startswith(BARE_NAMES) or not _HAS_SCHEME(predicate):
        predicate = BARE_NAMES + quote(predicate.removeprefix(BARE_NAMES))
    subject, value, graph = (_term(each) for each in (quad.subject, quad.object, quad.graph_name))
    return f"{subject} <{predicate}> {value} {graph} .\n"


def _term(term: object) -> str:
    if isinstance(term, BlankNode) and not _is_label(term.value):
        return f"_:hex.{term.value.encode().hex()}"
    return "" if isinstance(term, DefaultGraph) else str(term)


def _is_label(text: str) -> bool:
    with suppress(ValueError):
        # Oxigraph takes a colon here, but not in N-Quads.
        return ":" not in BlankNode(text).value
    return False
