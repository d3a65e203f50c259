"""What a record has in place of a file's original and text. Both are made when asked for."""

import hashlib
import re
from collections.abc import Callable, Iterable
from typing import Any

import msgspec

from memex.document import Document, Record

_OF_A_VALUE = frozenset({"@value", "@type", "@language", "@direction", "@graph"})
_OF_A_LINK = frozenset({"@id", "@graph"})


def original_of(record: Record) -> bytes:
    return msgspec.json.format(msgspec.json.encode(record.fields), indent=1) + b"\n"


def digest_of(document: Document) -> str:
    """The SHA-256 of its original, which for a file is its id."""
    record = document.record
    return hashlib.sha256(original_of(record)).hexdigest() if record else document.id


def file_name_of(record: Record) -> str:
    """A key is often an address, whose end says the most."""
    name = re.sub(r"[^\w.-]+", "_", record.key.rpartition("://")[2])[-60:]
    return f"{name.strip('._') or 'record'}.json"


def text_of(record: Record) -> str:
    """Its values, a line each. Of an IRI that it refers to, the last part is the telling one."""
    fields, found = record.fields, list[str]()
    _gather(fields.values(), found, _last_part)
    if found and found[0] == fields.get("@id"):
        del found[0]
    return "\n".join(filter(None, found)).replace("\f", "\n")


def values_in(value: Any) -> list[str]:
    """All texts and numbers at any depth. Of a JSON-LD value, not its type, language or graph."""
    found: list[str] = []
    _gather((value,), found, str)
    return found


def _gather(items: Iterable[Any], found: list[str], spell_link: Callable[[str], str]) -> None:
    for item in items:
        if type(item) is dict:
            if "@value" in item and _OF_A_VALUE.issuperset(item):
                item = item["@value"]
            elif type(item.get("@id")) is str and _OF_A_LINK.issuperset(item):
                item = spell_link(item["@id"])
        if type(item) is str:
            found.append(item)
        elif isinstance(item, dict):
            _gather(item.values(), found, spell_link)
        elif isinstance(item, list | tuple):
            _gather(item, found, spell_link)
        elif item is not None and not isinstance(item, bool):
            found.append(str(item))


def _last_part(iri: str) -> str:
    """A blank node's label says nothing."""
    return "" if iri.startswith("_:") else iri.rstrip("/#").rpartition("/")[2]
