"""What records hold, by the paths that Fix would use."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Annotated, Any

from memex.flow.context import Context
from memex.flow.fix.java_regex import compile_java
from memex.flow.fix.java_text import utf16
from memex.flow.fix.marking import mark
from memex.flow.fix.paths import Path
from memex.flow.module import Kind, module
from memex.flow.record import LIST_MARKER, Fields
from memex.flow.triple import Triple, filled

Count = Annotated[bool, "if false, a sorted list without counts"]
Template = Annotated[str, "`${s}` is the path or value, and `${o}` its count"]


def _leaves(value: Any, path: str, index: bool) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for name, member in value.items():
            yield from _leaves(member, f"{path}.{name}", index)
    elif isinstance(value, list):
        for number, member in enumerate(value, 1):
            name = f"{number if index else '*'}{LIST_MARKER * isinstance(member, list)}"
            yield from _leaves(member, f"{path}.{name}", index)
    elif value is not None:
        yield path[1:], str(value)


def _tallied(texts: Iterable[str], count: bool, template: str) -> Iterator[str]:
    counts = Counter(texts)
    template = template or ("${o}\t|\t${s}" if count else "${s}")
    for text in sorted(counts, key=lambda text: (-counts[text] * count, utf16(text))):
        yield filled(template, Triple(text, "count", str(counts[text])))


@module("list-fix-paths", Kind.RECORD, Kind.STRING)
def list_fix_paths(
    records: Iterator[Fields],
    context: Context,
    *,
    count: Count = True,
    index: Annotated[bool, "number the members of lists, in place of `*`"] = False,
    template: Template = "",
) -> Iterator[str]:
    """List the paths of all literals, the most frequent first."""
    paths = (path for record in records for path, _ in _leaves(mark(record), "", index))
    return _tallied(paths, count, template)


@module("list-fix-values", Kind.RECORD, Kind.STRING)
def list_fix_values(
    records: Iterator[Fields],
    context: Context,
    path: str,
    *,
    count: Count = True,
    template: Template = "",
) -> Iterator[str]:
    """List the values at a path, the most frequent first."""
    read = Path(path).read
    values = (value for each in records for _, value in _leaves(read(mark(each)), "", False))
    return _tallied(values, count, template)


@module("find-fix-paths", Kind.RECORD, Kind.STRING)
def find_fix_paths(
    records: Iterator[Fields], context: Context, pattern: Annotated[str, "a regex"]
) -> Iterator[str]:
    """List the path and value of each literal that matches wholly."""
    fits = compile_java(pattern).fullmatch

    def found() -> Iterator[str]:
        leaves = (leaf for record in records for leaf in _leaves(mark(record), "", True))
        matches = sorted({leaf for leaf in leaves if fits(leaf[1])})
        yield from (f"{path}\t|\t{value}" for path, value in matches)

    return found()
