"""The part of JSONPath that picks records: names, indexes, `*` and `..`."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from memex.flow.errors import FlowError, ScriptError
from memex.flow.record import copied, occurrences

_STEP = re.compile(
    r"""(?P<deep>\.\.)?\.?(?:(?P<all>\*|\[\*\])|\[(?P<index>-?\d{1,9})\]"""
    r"""|\[(?P<quote>['"])(?P<quoted>[^'"]*)(?P=quote)\]|(?P<name>[^.\[\]()]+))"""
)


def compile_path(path: str) -> Callable[[Any], list[Any]]:
    """A path to one list gives its members. One to a single place that is missing is an error."""
    text, steps = path.removeprefix("$"), []
    while text:
        if not (step := _STEP.match(text)):
            cause = f"Memex cannot follow the JSONPath {path} from `{text}` on."
            raise ScriptError(cause, "It knows names, indexes, * and .., but no filters or slices.")
        steps.append(step)
        text = text[step.end() :]
    is_definite = not any(step["deep"] or step["all"] for step in steps)

    def select(document: Any) -> list[Any]:
        values = [document]
        for step in steps:
            if step["deep"]:
                values = [each for value in values for each in _descendants(value)]
            values = [each for value in values for each in _picked(value, step)]
        if is_definite and not values:
            raise FlowError(f"The input has nothing at {path}.")
        if is_definite and isinstance(values[0], list):
            return values[0]
        # Matches of `..` may lie within each other.
        return copied(values) if any(step["deep"] for step in steps) else values

    return select


def _children(value: Any) -> list[Any]:
    if isinstance(value, dict):
        return [member for _, member in occurrences(value)]
    return value if isinstance(value, list) else []


def _descendants(value: Any) -> Iterator[Any]:
    yield value
    for child in _children(value):
        yield from _descendants(child)


def _picked(value: Any, step: re.Match[str]) -> list[Any]:
    if step["all"]:
        return _children(value)
    if step["index"]:
        index = int(step["index"])
        return (
            [value[index]] if isinstance(value, list) and -len(value) <= index < len(value) else []
        )
    wanted = step["name"] or step["quoted"]
    members = occurrences(value) if isinstance(value, dict) else ()
    return [member for name, member in members if name == wanted]
