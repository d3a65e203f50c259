"""Conditionals. All but `none_*` are false on a missing path."""

import operator
import re
from collections.abc import Callable
from decimal import Decimal

from memex.flow.fix.java_regex import compile_java
from memex.flow.fix.paths import Path
from memex.flow.fix.values import Hash, Test, Value
from memex.flow.fix.vocabulary import conditional

Check = Callable[[str], object]

_NUMBER = re.compile(r"[+-]?(?:\d++\.?\d*+|\.\d++)(?:[eE][+-]?\d{1,9})?")


def _any(path: Path, check: Check) -> Test:
    read = path.read

    def test(record: Hash) -> object:
        value = read(record)
        if type(value) is list:
            for element in value:  # noqa: SIM110, a generator takes twice as long
                if isinstance(element, str) and check(element):
                    return True
            return False
        return isinstance(value, str) and check(value)

    return test


def _all(path: Path, check: Check) -> Test:
    read = path.read

    def test(record: Hash) -> object:
        value = read(record)
        if type(value) is list:
            return all(isinstance(element, str) and check(element) for element in value)
        return isinstance(value, str) and check(value)

    return test


def _none(path: Path, check: Check) -> Test:
    holds_for_any = _any(path, check)
    return lambda record: not holds_for_any(record)


def _register_comparison(name: str, check_for: Callable[[str], Check]) -> None:
    def quantified(quantifier: Callable[[Path, Check], Test]) -> Callable[..., Test]:
        def make(path: Path, text: str) -> Test:
            return quantifier(path, check_for(text))

        return make

    def on_strings(first: str, second: str) -> Test:
        holds = bool(check_for(second)(first))
        return lambda record: holds

    conditional[f"any_{name}"] = quantified(_any)
    conditional[f"all_{name}"] = quantified(_all)
    conditional[f"none_{name}"] = quantified(_none)
    conditional[f"str_{name}"] = on_strings


_register_comparison("equal", lambda text: text.__eq__)
_register_comparison("contain", lambda text: lambda value: text in value)
_register_comparison("match", lambda regex: compile_java(regex).fullmatch)


def _compared(path: Path, number: str, holds: Callable[[Decimal, Decimal], bool]) -> Test:
    limit = Decimal(number) if _NUMBER.fullmatch(number) else None
    return _all(
        path, lambda v: limit is not None and _NUMBER.fullmatch(v) and holds(Decimal(v), limit)
    )


@conditional
def greater_than(path: Path, number: str) -> Test:
    return _compared(path, number, operator.gt)


@conditional
def less_than(path: Path, number: str) -> Test:
    return _compared(path, number, operator.lt)


@conditional
def exists(path: Path) -> Test:
    return path.exists


@conditional
def in_(needle: Path, haystack: Path) -> Test:
    def test(record: Hash) -> object:
        first, second = needle.read(record), haystack.read(record)
        if isinstance(first, str) and isinstance(second, list | dict):
            return first in second
        return first is not None and first == second

    return test


conditional["is_contained_in"] = in_


def _register_kind(name: str, is_of_kind: Callable[[Value], object]) -> None:
    def make(path: Path) -> Test:
        return lambda record: (value := path.read(record)) is not None and is_of_kind(value)

    conditional[name] = make


_register_kind("is_array", lambda value: type(value) is list)
_register_kind("is_hash", lambda value: type(value) is dict)
_register_kind("is_object", lambda value: type(value) is dict)
_register_kind("is_empty", operator.not_)
_register_kind("is_number", lambda value: isinstance(value, str) and _NUMBER.fullmatch(value))
_register_kind("is_string", lambda value: isinstance(value, str) and not _NUMBER.fullmatch(value))
_register_kind("is_true", lambda value: value in ("true", "1"))
_register_kind("is_false", lambda value: value in ("false", "0"))
