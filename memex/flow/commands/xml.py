"""Any XML in Flux."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Annotated, Any

from memex.flow.context import Context
from memex.flow.errors import FlowError
from memex.flow.formats.xml import Element, attribute, escaped, local_name, record_elements
from memex.flow.module import Kind, module
from memex.flow.record import Fields, Pairs, Record, gathered, in_order, marked, new_record, text_of
from memex.flow.source import Source, open_location

_XML_NAMESPACE = "http://www.w3.org/XML/1998/namespace"
_BREAKS_MARKUP = re.compile(r"""[<>&"'/=!?\x00-\x1f]""")
_NAME = re.compile(r"[^\W\d][\w.:-]*")


@module("decode-xml", Kind.READER, Kind.XML)
def decode_xml(
    sources: Iterator[Source],
    context: Context,
    *,
    total_entity_size_limit: Annotated[str, "ignored: libxml2's limits hold"] = "",
) -> Iterator[Source]:
    """Read XML for a `handle-` command. Nothing outside the document is ever read."""
    return sources


@module("handle-generic-xml", Kind.XML, Kind.RECORD)
def handle_generic_xml(
    sources: Iterator[Source],
    context: Context,
    record_tag_name: Annotated[str, "any prefix is ignored"] = "record",
    *,
    value_tag_name: Annotated[str, "the field for an element's text"] = "value",
    attribute_marker: Annotated[str, "put before the names of attributes"] = "",
    emit_namespace: Annotated[bool, "keep the prefixes of names"] = False,
) -> Iterator[Record]:
    """Make a record of each element with the given name. Its `id` attribute is the id."""
    build = in_order if context.keep_order else gathered

    def name_of(tag: str, element: Element, prefix: str | None = None) -> str:
        if emit_namespace and tag[0] == "{" and not prefix and tag != element.tag:
            known = {uri: name for name, uri in element.nsmap.items() if name}
            prefix = (known | {_XML_NAMESPACE: "xml"}).get(tag[1:].partition("}")[0])
        return f"{prefix}:{local_name(tag)}" if emit_namespace and prefix else local_name(tag)

    def pairs(element: Element) -> Pairs:
        for name, value in element.items():
            yield attribute_marker + name_of(name, element), value
        if (text := element.text) and text.strip(" \t\r\n"):
            yield value_tag_name, text.replace("\t", "").replace("\n", " ")
        for child in element:
            yield name_of(str(child.tag), child, child.prefix), build(pairs(child))
            if (text := child.tail) and text.strip(" \t\r\n"):
                yield value_tag_name, text.replace("\t", "").replace("\n", " ")

    for element in record_elements(sources, context, record_tag_name.rpartition(":")[2]):
        yield new_record(build(pairs(element)), element.get("id", ""))


@module("encode-xml", Kind.RECORD, Kind.STRING, keeps_order=True)
def encode_xml(
    records: Iterator[Fields],
    context: Context,
    *,
    root_tag: str = "records",
    record_tag: str = "record",
    attribute_marker: Annotated[str, "fields whose names start so are attributes"] = "~",
    value_tag: Annotated[str, "the field that is an element's text"] = "",
    write_xml_header: bool = True,
    xml_header_version: str = "1.0",
    xml_header_encoding: str = "UTF-8",
    write_root_tag: bool = True,
    separate_roots: Annotated[bool, "a whole document for each record"] = False,
    namespaces: Annotated[str, "lines of `prefix=uri`; `__default` is no prefix"] = "",
    namespace_file: Annotated[str, "a file of such lines"] = "",
) -> Iterator[str]:
    """Write records as XML, with an element for each field."""
    if namespace_file:
        with open_location(context, namespace_file) as source:
            namespaces += "\n" + source.read()
    declarations = _declarations(namespaces)
    header = f'<?xml version="{xml_header_version}" encoding="{xml_header_encoding}"?>\n'
    header = header * write_xml_header + f"<{root_tag}{declarations}>" * write_root_tag
    footer = f"\n</{root_tag}>" * write_root_tag
    element = _element_writer(attribute_marker, value_tag, _name_checker(context))
    is_open = False
    for record in records:
        text = element(record_tag, record, "\n\t", "" if write_root_tag else declarations)
        if separate_roots:
            yield header + text + footer
            continue
        if not is_open:
            yield header
        is_open = True
        yield text
    if is_open:
        yield footer


def _declarations(lines: str) -> str:
    found = re.findall(r"^[ \t]*([^#!\s=]*)[ \t]*=[ \t]*(\S*)", lines, re.MULTILINE)
    return "".join(
        f' xmlns{"" if prefix in ("", "__default") else ":" + prefix}="{escaped(uri)}"'
        for prefix, uri in dict(found).items()
    )


def _name_checker(context: Context) -> Callable[[str], str]:
    """A name from the data must not become markup. Metafacture writes other wrong names too."""
    has_warned = False

    @lru_cache(maxsize=4096)
    def checked(name: str) -> str:
        nonlocal has_warned
        cause, remedy = f"{name!r} cannot be a name in XML.", "Rename or remove the field."
        if _BREAKS_MARKUP.search(name):
            raise FlowError(cause, remedy)
        if not has_warned and not _NAME.fullmatch(name):
            has_warned = True
            warning = f"{cause} It is written, but XML readers will refuse the result. {remedy}"
            print(f"{context.place}: {warning}", file=context.log)
        return name

    return checked


def _element_writer(
    marker: str, value_tag: str, checked: Callable[[str], str]
) -> Callable[[str, Any, str, str], str]:
    def element(name: str, value: Any, margin: str, attributes: str = "") -> str:
        text, children, given = "", [], set()
        members = marked(value) if isinstance(value, dict | list) else [(value_tag, value)]
        for key, member in members:
            is_literal = not isinstance(member, dict | list)
            if is_literal and key == value_tag:
                text += escaped(text_of(member))
            elif is_literal and key.startswith(marker):
                if key in given:
                    raise FlowError(f"<{name}> cannot have {key!r} twice.", "Join its values.")
                given.add(key)
                attributes += attribute(checked(key.removeprefix(marker)), text_of(member))
            else:
                children.append(element(checked(key), member, margin + "\t"))
        if not text and not children:
            return f"{margin}<{name}{attributes} />"
        content = text + "".join(children) + ("" if text else margin)
        return f"{margin}<{name}{attributes}>{content}</{name}>"

    return element
