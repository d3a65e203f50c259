"""YAML, read as text and written as Metafacture lays it out."""

import io
import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any

import yaml
from yaml.emitter import Emitter

from memex.flow.errors import FlowError
from memex.flow.record import Fields, Number, Pairs, copied, occurrences, text_of

MAX_DEPTH = 200
MAX_EXPANSION = 100
_WIDTH = 80
_LONGEST_SIMPLE_KEY = 128
_CONSTANTS = {"true": True, "false": False} | dict.fromkeys(("", "~", "null", "Null", "NULL"))
_NUMBER = re.compile(r"(0|-?[1-9][0-9]{0,17})(\.[0-9]+)?")
_LOOKS_TYPED = re.compile(r"[+-]?[0-9]*(\.[0-9]*)?|(?i:y|n|yes|no|true|false|on|off|null|~)")
_NEEDS_ESCAPE = re.compile(r"[^ !#-\[\]-~\xa0-\u2027\u202a-\ud7ff\ue000-\ufefe\uff00-\ufffd]")


def yaml_values(text: str, build: Callable[[Pairs], Fields]) -> Iterator[Any]:
    """Each document that is not empty."""
    try:
        yield from _documents(yaml.parse(text, yaml.CBaseLoader), build, MAX_EXPANSION * len(text))
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        where = f"Line {mark.line + 1} of the input, column {mark.column + 1}: " if mark else ""
        problem = getattr(error, "problem", None) or getattr(error, "reason", error)
        raise FlowError(f"{where}This is not YAML: {problem}.") from None


def _documents(events: Iterator[Any], build: Callable[[Pairs], Fields], room: int) -> Iterator[Any]:
    """From events, since a loader would drop repeated keys and follow aliases without end."""
    anchors: dict[str, tuple[Any, int]] = {}
    unfinished: list[tuple[list[Any], Any, int]] = []
    size = 0
    for event in events:
        start, size_before = event, size
        if isinstance(event, yaml.ScalarEvent):
            value = _typed(event.value) if event.implicit[0] else event.value
            size += 1 + len(event.value)
        elif isinstance(event, yaml.CollectionStartEvent):
            unfinished.append(([], event, size))
            size += 1
            if len(unfinished) > MAX_DEPTH:
                raise FlowError(f"This YAML is nested more than {MAX_DEPTH} deep.")
            continue
        elif isinstance(event, yaml.CollectionEndEvent):
            value, start, size_before = unfinished.pop()
            if isinstance(event, yaml.MappingEndEvent):
                value = build(
                    _merged(list(zip(map(text_of, value[::2]), value[1::2], strict=True)))
                )
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchors:
                raise FlowError(f"The YAML alias *{event.anchor} has no anchor before it.")
            if (size := size + anchors[event.anchor][1]) > room:
                raise FlowError(f"Aliases make this YAML over {MAX_EXPANSION} times as large.")
            value = copied(anchors[event.anchor][0])
        else:
            anchors.clear()
            continue
        if start.anchor:
            anchors[start.anchor] = value, size - size_before
        if unfinished:
            unfinished[-1][0].append(value)
        elif value is not None:
            yield value


def _merged(pairs: list[tuple[str, Any]]) -> Pairs:
    """`<<` brings in the fields of other mappings, unless this one has them."""
    names = {name for name, _ in pairs}
    for name, value in pairs:
        others = value if isinstance(value, list) else [value]
        if name != "<<" or not all(isinstance(other, dict) for other in others):
            yield name, value
            continue
        for other in others:
            yield from (pair for pair in occurrences(other) if pair[0] not in names)
            names.update(map(str, other))


def _typed(text: str) -> Any:
    """Only what `text_of` spells the same way again."""
    if number := _NUMBER.fullmatch(text):
        return Number(text) if number[2] else int(text)
    return _CONSTANTS.get(text, text)


def to_yaml(record: Fields) -> str:
    lines = ["---"]
    _add_lines(lines, record, "", "")
    return "\n".join(lines) + "\n" if len(lines) > 1 else "--- {}\n"


def _add_lines(lines: list[str], value: Fields | list[Any], first: str, margin: str) -> None:
    """The first line starts with `first`, which may hold dashes, and the others with `margin`."""
    is_list = isinstance(value, list)
    members = (("", one) for one in value) if isinstance(value, list) else occurrences(value)
    for name, member in members:
        start, first = first + ("-" if is_list else _key(name, margin)), margin
        if not isinstance(member, dict | list):
            lines.append(f"{start} {_value(member, start, len(margin) + 2)}")
        elif not member:
            lines.append(f"{start} {'[]' if isinstance(member, list) else '{}'}")
        elif is_list:
            _add_lines(lines, member, start + " ", margin + "  ")
        else:
            lines.append(start)
            inner = margin if isinstance(member, list) else margin + "  "
            _add_lines(lines, member, inner, inner)


def _value(value: Any, start: str, indent: int) -> str:
    if value is None:
        return "null"
    text = text_of(value)
    if (len(start) + len(text) < _WIDTH or " " not in text) and not _NEEDS_ESCAPE.search(text):
        return f'"{text}"'
    return _double_quoted(text, len(start) + 1, indent)


def _double_quoted(text: str, column: int = 0, indent: int | None = None) -> str:
    out = io.StringIO()
    emitter = Emitter(out, allow_unicode=True, width=_WIDTH)
    emitter.column, emitter.indent = column, indent
    emitter.write_double_quoted(text, split=indent is not None)
    return out.getvalue()


@lru_cache(maxsize=4096)
def _key(name: str, margin: str) -> str:
    analysis = Emitter(io.StringIO(), allow_unicode=True).analyze_scalar(name)
    if _LOOKS_TYPED.fullmatch(name) or analysis.multiline or not analysis.allow_single_quoted:
        key = _double_quoted(name)
    else:
        key = name if analysis.allow_block_plain else "'" + name.replace("'", "''") + "'"
    return f"{key}:" if len(name) < _LONGEST_SIMPLE_KEY else f"? {key}\n{margin}:"
