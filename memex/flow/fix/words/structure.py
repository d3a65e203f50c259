"""Functions that add, move and remove fields."""

import time
from collections.abc import Callable
from copy import deepcopy
from random import randrange

from memex.flow.fix.editing import convert
from memex.flow.fix.java_regex import compile_java, replacer
from memex.flow.fix.java_text import format_java
from memex.flow.fix.paths import CONTAINER, Path, Segments
from memex.flow.fix.run import ID, Run
from memex.flow.fix.values import (
    ExecutionError,
    Hash,
    ProcessError,
    Step,
    Value,
    as_list,
    as_string,
    mismatch,
    typed,
)
from memex.flow.fix.vocabulary import Options, function


@function
def add_field(path: Path, value: str) -> Step:
    put = path.set
    return lambda record: put(record, value)


@function
def add_array(path: Path, *values: str) -> Step:
    put = path.set
    return lambda record: put(record, [*values])


@function
def add_hash(options: Options, path: Path) -> Step:
    return lambda record: path.set(record, dict(options))


def _if_parent_exists(path: Path, step: Step) -> Step:
    parent = path.parent()
    if parent is None:
        return step
    inserts = any(segment.inserts for segment in parent.segments)
    return lambda record: not inserts and parent.exists(record) and step(record)


@function
def set_field(path: Path, value: str) -> Step:
    return _if_parent_exists(path, add_field(path, value))


@function
def set_array(path: Path, *values: str) -> Step:
    return _if_parent_exists(path, add_array(path, *values))


@function
def set_hash(options: Options, path: Path) -> Step:
    return _if_parent_exists(path, add_hash(options, path))


@function
def copy_field(source: Path, target: Path) -> Step:
    if target.text.startswith(source.text + "."):
        # Shared, the hash would contain itself.
        return _copier(lambda record: deepcopy(source.read(record)), target)
    return _copier(source.read, target)


def _copier(read: Callable[[Hash], Value], target: Path) -> Step:
    put = target.set

    def step(record: Hash) -> None:
        value = read(record)
        if type(value) is list:
            target.remove(record)
            for element in value[:]:
                target.add(record, element)
        elif value is not None:
            put(record, value)

    return step


@function
def move_field(source: Path, target: Path) -> Step:
    copy, remove = _copier(source.read, target), source.remove

    def step(record: Hash) -> None:
        copy(record)
        remove(record)

    return step


@function
def remove_field(*paths: Path) -> Step:
    def step(record: Hash) -> None:
        for path in paths:
            path.remove(record)

    return step


@function
def retain(run: Run, *paths: Path) -> Step:
    keeps_id = any(path.text == ID for path in paths)
    keys = {path.key for path in paths if path.key is not None}
    others = [path.segments for path in paths if path.key is None]

    def step(record: Hash) -> None:
        if keeps_id and run.record_id is not None:
            record.setdefault(ID, run.record_id)
        if others:
            _retain(record, others, keys)
        else:
            for key in record.keys() - keys:
                del record[key]

    return step


def _retain(node: Value, paths: list[Segments], keys: set[str]) -> None:
    if isinstance(node, str):
        raise mismatch(CONTAINER, node)
    kept: dict[Value, list[Segments]] = {}
    for segments in paths:
        first = segments[0]
        matches: Value
        if type(node) is dict:
            matches = first.keys(node)
        elif first.index is None and not first.is_star:
            raise ExecutionError(f"An array has no field {first.text}; put * before it.")
        else:
            matches = range(len(node)) if first.is_star else {first.position(node)} - {None}
        for key in matches:
            kept.setdefault(key, []).extend([segments[1:]] if segments[1:] else [])
    narrowed = [(node[key], rests) for key, rests in kept.items() if rests]
    if type(node) is dict:
        for key in node.keys() - keys - kept.keys():
            del node[key]
    else:
        node[:] = [node[position] for position in sorted(kept)]
    for child, rests in narrowed:
        _retain(child, rests, set())


@function
def vacuum(run: Run) -> Step:
    run.vacuums = True
    return _vacuum


def _vacuum(node: Value) -> None:
    has_empty = False
    for member in node.values() if type(node) is dict else node:
        if type(member) is dict or type(member) is list:
            _vacuum(member)
        if not member:
            has_empty = True
    if not has_empty:
        return
    if type(node) is list:
        node[:] = filter(None, node)
    else:
        for key in [key for key, member in node.items() if not member]:
            del node[key]


@function
def reject(run: Run) -> Step:
    def step(record: Hash) -> None:
        run.rejected = True

    return step


@function
def paste(run: Run, target: Path, *parts: str, join_char: str = " ") -> Step:
    def literal(text: str) -> Callable[[Hash], Value]:
        return lambda record: text

    readers = [literal(part[1:]) if part[:1] == "~" else run.path(part).read for part in parts]

    def step(record: Hash) -> None:
        texts = []
        for read in readers:
            if type(value := read(record)) is str:
                texts.append(value)
            else:
                texts += map(as_string, as_list(value)[:1])
        target.set(record, join_char.join(texts))

    return step


@function
def rename(path: Path, regex: str, replacement: str) -> Step:
    replace = replacer(regex, replacement)

    def renamed(value: Value) -> Value:
        if type(value) is dict:
            return {replace(key): renamed(member) for key, member in value.items()}
        return list(map(renamed, value)) if type(value) is list else value

    def conversion(value: Value) -> Value:
        if isinstance(value, str):
            raise mismatch(CONTAINER, value)
        return renamed(value)

    return convert(path, conversion, str, list, dict)


@function
def hash_(path: Path) -> Step:
    def paired(value: Value) -> Hash:
        values = as_list(value)
        return dict(zip(map(as_string, values[:-1:2]), values[1::2], strict=False))

    return convert(path, paired, str, list, dict)


def _replace_by_repeats(record: Hash, path: Path, values: list[Value]) -> None:
    path.remove(record)
    for value in values:
        path.add(record, value)


@function
def array(path: Path) -> Step:
    def step(record: Hash) -> None:
        for value in as_list(path.read(record))[:]:
            if type(value) is dict:
                _replace_by_repeats(record, path, [part for pair in value.items() for part in pair])

    return step


@function
def format_(path: Path, template: str) -> Step:
    return convert(path, lambda value: format_java(template, as_list(value)), str, list, dict)


@function
def parse_text(path: Path, regex: str) -> Step:
    pattern = compile_java(regex)

    def step(record: Hash) -> None:
        for value in as_list(path.read(record))[:]:
            if match := pattern.fullmatch(as_string(value)):
                named = {name: text for name, text in match.groupdict().items() if text is not None}
                groups = [text for text in match.groups() if text is not None]
                _replace_by_repeats(record, path, [named] if named else groups)

    return step


@function
def random(path: Path, limit: int) -> Step:
    if limit < 1:
        raise ProcessError("The limit must be at least 1.")
    return lambda record: path.set(record, typed(randrange(limit)))


@function
def timestamp(
    path: Path, *, format: str | None = None, timezone: str = "UTC", language: str = "en-US"
) -> Step:
    if format is None:
        return lambda record: path.set(record, str(int(time.time())))
    from memex.flow.fix.java_dates import date_formatter

    format_time = date_formatter(format, timezone, language)
    return lambda record: path.set(record, format_time(time.time()))
