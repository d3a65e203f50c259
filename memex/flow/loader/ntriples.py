"""N-Triples and N-Quads: a statement on each line."""

from collections.abc import Iterator, Sequence
from typing import IO

import re2
from pyoxigraph import RdfFormat

from memex.flow.loader.pieces import Parsed, Piece, Reading, blocks, cause, lines, salvage, to_quads

# Most dumps hold only lines that Oxigraph would give back unchanged. Seeing that is eight times as
# fast as parsing them. This needs to know only the usual ones.
_IRI_TEXT = r"(?:[\w!$&-/:;=?@~\x{A0}-\x{D7FF}]|%[[:xdigit:]]{2})*"
_IRI = rf"<(?:https?://[\w.-]+(?:/{_IRI_TEXT})?|urn:\w{_IRI_TEXT})(?:#{_IRI_TEXT})?>"
_NODE = rf"(?:{_IRI}|_:\w+)"
_TEXT = r"""(?:[ !#-\[\]-~\x{A0}-\x{D7FF}\x{E000}-\x{FFFD}\x{10000}-\x{10FFFF}]|\\["\\nrt])*"""
_MARK = r"@[a-z]{2,3}(?:-[a-z]{2})?|\^\^<http://www\.w3\.org/2001/XMLSchema#[a-rt-z]\w*>"
_TRIPLE = rf'{_NODE} {_IRI} (?:{_NODE}|"{_TEXT}"(?:{_MARK})?)'
_IS_CANONICAL = {
    RdfFormat.N_TRIPLES: re2.compile(rf"(?:{_TRIPLE} \.\n)*".encode()).fullmatch,
    RdfFormat.N_QUADS: re2.compile(rf"(?:{_TRIPLE}(?: {_NODE})? \.\n)*".encode()).fullmatch,
}


def read(stream: IO[bytes], reading: Reading, format: RdfFormat) -> Iterator[Parsed]:
    def parse(pieces: Sequence[Piece]) -> Parsed:
        return Parsed(to_quads(b"\n".join(piece.text for piece in pieces), format))

    def reject(line: Piece, error: SyntaxError) -> None:
        reading.tally.fail(cause(error), line.text, line=line.line)

    for block in blocks(stream):
        if _IS_CANONICAL[format](block.text):
            yield Parsed(block.text)
        else:
            yield from salvage([block], parse, lambda bad, _: salvage(lines(bad), parse, reject))
