"""Every call that changes durable files. Tests replace this class to inject faults."""

import errno
import fcntl
import os
import sys
from collections.abc import Collection, Iterable

from memex.archive.mounts import is_local

StrPath = str | os.PathLike[str]

# Syncing a whole file system also waits for other programs' writes, so it pays only in bulk.
_SYNC_ALL_FROM = 100
# A sync cannot be interrupted, so a large file must not leave all its writing to the last one.
_FLUSH_BYTES = 128 << 20


class Disk:
    def write(self, path: StrPath, chunks: Iterable[bytes], mode: int = 0o600) -> None:
        """Make a new file. It is not durable until it and its folder are synced."""
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
        try:
            unflushed = 0
            for chunk in chunks:
                rest = memoryview(chunk)
                while rest:
                    rest = rest[os.write(descriptor, rest) :]
                unflushed += len(chunk)
                if unflushed >= _FLUSH_BYTES:
                    os.fsync(descriptor)
                    unflushed = 0
        finally:
            os.close(descriptor)

    def mkdir(self, path: StrPath) -> None:
        os.mkdir(path, 0o700)

    def rename(self, source: StrPath, target: StrPath) -> None:
        os.rename(source, target)

    def unlink(self, path: StrPath) -> None:
        os.unlink(path)

    def rmdir(self, path: StrPath) -> None:
        os.rmdir(path)

    def sync(self, paths: Collection[StrPath]) -> None:
        """Make files and folders durable. All lie on one file system."""
        if len(paths) >= _SYNC_ALL_FROM and sys.platform == "linux":
            first = next(iter(paths))
            if is_local(first):
                return _sync_file_system(first)
        for path in paths:
            _sync_one(path)
        return None

    def replace(self, path: StrPath, content: bytes) -> None:
        """Give a file new content, all or nothing, durably."""
        folder, name = os.path.split(path)
        draft = os.path.join(folder, f".{name}.draft")
        if os.path.lexists(draft):
            self.unlink(draft)
        self.write(draft, [content])
        self.sync([draft])
        self.rename(draft, path)
        self.sync([folder])


def _sync_one(path: StrPath) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        if sys.platform == "darwin" and is_local(path):
            # There, fsync stops at the drive's cache.
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
        else:
            os.fsync(descriptor)
    except OSError as error:
        # Some shares cannot sync a folder; their servers order such changes themselves.
        if error.errno != errno.EINVAL or not os.path.isdir(path):
            raise
    finally:
        os.close(descriptor)


def _sync_file_system(path: StrPath) -> None:
    import ctypes

    descriptor = os.open(path, os.O_RDONLY)
    try:
        if ctypes.CDLL(None, use_errno=True).syncfs(descriptor):
            code = ctypes.get_errno()
            raise OSError(code, os.strerror(code), path)
    finally:
        os.close(descriptor)
