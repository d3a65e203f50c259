"""Somewhere to write text."""

import io
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, TextIO

from memex.flow.context import Context
from memex.flow.errors import FlowError
from memex.flow.source import COMPRESSIONS, codec_of

STANDARD_OUTPUT = ("stdout", "-", "/dev/stdout")
_SUFFIXES = {".gz": "gzip", ".gzip": "gzip", ".bz2": "bzip2", ".bzip2": "bzip2", ".xz": "xz"}


@contextmanager
def open_output(
    context: Context,
    name: str | Path,
    encoding: str = "utf-8",
    compression: str = "auto",
    append: bool = False,
) -> Iterator[TextIO]:
    """Line ends are written as they are. `auto` compresses by the name's extension."""
    if name in STANDARD_OUTPUT:
        yield context.out
        return
    if compression == "auto":
        compression = _SUFFIXES.get(Path(name).suffix.lower(), "none")
    codec = codec_of(encoding)
    with ExitStack() as stack:
        stream: Any = stack.enter_context(context.create(name, append))
        if compression == "gzip":
            from gzip import GzipFile

            # By default the header would name the draft, and the level is three times as slow.
            stream = stack.enter_context(GzipFile("", "wb", 6, stream))
        elif compression != "none":
            stream = stack.enter_context(COMPRESSIONS[compression](stream, "wb"))
        try:
            yield stack.enter_context(io.TextIOWrapper(stream, codec, newline=""))
        except UnicodeEncodeError as error:
            cause = f"{name} is written in {encoding}, which lacks {error.object[error.start]!r}."
            raise FlowError(cause) from error
