"""7z archives."""

import os
import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import py7zr
from py7zr.io import MemIO, NullIO, WriterFactory

from memex.extract.containers.unpack import CHUNK_BYTES, Entry, is_clutter, listing
from memex.extract.model import Extraction, Job


def read(job: Job) -> Extraction:
    try:
        with py7zr.SevenZipFile(job.path) as archive:
            if not archive.needs_password():
                return listing([file.filename for file in archive.files if _is_member(file)])
    except py7zr.PasswordRequired:
        pass
    # The format has no check of the password: a wrong one fails in any of the decoders.
    with suppress(Exception), entries(job) as found:
        first = next((entry for entry in found if entry.size), None)
        for _ in zip(range(8), first.chunks() if first else (), strict=False):
            pass
        return listing([entry.name for entry in found])
    return Extraction().lock(job.password)


@contextmanager
def entries(job: Job) -> Iterator[list[Entry]]:
    with (
        open(job.path, "rb") as source,
        py7zr.SevenZipFile(source, password=job.password) as archive,
    ):
        stream, found, offset = _Stream(archive), [], 0
        for file in archive.files:
            size = 0 if file.emptystream else file.uncompressed
            if _is_member(file):
                mtime = file.lastwritetime.totimestamp() if file.lastwritetime else None
                chunks = partial(stream.chunks, offset, size, file.crc32)
                found.append(Entry(file.filename, chunks, size, mtime))
            offset += size
        try:
            yield found
        finally:
            stream.stop()


def _is_member(file: Any) -> bool:
    return not (file.is_directory or file.is_symlink or is_clutter(file.filename))


class _Stream(WriterFactory, NullIO):
    """The bytes of all files in a row, to be read forwards.

    py7zr pushes a whole archive at its writers in one call, and asking it for one file at a time
    would decompress a solid archive again for each. So a thread pushes into a pipe.
    """

    def __init__(self, archive: Any) -> None:
        reader, writer = os.pipe()
        self._reader, self._writer = os.fdopen(reader, "rb"), os.fdopen(writer, "wb")
        self._position = 0
        self._error: Exception | None = None
        self._thread = threading.Thread(target=self._decompress, args=(archive,), daemon=True)
        self._thread.start()

    def chunks(self, offset: int, size: int, crc: int | None) -> Iterator[bytes]:
        for _ in self._up_to(offset):
            pass
        checksum = 0
        for chunk in self._up_to(offset + size):
            checksum = zlib.crc32(chunk, checksum)
            yield chunk
        if size and crc not in (None, checksum):
            raise ValueError("wrong checksum")

    def _up_to(self, end: int) -> Iterator[bytes]:
        while self._position < end:
            chunk = self._reader.read(min(CHUNK_BYTES, end - self._position))
            if not chunk:
                raise self._error or EOFError()
            self._position += len(chunk)
            yield chunk

    def stop(self) -> None:
        self._reader.close()
        self._thread.join()

    def _decompress(self, archive: Any) -> None:
        with suppress(BrokenPipeError), self._writer:
            try:
                # extractall would refuse the whole archive for one name that is no safe path.
                for file in archive.files:
                    archive.worker.register_filelike(file.id, MemIO("", self))
                archive.worker.extract(archive.fp, None, parallel=False)
            except Exception as error:
                self._error = error

    def create(self, filename: str) -> "_Stream":
        return self

    def write(self, data: bytes | bytearray) -> int:
        return self._writer.write(data)
