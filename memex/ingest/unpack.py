"""Feed a container's members into the pipeline, within the limits and resumably."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from concurrent.futures import wait
from contextlib import closing

from memex.catalog.store import Store
from memex.catalog.work import Work
from memex.document import Document, epoch_seconds
from memex.errors import MemexError
from memex.extract import read
from memex.extract.model import Job, Member
from memex.ingest.arrival import Arrival, new_source
from memex.ingest.pipeline import Pipeline
from memex.workers.pool import Pool

# Any container may grow to this size, however well it was compressed.
MIN_BUDGET = 1 << 30
_BATCH_MEMBERS, _BATCH_BYTES = 500, 64 << 20


class Unpacker:
    def __init__(self, store: Store, pipeline: Pipeline) -> None:
        self._store, self._pipeline = store, pipeline
        self._limits = store.home.settings.limits

    def unpack(self, container: Document, job: Job, work: Work, pool: Pool) -> None:
        """Archive each member as a child. Raises with the reason past a limit."""
        queue = self._store.catalog.work
        outermost = self._outermost(container)
        if outermost is container and not work.members_done:
            with self._store.change():
                queue.set_unpacked(container.id, 0, 0)
        size, count = queue.unpacked(outermost.id)
        if count >= self._limits.container_members:
            raise MemexError(f"Its container has over {self._limits.container_members} members.")
        budget = max(MIN_BUDGET, outermost.size * self._limits.container_expansion) - size
        folder = tempfile.mkdtemp(prefix="members-", dir=self._pipeline.folder)
        try:
            with closing(pool.stream(read.members, job, work.members_done, budget)) as members:
                for batch in _batches(self._arrival(each, container, folder) for each in members):
                    self._publish(batch, work, outermost.id)
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def _outermost(self, container: Document) -> Document:
        for _ in range(self._limits.container_depth):
            parent_id = container.sources[0].parent
            if not parent_id or not (parent := self._store.catalog.get(parent_id)):
                return container
            container = parent
        raise MemexError(f"It lies in containers more than {self._limits.container_depth} deep.")

    def _arrival(self, member: Member, container: Document, folder: str) -> Arrival:
        # Out of the worker's folder, which goes when the worker does.
        descriptor, path = tempfile.mkstemp(dir=folder)
        os.close(descriptor)
        os.rename(member.path, path)
        mtime = epoch_seconds(container.source.mtime) if member.mtime is None else member.mtime
        source = new_source(member.name, mtime, "container")
        source.parent = container.id
        source.tags = sorted({*source.tags, *member.tags})
        size = os.path.getsize(path)
        return Arrival(path=path, size=size, source=source, identity=member.identity)

    def _publish(self, batch: list[Arrival], work: Work, outermost: str) -> None:
        for arrival in batch:
            arrival.deliberate = bool(work.revived)
        futures = self._pipeline.submit(batch)
        wait(futures)
        for arrival, future in zip(batch, futures, strict=True):
            future.result()
            os.unlink(arrival.path)
        work.members_done += len(batch)
        work.strikes = min(work.strikes, 1)
        queue = self._store.catalog.work
        with self._store.change():
            size, count = queue.unpacked(outermost)
            queue.set_unpacked(outermost, size + sum(a.size for a in batch), count + len(batch))
            if queue.get(work.id):
                queue.save(work)


def _batches(arrivals: Iterator[Arrival]) -> Iterator[list[Arrival]]:
    batch: list[Arrival] = []
    size = 0
    try:
        for arrival in arrivals:
            batch.append(arrival)
            size += arrival.size
            if len(batch) >= _BATCH_MEMBERS or size >= _BATCH_BYTES:
                yield batch
                batch, size = [], 0
    except MemexError:
        # What came out of a damaged container before the damage is worth having.
        if batch:
            yield batch
        raise
    if batch:
        yield batch
