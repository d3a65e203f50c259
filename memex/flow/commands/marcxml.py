"""MARCXML in Flux."""

from collections.abc import Iterator
from typing import Annotated, Any

from memex.flow.commands.marc21 import leader_of, to_iso2709
from memex.flow.context import Context
from memex.flow.errors import FlowError
from memex.flow.formats.xml import Element, escaped, local_name, record_elements
from memex.flow.module import Kind, module
from memex.flow.record import (
    Fields,
    Record,
    gathered,
    in_order,
    literals,
    marked,
    new_record,
    text_of,
)
from memex.flow.source import Source

NAMESPACE = "http://www.loc.gov/MARC21/slim"
_SCHEMA = "http://www.loc.gov/standards/marcxml/schema/MARC21slim.xsd"
_BLANKS = " \t\r\n"


@module("handle-marcxml", Kind.XML, Kind.RECORD)
def handle_marcxml(
    sources: Iterator[Source],
    context: Context,
    *,
    namespace: str = NAMESPACE,
    ignore_namespace: bool = False,
    attribute_marker: Annotated[str, "put before `type`"] = "",
) -> Iterator[Record]:
    """Make a record of each MARC record. A data field is named by its tag and both indicators."""
    build = in_order if context.keep_order else gathered
    is_wanted = context.asked.is_wanted

    def pairs(record: Element) -> list[tuple[str, Any]]:
        found: list[tuple[str, Any]] = [(attribute_marker + "type", record.get("type"))]
        for field in record.iter("{*}datafield", "{*}controlfield", "{*}leader"):
            get = field.get
            if len(field) or local_name(str(field.tag)) == "datafield":
                name = f"{get('tag', '')}{get('ind1') or ' '}{get('ind2') or ' '}"
                if is_wanted and not is_wanted(name):
                    continue
                subfields = [
                    (e.get("code", ""), (_whole_text(e) if len(e) else e.text or "").strip(_BLANKS))
                    for e in field
                ]
                found.append((name, build(subfields)))
            else:
                found.append((get("tag", "leader"), field.text or ""))
        return found

    hint = "" if ignore_namespace else f' in {namespace}. Try ignoreNamespace="true"'
    namespace = "*" if ignore_namespace else namespace
    for element in record_elements(sources, context, "record", namespace, hint):
        yield new_record(build(pairs(element)))


def _whole_text(subfield: Element) -> str:
    """Some catalogues leave markup, such as italics, in their values."""
    return "".join(subfield.itertext())


@module("encode-marcxml", Kind.RECORD, Kind.STRING, keeps_order=True)
def encode_marcxml(
    records: Iterator[Fields],
    context: Context,
    *,
    emit_namespace: Annotated[bool, "use the prefix `marc:`"] = True,
    formatted: bool = True,
    xml_version: str = "1.0",
    xml_encoding: str = "UTF-8",
    escape_unicode: bool = False,
    ensure_correct_marc21_xml: Annotated[bool, "work out the leader's lengths"] = False,
) -> Iterator[str]:
    """Write records as a MARCXML collection."""
    prefix = "marc:" if emit_namespace else ""
    namespaces = f'xmlns="{NAMESPACE}"'
    if emit_namespace:
        namespaces = (
            f'xmlns:marc="{NAMESPACE}" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"'
        )
        namespaces += f' xsi:schemaLocation="{NAMESPACE} {_SCHEMA}"'
    tab, newline = ("\t", "\n") if formatted else ("", "")
    start = f'<?xml version="{xml_version}" encoding="{xml_encoding}"?>{newline}'
    start += f"<{prefix}collection {namespaces}>{newline}"
    for record in records:
        leader = to_iso2709(record)[:24] if ensure_correct_marc21_xml else leader_of(record)
        text = start + "".join(
            tab * n + line + newline for n, line in _lines(record, leader, prefix)
        )
        yield text.encode("ascii", "xmlcharrefreplace").decode() if escape_unicode else text
        start = ""
    if not start:
        yield f"</{prefix}collection>"


def _lines(record: Fields, leader: str, prefix: str) -> Iterator[tuple[int, str]]:
    """Each line, and how deep it lies."""

    def element(name: str, attribute: str, value: Any) -> str:
        return (
            f"<{prefix}{name}{attribute}>{escaped(text_of(value).strip(_BLANKS))}</{prefix}{name}>"
        )

    kind = record.get("type")
    yield (
        1,
        f'<{prefix}record type="{escaped(kind)}">' if type(kind) is str else f"<{prefix}record>",
    )
    if leader:
        yield 2, f"<{prefix}leader>{escaped(leader)}</{prefix}leader>"
    for name, value in marked(record):
        if name in ("leader", "type"):
            continue
        if not isinstance(value, dict | list):
            yield 2, element("controlfield", f' tag="{escaped(name)}"', value)
            continue
        if len(name) != 5:
            raise FlowError(f"The data field {name!r} is not named by a tag and two indicators.")
        tag, first, second = map(escaped, (name[:3], name[3], name[4]))
        yield 2, f'<{prefix}datafield tag="{tag}" ind1="{first}" ind2="{second}">'
        for code, text in literals(value):
            yield 3, element("subfield", f' code="{escaped(code)}"', text)
        yield 2, f"</{prefix}datafield>"
    yield 1, f"</{prefix}record>"
