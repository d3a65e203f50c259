"""A subject as a record, and how a record takes in more."""

import functools
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

import msgspec

from memex.document import Record

# Where the names lie that a JSON-LD document uses without defining them.
BARE_NAMES = "urn:memex:name:"
# A class would be associated with all of its members.
_TYPE = "http://www.w3.org/1999/02/22-rdf-syntax-ns#type"
_decode = msgspec.json.decode


def rdf_record(key: str, quads: bytes) -> Record:
    """Fields are predicates; values are written as JSON-LD writes them."""
    fields: dict[str, Any] = {"@id": key}
    references: list[tuple[str, ...]] = []
    value: Any
    text = quads.decode()
    start = text[: text.index(" ") + 1]
    has_escapes, repeats = "\\" in text, set()
    for line in text[len(start) : -3].split(f" .\n{start}"):
        predicate, _, rest = line.partition(" ")
        name = _field_name(predicate)
        if rest[0] == '"':
            literal, _, marks = rest.rpartition('"')
            # Canonical N-Quads escape as JSON does.
            value = _decode(f'{literal}"') if has_escapes else literal[1:]
            if marks:
                value = {"@value": value, **_literal_marks(marks)}
        elif rest[1] == "<":
            triple, _, graph = rest[4:].rpartition(" )>>")
            value = {"@triple": triple, **_literal_marks(graph)}
        else:
            term, _, graph = rest.partition(" ")
            value = {"@id": (target := term.strip("<>"))}
            if graph:
                value["@graph"] = graph.strip("<>")
            if name != _TYPE:
                references.append((name, target))
        if name not in fields:
            fields[name] = value
        elif name in repeats:
            fields[name].append(value)
        else:
            fields[name] = [fields[name], value]
            repeats.add(name)
    for name in repeats:
        first, *others = {_identity(each): each for each in fields[name]}.values()
        fields[name] = [first, *others] if others else first
    return Record(key, fields, references)


def json_record(key: str, lines: bytes) -> Record:
    first, *others = map(_decode, lines.splitlines())
    fields = _merged_fields(first, others) if others else first
    references = ((name, target) for name, value in fields.items() for target in _targets(value))
    return Record(key, fields, list(references) if b"@id" in lines else [])


def merged(stored: Record, incoming: Record) -> Record:
    """Each field gains the values that it lacks. None is taken away."""
    references = dict.fromkeys(map(tuple, (*stored.references, *incoming.references)))
    return Record(stored.key, _merged_fields(stored.fields, [incoming.fields]), list(references))


def _merged_fields(stored: dict[str, Any], additions: list[dict[str, Any]]) -> dict[str, Any]:
    fields = dict(stored)
    offered: dict[str, list[Any]] = {}
    for addition in additions:
        for name, value in addition.items():
            if name not in fields:
                fields[name] = value
            elif _identity(value) != _identity(fields[name]):
                offered.setdefault(name, []).extend(_values(value))
    for name, values in offered.items():
        held = _values(fields[name])
        known = set(map(_identity, held))
        if new := {id: value for value in values if (id := _identity(value)) not in known}:
            fields[name] = [*held, *new.values()]
    return fields


# Python holds 1 and True to be equal; JSON does not.
_identity = msgspec.json.Encoder(order="sorted").encode


def _values(field: Any) -> list[Any]:
    return field if isinstance(field, list) else [field]


def _targets(field: Any) -> Iterator[str]:
    waiting = [field]
    for value in waiting:
        if isinstance(value, list):
            waiting += value
        elif isinstance(value, dict):
            if isinstance(value.get("@id"), str):
                yield value["@id"]
            waiting += value.values()


@functools.lru_cache(4096)
def _field_name(predicate: str) -> str:
    iri = predicate[1:-1]
    bare = unquote(iri.removeprefix(BARE_NAMES)) if iri.startswith(BARE_NAMES) else ""
    return bare if bare and not bare.startswith("@") else iri


@functools.lru_cache(4096)
def _literal_marks(rest: str) -> dict[str, str]:
    """What follows a literal's closing quote."""
    suffix, _, graph = rest.partition(" ")
    marks = {}
    if suffix.startswith("@"):
        marks["@language"], _, direction = suffix[1:].partition("--")
        if direction:
            marks["@direction"] = direction
    elif suffix:
        marks["@type"] = suffix[3:-1]
    if graph:
        marks["@graph"] = graph.strip("<>")
    return marks
