"""RAR archives. The system's libarchive unpacks them, and rarfile reads their headers.

libarchive takes an encrypted member for a damaged one, and lets wrong checksums pass. rarfile
would run another program for each compressed member.
"""

import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, TypeVar

import rarfile

from memex.errors import MemexError
from memex.extract.containers.unpack import Entry, is_clutter, leading_listing
from memex.extract.model import Extraction, Job

T = TypeVar("T")
_BLOCK_BYTES = 1 << 16


def read(job: Job) -> Extraction:
    if (headers := _headers(job)) and headers.needs_password():
        return Extraction().lock_for_good()
    with entries(job) as found:
        return leading_listing(found)


@contextmanager
def entries(job: Job) -> Iterator[Iterator[Entry]]:
    headers = _headers(job)
    infos = headers.infolist() if headers else []
    links = {info.filename for info in infos if info.file_redir}
    checksums = defaultdict(set)
    for info in infos:
        if info.CRC is not None:
            checksums[info.filename].add(info.CRC)
    with _libarchive().file_reader(job.path) as archive:
        named = ((str(entry.pathname), entry) for entry in _plainly(archive) if entry.isfile)
        yield (
            Entry(name, partial(_chunks, entry, checksums[name]), entry.size or 0, entry.mtime)
            for name, entry in named
            if not (name in links or is_clutter(name))
        )


def _headers(job: Job) -> Any:
    """None where rarfile gives up, as it does on a compressed comment."""
    with suppress(rarfile.Error):
        return rarfile.RarFile(job.path, part_only=True)


def _chunks(entry: Any, checksums: set[int]) -> Iterator[bytes]:
    checksum = 0
    for chunk in _plainly(entry.get_blocks(_BLOCK_BYTES)):
        checksum = zlib.crc32(chunk, checksum)
        yield chunk
    if checksums and checksum not in checksums:
        raise ValueError("wrong checksum")


def _plainly(items: Iterable[T]) -> Iterator[T]:
    """Its errors would show memory addresses."""
    try:
        yield from items
    except _libarchive().ArchiveError as error:
        raise ValueError(error.msg) from None


def _libarchive() -> Any:
    try:
        import libarchive
    # Without the system's library, the binding finds none of its functions.
    except (OSError, AttributeError):
        raise MemexError(
            "Unpacking RAR needs libarchive.",
            "Install it (on Debian: apt install libarchive13), and run memex retry.",
        ) from None
    return libarchive
