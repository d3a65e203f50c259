"""Functions that read a whole value, convert it, and set it at the same path."""

from collections.abc import Hashable, Iterator
from contextlib import suppress

import msgspec

from memex.flow.fix.editing import convert
from memex.flow.fix.java_regex import compile_java, split
from memex.flow.fix.java_text import utf16
from memex.flow.fix.paths import Path
from memex.flow.fix.values import Step, Value, as_integer, as_string, typed
from memex.flow.fix.vocabulary import function


@function
def split_field(path: Path, regex: str = r"\s+") -> Step:
    compile_java(regex)

    def parts(value: Value) -> Value:
        if type(value) is dict:
            return {key: split(regex, as_string(member)) for key, member in value.items()}
        if type(value) is list:
            return [split(regex, as_string(element)) for element in value]
        return split(regex, value)

    return convert(path, parts, str, list, dict)


@function
def join_field(path: Path, separator: str = "") -> Step:
    return convert(path, lambda array: separator.join(map(as_string, array)), list)


@function
def count(path: Path) -> Step:
    return convert(path, lambda value: typed(len(value)), list, dict)


@function
def sum_(path: Path) -> Step:
    return convert(path, lambda array: typed(sum(map(as_integer, array))), list)


@function
def sort_field(
    path: Path, *, numeric: bool = False, reverse: bool = False, uniq: bool = False
) -> Step:
    def key(value: Value) -> int | bytes:
        return as_integer(value) if numeric else utf16(as_string(value))

    def ordered(array: list[Value]) -> list[Value]:
        array = _unique(array) if uniq else array
        return sorted(array, key=key, reverse=reverse) if len(array) > 1 else array[:]

    return convert(path, ordered, list)


@function
def uniq(path: Path) -> Step:
    return convert(path, _unique, list)


def _unique(array: list[Value]) -> list[Value]:
    if len(array) < 2:
        return array
    try:
        return list(dict.fromkeys(array))
    except TypeError:
        pass  # Not only strings.
    firsts: dict[Hashable, Value] = {}
    for element in array:
        firsts.setdefault(_frozen(element), element)
    return list(firsts.values())


def _frozen(value: Value) -> Hashable:
    if type(value) is dict:
        with suppress(TypeError):
            return frozenset(value.items())
        return frozenset((key, _frozen(member)) for key, member in value.items())
    return tuple(map(_frozen, value)) if type(value) is list else str(value)


@function
def reverse(path: Path) -> Step:
    return convert(path, lambda value: value[::-1], str, list)


@function
def flatten(path: Path) -> Step:
    def leaves(array: list[Value]) -> Iterator[Value]:
        for element in array:
            yield from leaves(element) if type(element) is list else [element]

    return convert(path, lambda array: list(leaves(array)), list)


@function
def filter_(path: Path, regex: str, *, invert: bool = False) -> Step:
    search = compile_java(regex).search

    def kept(array: list[Value]) -> list[Value]:
        return [element for element in array if bool(search(as_string(element))) != invert]

    return convert(path, kept, list)


def json_text(value: Value, pretty: bool) -> str:
    from memex.flow.formats.json import to_json as encode

    return encode(_strings_only(value), pretty)


@function
def to_json(path: Path, *, pretty: bool = False) -> Step:
    return convert(path, lambda value: json_text(value, pretty), str, list, dict)


@function
def from_json(path: Path, *, error_string: str | None = None) -> Step:
    def decoded(text: str) -> Value:
        try:
            return _strings_only(msgspec.json.decode(text.encode(errors="replace")))
        except (msgspec.DecodeError, RecursionError):
            return error_string if text.strip() else None

    return convert(path, decoded, str)


def _strings_only(value: Value) -> Value:
    if type(value) is dict:
        members = ((key, _strings_only(member)) for key, member in value.items())
        return {key: member for key, member in members if member is not None}
    if type(value) is list:
        return [element for element in map(_strings_only, value) if element is not None]
    return str(value) if isinstance(value, str) else None
