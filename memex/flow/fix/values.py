"""Values as Fix holds them: a string, an array (`list`) or a hash (`dict`)."""

import re
from collections.abc import Callable
from typing import Any

from memex.flow.record import text_of

Value = Any
Hash = dict[str, Any]
Step = Callable[[Hash], object]
Test = Callable[[Hash], object]

_INTEGER = re.compile(r"[+-]?0*\d{1,10}")


class ExecutionError(Exception):
    """A value has the wrong type, or is no integer. Strictness decides what follows."""


class ProcessError(Exception):
    """Any other fault of a statement."""


class Typed(str):
    """The text of a number or boolean, which gets its type back if it leaves Fix unchanged."""

    __slots__ = ("value",)
    value: object


def typed(value: object) -> Typed:
    text = Typed(text_of(value))
    text.value = value
    return text


def mismatch(expected: str, value: Value) -> ExecutionError:
    found = "Array" if type(value) is list else "Hash" if type(value) is dict else "String"
    return ExecutionError(f"Expected {expected}, got {found}.")


def as_string(value: Value) -> str:
    if isinstance(value, str):
        return value
    raise mismatch("String", value)


def as_list(value: Value) -> list[Value]:
    """A lone value counts as one element, and a missing one as none."""
    return value if type(value) is list else [] if value is None else [value]


def as_integer(value: Value) -> int:
    if _INTEGER.fullmatch(as_string(value)) and -(2**31) <= (number := int(value)) < 2**31:
        return number
    raise ExecutionError(f'"{value[:40]}" is not an integer.')


def add(hash: Hash, key: str, value: Value) -> None:
    """Give the field one more repeat; an array is spliced in."""
    earlier = hash.get(key)
    if earlier is None:
        hash[key] = value[:] if type(value) is list else value
    elif type(earlier) is list:
        earlier += as_list(value)
    else:
        hash[key] = [earlier, *as_list(value)]


def spliced(values: list[Value]) -> list[Value]:
    result: list[Value] = []
    for value in values:
        if type(value) is list:
            result += value
        elif value is not None:
            result.append(value)
    return result


def shown(value: Value) -> str:
    """As Java prints it."""
    if type(value) is dict:
        return "{" + ", ".join(f"{key}={shown(member)}" for key, member in value.items()) + "}"
    return f"[{', '.join(map(shown, value))}]" if type(value) is list else str(value)
