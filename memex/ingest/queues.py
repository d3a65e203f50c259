"""Decide which files are prepared next, and when those that are ready are committed."""

import threading
import time
from collections import deque

from memex.errors import Interrupted
from memex.ingest.item import Item

_CHUNK_FILES, _CHUNK_BYTES = 32, 1 << 20
_GROUP_FILES, _GROUP_BYTES, _GROUP_SECONDS = 500, 64 << 20, 1.0
_SMALL_GROUP = 100


class Queues:
    """Lanes take chunks of waiting items and hand them back; the publisher takes groups."""

    def __init__(self, lanes: int) -> None:
        self._lanes = lanes
        self._changed = threading.Condition()
        self._urgent: deque[Item] = deque()
        self._backlog: deque[Item] = deque()
        self._ready: list[Item] = []
        self._ready_bytes = 0
        self._publish_by = 0.0
        self._unprepared = 0
        self._closed = False
        self.submitted = self.finished = 0

    def add(self, items: list[Item]) -> None:
        with self._changed:
            self.check_open()
            for item in items:
                (self._urgent if item.arrival.urgent else self._backlog).append(item)
            self._unprepared += len(items)
            self.submitted += len(items)
            self._changed.notify_all()

    def next_chunk(self, urgent_only: bool) -> list[Item]:
        """Empty once closed."""
        with self._changed:
            while not self._closed:
                if self._urgent:
                    return [self._urgent.popleft()]
                if self._backlog and not urgent_only and not self._group_is_full():
                    # Smaller chunks towards the end, so that the lanes finish together.
                    most = min(_CHUNK_FILES, len(self._backlog) // (2 * self._lanes) + 1)
                    chunk: list[Item] = []
                    size = 0
                    while len(chunk) < most and size < _CHUNK_BYTES:
                        chunk.append(self._backlog.popleft())
                        size += chunk[-1].size
                    return chunk
                self._changed.wait()
        return []

    def note_ready(self, item: Item) -> None:
        text = sum(map(len, item.extraction.pages)) if item.extraction else 0
        with self._changed:
            is_first = not self._ready
            if is_first:
                self._publish_by = time.monotonic() + _GROUP_SECONDS
            if item.arrival.urgent:
                self._publish_by = 0
            self._ready.append(item)
            self._ready_bytes += text + (item.size if item.staged else 0)
            self._unprepared -= 1
            if is_first or self._group_is_due():
                self._changed.notify_all()

    def note_failed(self) -> None:
        """An item will not get ready."""
        with self._changed:
            self._unprepared -= 1
            self.finished += 1
            self._changed.notify_all()

    def next_group(self) -> list[Item]:
        """Once closed, whatever is ready."""
        with self._changed:
            while not (self._closed or (self._ready and self._group_is_due())):
                self._changed.wait(self._publish_by - time.monotonic() if self._ready else None)
            group, self._ready, self._ready_bytes = self._ready, [], 0
            self._changed.notify_all()
            return group

    def note_committed(self, count: int) -> None:
        with self._changed:
            self.finished += count

    def check_open(self) -> None:
        if self._closed:
            raise Interrupted()

    def close(self) -> bool:
        """False if it was closed already."""
        with self._changed:
            was_open, self._closed = not self._closed, True
            self._changed.notify_all()
        return was_open

    def left(self) -> list[Item]:
        return [*self._urgent, *self._backlog, *self._ready]

    def _group_is_full(self) -> bool:
        return len(self._ready) >= _GROUP_FILES or self._ready_bytes >= _GROUP_BYTES

    def _group_is_due(self) -> bool:
        # Smaller groups towards the end, so that committing and indexing keep pace with reading.
        is_tail = len(self._ready) >= max(self._unprepared, _SMALL_GROUP)
        is_late = time.monotonic() >= self._publish_by
        return not self._unprepared or is_tail or is_late or self._group_is_full()
