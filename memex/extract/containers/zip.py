"""Zip archives. pyzipper is the standard library's reader with AES added."""

import stat
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import inflate64
import pyzipper
from pyzipper.zipfile_aes import AESZipExtFile

from memex.errors import MemexError
from memex.extract.containers.unpack import CHUNK_BYTES, Entry, is_clutter, listing
from memex.extract.model import Extraction, Job
from memex.text.decode import encoding_of

_ENCRYPTED = 0x1
_UTF8_NAME = 0x800
_DEFLATE64 = 9


class _Deflate64:
    """Windows compresses large files with this."""

    eof = False

    def __init__(self) -> None:
        self.decompress = inflate64.Inflater().inflate


class _MemberFile(AESZipExtFile):  # type: ignore[misc]
    def get_decompressor(self, method: int) -> Any:
        return _Deflate64() if method == _DEFLATE64 else super().get_decompressor(method)


class _Zip(pyzipper.AESZipFile):  # type: ignore[misc]
    zipextfile_cls = _MemberFile

    def __init__(self, path: str) -> None:
        try:
            super().__init__(path)
        except pyzipper.BadZipFile:
            raise MemexError("It is damaged or incomplete: its list of files is lost.") from None


def read(job: Job) -> Extraction:
    with _Zip(job.path) as archive:
        files = _files(archive)
        extraction = listing([name for name, _ in files])
        return extraction if _unlock(archive, job.password) else extraction.lock(job.password)


@contextmanager
def entries(job: Job) -> Iterator[list[Entry]]:
    with _Zip(job.path) as archive:
        if not _unlock(archive, job.password):
            raise MemexError("It needs a password.")
        yield [
            Entry(
                name,
                partial(_chunks, archive, info),
                info.file_size,
                time.mktime(time.struct_time((*info.date_time, 0, 0, -1))),
            )
            for name, info in _files(archive)
        ]


def _chunks(archive: Any, info: Any) -> Iterator[bytes]:
    # The other methods expand all that they are given at once, so they are given little.
    is_bounded = info.compress_type in (pyzipper.ZIP_STORED, pyzipper.ZIP_DEFLATED)
    with archive.open(info) as member:
        yield from iter(partial(member.read1, CHUNK_BYTES if is_bounded else 4096), b"")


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
    except (RuntimeError, ValueError, pyzipper.BadZipFile, zlib.error):
        return False
    return True
