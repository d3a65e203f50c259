"""Tar archives, and gzip, bzip2 and xz files, which hold a tar archive or one other file."""

import bz2
import gzip
import lzma
import re
import tarfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO, Any

from memex.extract.containers.unpack import (
    CHUNK_BYTES,
    MAX_LISTED,
    Entry,
    chunks_of,
    is_clutter,
    listing,
)
from memex.extract.model import Extraction, Job
from memex.text.decode import decode

# A tar archive has no directory, so listing it means reading it.
_MAX_LISTED_BYTES = 32 << 20
_OPENERS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}


def read(job: Job) -> Extraction:
    names, size = [], 0
    with entries(job) as found:
        try:
            for entry in found:
                names.append(entry.name)
                size += entry.size
                if size > _MAX_LISTED_BYTES or len(names) == MAX_LISTED:
                    break
        except (EOFError, OSError, lzma.LZMAError, tarfile.TarError):
            # Unpacking saves what lies before the damage, and reports it.
            if not names:
                raise
    return listing(names)


@contextmanager
def entries(job: Job) -> Iterator[Iterable[Entry]]:
    with _decompressed(job.path) as stream:
        try:
            archive = tarfile.TarFile(fileobj=stream, encoding="utf-8")
        except tarfile.ReadError:
            archive = None
        # Zeros pass for an empty archive, and many disk images start with them.
        if archive and archive.firstmember:  # type: ignore[attr-defined]
            yield _files(archive)
        elif isinstance(stream, gzip.GzipFile | bz2.BZ2File | lzma.LZMAFile):
            name = re.sub(r"(?i)\.(?:gz|bz2|xz)$|(?<=\.svg)z$", "", job.name)
            chunks = partial(chunks_of, partial(_decompressed, job.path))
            yield [Entry(name, chunks, mtime=getattr(stream, "mtime", None))]
        else:
            raise tarfile.ReadError("it has no valid header")


def _decompressed(path: str) -> IO[bytes]:
    with open(path, "rb") as file:
        start = file.read(8)
    opener = next((opener for magic, opener in _OPENERS.items() if start.startswith(magic)), open)
    return opener(path, "rb")


def _files(archive: Any) -> Iterator[Entry]:
    while info := archive.next():
        # tarfile keeps every header that it has read.
        archive.members.clear()
        name = info.name.removeprefix("./")
        if re.search("[\udc80-\udcff]", name):
            name = decode(name.encode(errors="surrogateescape"))
        if info.isfile() and not is_clutter(name):
            chunks = partial(chunks_of, partial(archive.extractfile, info))
            yield Entry(name, chunks, info.size, info.mtime)
    # A compressed stream checks its checksum only when it is read to the end.
    archive.fileobj.read(CHUNK_BYTES)
