"""Check a record, and fix it as JSON so that its caller may go on changing the fields."""

import math
from collections.abc import Sequence
from typing import Annotated, Any, cast

import msgspec
from msgspec import Meta, Raw, Struct

from memex.document import Document, Fields, Layers, Record, Source
from memex.errors import UsageError
from memex.workflows.record_facts import facts_of

LONGEST_NAME = 200
_LONGEST_KEY, _LARGEST_BYTES, _DEEPEST = 8000, 16 << 20, 64

_encode = msgspec.json.Encoder().encode
_encode_sorted = msgspec.json.Encoder(order="sorted").encode
_decode_fields = msgspec.json.Decoder(dict[str, Any]).decode
_decode_raw = msgspec.json.Decoder(Raw).decode
_decode_references = msgspec.json.Decoder(
    list[Annotated[tuple[str, ...], Meta(min_length=2, max_length=3)]]
).decode


class Sealed(Struct, gc=False):
    collection: str
    key: str
    fields: bytes
    references: Sequence[tuple[str, ...]]
    facts: Fields

    def record(self) -> Record:
        return Record(self.key, _decode_fields(self.fields), list(self.references), self.collection)

    def equals(self, stored: Record) -> bool:
        """By their JSON, in which 1 is not true, and in any order of fields and references."""
        if set(stored.references) != set(self.references):
            return False
        encoded = _encode(stored.fields)
        return encoded == self.fields or _encode_sorted(stored.fields) == _encode_sorted(
            _decode_fields(self.fields)
        )

    def packed(self) -> Record:
        """Only for encoding: its fields are JSON already."""
        return Record(self.key, cast(Fields, Raw(self.fields)), self.references, self.collection)

    def document(self, id: str, now: str) -> Document:
        """Only for writing its line, as its record is `packed`."""
        collection, key = self.collection, self.key
        return Document(
            id=id,
            size=len(self.fields),
            added=now,
            sources=[Source(name=key, path=collection, mtime=now, via="record", seen=now)],
            status="ok",
            layers=Layers(extracted=self.facts),
            record=self.packed(),
        )


def seal(collection: str, key: str, record: Record, date_order: str) -> Sealed:
    """Raises ValueError, with the cause, if it cannot be stored."""
    fields = record.fields
    if not isinstance(key, str) or not key or key.isspace():
        raise ValueError("Its key is empty, or is not text.")
    if len(key) > _LONGEST_KEY:
        raise ValueError(f"Its key is longer than {_LONGEST_KEY:,} characters.")
    if not isinstance(fields, dict):
        raise ValueError("Its fields are not an object.")
    try:
        key.encode()
        encoded = _encode(fields)
        if len(encoded) > _LARGEST_BYTES:
            raise ValueError(f"It is larger than {_LARGEST_BYTES >> 20} MB.")
        # JSON writes NaN as null, so only these signs make a closer look worthwhile.
        if b"null" in encoded or encoded.count(b"{") + encoded.count(b"[") > _DEEPEST:
            _check_values(fields, _DEEPEST)
        # The encoder passes on unseen what a caller has encoded before.
        if b"\n" in encoded or not _decode_raw(encoded):
            encoded = _encode(_decode_fields(encoded))
        references = record.references and _decode_references(_encode(record.references))
        facts = facts_of(key, fields, date_order)
        return Sealed(collection, key, encoded, tuple(dict.fromkeys(references)), facts)
    except RecursionError:
        raise ValueError(f"It is nested more than {_DEEPEST} deep.") from None
    except UnicodeError:
        raise ValueError("It holds half of a surrogate pair, which is no text.") from None
    except (TypeError, OverflowError, msgspec.MsgspecError) as error:
        raise ValueError(f"It cannot be stored as JSON: {error}.") from None


def checked_collection(name: str) -> str:
    if not (name := name.strip()) or not name.isprintable() or len(name) > LONGEST_NAME:
        raise UsageError(
            f"{name[:LONGEST_NAME]!r} cannot name a collection.",
            f"Use 1 to {LONGEST_NAME} printable characters.",
        )
    return name


def _check_values(value: Any, depth: int) -> None:
    if isinstance(value, dict | list | tuple):
        if not depth:
            raise RecursionError
        for item in value.values() if isinstance(value, dict) else value:
            _check_values(item, depth - 1)
    elif isinstance(value, float) and not math.isfinite(value):
        raise ValueError(f"It holds {value}, which is no number in JSON.")
