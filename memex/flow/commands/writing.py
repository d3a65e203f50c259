"""The ends of flows."""

from collections.abc import Iterator
from typing import Annotated, Any, Never

from memex.flow.context import Context
from memex.flow.module import Kind, module
from memex.flow.sink import STANDARD_OUTPUT, open_output
from memex.flow.source import Compression


@module("print", Kind.OBJECT, Kind.NOTHING)
def print_items(
    items: Iterator[Any],
    context: Context,
    *,
    header: str = "",
    separator: str = "\n",
    footer: str = "\n",
    encoding: Annotated[str, "ignored: standard output is UTF-8"] = "UTF-8",
) -> Iterator[Never]:
    """Write to standard output. Without items there is no header or footer."""
    return write(items, context, "stdout", header=header, separator=separator, footer=footer)


@module("write", Kind.OBJECT, Kind.NOTHING)
def write(
    items: Iterator[Any],
    context: Context,
    path: Annotated[str, "a file, or `stdout`"],
    *,
    header: str = "",
    separator: str = "\n",
    footer: str = "\n",
    encoding: str = "UTF-8",
    compression: Annotated[Compression, "`auto` goes by the extension"] = "auto",
    append_if_file_exists: bool = False,
) -> Iterator[Never]:
    """Write a file, which changes only if the whole run succeeds. Empty strings are left out."""
    # Metafacture counts stream resets there, and no command here sends one.
    path = path.replace("${i}", "0")
    texts: Iterator[str] = map(str, items)
    if path not in STANDARD_OUTPUT:
        texts = filter(None, texts)
    with open_output(context, path, encoding, compression, append_if_file_exists) as out:
        for first in texts:
            out.write(header + first)
            for text in texts:
                out.write(separator + text)
            out.write(footer)
    yield from ()
