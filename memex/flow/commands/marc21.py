"""MARC 21 as ISO 2709, and as Aleph's sequential format."""

import re
import warnings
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

_END = "\x1d"
_BLANK_LEADER = "00000    a2200000   4500"
# Each part's position, and the codes that MARC 21 allows there for bibliographic records.
_LEADER = {
    "status": (5, "acdnp"),
    "type": (6, "acdefgijkmoprt"),
    "bibliographicLevel": (7, "abcdims"),
    "typeOfControl": (8, " a"),
    "characterCodingScheme": (9, "a"),
    "encodingLevel": (17, " 1234578uz"),
    "catalogingForm": (18, " acinu"),
    "multipartLevel": (19, " abc"),
}
_SEPARATORS = re.compile("[\x1d-\x1f]")


@module("decode-marc21", Kind.STRING, Kind.RECORD)
def decode_marc21(
    strings: Iterator[str],
    context: Context,
    *,
    emit_leader_as_whole: bool = False,
    ignore_missing_id: bool = False,
) -> Iterator[Record]:
    """Read MARC 21 records in UTF-8. Field 001 is the id."""
    build = in_order if context.keep_order else gathered
    for number, string in enumerate(filter(str.strip, strings), 1):
        marc = _parsed(string, number)
        whole = str(marc.leader)
        parts = {name: whole[position] for name, (position, _) in _LEADER.items()}
        pairs: list[tuple[str, Any]] = [
            ("leader", {"leader": whole} if emit_leader_as_whole else parts)
        ]
        for field in marc.fields:
            if field.control_field:
                pairs.append((field.tag, field.data))
            else:
                pairs.append((field.tag + "".join(field.indicators), build(field.subfields)))
        identifier = next((value for name, value in pairs if name == "001"), "")
        if not identifier and not ignore_missing_id:
            raise FlowError(f"Record {number} has no field 001.", 'Set ignoreMissingId="true".')
        yield new_record(build(pairs), identifier)


def _parsed(string: str, number: int) -> Any:
    import pymarc

    string = string.lstrip("\r\n").removesuffix(_END)
    if _END in string:
        raise FlowError(f"String {number} holds several records.", "Cut them with as-records.")
    if not string[:5].isdigit() or string[9:10] != "a":
        cause = f"Record {number} is not MARC 21 in UTF-8: its leader is {string[:24]!r}."
        raise FlowError(cause, "A leader starts with five digits, and has `a` at position 9.")
    try:
        with warnings.catch_warnings(action="ignore"):
            return pymarc.Record((string + _END).encode(), force_utf8=True)
    except (pymarc.PymarcException, ValueError, IndexError) as error:
        raise FlowError(f"Record {number} is damaged: {error}.") from error


def leader_of(record: Fields) -> str:
    """From a string, an entity that holds it, or its parts. Empty if there is none."""
    leader = record.get("leader")
    if not isinstance(leader, dict):
        return text_of(leader)
    if "leader" in leader:
        return text_of(leader["leader"])
    characters = list(_BLANK_LEADER)
    for name, value in literals(leader):
        if name not in _LEADER or len(text_of(value)) != 1:
            cause = f"leader.{name} is {value!r}."
            raise FlowError(cause, f"A leader has one character for each of {', '.join(_LEADER)}.")
        characters[_LEADER[name][0]] = text_of(value)
    return "".join(characters)


def to_iso2709(record: Fields, with_id: bool = False) -> str:
    import pymarc

    leader = leader_of(record) or _BLANK_LEADER
    if len(leader) != 24 or not leader.isascii():
        raise FlowError(f"The leader {leader!r} is not 24 ASCII characters.")
    marc = pymarc.Record(leader=leader, force_utf8=True)
    for name, value in [*[("001", id_of(record))] * with_id, *marked(record)]:
        if name in ("leader", "type"):
            continue
        if isinstance(value, dict | list):
            if not re.fullmatch(r"(?!00)[0-9A-Za-z]{3}[ -~]{2}", name):
                raise FlowError(
                    f"The data field {name!r} is not named by a tag and two indicators."
                )
            subfields = [pymarc.Subfield(_code(name, c), _data(v)) for c, v in literals(value)]
            field = pymarc.Field(name[:3], pymarc.Indicators(name[3], name[4]), subfields)
        elif re.fullmatch("00[1-9]", name):
            field = pymarc.Field(name, data=_data(value))
        else:
            raise FlowError(f"{name!r} holds a lone value, as only the fields 001 to 009 may.")
        if len(field.as_marc("utf-8")) > 9999:
            raise FlowError(f"Field {name} is longer than the 9,999 bytes that MARC 21 allows.")
        marc.fields.append(field)
    if len(data := marc.as_marc()) > 99_999:
        raise FlowError("A record is longer than the 99,999 bytes that MARC 21 allows.")
    return data.decode()


def _code(field: str, code: str) -> str:
    if not re.fullmatch("[!-~]", code):
        raise FlowError(f"The subfield {code!r} of {field} is not named by one character.")
    return code


def _data(value: object) -> str:
    if _SEPARATORS.search(text := text_of(value)):
        raise FlowError(f"{text[:50]!r} holds one of the separators of MARC 21.")
    return text


@module("encode-marc21", Kind.RECORD, Kind.STRING, keeps_order=True)
def encode_marc21(
    records: Iterator[Fields],
    context: Context,
    *,
    generate_id_field: Annotated[bool, "write the record's id as 001"] = False,
    validate_leader: bool = True,
) -> Iterator[str]:
    """Write each record as MARC 21 in UTF-8."""
    for record in records:
        text = to_iso2709(record, generate_id_field)
        for name, (position, codes) in _LEADER.items():
            if validate_leader and "leader" in record and text[position] not in codes:
                cause = f"The leader's {name} is {text[position]!r}, not one of {codes!r}."
                raise FlowError(cause, 'Set validateLeader="false" to allow it.')
        yield text


@module("decode-aseq", Kind.STRING, Kind.RECORD)
def decode_aseq(strings: Iterator[str], context: Context) -> Iterator[Record]:
    """Make a record of each string of lines in Aleph's sequential format."""
    build = in_order if context.keep_order else gathered

    def field(line: str) -> tuple[str, Any]:
        name, content = line[10:15].strip(), line[18:].strip()
        if not content.startswith("$$"):
            return name, content
        return name, build((part[0], part[1:]) for part in content.split("$$") if part)

    for string in filter(str.strip, strings):
        lines = [line for line in string.strip().split("\n") if line.strip()]
        yield new_record(build(map(field, lines)), lines[0][:9])
