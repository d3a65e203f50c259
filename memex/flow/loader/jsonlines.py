"""JSON lines: an object on each line, kept as it is."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from typing import IO, Any

import msgspec

from memex.flow.errors import FlowError
from memex.flow.loader.pieces import Piece, Reading, blocks, lines

JSON_ERRORS = (msgspec.DecodeError, UnicodeError, RecursionError)
_KEY_FIELDS = ("@id", "id", "_id")
_IS_ARRAY = re.compile(rb"\s*+\[[ \t]*+[\r\n]").match
_decode_object = msgspec.json.Decoder(dict[str, Any]).decode


def read(stream: IO[bytes], reading: Reading) -> Iterator[list[tuple[bytes, bytes]]]:
    """Lines with their keys, a block at a time."""
    for block in blocks(stream):
        if block.line == 1 and _IS_ARRAY(block.text):
            raise FlowError("This is a JSON array, not JSON lines.", "`jq -c '.[]'` converts it.")
        keyed = []
        for line in data_lines([block]):
            try:
                keyed.append((line.text + b"\n", _key(_decode_object(line.text), reading.key)))
            except (*JSON_ERRORS, ValueError) as error:
                reading.tally.fail(json_cause(error), line.text, line=line.line)
        reading.tally.report.statements += len(keyed)
        yield keyed


def data_lines(some: Iterable[Piece]) -> Iterator[Piece]:
    """Comments pass, since a rejects file has them."""
    for block in some:
        yield from (line for line in lines(block) if line.text.lstrip()[:1] not in (b"", b"#"))


def json_cause(error: Exception) -> str:
    if isinstance(error, RecursionError):
        return "The JSON is nested too deeply."
    return "The text is not UTF-8." if isinstance(error, UnicodeError) else str(error)


def _key(fields: dict[str, Any], chosen: str | None) -> bytes:
    for name in [chosen] if chosen else _KEY_FIELDS:
        if type(value := fields.get(name)) in (str, int) and value != "":
            return str(value).encode()
    if chosen:
        raise ValueError(f"The field {chosen!r} holds no text or whole number to use as the key.")
    return hashlib.sha256(msgspec.json.encode(fields, order="sorted")).hexdigest().encode()
