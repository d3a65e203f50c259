"""The first reading of new files, which leaves whatever is slow for later."""

import hashlib
from collections.abc import Iterable, Iterator

from memex.catalog.store import Store
from memex.document import Document, epoch_seconds
from memex.errors import Interrupted, MemexError
from memex.extract import read
from memex.extract.model import Extraction, Job
from memex.ingest.copying import SMALL_BYTES
from memex.ingest.item import Item
from memex.ingest.versions import holder_of
from memex.workers.pool import Pool

QUICK_SECONDS = 10
# An unreadable file that is older than this was no first half of the next.
_SAME_SITTING_SECONDS = 24 * 3600


class QuickReader:
    def __init__(self, store: Store, pool: Pool, suspects: set[str]) -> None:
        self._store, self._pool = store, pool
        # In flight when memex last died: these go to the slow queue, which counts attempts.
        self._suspects = suspects

    def read(self, items: Iterable[Item]) -> Iterator[Item]:
        """Yield each item as soon as it has what it needs to be published."""
        unread = []
        for item in items:
            item.continues = self._continued(item)
            if item.arrival.source and not item.staged:
                yield item
            elif item.size > SMALL_BYTES or item.id in self._suspects:
                item.extraction = _for_later()
                yield item
            else:
                unread.append(item)
        while unread:
            jobs = [self._job(item) for item in unread]
            try:
                for extraction in self._pool.stream(read.read_each, jobs, seconds=QUICK_SECONDS):
                    unread[0].extraction = extraction
                    yield unread.pop(0)
            except Interrupted:
                raise
            except MemexError:
                if unread:
                    unread[0].extraction = _for_later()
                    yield unread.pop(0)

    def _job(self, item: Item) -> Job:
        source = item.arrival.source
        if source is None and (document := self._store.catalog.get(item.id)):
            source = document.source
        path = item.staged or str(self._store.archive.original(item.id))
        return Job(
            path=path, name=source.name if source else "", settings=self._store.home.settings
        )

    def _continued(self, item: Item) -> str | None:
        """The last document under the same inbox name, if these bytes continue it."""
        source = item.arrival.source
        if not source or source.via != "inbox":
            return None
        held = holder_of(self._store.catalog, source)
        if not held or held[0].id == item.id:
            return None
        earlier, its_source = held
        age = epoch_seconds(source.seen) - epoch_seconds(its_source.seen)
        was_unreadable = earlier.status == "failed" and age < _SAME_SITTING_SECONDS
        return earlier.id if was_unreadable or self._extends(earlier, self._job(item)) else None

    def _extends(self, earlier: Document, new: Job) -> bool:
        if _starts_with(new.path, earlier):
            return True
        old = job_for(self._store, earlier)
        try:
            return self._pool.run(read.continues, old, new)
        except Interrupted:
            raise
        except MemexError:
            return False


def job_for(store: Store, document: Document, password: str | None = None) -> Job:
    path = str(store.archive.original(document.id))
    return Job(path=path, name=document.file_name, settings=store.home.settings, password=password)


def _for_later() -> Extraction:
    return Extraction(status="pending", reason="Waiting to be read.", waits_for="turn")


def _starts_with(path: str, document: Document) -> bool:
    sha256, left = hashlib.sha256(), document.size
    with open(path, "rb") as file:
        while chunk := file.read(min(left, 1 << 20)):
            sha256.update(chunk)
            left -= len(chunk)
    return sha256.hexdigest() == document.id
