"""The parent's side: lend workers to tasks, and end those that hang or idle."""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from multiprocessing import Pipe
from pathlib import Path
from typing import Any, Self, TypeVar

from memex.config.settings import Limits
from memex.errors import Interrupted, WorkerCrash, WorkerError
from memex.files.staging import Workspace

T = TypeVar("T")
IDLE_SECONDS = 10.0
_KILLS_FORGIVEN = 3
_TUNING = {
    # There is a worker for each core already.
    "OMP_THREAD_LIMIT": "1",
    "OPENBLAS_NUM_THREADS": "1",
    # Keep freed memory for the next file, rather than fault it in again.
    "MALLOC_TRIM_THRESHOLD_": str(64 << 20),
    "MALLOC_MMAP_THRESHOLD_": str(16 << 20),
}


def worker_count(limits: Limits) -> int:
    """The setting, or else the cores that this process may use."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
    return limits.workers or cores or 1


class _Killed(WorkerCrash):
    """A signal from outside ended the worker."""


class _Worker:
    def __init__(self, limits: Limits, staging: Path, niceness: int) -> None:
        # Its own temporary folder, so that nothing outlasts it even when it is killed.
        self._scratch = Workspace(staging)
        self.connection, theirs = Pipe()
        lifeline, self._lifeline = os.pipe()
        arguments = (theirs.fileno(), lifeline, limits.memory_mb, niceness)
        # A new interpreter, not a fork: Tika hangs in a forked process.
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "memex.workers.child", *map(str, arguments)],
            pass_fds=arguments[:2],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            # Its own group, to be killed as one; not its own session, where niceness is void.
            process_group=0,
            env=os.environ
            | _TUNING
            | {
                "TMPDIR": str(self._scratch.path),
                "PYTHONPATH": os.pathsep.join(filter(None, sys.path)),
            },
        )
        theirs.close()
        os.close(lifeline)
        self.idle_since = 0.0

    def kill(self) -> None:
        if self.process.returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, signal.SIGKILL)

    def dispose(self) -> None:
        self.kill()
        self.process.wait()
        self.connection.close()
        os.close(self._lifeline)
        self._scratch.close()


class Pool:
    """Runs module-level functions in at most `size` worker processes, started on demand.

    A task's `MemexError` is raised as it is; any other failure becomes a `WorkerError`.
    """

    def __init__(
        self, limits: Limits, staging: Path, *, size: int | None = None, niceness: int = 0
    ) -> None:
        self.size = size or worker_count(limits)
        self._limits, self._staging, self._niceness = limits, staging, niceness
        self._slots = threading.Semaphore(self.size)
        self._changed = threading.Condition()
        self._idle: list[_Worker] = []
        self._busy: set[_Worker] = set()
        self._closed = False
        self._executor = ThreadPoolExecutor(self.size, "memex-task")
        self._reaper = threading.Thread(target=self._end_idle, name="memex-reaper", daemon=True)
        self._reaper.start()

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
        with self._changed:
            self._refuse_if_closed()
            return self._executor.submit(self.run, function, *arguments)

    def stream(
        self, function: Callable[..., Iterator[T]], *arguments: Any, seconds: float | None = None
    ) -> Generator[T, None, None]:
        """Run a generator in a worker. The time limit applies to each item."""
        return self._exchange(function, arguments, seconds)

    def close(self) -> None:
        """End every worker now. Tasks in flight raise `Interrupted`."""
        with self._changed:
            self._closed = True
            for worker in self._busy:
                worker.kill()
            self._changed.notify_all()
        self._reaper.join()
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
    def _borrow(self) -> Iterator[_Worker]:
        with self._slots:
            with self._changed:
                self._refuse_if_closed()
                while self._idle and self._idle[-1].process.poll() is not None:
                    self._idle.pop().dispose()
                if not self._idle:
                    self._idle.append(_Worker(self._limits, self._staging, self._niceness))
                worker = self._idle.pop()
                self._busy.add(worker)
            finished = False
            try:
                yield worker
                finished = True
            finally:
                with self._changed:
                    self._busy.remove(worker)
                    if finished and not self._closed:
                        worker.idle_since = time.monotonic()
                        self._idle.append(worker)
                        self._changed.notify_all()
                    else:
                        worker.dispose()

    def _refuse_if_closed(self) -> None:
        if self._closed:
            raise Interrupted()

    def _end_idle(self) -> None:
        with self._changed:
            while self._idle or not self._closed:
                if not self._idle:
                    self._changed.wait()
                    continue
                left = self._idle[0].idle_since + IDLE_SECONDS - time.monotonic()
                if left > 0 and not self._closed:
                    self._changed.wait(left)
                else:
                    self._idle.pop(0).dispose()
