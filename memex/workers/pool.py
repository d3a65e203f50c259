"""Lend workers to tasks, and end those that hang."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self, TypeVar

from memex.config.settings import Limits
from memex.errors import Interrupted, WorkerCrash, WorkerError
from memex.workers.idle import IdleWorkers
from memex.workers.worker import Worker

T = TypeVar("T")
_KILLS_FORGIVEN = 3


def worker_count(limits: Limits) -> int:
    """The setting, or else the cores that this process may use."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
    return limits.workers or cores or 1


class _Killed(WorkerCrash):
    """A signal from outside ended the worker."""


class Pool:
    """Runs module-level functions in at most `size` worker processes, started on demand.

    A task's `MemexError` is raised as it is; any other failure becomes a `WorkerError`.
    """

    def __init__(
        self,
        limits: Limits,
        staging: Path,
        *,
        size: int | None = None,
        niceness: int = 0,
        idle: IdleWorkers | None = None,
    ) -> None:
        """Workers in `idle` outlast this pool, for the next one of the same limits and niceness."""
        self.size = size or worker_count(limits)
        self._limits, self._staging, self._niceness = limits, staging, niceness
        self._slots = threading.Semaphore(self.size)
        self._lock = threading.Lock()
        self._idle, self._owns_idle = idle or IdleWorkers(), idle is None
        self._busy: set[Worker] = set()
        self._closed = False
        self._executor = ThreadPoolExecutor(self.size, "memex-task")

    def run(self, function: Callable[..., T], *arguments: Any, seconds: float | None = None) -> T:
        """Call `function` in a worker and wait for its result.

        A kill from outside says nothing of the task, so it is tried again: the caller's answer
        to a crash is a poorer reading, which would stay.
        """
        kills = 0
        while True:
            try:
                (result,) = self._exchange(function, arguments, seconds)
                return result  # type: ignore[no-any-return]
            except _Killed:
                kills += 1
                if kills > _KILLS_FORGIVEN:
                    raise

    def submit(self, function: Callable[..., T], *arguments: Any) -> Future[T]:
        """As `run`, without waiting. Tasks start in the order given."""
        with self._lock:
            self._refuse_if_closed()
            return self._executor.submit(self.run, function, *arguments)

    def stream(
        self, function: Callable[..., Iterator[T]], *arguments: Any, seconds: float | None = None
    ) -> Generator[T, None, None]:
        """Run a generator in a worker. The time limit applies to each item."""
        return self._exchange(function, arguments, seconds)

    def close(self) -> None:
        """End the tasks in flight now; they raise `Interrupted`."""
        with self._lock:
            self._closed = True
            for worker in self._busy:
                worker.kill()
        if self._owns_idle:
            self._idle.end_all()
        self._executor.shutdown()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _exchange(
        self, function: Callable[..., Any], arguments: tuple[Any, ...], seconds: float | None
    ) -> Generator[Any, None, None]:
        seconds = min(seconds or self._limits.parse_seconds, self._limits.parse_seconds)
        with self._borrow() as worker:
            try:
                worker.connection.send((function, arguments))
                while True:
                    if not worker.connection.poll(seconds):
                        raise WorkerError(f"Reading it took more than {seconds:g} s.")
                    kind, value = worker.connection.recv()
                    if kind != "item":
                        break
                    yield value
            except (EOFError, OSError):
                self._refuse_if_closed()
                worker.kill()
                code = worker.process.wait()
                how = signal.strsignal(-code) if code < 0 else f"exit status {code}"
                crash = _Killed if -code in (signal.SIGKILL, signal.SIGTERM) else WorkerCrash
                raise crash(f"Its parser crashed ({how}).") from None
        if kind == "error":
            raise value

    @contextmanager
    def _borrow(self) -> Iterator[Worker]:
        with self._slots:
            with self._lock:
                self._refuse_if_closed()
                worker = self._idle.take() or Worker(self._limits, self._staging, self._niceness)
                self._busy.add(worker)
            finished = False
            try:
                yield worker
                finished = True
            finally:
                with self._lock:
                    self._busy.remove(worker)
                    if finished and not self._closed:
                        self._idle.put(worker)
                    else:
                        worker.dispose()

    def _refuse_if_closed(self) -> None:
        if self._closed:
            raise Interrupted()
