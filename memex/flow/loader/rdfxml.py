"""RDF/XML. lxml reads it first: Oxigraph knows only UTF-8, no lines, and no cut-off file."""

from collections.abc import Iterator, Sequence
from typing import IO, Any

from lxml import etree
from pyoxigraph import RdfFormat

from memex.flow.loader.pieces import Parsed, Piece, Reading, batches, cause, salvage, to_quads

_ROOT = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}RDF"
# Ontologies abbreviate their IRIs with entities of their own.
_OPTIONS: dict[str, Any] = {"resolve_entities": "internal", "no_network": True, "remove_pis": True}


def read(stream: IO[bytes], reading: Reading) -> Iterator[Parsed]:
    shell = etree.Element(_ROOT)
    shell.text = "\n"

    def wrapped(nodes: Sequence[Piece]) -> bytes:
        start, end = etree.tostring(shell).split(b"\n")
        return b"\n".join((start, *(node.text for node in nodes), end))

    def parse(nodes: Sequence[Piece]) -> Parsed:
        text = wrapped(nodes)
        return Parsed(to_quads(text, RdfFormat.RDF_XML, reading.base), text)

    def reject(node: Piece, error: SyntaxError) -> None:
        reading.tally.fail(cause(error), wrapped([node]), line=node.line)

    for batch in batches(_nodes(stream, shell, reading)):
        yield from salvage(batch, parse, reject)


def _nodes(stream: IO[bytes], shell: etree._Element, reading: Reading) -> Iterator[Piece]:
    """The top-level descriptions. `shell` gets the base and the language that they inherit."""
    events = etree.iterparse(stream, **_OPTIONS)
    root = None
    try:
        for _, element in events:
            if root is None:
                root = element.getroottree().getroot()
                holder = root if root.tag == _ROOT else None
                shell.attrib.update(root.items() if holder is not None else ())
            if element.getparent() is holder:
                text = etree.tostring(element, encoding="utf-8", with_tail=False)
                yield Piece(element.sourceline or 1, text)
                element.clear()
                while element is not root and element.getprevious() is not None:
                    del root[0]
    except etree.XMLSyntaxError as error:
        reason = f"The XML is broken, and nothing from here on was read: {error.msg}"
        reading.tally.fail(reason, b"", line=error.lineno or 1)
