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


def json_values(text: str, build: Callable[[Pairs], Fields] = gathered) -> Iterable[Any]:
    """Each top-level value. `build` makes the objects if any has a name twice."""
    try:
        value = _decode(data := text.encode())
        if _is_whole(_encode(value), data):
            return (value,)
    except (ValueError, RecursionError):
        pass
    return _exact_values(text, build)


def narrowed(is_wanted: Callable[[str], bool], text: str) -> str:
    """An object without its unwanted top-level fields, which saves decoding them.

    Any other text stays as it is.
    """
    try:
        members = _split(data := text.encode())
        if _is_whole(_encode(members), data):
            return _encode({name: members[name] for name in filter(is_wanted, members)}).decode()
    except (ValueError, RecursionError):
        pass
    return text


def _is_whole(encoded: bytes, data: bytes) -> bool:
    """The quick decoder drops all but the last of a repeated name, and so at least one colon."""
    return encoded == data or (encoded.count(b":") == data.count(b":") and not _escaped_colon(data))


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
    """What the quick encoder writes as we want it. Only what must change is copied."""
    if isinstance(value, list):
        for member in value:
            if type(member) is not str:
                return type(value)([_spelt(one, typed) for one in value])
        return value
    if not isinstance(value, dict):
        return value if value is None or (typed and _is_bare(value)) else text_of(value)
    fields, has_repeats = value, False
    for name, member in value.items():
        if type(member) is not str:
            if type(member) is Repeated:
                has_repeats = True
            if (spelt := _spelt(member, typed)) is not member:
                if fields is value:
                    fields = dict(value)
                fields[name] = spelt
    return in_order(occurrences(fields)) if has_repeats else fields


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
