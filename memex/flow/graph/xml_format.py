"""Read MixDEM's XML format. Whatever is wrong is refused with its line."""

import codecs
from collections.abc import Iterator, Mapping
from pathlib import Path
from xml.parsers import expat

from msgspec import Struct
from msgspec.structs import replace

from memex.flow.errors import Place, ScriptError, suggestion
from memex.flow.graph.model import Break, Edge, Field, Metadata, Node, blaming, refusal
from memex.flow.graph.nodes.catalogue import TYPES
from memex.flow.graph.plan import typed_attributes
from memex.flow.graph.properties import expand, references

_LARGEST = 16 << 20
_CHILDREN = {
    "": ("Graph",),
    "Graph": ("Element", "Metadata", "Property"),
    "Element": ("Node", "Edge", "Property"),
    "Node": ("Attrib",),
    "Metadata": ("DataRecord",),
    "DataRecord": ("DataField",),
}
# For each element, the attributes that it needs and those that it may have.
_ATTRIBUTES = {
    "Graph": (
        "",
        "name created modified author license access login password render node offset rows",
    ),
    "Element": ("", ""),
    "Metadata": ("", ""),
    "Property": ("name", "value"),
    "Attrib": ("name", "value"),
    "Edge": ("from to", "id metadata"),
    "DataRecord": ("name", ""),
}
_WITH_TEXT = ("Node", "Attrib", "Property")


class Declared(Struct):
    name: str
    properties: dict[str, str]
    nodes: list[Node]
    edges: list[Edge]
    metadata: list[Metadata]
    break_node: Break | None


class _Element(Struct):
    tag: str
    attributes: dict[str, str]
    place: Place
    children: "list[_Element]"
    pieces: list[str]

    @property
    def text(self) -> str:
        return "".join(self.pieces).strip()

    def all(self, tag: str = "") -> "Iterator[_Element]":
        for child in self.children:
            if tag in ("", child.tag):
                yield child
            yield from child.all(tag)

    def expanded(self, properties: Mapping[str, str]) -> dict[str, str]:
        return {k: expand(v, properties, self.place) for k, v in self.attributes.items()}


def read_graph(file: Path, given: Mapping[str, str]) -> Declared:
    document = _parse(file)
    properties = _properties(document, {"GRAPH_DIR": str(file.resolve().parent)}, given)
    root = document.children[0]
    edges = []
    for element in root.all("Edge"):
        values = element.expanded(properties)
        edges.append(Edge(values["from"], values["to"], values.get("metadata", ""), element.place))
    stop = None
    if root.attributes.get("node"):
        values = root.expanded(properties)
        chosen = {name: values[name] for name in ("node", "offset", "rows") if values.get(name)}
        with blaming(root.place, "", ScriptError):
            stop = replace(typed_attributes(Break, chosen, "Graph"), place=root.place)
    return Declared(
        root.attributes.get("name") or file.name,
        properties,
        [_node(element, properties) for element in root.all("Node")],
        edges,
        [_metadata(element, properties) for element in root.all("DataRecord")],
        stop,
    )


def _parse(file: Path) -> _Element:
    # Not the shared XML reader: libxml2 gives the line where a tag ends, and none past 65,535.
    with blaming(None, "", ScriptError), file.open("rb") as stream:
        content = stream.read(_LARGEST + 1).removeprefix(codecs.BOM_UTF8)
    if len(content) > _LARGEST:
        raise ScriptError(f"{file} is larger than {_LARGEST >> 20} MB; is it a graph?")
    # A graph pasted from a page often has blank lines before its declaration.
    body = content.lstrip()
    skipped = content[: len(content) - len(body)].count(b"\n")
    parser = expat.ParserCreate()
    open_elements = [_Element("", {}, Place(str(file)), [], [])]

    def here() -> Place:
        return Place(str(file), parser.CurrentLineNumber + skipped)

    def start(tag: str, attributes: dict[str, str]) -> None:
        own = {k: v for k, v in attributes.items() if not k.startswith(("xmlns", "xsi:"))}
        element = _Element(tag, own, here(), [], [])
        _check(element, open_elements[-1].tag)
        open_elements[-1].children.append(element)
        open_elements.append(element)

    def text(piece: str) -> None:
        if piece.strip() and open_elements[-1].tag not in _WITH_TEXT:
            raise refusal(here(), f"Stray text in {open_elements[-1].tag}: {piece.strip()[:40]!r}.")
        open_elements[-1].pieces.append(piece)

    def entity(*_: object) -> None:
        raise refusal(here(), "A graph cannot declare entities.", "Use a Property.")

    parser.StartElementHandler, parser.CharacterDataHandler = start, text
    parser.EndElementHandler = lambda _: open_elements.pop()
    parser.EntityDeclHandler = entity
    try:
        parser.Parse(body, True)
    except expat.ExpatError as error:
        cause = f"This is not well-formed XML: {expat.ErrorString(error.code)}."
        is_token = expat.ErrorString(error.code) == expat.errors.XML_ERROR_INVALID_TOKEN
        remedy = "Write & as &amp; and < as &lt;, and save the file as UTF-8." if is_token else ""
        raise refusal(Place(str(file), error.lineno + skipped), cause, remedy) from None
    except (ValueError, LookupError) as error:
        raise refusal(here(), f"Its encoding cannot be read: {error}.", "Use UTF-8.") from None
    return open_elements[0]


def _check(element: _Element, parent: str) -> None:
    allowed = _CHILDREN.get(parent, ())
    if element.tag not in allowed:
        cause = f"{parent or 'The file'} cannot hold `{element.tag}`."
        raise refusal(element.place, cause, f"It holds {', '.join(allowed) or 'no elements'}.")
    needed, optional = map(str.split, _ATTRIBUTES.get(element.tag, ("", "")))
    for name in element.attributes if element.tag in _ATTRIBUTES else ():
        if name not in needed + optional:
            cause = f"{element.tag} has no attribute `{name}`."
            raise refusal(element.place, cause, suggestion(name, needed + optional))
    for name in ("id", "type") if element.tag == "Node" else needed:
        if not element.attributes.get(name):
            raise refusal(element.place, f"{element.tag} needs the attribute `{name}`.")


def _properties(
    document: _Element, built_in: dict[str, str], given: Mapping[str, str]
) -> dict[str, str]:
    properties, declared = {**built_in, **given}, set()
    for element in document.all("Property"):
        name = element.attributes["name"]
        if name in declared:
            raise refusal(element.place, f"A second Property is called `{name}`.")
        declared.add(name)
        if name not in given and (element.text or "value" in element.attributes):
            value = element.attributes.get("value", element.text)
            properties[name] = expand(value, properties, element.place)
    texts = (text for each in document.all() for text in (each.text, *each.attributes.values()))
    known = declared.union(built_in, *map(references, texts))
    for name in given:
        if name not in known:
            cause = f"The graph has no property `{name}`."
            remedy = suggestion(name, known - built_in.keys()) or "Declare it with a Property."
            raise refusal(document.place, cause, remedy)
    return properties


def _node(element: _Element, properties: Mapping[str, str]) -> Node:
    attributes = dict(element.attributes)
    id, type = (expand(attributes.pop(name), properties, element.place) for name in ("id", "type"))
    node = Node(id, type.upper(), attributes, element.place)
    inner = [
        (each.attributes["name"], each.attributes.get("value", each.text), each.place)
        for each in element.children
    ]
    kind = TYPES.get(node.type)
    if element.text and kind:
        if not kind.text_attribute:
            raise refusal(element.place, f"Stray text in the node `{id}`: {element.text[:40]!r}.")
        inner.append((kind.text_attribute, element.text, element.place))
    for name, value, place in inner:
        if kind and name.lower() not in kind.__struct_fields__:
            cause = f"{node.type} has no attribute `{name}`."
            raise refusal(place, cause, suggestion(name, kind.__struct_fields__))
        if name in attributes:
            raise refusal(place, f"The node `{id}` is given `{name}` twice.")
        attributes[name] = value
    return node


def _metadata(element: _Element, properties: Mapping[str, str]) -> Metadata:
    fields = []
    for child in element.children:
        attributes = child.expanded(properties)
        with blaming(child.place, "", ScriptError):
            field = typed_attributes(Field, attributes, "DataField")
        fields.append(replace(field, place=child.place))
    return Metadata(element.expanded(properties)["name"], fields, element.place)
