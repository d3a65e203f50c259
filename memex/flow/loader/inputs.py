"""Whatever a caller has, as a stream of bytes."""

import io
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import msgspec
from pyoxigraph import NamedNode

from memex.errors import UsageError
from memex.flow.context import Context
from memex.flow.loader.pieces import NO_BASE
from memex.flow.source import Chunks, Source, open_file, open_stream

Input = str | os.PathLike[str] | bytes | IO[bytes] | IO[str] | Iterable[Any]


def path_of(given: Input) -> Path | None:
    return Path(given).expanduser() if isinstance(given, str | os.PathLike) else None


@contextmanager
def opened(given: Input) -> Iterator[IO[bytes]]:
    """Unpacked, if need be. A caller's stream is left open."""
    with _source(given) as source:

        def read(size: int) -> bytes:
            with source.reading():
                return source.stream.read(size)

        yield _stream(read)


def _source(given: Any) -> Source:
    if path := path_of(given):
        return open_file(Context(), path)
    if isinstance(given, bytes | bytearray):
        given = io.BytesIO(given)
    if hasattr(given, "read"):
        return open_stream("the input", _stream(lambda size: _bytes(given.read(size))))
    lines = map(_line, [given] if isinstance(given, Mapping) else given)
    return Source("the input", _stream(lambda _: next(lines, b"")))


def _stream(read: Callable[[int], bytes]) -> IO[bytes]:
    return Chunks(read, lambda: None).buffered()


def _bytes(text: str | bytes) -> bytes:
    # Half a surrogate pair then fails its own line, as bad UTF-8.
    return text.encode(errors="surrogatepass") if isinstance(text, str) else text


def _line(item: Any) -> bytes:
    if isinstance(item, Mapping):
        try:
            return msgspec.json.encode(dict(item)) + b"\n"
        except (TypeError, ValueError) as error:
            # It fails as a line that is not JSON, and the rest goes on.
            return f"{error!a}: {item!a}\n".encode()
    if not isinstance(item, str | bytes):
        raise UsageError(f"An item is of type {type(item).__name__}.", "Give text, bytes or dicts.")
    text = _bytes(item)
    return text if text.endswith(b"\n") else text + b"\n"


def base_of(given: Input, base: str | None) -> str:
    """What relative IRIs start from."""
    if base is None:
        return path.absolute().as_uri() if (path := path_of(given)) else NO_BASE
    try:
        return NamedNode(base).value
    except ValueError as error:
        raise UsageError(f"The base is not an absolute IRI: {error}.") from None
