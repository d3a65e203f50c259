"""Zip archives. pyzipper is the standard library's reader with AES added."""

import stat
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import pyzipper

from memex.errors import MemexError
from memex.extract.containers.unpack import CHUNK_BYTES, Entry, chunks_of, is_clutter, listing
from memex.extract.model import Extraction, Job
from memex.text.decode import encoding_of

_ENCRYPTED = 0x1
_UTF8_NAME = 0x800


def read(job: Job) -> Extraction:
    with pyzipper.AESZipFile(job.path) as archive:
        files = _files(archive)
        extraction = listing([name for name, _ in files])
        if not _unlock(archive, job.password):
            extraction.has_members = False
            extraction.lock(job.password)
    return extraction


@contextmanager
def entries(job: Job) -> Iterator[list[Entry]]:
    with pyzipper.AESZipFile(job.path) as archive:
        if not _unlock(archive, job.password):
            raise MemexError("It needs a password.")
        yield [
            Entry(
                name,
                partial(chunks_of, partial(archive.open, info)),
                info.file_size,
                time.mktime(time.struct_time((*info.date_time, 0, 0, -1))),
            )
            for name, info in _files(archive)
        ]


def _files(archive: Any) -> list[tuple[str, Any]]:
    infos = [i for i in archive.infolist() if not stat.S_ISLNK(i.external_attr >> 16)]
    # Unmarked names are in the encoding of the system that wrote them. Together they show which.
    raw = {i: i.filename.encode("cp437") for i in infos if not i.flag_bits & _UTF8_NAME}
    encoding = encoding_of(b"\n".join(raw.values())) or "cp437"
    names = (raw[i].decode(encoding, "replace") if i in raw else i.filename for i in infos)
    named = zip((name.replace("\\", "/") for name in names), infos, strict=True)
    return [(name, info) for name, info in named if not (name.endswith("/") or is_clutter(name))]


def _unlock(archive: Any, password: str | None) -> bool:
    """Set the password, and tell whether the members can now be read."""
    encrypted = [i for i in archive.infolist() if i.flag_bits & _ENCRYPTED and i.file_size]
    if not encrypted or not password:
        return not encrypted
    archive.setpassword(password.encode())
    try:
        # One wrong password in 256 passes the first check, but not the checksum.
        with archive.open(min(encrypted, key=lambda info: info.file_size)) as smallest:
            smallest.read(CHUNK_BYTES)
    except (RuntimeError, pyzipper.BadZipFile, zlib.error):
        return False
    return True
