"""Run the stages on all cores: each lane prepares a few files at a time, and one thread commits."""

import threading
from concurrent.futures import Future
from functools import partial
from typing import Self

from memex.catalog.store import Store
from memex.errors import Interrupted
from memex.extract.tika.leftovers import remove_leftovers
from memex.files.staging import Workspace
from memex.ingest.arrival import Arrival, Outcome
from memex.ingest.copying import discard
from memex.ingest.item import Item
from memex.ingest.queues import Queues
from memex.ingest.stages import Stages
from memex.workers.pool import worker_count


class Pipeline:
    def __init__(self, store: Store) -> None:
        remove_leftovers()
        self._workspace = Workspace(store.home.staging)
        self.folder = self._workspace.path
        cores = worker_count(store.home.settings.limits)
        self.queues = Queues(cores)
        # One more lane than cores, kept free for new drops.
        lanes = [partial(self._run_lane, urgent_only=not n) for n in range(cores + 1)]
        self._pool = store.pool(size=len(lanes))
        self._stages = Stages(store, self._pool, self.folder, self.queues.check_open)
        self.rules = self._stages.rules
        self.rules.current()
        self._threads = [
            threading.Thread(target=job, name="memex-pipeline", daemon=True)
            for job in (*lanes, partial(self._run_publisher))
        ]
        for thread in self._threads:
            thread.start()

    def submit(self, arrivals: list[Arrival]) -> list[Future[Outcome]]:
        """Each future resolves once its file is durable in the archive."""
        items = [Item(arrival=arrival, size=arrival.size) for arrival in arrivals]
        self.queues.add(items)
        return [item.outcome for item in items]

    @property
    def is_alive(self) -> bool:
        return all(thread.is_alive() for thread in self._threads)

    def interrupt(self) -> None:
        """Stop now. What has been read is still committed; the rest is `Interrupted`."""
        if self.queues.close():
            self._pool.close()
            for thread in self._threads:
                thread.join()
            for item in self.queues.left():
                _conclude(item, Interrupted())

    def close(self) -> None:
        self.interrupt()
        self._workspace.close()
        remove_leftovers()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _run_lane(self, urgent_only: bool) -> None:
        while chunk := self.queues.next_chunk(urgent_only):
            left = {id(item): item for item in chunk}
            try:
                for item in self._stages.prepare(chunk):
                    self.queues.note_ready(left.pop(id(item)))
            except Exception as error:
                for item in left.values():
                    item.error = item.error or error
            for item in left.values():
                assert item.error
                self.queues.note_failed()
                _conclude(item, item.error)

    def _run_publisher(self) -> None:
        while group := self.queues.next_group():
            results = self._stages.commit(group)
            self.queues.note_committed(len(group))
            for item, result in zip(group, results, strict=True):
                _conclude(item, result)


def _conclude(item: Item, result: Outcome | Exception) -> None:
    discard(item)
    # A lane holds on to its last chunk while it waits for the next.
    item.extraction = None
    if isinstance(result, Outcome):
        item.outcome.set_result(result)
    else:
        item.outcome.set_exception(result)
