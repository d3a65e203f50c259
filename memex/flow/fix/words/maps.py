"""Lookup tables: given in the script, read from a file of columns, or taken from RDF."""

import csv
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from itertools import filterfalse
from typing import TYPE_CHECKING, Any

from memex.flow.fix import vocabulary
from memex.flow.fix.editing import change_strings
from memex.flow.fix.java_regex import compile_java
from memex.flow.fix.paths import Path
from memex.flow.fix.run import Map, Run
from memex.flow.fix.values import Hash, ProcessError, Step
from memex.flow.fix.vocabulary import Options, function
from memex.flow.fix.words.script_level import write

if TYPE_CHECKING:
    from memex.flow.source import Source

DEFAULT = "__default"


class _LazyMap:
    """Read on first use."""

    def __init__(self, read: Callable[[], dict[str, str]]) -> None:
        self._read = read

    @cached_property
    def get(self) -> Any:
        return self._read().get


def _putter(run: Run, name: str, map: Map) -> Step:
    def step(record: Hash) -> None:
        run.maps[name] = map

    return step


def _open(run: Run, location: str, encoding: str | None = None) -> "Source":
    from memex.flow.source import open_location

    return open_location(run.context, location, encoding)


@function
def put_map(run: Run, entries: Options, name: str) -> Step:
    return _putter(run, name, entries)


@function
def put_filemap(
    run: Run,
    file: str,
    name: str | None = None,
    *,
    sep_char: str | None = None,
    key_column: int = 0,
    value_column: int = 1,
    expected_columns: int | None = None,
    allow_empty_values: bool = False,
    ignore_pattern: str | None = None,
    encoding: str | None = None,
) -> Step:
    if sep_char == "" or min(key_column, value_column) < 0:
        raise ProcessError("The separator cannot be empty, nor a column negative.")
    location, fewest = run.locate(file), max(key_column, value_column) + 1
    expected = fewest if expected_columns is None else expected_columns
    ignored = None if ignore_pattern is None else compile_java(ignore_pattern)

    def read() -> dict[str, str]:
        with _open(run, location, encoding) as source:
            lines = [line for line in source.lines() if line]
        lines = list(filterfalse(ignored.fullmatch, lines)) if ignored else lines
        entries, separator = {}, sep_char or _separator(lines)
        for line in lines:
            columns = _columns(line, separator)
            while columns and not columns[-1] and not allow_empty_values:
                columns.pop()
            if len(columns) >= fewest and (expected < 0 or len(columns) == expected):
                entries[columns[key_column]] = columns[value_column]
        if lines and not entries:
            cause = f"No line of {file} has {max(expected, fewest)} columns split by {separator!r}."
            print(cause, "Set sep_char or expected_columns.", file=run.context.log)
        return entries

    return _putter(run, file if name is None else name, _LazyMap(read))


def _separator(lines: list[str]) -> str:
    """A comma, unless another that spreadsheets use splits more lines."""
    return max(",;\t", key=lambda mark: sum(len(_columns(line, mark)) > 1 for line in lines[:200]))


def _columns(line: str, separator: str) -> list[str]:
    """Quotes are text, unless they stand as a spreadsheet puts them."""
    if '"' in line and len(separator) == 1:
        with suppress(csv.Error, ValueError):
            return next(csv.reader([line], delimiter=separator, strict=True))
    return line.split(separator)


@function
def put_rdfmap(
    run: Run,
    options: Options,
    file: str,
    name: str | None = None,
    *,
    target: str,
    select_language: str = "",
    select: str = "",
) -> Step:
    location, language = run.locate(file), select_language.lower()

    def read() -> dict[str, str]:
        objects: dict[str, str] = {}
        subjects: dict[str, str] = {}
        variants: dict[str, str] = {}
        for subject, literals in _literals(run, location, target).items():
            chosen = [text for text, its_language in literals if language in ("", its_language)]
            for text in chosen:
                objects.setdefault(subject, text)
                subjects.setdefault(text, subject)
                for other, _ in literals:
                    if language and other != text:
                        variants.setdefault(other, text)
        ways = {"subject": subjects, "object": variants | objects}
        default = {DEFAULT: options[DEFAULT]} if DEFAULT in options else {}
        return ways.get(select.lower(), variants | subjects | objects) | default

    return _putter(run, file if name is None else name, _LazyMap(read))


def _literals(run: Run, location: str, target: str) -> dict[str, list[tuple[str, str | None]]]:
    """The text and language of each subject's values for the property."""
    from pyoxigraph import Literal, NamedNode, RdfFormat, parse

    suffix = location.rpartition(".")[2]
    format = RdfFormat.from_extension(suffix) or RdfFormat.TURTLE
    prefix, _, local_name = target.partition(":")
    literals: dict[str, list[tuple[str, str | None]]] = {}
    with _open(run, location) as source:
        triples = parse(source.read(), format, base_iri="file:///", lenient=True)
        try:
            found = [
                (triple.subject.value, triple.predicate.value, triple.object)
                for triple in triples
                if isinstance(triple.object, Literal) and isinstance(triple.subject, NamedNode)
            ]
        except SyntaxError as error:
            raise ProcessError(f"{location} is not {format.name}: {error.msg}") from None
    wanted = triples.prefixes[prefix] + local_name if prefix in triples.prefixes else target
    for subject, predicate, literal in found:
        if predicate == wanted:
            literals.setdefault(subject, []).append((literal.value, literal.language))
    return literals


@function
def lookup(
    run: Run,
    options: Options,
    path: Path,
    name: str | None = None,
    *,
    default: str | None = None,
    delete: bool = False,
    print_unknown: bool = False,
    destination: str = "stdout",
) -> Step:
    no_entries: dict[str, str] = {}
    unknown: list[str] = []

    def current() -> Map:
        if name is None:
            return options
        if name not in run.maps and ("." in name or "/" in name):
            vocabulary.make(put_filemap, [name], options, run)({})
        return run.maps.get(name, no_entries)

    def translated(value: str) -> str | None:
        get = current().get
        found = get(value)
        if found is not None:
            return found
        if print_unknown:
            unknown.append(value)
        found = get(DEFAULT) if default is None else default
        return value if found is None and not delete else found

    translate = change_strings(path, translated)

    def translate_and_print(record: Hash) -> None:
        unknown.clear()
        translate(record)
        if unknown:
            write(run, destination, unknown, {"append": "true"} | options)

    return translate_and_print if print_unknown else translate
