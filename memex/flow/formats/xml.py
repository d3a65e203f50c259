"""XML, read as a stream and without anything from outside the file."""

import re
from collections.abc import Iterator

from lxml import etree

from memex.flow.context import Context
from memex.flow.errors import FlowError, Place
from memex.flow.record import Fields, gathered
from memex.flow.source import Source

Element = etree._Element

_CHUNK_BYTES = 1 << 16
_ENTITIES = {"<": "&lt;", ">": "&gt;", "&": "&amp;", '"': "&quot;", "'": "&apos;"}
# A reader would turn these into spaces.
_IN_ATTRIBUTES = str.maketrans({"\t": "&#9;", "\n": "&#10;", "\r": "&#13;"})
_SPECIAL = re.compile("[<>&\"'\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def escaped(text: str) -> str:
    """A character that XML cannot hold in any spelling becomes U+FFFD."""
    return _SPECIAL.sub(_entity, text)


def attribute(name: str, text: str) -> str:
    return f' {name}="{escaped(text).translate(_IN_ATTRIBUTES)}"'


def _entity(found: re.Match[str]) -> str:
    return _ENTITIES.get(found[0], "\ufffd")


def local_name(tag: str) -> str:
    return tag.rpartition("}")[2]


def elements(source: Source, name: str, namespace: str = "*") -> Iterator[Element]:
    """The outermost elements of that local name. Each is gone when the next is asked for."""
    tag = f"{{{namespace}}}{name}"
    for element in _ended(source, tag):
        if next(element.iterancestors(tag), None) is None:
            yield element
            _forget(element)


def record_elements(
    sources: Iterator[Source], context: Context, name: str, namespace: str = "*", hint: str = ""
) -> Iterator[Element]:
    """Of several documents. One that has none is most likely read by the wrong name."""
    for source in sources:
        is_empty = True
        for element in elements(source, name, namespace):
            is_empty = False
            yield element
        if is_empty:
            print(f"{context.place}: {source.name} has no <{name}>{hint}.", file=context.log)


def _ended(source: Source, tag: str | None) -> Iterator[Element]:
    parser = etree.XMLPullParser(
        ("end",),
        tag=tag,
        encoding="utf-8" if source.encoding else None,
        resolve_entities="internal",
        load_dtd=False,
        no_network=True,
        remove_comments=True,
        remove_pis=True,
    )
    try:
        for chunk in _chunks(source):
            parser.feed(chunk)
            yield from (element for _, element in parser.read_events())
        parser.close()
        yield from (element for _, element in parser.read_events())
    except etree.XMLSyntaxError as error:
        reason = re.split(", line |, try XML_", error.msg)[0].strip()
        remedy = "Entities from outside the file are never read." if "Entity" in reason else ""
        place = Place(source.name, *error.position)
        raise FlowError(f"This XML cannot be read: {reason}.", remedy, place) from None


def _chunks(source: Source) -> Iterator[bytes]:
    with source.reading():
        if source.encoding:
            yield from map(str.encode, iter(lambda: source.text().read(_CHUNK_BYTES), ""))
        else:
            yield from iter(lambda: source.stream.read(_CHUNK_BYTES), b"")


def _forget(element: Element) -> None:
    element.clear()
    while (parent := element.getparent()) is not None:
        while element.getprevious() is not None:
            del parent[0]
        element = parent


def read_xml(source: Source, path: str = "") -> Iterator[Fields]:
    """The elements at the end of a dotted path of local names, or else the root's children."""
    steps = path.split(".") if path else []
    for element in _ended(source, f"{{*}}{steps[-1]}" if steps else None):
        lineage = [element, *element.iterancestors()]
        names = [local_name(str(each.tag)) for each in reversed(lineage)]
        if not (names[-len(steps) :] == steps if steps else len(names) == 2):
            continue
        if steps and any(names[:end][-len(steps) :] == steps for end in range(len(names))):
            continue
        value = _value(element)
        yield value if isinstance(value, dict) else {"value": value}
        _forget(element)


def _value(element: Element) -> Fields | str:
    """Attributes and children are fields; the text is `value`, or all there is."""
    pairs: list[tuple[str, Fields | str]] = [
        (local_name(name), value) for name, value in element.items()
    ]
    pairs += [(local_name(str(child.tag)), _value(child)) for child in element]
    has_text = any(text and text.strip() for text in (element.text, *(c.tail for c in element)))
    text = "".join(element.itertext()).strip() if has_text else ""
    return gathered([*pairs, ("value", text)] if text else pairs) if pairs else text
