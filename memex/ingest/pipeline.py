"""The pipeline: stage, read and publish arriving files, on all cores and in group commits."""

import threading
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future
from functools import partial
from typing import Self

from memex.catalog.store import Store
from memex.errors import Interrupted
from memex.extract.tika_leftovers import remove_leftovers
from memex.files.staging import Workspace, sweep
from memex.ingest.arrival import Arrival, Changed, Item, Outcome
from memex.ingest.publish import case_of, publish
from memex.ingest.quick_read import QuickReader
from memex.ingest.rules import Rules, Verdict
from memex.ingest.stage import Stager, discard
from memex.workers.pool import Pool, worker_count

_CHUNK_FILES, _CHUNK_BYTES = 32, 1 << 20
_GROUP_FILES, _GROUP_BYTES, _GROUP_SECONDS = 500, 64 << 20, 1.0
_SMALL_GROUP = 100

_Waiting = tuple[Arrival, Future[Outcome]]
_Ready = tuple[Item, Verdict | None, Future[Outcome]]


class Pipeline:
    """Each lane stages and reads a few files at a time; one publisher commits what is ready."""

    def __init__(self, store: Store) -> None:
        home = store.home
        self._store = store
        suspects = {name[:64] for name in sweep(home.staging)}
        remove_leftovers()
        self._workspace = Workspace(home.staging)
        self.folder = self._workspace.path
        self._lanes = worker_count(home.settings.limits)
        # One more lane than cores, kept free for new drops.
        self._pool = Pool(home.settings.limits, home.staging, size=self._lanes + 1)
        self._stager = Stager(store, self.folder, self._check_stop)
        self._reader = QuickReader(store, self._pool, suspects)
        self.rules = Rules(store, self._pool)
        self.rules.current()
        self._changed = threading.Condition()
        self._urgent: deque[_Waiting] = deque()
        self._backlog: deque[_Waiting] = deque()
        self._ready: list[_Ready] = []
        self._ready_bytes = 0
        self._publish_by = 0.0
        self._unread = 0
        self._closed = False
        self.submitted = self.finished = 0
        lanes = [partial(self._run_lane, urgent_only=not n) for n in range(self._lanes + 1)]
        self._threads = [
            threading.Thread(target=job, name="memex-pipeline", daemon=True)
            for job in (*lanes, partial(self._run_publisher))
        ]
        for thread in self._threads:
            thread.start()

    def submit(self, arrivals: list[Arrival]) -> list[Future[Outcome]]:
        """Each future resolves once its file is durable in the archive."""
        futures: list[Future[Outcome]] = [Future() for _ in arrivals]
        with self._changed:
            self._check_stop()
            for arrival, future in zip(arrivals, futures, strict=True):
                (self._urgent if arrival.urgent else self._backlog).append((arrival, future))
            self._unread += len(arrivals)
            self.submitted += len(arrivals)
            self._changed.notify_all()
        return futures

    @property
    def is_alive(self) -> bool:
        return all(thread.is_alive() for thread in self._threads)

    def interrupt(self) -> None:
        """Stop now. What has been read is still committed; the rest is `Interrupted`."""
        with self._changed:
            if self._closed:
                return
            self._closed = True
            self._changed.notify_all()
        self._pool.close()
        for thread in self._threads:
            thread.join()
        unread = [future for _, future in (*self._urgent, *self._backlog)]
        for future in unread + [future for _, _, future in self._ready]:
            future.set_exception(Interrupted())

    def close(self) -> None:
        self.interrupt()
        self._workspace.close()
        remove_leftovers()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _check_stop(self) -> None:
        if self._closed:
            raise Interrupted()

    def _run_lane(self, urgent_only: bool) -> None:
        while chunk := self._next_chunk(urgent_only):
            futures = {id(arrival): future for arrival, future in chunk}
            items = []
            try:
                self._store.refresh()
                items = list(self._stage(chunk, futures))
                for item, verdict in self._read(items):
                    self._hand_over(item, verdict, futures.pop(id(item.arrival)))
            except Exception as error:
                for item in items:
                    if id(item.arrival) in futures:
                        discard(item)
                for future in futures.values():
                    self._fail_unread(future, error)
        self._store.close()

    def _stage(self, chunk: list[_Waiting], futures: dict[int, Future[Outcome]]) -> Iterator[Item]:
        for arrival, _ in chunk:
            try:
                yield self._stager.stage(arrival)
            except Exception as error:
                self._fail_unread(futures.pop(id(arrival)), error)

    def _read(self, items: list[Item]) -> Iterator[tuple[Item, Verdict | None]]:
        book = self.rules.current()
        if book is None:
            yield from ((item, None) for item in self._reader.read(items))
            return
        # The lane has one worker, so the rules wait until it has read all.
        read = [
            (item, case_of(self._store.catalog, item)) for item in list(self._reader.read(items))
        ]
        verdicts = iter(self.rules.verdicts(book, [case for _, case in read if case], self._pool))
        for item, case in read:
            yield item, next(verdicts) if case else None

    def _next_chunk(self, urgent_only: bool) -> list[_Waiting]:
        with self._changed:
            while not self._closed:
                if self._urgent:
                    return [self._urgent.popleft()]
                if self._backlog and not urgent_only and not self._group_is_full():
                    # Smaller chunks towards the end, so that the lanes finish together.
                    most = min(_CHUNK_FILES, len(self._backlog) // (2 * self._lanes) + 1)
                    chunk: list[_Waiting] = []
                    size = 0
                    while len(chunk) < most and size < _CHUNK_BYTES:
                        chunk.append(self._backlog.popleft())
                        size += chunk[-1][0].size
                    return chunk
                self._changed.wait()
        return []

    def _hand_over(self, item: Item, verdict: Verdict | None, future: Future[Outcome]) -> None:
        text = sum(map(len, item.extraction.pages)) if item.extraction else 0
        with self._changed:
            is_first = not self._ready
            if is_first:
                self._publish_by = time.monotonic() + _GROUP_SECONDS
            if item.arrival.urgent:
                self._publish_by = 0
            self._ready.append((item, verdict, future))
            self._ready_bytes += text + (item.size if item.staged else 0)
            self._unread -= 1
            if is_first or self._group_is_due():
                self._changed.notify_all()

    def _fail_unread(self, future: Future[Outcome], error: Exception) -> None:
        with self._changed:
            self._unread -= 1
            self.finished += 1
            self._changed.notify_all()
        future.set_exception(error)

    def _group_is_full(self) -> bool:
        return len(self._ready) >= _GROUP_FILES or self._ready_bytes >= _GROUP_BYTES

    def _group_is_due(self) -> bool:
        # Smaller groups towards the end, so that committing and indexing keep pace with reading.
        is_tail = len(self._ready) >= max(self._unread, _SMALL_GROUP)
        is_late = time.monotonic() >= self._publish_by
        return not self._unread or is_tail or is_late or self._group_is_full()

    def _run_publisher(self) -> None:
        while group := self._next_group():
            results = self._commit(group)
            with self._changed:
                self.finished += len(group)
            for (item, _, future), result in zip(group, results, strict=True):
                discard(item)
                if isinstance(result, Outcome):
                    future.set_result(result)
                else:
                    future.set_exception(result)
        self._store.close()

    def _next_group(self) -> list[_Ready]:
        with self._changed:
            while not (self._closed or (self._ready and self._group_is_due())):
                self._changed.wait(self._publish_by - time.monotonic() if self._ready else None)
            group, self._ready, self._ready_bytes = self._ready, [], 0
            self._changed.notify_all()
            return group

    def _commit(self, group: list[_Ready]) -> list[Outcome | Exception]:
        results: list[Outcome | Exception] = []
        try:
            with self._store.change() as transaction:
                for item, verdict, _ in group:
                    try:
                        results.append(publish(transaction, item, verdict))
                    except Changed as error:
                        results.append(error)
        except Exception as error:
            return [error] * len(group)
        return results
