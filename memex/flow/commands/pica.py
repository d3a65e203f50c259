"""PICA+ in Flux."""

import re
import unicodedata
from collections.abc import Iterator
from typing import Annotated, Any

from memex.flow.context import Context
from memex.flow.errors import FlowError
from memex.flow.module import Kind, module
from memex.flow.record import (
    Fields,
    Record,
    gathered,
    id_of,
    in_order,
    literals,
    marked,
    new_record,
    text_of,
)

_ID_FIELD = re.compile(r"003@|107F|203@(/\d+)?")
_FIELD_END = re.compile("[\x1d\x1e\n]")
_TAG = re.compile(r"[0-9]{3}[A-Z@](/[0-9]{2,3})?")


@module("decode-pica", Kind.STRING, Kind.RECORD)
def decode_pica(
    strings: Iterator[str],
    context: Context,
    *,
    normalized_serialization: Annotated[bool, "if false, `$` starts a subfield"] = True,
    ignore_missing_idn: bool = False,
    skip_empty_fields: bool = True,
    trim_field_names: bool = True,
    normalize_utf8: Annotated[bool, "compose characters (NFC)"] = False,
) -> Iterator[Record]:
    """Make a record of each PICA+ string. Subfield 0 of 003@, 203@ or 107F is the id."""
    build = in_order if context.keep_order else gathered
    marker = "\x1f" if normalized_serialization else "$"
    for number, string in enumerate(filter(str.strip, strings), 1):
        pairs: list[tuple[str, Any]] = []
        identifier = None
        text = unicodedata.normalize("NFC", string) if normalize_utf8 else string
        for field in filter(None, _FIELD_END.split(text.replace("\r\n", "\n"))):
            name, *parts = field.split(marker)
            subfields = [(part[0], part[1:]) for part in parts if part]
            if identifier is None and _ID_FIELD.fullmatch(name.strip()):
                identifier = next((value for code, value in subfields if code == "0"), None)
            if subfields or not skip_empty_fields:
                pairs.append((name.strip() if trim_field_names else name, build(subfields)))
        if identifier is None and not ignore_missing_idn:
            option = (
                'normalizedSerialization="false"'
                if marker not in text
                else 'ignoreMissingIdn="true"'
            )
            raise FlowError(f"Record {number} has no id in 003@, 203@ or 107F.", f"Try {option}.")
        yield new_record(build(pairs), identifier or "")


@module("encode-pica", Kind.RECORD, Kind.STRING, keeps_order=True)
def encode_pica(
    records: Iterator[Fields],
    context: Context,
    *,
    ignore_record_id: Annotated[bool, "let 003@ differ from the record's id"] = False,
) -> Iterator[str]:
    """Write each record as PICA+, with decomposed characters (NFD)."""
    for record in records:
        parts = []
        for name, field in marked(record):
            if not _TAG.fullmatch(name) or not isinstance(field, dict):
                raise FlowError(f"{name!r} is not a PICA+ field, which has a tag and subfields.")
            parts.append(name + " ")
            for code, value in literals(field):
                text = text_of(value)
                if len(code) != 1 or re.search("[\x1d-\x1f\n]", code + text):
                    raise FlowError(f"{name} cannot have the subfield {code!r} with {text[:50]!r}.")
                if (name, code) == ("003@", "0") and text != id_of(record) and not ignore_record_id:
                    cause = f"003@ is {text!r}, but the record's id is {id_of(record)!r}."
                    raise FlowError(cause, 'Set ignoreRecordId="true".')
                parts.append(f"\x1f{code}{unicodedata.normalize('NFD', text)}")
            parts.append("\x1e")
        yield "".join(parts)
