"""Keep workers between tasks, since starting one takes far longer than most tasks."""

import threading
import time
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from memex.workers.worker import Worker

IDLE_SECONDS = 10.0


class IdleWorkers:
    """Ends those that nobody takes in time. While it holds none, it has no thread either."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        # Each with the time to end it, the oldest first.
        self._waiting: list[tuple[Worker, float]] = []
        self._is_reaping = False

    def take(self) -> "Worker | None":
        with self._changed:
            while self._waiting:
                worker, _ = self._waiting.pop()
                if worker.process.poll() is None:
                    return worker
                worker.dispose()
        return None

    def put(self, worker: "Worker") -> None:
        with self._changed:
            self._waiting.append((worker, time.monotonic() + IDLE_SECONDS))
            if not self._is_reaping:
                threading.Thread(target=self._reap, name="memex-reaper", daemon=True).start()
                self._is_reaping = True

    def end_all(self) -> None:
        with self._changed:
            for worker, _ in self._waiting:
                worker.kill()
            while self._waiting:
                self._waiting.pop()[0].dispose()
            self._changed.notify_all()

    def _reap(self) -> None:
        with self._changed:
            while self._waiting:
                if (left := self._waiting[0][1] - time.monotonic()) > 0:
                    self._changed.wait(left)
                else:
                    self._waiting.pop(0)[0].dispose()
            self._is_reaping = False
