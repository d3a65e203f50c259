"""JSON, read without loss and written as Metafacture lays it out."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from json.encoder import encode_basestring
from math import isfinite
from typing import Any, TextIO

import msgspec

from memex.flow.errors import FlowError, Place, suggestion
from memex.flow.record import (
    Fields,
    Number,
    Pairs,
    Repeated,
    gathered,
    in_order,
    occurrences,
    plain,
    text_of,
)
from memex.flow.source import Source

_decode = msgspec.json.Decoder(float_hook=Number).decode
_split = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
_escaped_colon = re.compile(rb"\\u003[aA]").search
_encode = msgspec.json.Encoder(enc_hook=lambda number: msgspec.Raw(number.text)).encode
_has_control = re.compile(r"\\u00").search
_SPACE = re.compile(r"[ \t\r\n]*")
_ESCAPE = re.compile(r"\\(?:u(00..)|.)")


class JsonError(FlowError):
    def __init__(self, cause: str, line: int = 1, column: int = 0) -> None:
        super().__init__(cause)
        self.line, self.column = line, column


def json_values(
    text: str,
    build: Callable[[Pairs], Fields] = gathered,
    is_wanted: Callable[[str], bool] | None = None,
) -> Iterable[Any]:
    """Each top-level value. `build` makes the objects if any has a name twice.

    Top-level fields that are not wanted may be left out, which saves decoding them.
    """
    try:
        data = text.encode()
        return (_wanted_part(data, is_wanted) if is_wanted else _whole(data),)
    except (ValueError, RecursionError):
        return _exact_values(text, build)


def _whole(data: bytes) -> Any:
    value = _decode(data)
    _check_colons(_encode(value), data)
    return value


def _check_colons(encoded: bytes, data: bytes) -> None:
    """The quick decoder drops all but the last of a repeated name, and so at least one colon."""
    if encoded != data and (encoded.count(b":") != data.count(b":") or _escaped_colon(data)):
        raise ValueError("a name may be repeated")


def _wanted_part(data: bytes, is_wanted: Callable[[str], bool]) -> Fields:
    members = _split(data)
    _check_colons(_encode(members), data)
    fields = {}
    for name in filter(is_wanted, members):
        fields[name] = value = _decode(members[name])
        if type(value) is not str:
            _check_colons(_encode(value), bytes(members[name]))
    return fields


def _exact_values(text: str, build: Callable[[Pairs], Fields]) -> Iterator[Any]:
    decoder = json.JSONDecoder(object_pairs_hook=build, parse_float=Number, parse_constant=_refuse)
    position = 0
    while (position := _SPACE.match(text, position).end()) < len(text):  # type: ignore[union-attr]
        try:
            value, position = decoder.raw_decode(text, position)
        except json.JSONDecodeError as error:
            near = text[max(error.pos - 30, 0) : error.pos + 20].strip()
            cause = f"This is not JSON: {error.msg.removesuffix(' at')} near `{near}`."
            raise JsonError(cause, error.lineno, error.colno) from None
        except (ValueError, RecursionError) as error:
            reason = "it is nested too deeply" if isinstance(error, RecursionError) else error
            line = text.count("\n", 0, position) + 1
            raise JsonError(f"This JSON cannot be read: {reason}.", line) from None
        yield value


def _refuse(word: str) -> None:
    raise ValueError(f"{word} is no JSON value")


def read_json(source: Source, path: str = "") -> Iterator[Fields]:
    """The objects at a dotted path of a document, or of each line. Lists on the way are entered."""
    steps = path.split(".") if path else []
    missed: Fields | None = None
    is_found = not steps
    for document in _documents(source):
        values = _members([document])
        for step in steps:
            holders = [value for value in values if isinstance(value, dict)]
            values = [holder[step] for holder in holders if step in holder]
            if not values:
                missed = holders[0] if holders else {}
                missing = step
                break
            values = _members(values)
        else:
            is_found = True
        yield from (value if isinstance(value, dict) else {"value": value} for value in values)
    if missed is not None and not is_found:
        raise FlowError(f"{source.name} has nothing at {path}.", suggestion(missing, missed))


def _members(values: list[Any]) -> list[Any]:
    members = chain.from_iterable(each if isinstance(each, list) else [each] for each in values)
    return [member for member in members if member is not None]


def _documents(source: Source) -> Iterator[Any]:
    """Line by line, until a line is not whole."""
    lines = source.lines()
    for number, line in enumerate(lines):
        try:
            values = list(json_values(line))
        except JsonError:
            try:
                yield from json_values("\n".join([line, *lines]))
            except JsonError as error:
                place = Place(source.name, number + error.line, error.column)
                raise FlowError(error.cause, place=place) from None
        else:
            yield from values


def _upper_escapes(text: str) -> str:
    if not _has_control(text):
        return text
    return _ESCAPE.sub(lambda found: f"\\u{found[1].upper()}" if found[1] else found[0], text)


def to_json(value: Any, pretty: bool = False, typed: bool = False) -> str:
    """Unless `typed`, numbers and booleans are strings. Repeats of a name are duplicate keys."""
    if pretty:
        return _upper_escapes(_pretty(value, typed, "\n"))
    text = _encode(_spelt(value, typed)).decode()
    return _upper_escapes(text) if "\\" in text else text


def _spelt(value: Any, typed: bool) -> Any:
    """What the quick encoder writes as we want it."""
    if type(value) is list:
        return [one if type(one) is str else _spelt(one, typed) for one in value]
    if not isinstance(value, dict):
        if isinstance(value, list):
            return _spelt(list(value), typed)
        return value if value is None or (typed and _is_bare(value)) else text_of(value)
    fields = value
    for name, member in value.items():
        if type(member) is not str:
            if fields is value:
                if Repeated in map(type, value.values()):
                    return _spelt(in_order(occurrences(value)), typed)
                fields = dict(value)
            fields[name] = _spelt(member, typed)
    return fields


def _is_bare(value: object) -> bool:
    return isinstance(value, int | Number) or (type(value) is float and isfinite(value))


def _literal(value: Any, typed: bool) -> str:
    if value is None:
        return "null"
    if typed and _is_bare(value):
        return text_of(value)
    return encode_basestring(text_of(value))


def _pretty(value: Any, typed: bool, margin: str) -> str:
    if isinstance(value, dict):
        inner = margin + "  "
        parts = [
            f"{inner}{encode_basestring(name)} : {_pretty(member, typed, inner)}"
            for name, member in occurrences(value)
        ]
        return f"{{{','.join(parts)}{margin}}}" if parts else "{ }"
    if isinstance(value, list):
        return f"[ {', '.join(_pretty(one, typed, margin) for one in value)} ]" if value else "[ ]"
    return _literal(value, typed)


def write_json(
    records: Iterable[Fields], out: TextIO, lines: bool = False, pretty: bool = False
) -> int:
    """One array, or a record on each line, with numbers as numbers. Returns how many."""
    count = 0
    for count, record in enumerate(records, 1):
        text = to_json(plain(record), pretty and not lines, typed=True)
        out.write(f"{text}\n" if lines else ("[\n" if count == 1 else ",\n") + text)
    if not lines:
        out.write("\n]\n" if count else "[]\n")
    return count
