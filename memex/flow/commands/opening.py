"""From names and addresses to readers."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Literal

from memex.flow.context import Context
from memex.flow.errors import FlowError, ScriptError
from memex.flow.module import Kind, module
from memex.flow.source import Chunks, Compression, Source, from_text, open_file, unpacked

_INCOMING = "@-"


@module("open-file", Kind.STRING, Kind.READER)
def open_files(
    names: Iterator[str],
    context: Context,
    *,
    encoding: Annotated[str, "if empty, UTF-8 or what an XML file declares"] = "",
    compression: Annotated[Compression, "`auto` goes by the content"] = "auto",
    decompress_concatenated: Annotated[bool, "ignored: all parts are always read"] = True,
) -> Iterator[Source]:
    """Open the file that each string names."""
    for name in names:
        with open_file(context, name, encoding or None, compression) as source:
            yield source


@module("open-http", Kind.STRING, Kind.READER)
def open_http(
    strings: Iterator[str],
    context: Context,
    *,
    url: Annotated[str, "`@-` is the incoming string"] = _INCOMING,
    method: Literal["get", "post", "put", "delete", "head", "options", "trace"] = "get",
    body: Annotated[str, "`@-` is the incoming string, which a POST to a `url` sends"] = "",
    accept: str = "*/*",
    accept_charset: str = "UTF-8",
    accept_encoding: str = "",
    content_type: str = "",
    header: Annotated[str, "lines of `Name: value`"] = "",
    error_prefix: Annotated[str | None, "if set, an error status does not fail the run"] = None,
    timeout: Annotated[float, "seconds to wait for a connection, and for each piece"] = 30,
) -> Iterator[Source]:
    """Download the address in each string.

    The body of an error is passed on after `ERROR: `, and the run fails once all are done.
    """
    from memex.flow import http

    if not 0 < timeout < 1e6:
        raise ScriptError("timeout must be above 0 and below a million.")
    given = {"Accept": accept, "Accept-Charset": accept_charset}
    given |= {"Accept-Encoding": accept_encoding, "Content-Type": content_type}
    headers = {name: value for name, value in given.items() if value} | _headers(header)
    if not body and url != _INCOMING and method in ("post", "put"):
        body = _INCOMING
    verb = "POST" if body and method == "get" else method.upper()

    def downloads() -> Iterator[Source]:
        failures = []
        for string in strings:
            with http.open_http(
                context,
                string if url == _INCOMING else url,
                method=verb,
                headers=headers,
                body=(string if body == _INCOMING else body).encode() or None,
                timeout=timeout,
                any_status=True,
            ) as source:
                if source.status < 400:
                    yield source
                    continue
                failures.append(f"{source.name} answered with status {source.status}.")
                print(f"{context.place}: {failures[-1]}", file=context.log)
                prefix = ("ERROR: " if error_prefix is None else error_prefix).encode()
                stream = Chunks(source.stream.read, source.close, prefix).buffered()
                yield Source(source.name, stream, source.encoding)
        if failures and error_prefix is None:
            raise FlowError(failures[0], "Set errorPrefix to go on after errors.")

    return downloads()


def _headers(lines: str) -> dict[str, str]:
    headers: dict[str, str] = {}
    for line in filter(str.strip, lines.splitlines()):
        name, colon, value = (part.strip() for part in line.partition(":"))
        if not colon or not re.fullmatch(r"[\w-]+", name, re.ASCII):
            raise ScriptError("Each line of header must read `Name: value`.")
        name = name.title()
        headers[name] = f"{headers[name]}, {value}" if name in headers else value
    return headers


@module("open-tar", Kind.READER, Kind.READER)
def open_tar(sources: Iterator[Source], context: Context) -> Iterator[Source]:
    """Open each file of a tar archive."""
    import tarfile

    for source in sources:
        try:
            with source.reading(), tarfile.open(fileobj=source.stream, mode="r|") as archive:
                for member in archive:
                    if member.isfile() and (stream := archive.extractfile(member)):
                        yield _member(f"{source.name}/{member.name}", stream.read, source)
        except tarfile.TarError as error:
            raise FlowError(f"{source.name} is not a whole tar archive: {error}.") from error


def _member(name: str, read: Callable[[int], bytes], archive: Source) -> Source:
    import tarfile

    def checked(size: int) -> bytes:
        try:
            return read(size)
        except tarfile.TarError as error:
            raise EOFError(error) from error

    return Source(name, unpacked(Chunks(checked, lambda: None).buffered()), archive.encoding)


@module("read-dir", Kind.STRING, Kind.STRING)
def read_dir(
    names: Iterator[str],
    context: Context,
    *,
    recursive: bool = False,
    filename_pattern: Annotated[str, "a regex for the whole name, of subfolders too"] = "(?s).*",
) -> Iterator[str]:
    """Give the absolute paths of the files in each folder, sorted. A file passes through."""
    from memex.flow.fix.java_regex import compile_java

    fits = compile_java(filename_pattern).fullmatch

    def files(folder: Path, above: tuple[Path, ...]) -> Iterator[str]:
        for path in context.drafts.listing(folder):
            if not fits(path.name):
                continue
            if not path.is_dir():
                yield str(path)
            elif recursive and path.resolve() not in above:
                yield from files(path, (*above, path.resolve()))

    def paths(name: str) -> Iterator[str]:
        path = context.path(name).absolute()
        return files(path, (path.resolve(),)) if path.is_dir() else iter([str(path)])

    return (path for name in names for path in paths(name))


@module("read-string", Kind.STRING, Kind.READER)
def read_string(strings: Iterator[str], context: Context) -> Iterator[Source]:
    """Read each string itself."""
    return map(from_text, strings)
