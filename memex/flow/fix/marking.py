"""Between the engine's records and Fix's, where a list's name ends in `[]` and all is text."""

from collections.abc import Callable
from typing import Any

from memex.flow.fix.values import Hash, Typed, Value, add, typed
from memex.flow.record import LIST_MARKER, Again, Fields, Repeated, gathered, occurrences

_PLAIN = frozenset((str, dict))


def mark(fields: Fields, is_wanted: Callable[[str], bool] | None = None) -> Hash:
    """Top-level fields that are not wanted may be left out."""
    hash: Hash = {}
    for key, value in fields.items():
        if is_wanted and not is_wanted(key):
            continue
        kind = type(value)
        if "." in key or type(key) is not str:
            return _mark_one_by_one(fields)
        if kind is str:
            hash[key] = value
        elif kind is list:
            hash[key + LIST_MARKER] = _mark_elements(value)
        elif kind is dict and LIST_MARKER not in key:
            hash[key] = mark(value)
        elif kind is Repeated and len(value) > 1 and _are_plain(key, value):
            hash[key] = [one if type(one) is str else mark(one) for one in value]
        elif kind is Repeated:
            _mark_repeats(hash, key, value)
        elif isinstance(value, dict | list):
            return _mark_one_by_one(fields)
        elif value is not None:
            hash[key] = typed(value)
    return hash


def mark_whole_names(fields: Fields) -> Hash:
    """For plain JSON. A top-level name is not cut at its dots."""
    return {
        key + LIST_MARKER if type(value) is list else key: _mark_value(value)
        for key, value in fields.items()
        if value is not None
    }


def _are_plain(key: str, repeats: Repeated) -> bool:
    return _PLAIN.issuperset(map(type, repeats)) and not key.endswith(LIST_MARKER)


def _mark_elements(elements: list[Any]) -> list[Value]:
    return [one if type(one) is str else _mark_value(one) for one in elements if one is not None]


def _mark_value(value: Any) -> Value:
    if isinstance(value, dict):
        return mark(value)
    if isinstance(value, list):
        return _mark_elements(value)
    return value if type(value) is str else typed(value)


def _mark_repeats(hash: Hash, key: str, values: Repeated) -> None:
    for value in values:
        if type(value) is Repeated:
            _mark_repeats(hash, key, value)
        elif isinstance(value, list):
            add(hash, key + LIST_MARKER, _mark_elements(value))
        elif isinstance(value, dict) and key.endswith(LIST_MARKER):
            add(hash, key, _mark_elements([member for _, member in occurrences(value)]))
        elif isinstance(value, dict):
            add(hash, key, mark(value))
        elif value is not None:
            add(hash, key.rstrip(".").rpartition(".")[2], _mark_value(value))


def _mark_one_by_one(fields: Fields) -> Hash:
    hash: Hash = {}
    for key, value in fields.items():
        _mark_repeats(hash, str(key), Repeated((value,)))
    return hash


def is_settled(value: Any) -> bool:
    """Whether marking and unmarking would give the value back as it is."""
    if type(value) is dict:
        if "." in "".join(value):
            return False
        value = value.values()
    elif not isinstance(value, list):
        return value is not None
    for member in value:  # noqa: SIM110, a generator takes twice as long
        if type(member) is not str and not is_settled(member):
            return False
    return True


class Unmarker:
    """With `member_name`, repeats of a field become the members of one entity."""

    def __init__(self, member_name: Callable[[int], str] | None = None) -> None:
        self._member_name = member_name

    def fields(self, hash: Hash, into: Fields, passes: Callable[[str], bool] | None = None) -> Any:
        """Fields for which `passes` holds were never marked."""
        for key, value in hash.items():
            if LIST_MARKER in key and key[-2:] == LIST_MARKER:
                key = key[:-2]
                value = self._elements(value if type(value) is list else [value])
            elif type(value) is str or (passes and passes(key)):
                pass
            elif type(value) is not list:
                value = self._value(value)
            elif (value := self._repeats(value)) is None:
                continue
            into[Again(key) if key in into else key] = value
        return into

    def _elements(self, array: list[Value]) -> list[Any]:
        elements = []
        for one in array:
            if type(one) is not str:
                one = self.fields(one, {}) if type(one) is dict else self._value(one)
            elements.append(one)
        return elements

    def _value(self, value: Value) -> Any:
        if type(value) is dict:
            return self.fields(value, {})
        if type(value) is list:
            return self._elements(value)
        return value.value if type(value) is Typed else value

    def _repeats(self, array: list[Value]) -> Any:
        if self._member_name and len(array) > 1:
            names = map(self._member_name, range(1, len(array) + 1))
            return gathered(zip(names, self._elements(array), strict=True))
        repeats = Repeated()
        for one in array:
            if type(one) is not list:
                repeats.append(one if type(one) is str else self._value(one))
            elif (inner := self._repeats(one)) is not None:
                repeats += inner if type(inner) is Repeated else [inner]
        return repeats if len(repeats) > 1 else repeats[0] if repeats else None
