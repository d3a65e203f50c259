"""Turtle and TriG. This finds where statements end; Oxigraph parses them."""

import re
from collections.abc import Iterator, Sequence
from itertools import count
from typing import IO

import pyoxigraph
from pyoxigraph import RdfFormat

from memex.flow.loader import pieces
from memex.flow.loader.pieces import Parsed, Piece, Reading, cause, line_ends, salvage, to_quads

_GAP = rb"(?>\s++|\#[^\r\n]*+)*+"
_IRI = rb'<[^<>"\r\n]*+>'
_KEYWORD = rb"(?:@(?:prefix|base|version)\b|(?i:prefix|base|version)[\s<\#])"
_INNER_DOTS = rb"\.++(?=[\w:%\\\x80-\xff-])"
_NEXT = re.compile(
    rb"""
    %(gap)b
    (?:
      (?P<directive>
          (?i:prefix) (?=[\s\#]) %(gap)b [^\s:<]*+: %(gap)b %(iri)b
        | (?i:base) %(gap)b %(iri)b
        | (?i:version) %(gap)b (?:"[^"\r\n]*+"|'[^'\r\n]*+')
      )
    | (?P<statement>
        (?>
            [^<"'\#\\.{}|\r\n]++ | << | %(iri)b
          | "{3} (?>[^"\\]++|\\.|"(?!""))*+ "{3} | "(?!"") (?>[^"\\\r\n]++|\\.)*+ "
          | '{3} (?>[^'\\]++|\\.|'(?!''))*+ '{3} | '(?!'') (?>[^'\\\r\n]++|\\.)*+ '
          | [\r\n][ \t]*+(?!%(keyword)b) | \#[^\r\n]*+ | \{\| | \|\}
          # A dot within a number or a name, where an escape may hide any sign.
          | \.(?=\d) | (?<![\s>"')\]]) %(inner_dots)b | \\. (?:%(inner_dots)b)?
          # What is left of a broken token.
          | [<|\\] | "(?!"") | '(?!'')
        )*+
      )
      (?P<end> [.{}\r\n] | "{3} | '{3} | \Z )
    )
    """
    % {b"gap": _GAP, b"iri": _IRI, b"keyword": _KEYWORD, b"inner_dots": _INNER_DOTS},
    re.VERBOSE | re.DOTALL,
)
_IS_DIRECTIVE = re.compile(_KEYWORD + rb"|(?i:version)[\"']").match
_NAMELESS_GRAPH = re.compile(rb"(?i:graph)?%b\[%b\]" % (_GAP, _GAP))
# A line that starts with a name, after one that does not ask for more.
_FRESH_LINE = re.compile(rb"[^\s;,(\[][ \t]*+[\r\n]\s*+(?=[\w:<])")
_FRESH_LINES_TRIED = 20
_DECLARED_BYTES = 1 << 20
_SHORT_BYTES = 2000


def read(stream: IO[bytes], reading: Reading, format: RdfFormat) -> Iterator[Parsed]:
    return _Document(reading, format).read(stream)


def _statements(stream: IO[bytes]) -> Iterator[tuple[int, bytes, bytes]]:
    """The line and the text of each statement, and the mark that ends it."""
    blocks = pieces.blocks(stream)
    text, start, line, is_last = b"", 0, 1, False
    while True:
        found = _NEXT.match(text, start)
        assert found
        end = found["end"] or b""
        is_cut_off = len(end) == 3 or not (end or found["directive"])
        if is_cut_off and not is_last:
            text, start = text[start:], 0
            pieces.refuse_past(pieces.PIECE_BYTES, len(text), f"The statement at line {line:,}")
            # Doubling keeps a long statement from being scanned again for every block.
            wanted = 2 * len(text)
            while len(text) <= wanted and not is_last:
                block = next(blocks, None)
                text, is_last = (text + block.text, False) if block else (text, True)
            continue
        kind = "directive" if found["directive"] else "statement"
        if found[kind] or end:
            yield line + line_ends(text[start : found.start(kind)]), found[kind], end
        elif is_last:
            return
        line += line_ends(found[0])
        start = found.end()


class _Document:
    def __init__(self, reading: Reading, format: RdfFormat) -> None:
        self._tally, self._format, self._base = reading.tally, format, reading.base
        # Under each name, with its colon, the directive that declares it.
        self._prefixes: dict[bytes, bytes] = {}
        self._prefix_bytes = 0
        self._graph: Piece | None = None
        self._nameless_graphs = count()
        self._saved_header = b""

    def read(self, stream: IO[bytes]) -> Iterator[Parsed]:
        batch: list[Piece] = []
        size = 0
        for line, text, end in _statements(stream):
            if _IS_DIRECTIVE(text):
                base, prefixes = self._declared(Piece(line, text + end))
                if base != self._base or not prefixes.items() <= self._prefixes.items():
                    yield from self._flush(batch)
                    self._declare(base, prefixes)
            elif statement := self._in_graph(line, text, end):
                batch.append(Piece(line, statement))
                size += len(statement)
                if size >= pieces.BLOCK_BYTES:
                    yield from self._flush(batch)
                    size = 0
        yield from self._flush(batch)
        if self._graph:
            self._tally.fail("The graph has no closing brace.", b"", line=self._graph.line)

    def _in_graph(self, line: int, text: bytes, end: bytes) -> bytes:
        """A statement that can stand alone, or nothing for a graph's braces."""
        if end == b"{" and self._format == RdfFormat.TRIG and not self._graph:
            if _NAMELESS_GRAPH.match(text):
                text = b"_:nameless.graph.%d " % next(self._nameless_graphs)
            self._graph = Piece(line, text)
            return b""
        if not self._graph:
            return text + end
        name = self._graph.text
        if end == b"}":
            self._graph, end = None, b""
        return b"%b{ %b%b }" % (name, text, end) if text or end else b""

    def _declared(self, directive: Piece) -> tuple[str, dict[bytes, bytes]]:
        parser = pyoxigraph.parse(directive.text, self._format, base_iri=self._base)
        try:
            if next(parser, None):
                raise SyntaxError("A statement follows the directive without a space.")
        except SyntaxError as error:
            self._tally.fail(cause(error), directive.text, line=directive.line)
            return self._base, {}
        return parser.base_iri or self._base, {
            f"{name}:".encode(): f"@prefix {name}: <{iri}> . ".encode()
            for name, iri in parser.prefixes.items()
        }

    def _declare(self, base: str, prefixes: dict[bytes, bytes]) -> None:
        self._base = base
        for name, directive in prefixes.items():
            self._prefix_bytes += len(directive) - len(self._prefixes.get(name, b""))
            self._prefixes[name] = directive
        pieces.refuse_past(_DECLARED_BYTES, self._prefix_bytes + len(base), "The list of prefixes")

    def _flush(self, batch: list[Piece]) -> Iterator[Parsed]:
        if batch:
            yield from salvage(batch, self._parse, self._reject)
            batch.clear()

    def _declarations(self, text: bytes) -> bytes:
        """A short text gets only those that it may use, since there can be thousands."""
        is_short = len(text) < _SHORT_BYTES
        used = (line for name, line in self._prefixes.items() if not is_short or name in text)
        return b"@base <%b> . %b\n" % (self._base.encode(), b"".join(used))

    def _parse(self, statements: Sequence[Piece]) -> Parsed:
        # Oxigraph needs a line end after a last name that has an escape.
        text = b"\n".join([*(each.text for each in statements), b""])
        text = self._declarations(text) + text
        return Parsed(to_quads(text, self._format), text)

    def _reject(self, bad: Piece, error: SyntaxError) -> Iterator[Parsed]:
        """A statement that lacks its dot must not take the next one with it."""
        text = bad.text
        if b'"""' not in text and b"'''" not in text:
            graph = text[: text.index(b"{ ") + 2] if text.endswith(b" }") and b"{ " in text else b""
            starts = [found.end() for found in _FRESH_LINE.finditer(text, len(graph))]
            for start in starts[:_FRESH_LINES_TRIED]:
                try:
                    parsed = self._parse([Piece(0, graph + text[start:])])
                except SyntaxError:
                    continue
                yield parsed
                text = text[:start].rstrip() + (b" }" if graph else b"")
                break
        # The first line of what was parsed holds the declarations.
        line = bad.line + min(max((error.lineno or 0) - 2, 0), line_ends(text.rstrip()))
        if self._saved_header != (header := self._declarations(text)):
            self._saved_header, text = header, header + text
        self._tally.fail(cause(error), text, line=line)
