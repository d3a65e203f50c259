"""Work through the queue of slow reading, below the priority of new drops."""

import logging
import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from typing import Self

from memex.catalog.store import Store
from memex.document import Progress
from memex.errors import Interrupted, describe
from memex.ingest.pipeline import Pipeline
from memex.ingest.slow_read import SlowReader
from memex.workers.pool import Pool

log = logging.getLogger(__name__)

_PAUSE_AFTER_ERROR = 5.0


class _Lane:
    def __init__(self, pool: Pool) -> None:
        self.pool = pool
        # More documents than workers, so that a commit leaves no core idle.
        self.width = pool.size + 1
        self.threads = ThreadPoolExecutor(self.width, "memex-backlog")
        self.running: dict[str, Future[int | None]] = {}


class Backlog:
    def __init__(self, store: Store, pipeline: Pipeline) -> None:
        self._store, self._pipeline = store, pipeline
        self._reader = SlowReader(store, pipeline)
        limits = store.home.settings.limits
        # Short new scans get workers of their own, which the kernel favours over the others.
        self._urgent = _Lane(Pool(limits, store.home.staging, niceness=5))
        self._ordinary = _Lane(Pool(limits, store.home.staging, niceness=15))
        self._not_before: dict[str, float] = {}
        self._closed = threading.Event()
        self.pages_read = 0

    def drain(self, ids: Iterable[str], progress: Progress, password: str | None = None) -> None:
        """Give each of these that is queued one reading, then what came out of them, and so on."""
        catalog, lane = self._store.catalog, self._ordinary
        level, seen = set(ids), set()
        done = total = 0
        while level and (password or not catalog.work.is_empty()):
            seen |= level
            languages = self._reader.languages()
            wanted = [id for id in level if self._is_wanted(id, languages, password)]
            total += len(wanted)
            futures = [lane.threads.submit(self._read_in_turn, id, password) for id in wanted]
            if futures:
                progress("Reading", done, total)
            for future in as_completed(futures):
                future.result()
                done += 1
                progress("Reading", done, total)
            level = {child for id in level for child in catalog.children(id)} - seen

    def dispatch(self, wake: Callable[[], None]) -> None:
        """Start what is due and fits, without waiting. `wake` is told when there is room."""
        queue = self._store.catalog.work
        for lane in (self._urgent, self._ordinary):
            self._collect(lane)
        if queue.is_empty():
            return
        languages = self._reader.languages()
        for lane in (self._urgent, self._ordinary):
            limit = 2 * lane.width + len(self._not_before)
            for id in queue.due(languages, urgent=lane is self._urgent, limit=limit):
                if len(lane.running) < lane.width and id not in {*lane.running, *self._not_before}:
                    future = lane.threads.submit(self._reader.read, id, lane.pool)
                    lane.running[id] = future
                    future.add_done_callback(lambda _: wake())

    def pages_left(self) -> int:
        queue = self._store.catalog.work
        return 0 if queue.is_empty() else queue.pages_due(self._reader.languages())

    def close(self) -> None:
        """Stop now, and stop the pipeline too, which containers may be waiting for."""
        self._closed.set()
        for lane in (self._urgent, self._ordinary):
            lane.threads.shutdown(wait=False, cancel_futures=True)
            lane.pool.close()
        self._pipeline.interrupt()
        for lane in (self._urgent, self._ordinary):
            lane.threads.shutdown()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _is_wanted(self, id: str, languages: str, password: str | None) -> bool:
        catalog = self._store.catalog
        if password and (document := catalog.get(id)) and document.status == "locked":
            return True
        work = catalog.work.get(id)
        return work is not None and work.languages != languages and catalog.state(id) == "visible"

    def _read_in_turn(self, id: str, password: str | None) -> None:
        while self._reader.read(id, self._ordinary.pool, password=password) is None:
            if self._closed.wait(0.1):
                raise Interrupted()

    def _collect(self, lane: _Lane) -> None:
        now = time.monotonic()
        self._not_before = {id: then for id, then in self._not_before.items() if then > now}
        for id, future in list(lane.running.items()):
            if not future.done():
                continue
            del lane.running[id]
            if error := future.exception():
                log.warning("Could not read %s: %s", id[:12], describe(error))
                self._not_before[id] = now + _PAUSE_AFTER_ERROR
            elif (pages := future.result()) is None:
                self._not_before[id] = now + 0.5
            else:
                self.pages_read += pages
