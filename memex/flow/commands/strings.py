"""From readers to strings, and from strings to others."""

from collections.abc import Iterator
from itertools import chain
from typing import Annotated, Any

from memex.flow.context import Context
from memex.flow.errors import ScriptError
from memex.flow.fix.java_regex import compile_java, replacer, split
from memex.flow.module import Kind, module
from memex.flow.source import Source
from memex.flow.triple import Triple, filled


@module("as-lines", Kind.READER, Kind.STRING)
def as_lines(sources: Iterator[Source], context: Context) -> Iterator[str]:
    """Give each line, empty ones too."""
    return chain.from_iterable(source.lines() for source in sources)


@module("as-records", Kind.READER, Kind.STRING)
def as_records(
    sources: Iterator[Source],
    context: Context,
    *,
    separator: Annotated[str, "one character"] = "\x1d",
    skip_empty_records: bool = True,
) -> Iterator[str]:
    """Cut at MARC's record separator. Any other file comes whole."""
    if len(separator) != 1:
        raise ScriptError(f"separator must be one character, not {separator!r}.")
    pieces = chain.from_iterable(source.pieces(separator) for source in sources)
    return filter(None, pieces) if skip_empty_records else pieces


@module("lines-to-records", Kind.STRING, Kind.STRING)
def lines_to_records(
    lines: Iterator[str], context: Context, *, record_marker_regexp: str = r"^\s*$"
) -> Iterator[str]:
    """Join lines until one matches the marker."""
    is_marker = compile_java(record_marker_regexp).fullmatch

    def records() -> Iterator[str]:
        gathered: list[str] = []
        for line in lines:
            if is_marker(line):
                yield "".join(gathered)
                gathered.clear()
            else:
                gathered.append(line + "\n")
        if gathered:
            yield "".join(gathered)

    return records()


@module("split-lines", Kind.STRING, Kind.STRING)
def split_lines(strings: Iterator[str], context: Context) -> Iterator[str]:
    """Give each line of each string."""
    return (line for string in strings for line in split("\n", string))


@module("filter-strings", Kind.STRING, Kind.STRING)
def filter_strings(
    strings: Iterator[str], context: Context, pattern: str, *, pass_matches: bool = True
) -> Iterator[str]:
    """Keep the strings in which a regex is found."""
    search = compile_java(pattern).search
    return (string for string in strings if bool(search(string)) == pass_matches)


@module("match", Kind.STRING, Kind.STRING)
def match(
    strings: Iterator[str], context: Context, *, pattern: str, replacement: str = "$0"
) -> Iterator[str]:
    """Replace each match of a regex."""
    return map(replacer(pattern, replacement), strings)


@module("template", Kind.OBJECT, Kind.STRING)
def template(
    items: Iterator[Any],
    context: Context,
    template: Annotated[str, "`${o}` is the string; a triple has `${s}`, `${p}` and `${o}`"],
) -> Iterator[str]:
    """Put each item into a text."""
    return (
        filled(template, each if isinstance(each, Triple) else Triple("", "", each))
        for each in items
    )


@module("add-preamble-epilogue", Kind.STRING, Kind.STRING)
def add_preamble_epilogue(
    strings: Iterator[str], context: Context, *, preamble: str = "", epilogue: str = ""
) -> Iterator[str]:
    """Send one string before the first and one after the last."""
    for first in strings:
        yield from chain(filter(None, [preamble]), [first], strings, filter(None, [epilogue]))
