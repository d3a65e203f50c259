"""N-Triples and N-Quads: a statement on each line."""

from collections.abc import Iterator, Sequence
from typing import IO

from pyoxigraph import RdfFormat

from memex.flow.loader.pieces import Parsed, Piece, Reading, blocks, cause, lines, salvage, to_quads


def read(stream: IO[bytes], reading: Reading, format: RdfFormat) -> Iterator[Parsed]:
    def parse(pieces: Sequence[Piece]) -> Parsed:
        return Parsed(to_quads(b"\n".join(piece.text for piece in pieces), format))

    def reject(line: Piece, error: SyntaxError) -> None:
        reading.tally.fail(cause(error), line.text, line=line.line)

    for block in blocks(stream):
        yield from salvage([block], parse, lambda bad, _: salvage(lines(bad), parse, reject))
