"""What flows through the engine: a record is a dict, shaped as JSON is.

| Metafacture | Here |
|---|---|
| an entity | a `dict` |
| the list `tags[]` | a `list` under the name `tags` |
| a name that repeats | a `Repeated` under that name |
| a literal | a `str`, or a number, boolean or None, which `text_of` spells |
| the record's id | `Record.id`; a bare `dict` is a record without one |
"""

from collections.abc import Iterable, Iterator
from typing import Any, Self

Fields = dict[str, Any]
Pairs = Iterable[tuple[str, Any]]

LIST_MARKER = "[]"


class Record(dict[str, Any]):
    """Fields and an id. Whoever receives a record may change it in place."""

    __slots__ = ("id",)
    id: str


class Repeated(list[Any]):
    """The values of a name that occurs more than once."""

    __slots__ = ()


class Again(str):
    """A name that equals no other, so that a dict can hold it a second time."""

    __slots__ = ()
    __hash__ = object.__hash__

    def __eq__(self, other: object) -> bool:
        return self is other

    def __ne__(self, other: object) -> bool:
        return self is not other


class Number(float):
    """A fraction that remembers its spelling, such as `1.50`."""

    __slots__ = ("text",)
    text: str

    def __new__(cls, text: str) -> Self:
        number = super().__new__(cls, text)
        number.text = text
        return number

    def __reduce__(self) -> tuple[type[Self], tuple[str]]:
        return type(self), (self.text,)


def new_record(fields: Fields | Pairs, id: str = "") -> Record:
    record = Record(fields)
    record.id = id
    return record


def id_of(record: Fields) -> str:
    return getattr(record, "id", "")


def text_of(value: object) -> str:
    """A literal as Metafacture holds it. None is empty."""
    if type(value) is str:
        return value
    if value is None:
        return ""
    if isinstance(value, bool):
        return "true" if value else "false"
    return value.text if isinstance(value, Number) else str(value)


def add(fields: Fields, name: str, value: object) -> None:
    """Give `fields` one more occurrence of `name`."""
    if name not in fields:
        fields[name] = value
    elif type(earlier := fields[name]) is Repeated:
        earlier.append(value)
    else:
        fields[name] = Repeated((earlier, value))


def gathered(pairs: Pairs) -> Fields:
    """The repeats of a name stand together, where it first occurs."""
    fields: Fields = {}
    for name, value in pairs:
        if name in fields:
            add(fields, name, value)
        else:
            fields[name] = value
    return fields


def in_order(pairs: Pairs) -> Fields:
    """Each repeat of a name keeps its place, as the subfields of MARC must."""
    fields: Fields = {}
    for name, value in pairs:
        fields[Again(name) if name in fields else name] = value
    return fields


def occurrences(fields: Fields) -> Iterator[tuple[str, Any]]:
    """Each name and value, a repeated name once for each of its values."""
    for key, value in fields.items():
        name = key if type(key) is str else str(key)
        if type(value) is Repeated:
            yield from ((name, one) for one in _spliced(value))
        else:
            yield name, value


def _spliced(values: Repeated) -> Iterator[Any]:
    for value in values:
        if type(value) is Repeated:
            yield from _spliced(value)
        else:
            yield value


def marked(value: Fields | list[Any]) -> Iterator[tuple[str, Any]]:
    """The members as Metafacture names them: `tags[]` for a list, and in it `1`, `2`, …"""
    if isinstance(value, dict):
        members: Pairs = occurrences(value)
    else:
        members = ((str(number), member) for number, member in enumerate(value, 1))
    for name, member in members:
        yield (name + LIST_MARKER if isinstance(member, list) else name), member


def literals(value: Fields | list[Any]) -> Iterator[tuple[str, Any]]:
    """The name and value of each literal, at any depth."""
    for name, member in marked(value):
        if isinstance(member, dict | list):
            yield from literals(member)
        else:
            yield name, member


def plain(value: Any) -> Any:
    """A copy of built-in types alone, to store: repeats become lists, and numbers stay numbers."""
    if isinstance(value, dict):
        return {name: plain(member) for name, member in gathered(occurrences(value)).items()}
    if isinstance(value, list):
        return [plain(member) for member in value]
    return float(value) if isinstance(value, Number) else value


def copied(value: Any) -> Any:
    """A copy that shares no dict or list with `value`."""
    if isinstance(value, dict):
        fields = {name: copied(member) for name, member in value.items()}
        return new_record(fields, id_of(value)) if type(value) is Record else fields
    if isinstance(value, list):
        return type(value)([copied(member) for member in value])
    return value


def regathered(value: Any) -> Any:
    """What `in_order` made, as `gathered` would have made it."""
    if isinstance(value, dict):
        fields = gathered((name, regathered(member)) for name, member in occurrences(value))
        return new_record(fields, id_of(value)) if type(value) is Record else fields
    return [regathered(member) for member in value] if isinstance(value, list) else value
