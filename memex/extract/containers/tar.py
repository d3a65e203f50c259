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

from memex.extract.containers.unpack import CHUNK_BYTES, Entry, is_clutter, leading_listing
from memex.extract.model import Extraction, Job
from memex.text.decode import decode

_OPENERS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}


class _Header(tarfile.TarInfo):
    """tarfile takes a damaged header for the end of the archive, and says nothing."""

    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> Any:
        try:
            return super().fromtarfile(archive)
        except (tarfile.InvalidHeaderError, tarfile.TruncatedHeaderError) as error:  # type: ignore[attr-defined]
            raise tarfile.ReadError(f"a member's header: {error}") from None


def read(job: Job) -> Extraction:
    with entries(job) as found:
        return leading_listing(found)


@contextmanager
def entries(job: Job) -> Iterator[Iterable[Entry]]:
    with _decompressed(job.path) as stream:
        try:
            archive = tarfile.TarFile(fileobj=stream, tarinfo=_Header, encoding="utf-8")
        except tarfile.ReadError:
            archive = None
        # Zeros pass for an empty archive, and many disk images start with them.
        if archive and archive.firstmember:  # type: ignore[attr-defined]
            yield _files(archive)
        elif isinstance(stream, gzip.GzipFile | bz2.BZ2File | lzma.LZMAFile):
            name = re.sub(r"(?i)\.(?:gz|bz2|xz)$|(?<=\.svg)z$", "", job.name)
            chunks = partial(_chunks, partial(_decompressed, job.path))
            yield [Entry(name, chunks, mtime=getattr(stream, "mtime", None))]
        else:
            raise tarfile.ReadError("it has no valid header")


def _chunks(opener: Callable[[], IO[bytes]]) -> Iterator[bytes]:
    with opener() as stream:
        yield from iter(partial(stream.read, CHUNK_BYTES), b"")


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
            chunks = partial(_chunks, partial(archive.extractfile, info))
            yield Entry(name, chunks, info.size, info.mtime)
    # A compressed stream checks its checksum only when it is read to the end.
    archive.fileobj.read(CHUNK_BYTES)
