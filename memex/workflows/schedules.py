"""Run jobs when they are due, in worker processes, and note how each run went."""

import hashlib
import logging
import math
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from datetime import datetime
from pathlib import Path
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any, Literal, Self

from msgspec import Struct
from msgspec.structs import replace

from memex.config import Home
from memex.config.schedule import Schedule, seconds_in
from memex.errors import Interrupted, MemexError, WorkerCrash, WorkerError, describe
from memex.files.notes import read_note, write_note
from memex.flow.graph.addresses import with_hosts_only

if TYPE_CHECKING:
    from memex.workers.pool import Pool

log = logging.getLogger(__name__)

Kind = Literal["flux", "graph", "feed"]

# At once: this many feeds, and as many workflows, so that neither waits for the other.
_LANES = 2
_NICENESS = 10
_LOOK_SECONDS = 1.0
_FIRST_RETRY_SECONDS = 60
_CRASH_OR_STOP_SECONDS = 3
# poll() cannot wait much longer.
_LONGEST_RUN = 24 * 86_400


class Job(Struct, frozen=True):
    kind: Kind
    name: str
    # For a feed, `run` is its URL.
    schedule: Schedule

    @property
    def key(self) -> str:
        """Names its notes. A job that runs something else is another job."""
        return hashlib.sha256(repr((self.kind, self.name, self.schedule.run)).encode()).hexdigest()


class LastRun(Struct):
    started: datetime
    seconds: float
    ok: bool
    message: str


class Note(Struct):
    # When the daemon first saw the job.
    since: float | None = None
    last: LastRun | None = None
    failures_in_a_row: int = 0
    running: bool = False


class ScheduleStatus(Struct):
    name: str
    kind: Kind
    when: str
    last: LastRun | None
    running: bool
    # Only while a daemon runs.
    next: datetime | None


def note_file(home: Home, job: Job, suffix: str = "") -> Path:
    return home.index / "schedules" / f"{job.key[:32]}{suffix}.json"


def due(job: Job, note: Note, now: float) -> float:
    """A run that was missed is made up for once."""
    started = note.last.started.timestamp() if note.last else None
    # A start in the future means that the clock was set back.
    if started is None or started > now + 1:
        return job.schedule.next_after(min(note.since or now, now)) if job.schedule.at else now
    regular = job.schedule.next_after(started)
    if job.kind == "feed" and note.failures_in_a_row:
        return min(
            regular, started + _FIRST_RETRY_SECONDS * 4 ** min(note.failures_in_a_row - 1, 9)
        )
    return regular


def schedule_status(home: Home, job: Job, *, has_daemon: bool) -> ScheduleStatus:
    note, now = read_note(note_file(home, job), Note), time.time()
    next = _moment(max(now, due(job, note, now))) if has_daemon else None
    when = job.schedule.in_words
    return ScheduleStatus(job.name, job.kind, when, note.last, note.running and has_daemon, next)


def run_noted(home: Home, job: Job, work: Callable[[], str]) -> Note:
    """Do the job now. One that is interrupted stays due."""
    file, started = note_file(home, job), time.time()
    note = replace(read_note(file, Note), running=False)
    write_note(file, replace(note, running=True))
    try:
        try:
            ok, message = True, work()
        except Interrupted:
            raise
        except Exception as error:
            ok, message = False, describe(error)
        seconds = round(time.time() - started, 3)
        note.last = LastRun(_moment(started), seconds, ok, _fit_to_show(message))
        note.failures_in_a_row = 0 if ok else note.failures_in_a_row + 1
        return note
    finally:
        write_note(file, note)


def _moment(timestamp: float) -> datetime:
    return datetime.fromtimestamp(timestamp).astimezone()


def _fit_to_show(message: str) -> str:
    return with_hosts_only(message)[:1000].encode(errors="replace").decode()


class Scheduler:
    """While entered, has a worker call `task(*arguments, job)` for each job that is due.

    Nothing heavy is loaded into the daemon, and leaving kills the runs in flight.
    """

    def __init__(
        self,
        home: Home,
        jobs: Callable[[], tuple[list[Job], str]],
        task: Callable[..., str],
        *arguments: Any,
    ) -> None:
        self._home, self._jobs, self._task, self._arguments = home, jobs, task, arguments
        self._stop, self._wake = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._loop, name="memex-schedules", daemon=True)
        self._resources = ExitStack()
        self._pools: dict[bool, Pool] = {}
        self._runs: dict[str, Job] = {}
        self._ended: SimpleQueue[tuple[Job, Note]] = SimpleQueue()
        # Held here too, so that a full disk cannot make a job run without pause.
        self._notes: dict[str, Note] = {}

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._wake.set()
        self._thread.join(1)
        self._resources.close()

    def _loop(self) -> None:
        complaint = ""
        while not self._stop.is_set():
            self._wake.clear()
            try:
                jobs, problem = self._jobs()
                self._start_those_due({job.key: job for job in jobs})
            except Exception as error:
                problem = describe(error)
            if problem and problem != complaint:
                log.warning("Schedules: %s", problem)
            complaint = problem
            self._wake.wait(_LOOK_SECONDS)

    def _start_those_due(self, jobs: dict[str, Job]) -> None:
        while not self._ended.empty():
            job, note = self._ended.get()
            self._notes[job.key] = note
            del self._runs[job.key]
        self._notes = {key: self._notes.get(key) or self._first_note(jobs[key]) for key in jobs}
        now = time.time()
        for moment, key in sorted((due(jobs[key], self._notes[key], now), key) for key in jobs):
            is_feed = jobs[key].kind == "feed"
            busy = sum((each.kind == "feed") == is_feed for each in self._runs.values())
            if moment > now or key in self._runs or busy == _LANES:
                continue
            # A command may have fetched the feed meanwhile.
            stored = read_note(note_file(self._home, jobs[key]), Note)
            if due(jobs[key], stored, now) > now:
                self._notes[key] = stored
            else:
                self._runs[key] = jobs[key]
                arguments = (jobs[key], self._pool(is_feed))
                threading.Thread(target=self._run, args=arguments, daemon=True).start()

    def _first_note(self, job: Job) -> Note:
        file = note_file(self._home, job)
        note = read_note(file, Note)
        if note.since is None or note.running:
            write_note(file, note := replace(note, since=note.since or time.time(), running=False))
        return note

    def _pool(self, is_feed: bool) -> "Pool":
        from memex.workers.pool import Pool

        if is_feed not in self._pools:
            limits = replace(self._home.settings.limits, parse_seconds=math.inf)
            pool = Pool(limits, self._home.staging, size=_LANES, niceness=_NICENESS)
            self._pools[is_feed] = self._resources.enter_context(pool)
        return self._pools[is_feed]

    def _run(self, job: Job, pool: "Pool") -> None:
        with suppress(Interrupted):
            note = run_noted(self._home, job, lambda: self._in_worker(job, pool))
            if note.last and note.failures_in_a_row:
                level = logging.WARNING if note.failures_in_a_row == 1 else logging.DEBUG
                log.log(level, "The %s %s failed: %s", job.kind, job.name, note.last.message)
            self._ended.put((job, note))
            self._wake.set()

    def _in_worker(self, job: Job, pool: "Pool") -> str:
        seconds, started = min(seconds_in(job.schedule.timeout), _LONGEST_RUN), time.monotonic()
        try:
            return pool.run(self._task, *self._arguments, job, seconds=seconds)
        except WorkerCrash:
            # systemd signals the workers along with the daemon.
            if self._stop.wait(_CRASH_OR_STOP_SECONDS):
                raise Interrupted from None
            raise MemexError("Its process crashed or was killed.") from None
        except WorkerError:
            if time.monotonic() - started < seconds:
                raise
            raise MemexError(f"It was ended after {seconds:g} s, which is its limit.") from None
