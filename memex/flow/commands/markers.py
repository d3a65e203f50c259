"""The options that JSON and YAML share: ids, and suffixes that mark lists and types."""

import re
from collections.abc import Callable, Iterator
from typing import Annotated, Any

from memex.flow.errors import FlowError, ScriptError
from memex.flow.record import (
    LIST_MARKER,
    Fields,
    Number,
    Pairs,
    Record,
    in_order,
    marked,
    occurrences,
    text_of,
)

ArrayMarker = Annotated[str, "the end of a list's name"]
ArrayName = Annotated[str, "the name of a list's member; needs another `arrayMarker`"]
RecordId = Annotated[str, "the id, given the record's number"]
RecordCount = Annotated[int, "the number before the first record's"]


def numbering(pattern: str) -> Callable[[int], str]:
    """Format a number, as by `%d` or `%05d`."""
    if pattern == "%d":
        return str
    if "%" not in pattern.replace("%%", ""):
        return lambda _: pattern.replace("%%", "%")
    try:
        pattern % 1
    except (TypeError, ValueError):
        raise ScriptError(f"{pattern!r} is no pattern for one number, as `%d` is.") from None
    return pattern.__mod__


def numbered(values: Iterator[Any], record_id: str, before: int) -> Iterator[Record]:
    name = numbering(record_id)

    def records() -> Iterator[Record]:
        for number, value in enumerate(values, before + 1):
            if not isinstance(value, dict):
                what = "a list" if isinstance(value, list) else "a lone value"
                remedy = 'In JSON, name the records by recordPath, as in "$[*]" or "$.items".'
                raise FlowError(f"Record {number - before} is {what}, not an object.", remedy)
            record = Record(value)
            record.id = name(number)
            yield record

    return records()


def marking(
    build: Callable[[Pairs], Fields], array: str, member: str, boolean: str = "", number: str = ""
) -> Callable[[Any], Any]:
    """Put the markers on the names. With another marker than `[]`, a list is a plain entity."""
    member_name = numbering(member)

    def pair(name: str, value: Any) -> tuple[str, Any]:
        if isinstance(value, list) and array != LIST_MARKER:
            return name + array, build(pair(member_name(n), one) for n, one in enumerate(value, 1))
        if isinstance(value, int | float):
            return name + (boolean if isinstance(value, bool) else number), value
        return name, convert(value)

    def convert(value: Any) -> Any:
        if isinstance(value, dict):
            return build(pair(*each) for each in occurrences(value))
        if isinstance(value, list):
            return [convert(one) for one in value]
        return value

    return convert


def unmarking(array: str, boolean: str = "", number: str = "") -> Callable[[Fields], Fields]:
    """Take the markers off. Only what was marked is a number or a boolean afterwards."""

    def pair(name: str, value: Any, in_list: bool) -> tuple[str, Any]:
        if isinstance(value, dict | list):
            if name.endswith(array):
                members = [pair(*each, True)[1] for each in marked(value)]
                return name.removesuffix(array), members
            return name, convert(value)
        if value is None:
            return name, None
        if boolean and (name.endswith(boolean) or (in_list and isinstance(value, bool))):
            return name.removesuffix(boolean), text_of(value).lower() == "true"
        if number and (name.endswith(number) or (in_list and _is_number(value))):
            return name.removesuffix(number), _number(name, text_of(value))
        return name, text_of(value)

    def convert(fields: Fields | list[Any]) -> Fields:
        return in_order(pair(*each, False) for each in marked(fields))

    return convert


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _number(name: str, text: str) -> Number:
    if not re.fullmatch(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][+-]?[0-9]+)?", text):
        raise FlowError(f"{name} is marked as a number, but holds {text[:50]!r}.")
    return Number(text)
