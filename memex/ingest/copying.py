"""Hash an arriving file, and copy it into staging unless the archive has it."""

import hashlib
import itertools
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from stat import S_ISREG

from memex.catalog.store import Store
from memex.errors import ArchiveError, MemexError
from memex.ingest.arrival import Changed, signature
from memex.ingest.item import Item
from memex.ingest.walk import NOT_REGULAR

# A file up to this size is hashed in memory, so a duplicate is never written.
SMALL_BYTES = 16 << 20
_CHUNK = 1 << 20


class Copier:
    def __init__(self, store: Store, folder: Path, check_stop: Callable[[], None]) -> None:
        self._store, self._folder, self._check_stop = store, folder, check_stop
        self._numbers = itertools.count()

    def copy(self, items: Iterable[Item]) -> Iterator[Item]:
        for item in items:
            try:
                self._identify(item)
            except Exception as error:
                item.error = error
            else:
                yield item

    def _identify(self, item: Item) -> None:
        arrival = item.arrival
        if arrival.source is None:
            item.id = os.path.basename(arrival.path)
            require_intact(self._store, item.id)
        elif arrival.identity and (twin := self._store.catalog.with_identity(arrival.identity)):
            item.id = twin
        else:
            self._take(item)

    def _take(self, item: Item) -> None:
        # What was a file a moment ago may be a link or a pipe now.
        descriptor = os.open(item.arrival.path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
        try:
            before = os.fstat(descriptor)
            if not S_ISREG(before.st_mode):
                raise MemexError(NOT_REGULAR)
            self._hash_and_write(item, descriptor, is_small=before.st_size <= SMALL_BYTES)
            if signature(os.fstat(descriptor)) != (item.arrival.signature or signature(before)):
                raise Changed("It changed while it was read.")
        finally:
            os.close(descriptor)

    def _hash_and_write(self, item: Item, descriptor: int, *, is_small: bool) -> None:
        disk, sha256 = self._store.archive.disk, hashlib.sha256()

        def chunks() -> Iterator[bytes]:
            while chunk := os.read(descriptor, _CHUNK):
                self._check_stop()
                sha256.update(chunk)
                item.size += len(chunk)
                yield chunk

        number, item.size = next(self._numbers), 0
        if is_small:
            content = list(chunks())
            item.id = sha256.hexdigest()
            if not self._is_archived(item.id):
                # Named by its id: after a crash, that tells which files were being read.
                item.staged = f"{self._folder}/{item.id}.{number}"
                disk.write(item.staged, content, 0o400)
            return
        item.staged = f"{self._folder}/large.{number}"
        disk.write(item.staged, chunks(), 0o400)
        item.id = sha256.hexdigest()
        if self._is_archived(item.id):
            discard(item)
        else:
            # Now rather than under the archive's lock, where it would hold up every writer.
            disk.sync([item.staged])

    def _is_archived(self, id: str) -> bool:
        return self._store.catalog.state(id) is not None and self._store.archive.is_intact(id)


def require_intact(store: Store, id: str) -> None:
    """A reading of damaged bytes must not replace that of the sound ones."""
    if not store.archive.is_intact(id):
        raise ArchiveError("Its archived original is damaged.", "Run `memex verify --repair`.")


def discard(item: Item) -> None:
    if item.staged:
        with suppress(FileNotFoundError):
            os.unlink(item.staged)
        item.staged = None
