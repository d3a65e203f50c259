"""HTML in Flux."""

import re
import uuid
from collections.abc import Iterator
from typing import Annotated

from selectolax.lexbor import LexborHTMLParser, LexborNode

from memex.flow.context import Context
from memex.flow.module import Kind, module
from memex.flow.record import Fields, Record, gathered, in_order, new_record
from memex.flow.source import Source

_RULES = "meta.name=content&meta.property=content&link.rel=href&a.rel=href"
_SPACE = re.compile("[ \t\n\f\r\xa0]+")
_INLINE = """a abbr acronym b bdi bdo big cite code data del dfn em font i img ins kbd label mark
q s samp small span strike strong sub sup time tt u var wbr"""


@module("decode-html", Kind.READER, Kind.RECORD)
def decode_html(
    sources: Iterator[Source],
    context: Context,
    *,
    attr_vals_as_subfields: Annotated[
        str,
        "rules `element.attribute=other`: the attribute's value names a field that holds the "
        "other's, or else the text; a leading `&` keeps the default",
    ] = _RULES,
) -> Iterator[Record]:
    """Make one record of a page. An element holds its attributes, its `value` and its children."""
    text = attr_vals_as_subfields
    listed = (_RULES + text if text.startswith("&") else text).split("&")
    rules = {name: other for name, _, other in (rule.partition("=") for rule in listed)}
    build = in_order if context.keep_order else gathered
    inline = set(_INLINE.split())

    def read(node: LexborNode) -> tuple[Fields, str]:
        """The element's fields, and the text that a reader sees in it."""
        children, pieces = [], []
        is_code = node.tag in ("script", "style")
        for child in node.iter(include_text=True):
            if child.is_text_node:
                pieces.append(child.text_content or "")
            elif child.is_element_node:
                fields, inner = read(child)
                children.append((child.tag or "", fields))
                pieces.append(inner if child.tag in inline else f" {inner} ")
        seen = "" if is_code else _SPACE.sub(" ", "".join(pieces))
        value = "".join(pieces) if is_code else seen.strip(" ")
        attributes = {name: each or "" for name, each in node.attributes.items()}
        own, has_value = [], bool(value)
        for name, each in attributes.items():
            if (other := rules.get(f"{node.tag}.{name}")) is not None:
                own.append((each, attributes.get(other, "") if other else value))
                has_value = has_value and bool(other)
            own.append((name, each))
        return build([*own, *[("value", value)] * has_value, *children]), seen

    for source in sources:
        root = LexborHTMLParser(source.read()).root
        yield new_record({"html": read(root)[0] if root else {}}, str(uuid.uuid4()))
