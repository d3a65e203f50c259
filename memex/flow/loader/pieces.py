"""Cut input into pieces that can be parsed apart, so that a bad one costs only itself."""

import codecs
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import IO, Any, NamedTuple

import pyoxigraph
from pyoxigraph import RdfFormat

from memex.flow.errors import FlowError
from memex.flow.loader.tally import Tally

NO_BASE = "file:///"
BLOCK_BYTES = 1 << 20
PIECE_BYTES = 64 << 20
# Oxigraph's stack overflows on triple terms nested thousands deep.
_TOO_DEEP = re.compile(rb"(?:\)>>(?>\s|#[^\r\n]*+)*+){64}")
_POSITION = re.compile(r"^Parser error (?:at|between) [^:]*: ")


@dataclass
class Reading:
    """What every reader needs beside the bytes."""

    tally: Tally
    base: str = NO_BASE
    key: str | None = None
    fetch_contexts: bool = False
    most_bytes: int | None = None
    """Of all statements together, spelt out in full."""


class Piece(NamedTuple):
    line: int
    text: bytes


class Parsed(NamedTuple):
    """Statements as canonical N-Quads."""

    quads: bytes
    source: bytes | None = None
    """What was parsed, if the format has blank nodes without labels."""
    document: int = 0
    """Labels hold only within one document."""


def to_quads(
    text: bytes, format: RdfFormat, base: str | None = None, lenient: bool = False
) -> bytes:
    if b")>>" in text and _TOO_DEEP.search(text):
        raise SyntaxError("Triple terms are nested more than 63 deep.")
    quads = pyoxigraph.parse(text, format, base_iri=base, lenient=lenient)
    output = _Bounded(PIECE_BYTES + 20 * len(text))
    try:
        pyoxigraph.serialize(quads, output, RdfFormat.N_QUADS)
    except MemoryError:
        # This is how Oxigraph tells of its own limit.
        raise SyntaxError("A value is longer than 16 MB.") from None
    return output.getvalue()


class _Bounded(io.BytesIO):
    """A very long prefix, used very often, would fill the memory."""

    def __init__(self, limit: int) -> None:
        super().__init__()
        self._limit = limit

    def write(self, data: Any) -> int:
        refuse_past(self._limit, self.tell(), "Spelt out in full, a part of the input")
        return super().write(data)


def cause(error: SyntaxError) -> str:
    """Oxigraph counts lines from the start of the piece, so its position is left out."""
    return _POSITION.sub("", error.msg)


def salvage(
    pieces: Sequence[Piece],
    parse: Callable[[Sequence[Piece]], Parsed],
    reject: Callable[[Piece, SyntaxError], Iterable[Parsed] | None],
) -> Iterator[Parsed]:
    """Parse all at once, and on an error ever fewer.

    Oxigraph can go on after an error, but then skips good statements and invents others.
    """
    try:
        parsed = parse(pieces)
    except SyntaxError as error:
        if len(pieces) == 1:
            yield from reject(pieces[0], error) or ()
            return
    else:
        yield parsed
        return
    step = max(len(pieces) // 16, 1)
    for start in range(0, len(pieces), step):
        yield from salvage(pieces[start : start + step], parse, reject)


def batches(pieces: Iterable[Piece]) -> Iterator[list[Piece]]:
    batch: list[Piece] = []
    size = 0
    for piece in pieces:
        batch.append(piece)
        size += len(piece.text)
        if size >= BLOCK_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def blocks(stream: IO[bytes], longest: int = PIECE_BYTES) -> Iterator[Piece]:
    """Whole lines in UTF-8, about a megabyte at a time."""
    line, rest = 1, bytearray()
    for chunk in _utf8(stream):
        # A CR at the very end may be the first half of a CRLF.
        end = chunk.rfind(b"\n") + 1 or chunk.rfind(b"\r", 0, -1) + 1
        if end:
            text = b"".join((rest, chunk[:end]))
            yield Piece(line, text)
            line += line_ends(text)
            rest.clear()
        rest += chunk[end:]
        refuse_past(longest, len(rest), f"Line {line:,}")
    if rest:
        yield Piece(line, bytes(rest))


def lines(block: Piece) -> list[Piece]:
    return [Piece(*each) for each in enumerate(block.text.splitlines(), block.line)]


def line_ends(text: bytes) -> int:
    lone_returns = text.count(b"\r") - text.count(b"\r\n") if b"\r" in text else 0
    return text.count(b"\n") + lone_returns


def refuse_past(limit: int, size: int, what: str) -> None:
    if size > limit:
        raise FlowError(f"{what} is longer than {limit >> 20} MB.", "Nothing was loaded.")


def _utf8(stream: IO[bytes]) -> Iterator[bytes]:
    """All these formats are UTF-8 by definition, but Windows saves text with a byte order mark."""
    first = stream.read(BLOCK_BYTES).removeprefix(codecs.BOM_UTF8)
    chunks = chain([first], iter(lambda: stream.read(BLOCK_BYTES), b""))
    if first.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        try:
            yield from (text.encode() for text in codecs.iterdecode(chunks, "utf-16"))
        except UnicodeError as error:
            raise FlowError(f"The input starts as UTF-16, but is not: {error}.") from None
    else:
        yield from chunks
