"""Something to read: a file, a download or a string."""

import bz2
import codecs
import gzip
import io
import lzma
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, Literal, Self, TextIO

from memex.errors import describe
from memex.flow.context import Context
from memex.flow.errors import FlowError

Compression = Literal["auto", "none", "gzip", "bzip2", "xz"]
COMPRESSIONS: dict[str, Callable[..., Any]] = {
    "gzip": gzip.open,
    "bzip2": bz2.open,
    "xz": lzma.open,
}
_MAGIC: dict[str, tuple[bytes, ...]] = {"gzip": (b"\x1f\x8b",), "xz": (b"\xfd7zXZ\0",)}
_MAGIC["bzip2"] = tuple(
    b"BZh%d%b" % (n, start) for n in range(1, 10) for start in (b"1A", b"\x17r")
)
_BUFFER_BYTES = 1 << 16


class Source:
    """It can be read once. Without an `encoding`, the format's own default holds."""

    def __init__(self, name: str, stream: IO[bytes], encoding: str | None = None) -> None:
        self.name, self.stream, self.encoding = name, stream, encoding
        self._text: TextIO | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.stream.close()

    def text(self, newline: str | None = "") -> TextIO:
        """Without a byte order mark. Read it within `reading`."""
        if self._text is None:
            encoding = codec_of(self.encoding or "utf-8")
            encoding = "utf-8-sig" if encoding == "utf-8" else encoding
            self._text = io.TextIOWrapper(self.stream, encoding, newline=newline)
            # CPython decodes 8 KB at a time otherwise, and joins each line that spans two.
            self._text._CHUNK_SIZE = _BUFFER_BYTES  # type: ignore[attr-defined]
        return self._text

    def read(self) -> str:
        with self.reading():
            return self.text().read()

    def lines(self) -> Iterator[str]:
        """Split at LF, CR and CRLF, which are left out."""
        with self.reading():
            for line in self.text(newline=None):
                yield line.removesuffix("\n")

    def pieces(self, separator: str) -> Iterator[str]:
        """Split at one character, which is left out."""
        text = self.text()
        start: list[str] = []
        with self.reading():
            while chunk := text.read(_BUFFER_BYTES):
                *whole, rest = chunk.split(separator)
                if whole:
                    whole[0], start = "".join([*start, whole[0]]), []
                    yield from whole
                start.append(rest)
        if last := "".join(start):
            yield last

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Name this source in what goes wrong."""
        try:
            yield
        except UnicodeError as error:
            cause = f"{self.name} is not in the encoding {self.encoding or 'UTF-8'}."
            raise FlowError(cause, "Name its encoding, such as windows-1252 or UTF-16.") from error
        except (EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile) as error:
            raise FlowError(f"{self.name} is damaged or cut short: {error}.") from error
        except OSError as error:
            raise FlowError(f"Cannot read {self.name}: {describe(error)}") from error


def codec_of(encoding: str) -> str:
    try:
        # Unlike the lookup, this refuses codecs that are not for text.
        "a".encode(encoding)
        return codecs.lookup(encoding).name
    except (LookupError, ValueError):
        raise FlowError(f"There is no encoding {encoding!r}.") from None


class Chunks(io.RawIOBase):
    """A stream that gives `start`, then what `read` returns."""

    def __init__(
        self, read: Callable[[int], bytes], close: Callable[[], object], start: bytes = b""
    ) -> None:
        self._read, self._close, self._start = read, close, start

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._start or self._read(len(buffer))
        data, self._start = data[: len(buffer)], data[len(buffer) :]
        buffer[: len(data)] = data
        return len(data)

    def close(self) -> None:
        super().close()
        self._close()

    def buffered(self) -> IO[bytes]:
        return io.BufferedReader(self, _BUFFER_BYTES)


def unpacked(stream: IO[bytes], compression: str = "auto") -> IO[bytes]:
    """Closing the result closes `stream`, which need not be able to seek."""
    if compression == "auto":
        start = stream.read(6)
        compression = next((name for name in _MAGIC if start.startswith(_MAGIC[name])), "none")
        if isinstance(stream, io.BufferedReader | io.BytesIO) and stream.seekable():
            stream.seek(-len(start), io.SEEK_CUR)
        else:
            stream = Chunks(getattr(stream, "read1", stream.read), stream.close, start).buffered()
    if compression == "none":
        return stream
    return Chunks(COMPRESSIONS[compression](stream, "rb").read1, stream.close).buffered()


def open_stream(name: str, stream: IO[bytes], encoding: str | None = None) -> Source:
    return Source(name, unpacked(stream), encoding)


def open_file(
    context: Context, name: str | Path, encoding: str | None = None, compression: str = "auto"
) -> Source:
    try:
        return Source(str(name), unpacked(context.open(name), compression), encoding)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise FlowError(f"Cannot read {str(name)[:300]}: {reason}.") from error


def open_location(context: Context, location: str, encoding: str | None = None) -> Source:
    """A path, or an address that starts with `http://`, `https://` or `file://`."""
    if location.lower().startswith(("http://", "https://")):
        from memex.flow.http import open_http

        return open_http(context, location, encoding=encoding)
    if location.lower().startswith("file://"):
        from urllib.parse import unquote

        location = unquote(location[len("file://") :])
    return open_file(context, location, encoding)


def from_text(text: str, name: str = "the text") -> Source:
    return Source(name, io.BytesIO(text.encode()), "utf-8")
