"""Follow each file of the inbox or a kept folder until it has settled and is archived."""

import heapq
import logging
import math
import os
import queue
import time
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from pathlib import Path

from msgspec import Struct

from memex.archive.mounts import is_local
from memex.catalog.store import Store
from memex.document import Via
from memex.errors import Interrupted, MemexError, describe
from memex.ingest.arrival import Arrival, Changed, Outcome, displayable, new_source, signature
from memex.ingest.inbox import Inbox, is_synced
from memex.ingest.pipeline import Pipeline
from memex.ingest.report import Report
from memex.ingest.walk import Walker
from memex.ingest.writers import has_writer

log = logging.getLogger(__name__)

# Where writers cannot be seen, a pause in their writing must not look like the end.
_SETTLE_ON_A_SHARE = 2.0
_LONGEST_RETRY = 30.0
# More files than this at once are a backlog, and yield to later drops.
_FEW = 20
_REMOVALS_PER_STEP = 200
# `--once` gives up on a file that is still changing after this many looks.
_PATIENCE = 40


class _File(Struct):
    signature: str
    # When it was first seen like this, and when to look again; never while in the pipeline.
    since: float
    via: Via
    due: float = math.inf
    # Set once it is archived.
    id: str | None = None
    failures: int = 0
    changes: int = 0


class Watcher:
    """Call `scan` or `look` to find files, and `step` to move them on. One thread does both."""

    def __init__(self, store: Store, pipeline: Pipeline, root: Path, *, once: bool) -> None:
        self._store, self._pipeline, self._once = store, pipeline, once
        self.root = str(root)
        self.report = Report()
        self._inbox = Inbox(store) if root == store.home.inbox else None
        self._settings = store.home.settings.watch
        self._walker = Walker(
            store.home, self.root, (), refuse=self._leave, fail=partial(self._leave, failed=True)
        )
        self._files: dict[str, _File] = {}
        self._agenda: list[tuple[float, str]] = []
        self._left: dict[str, str] = {}
        self._synced: dict[str, bool] = {}
        self._in_pipeline = 0
        # Paths to look at, results from the pipeline, and None to just wake up.
        self.mail: queue.SimpleQueue[str | tuple[str, Future[Outcome]] | None] = queue.SimpleQueue()

    @property
    def is_busy(self) -> bool:
        return bool(self._in_pipeline or self._agenda)

    def scan(self, folder: str | None = None) -> None:
        self._synced.clear()
        folders = [self._inbox.leaving] if self._inbox and not folder else []
        for top in [*folders, folder or self.root]:
            for path, stat in self._walker.files(top):
                self._notice(path, stat)

    def step(self, longest_wait: float) -> None:
        """Wait for news or for a file's turn, and deal with both."""
        turn = self._agenda[0][0] - time.monotonic() if self._agenda else math.inf
        paths: dict[str, None] = {}
        with suppress(queue.Empty):
            news = self.mail.get(timeout=max(0, min(turn, longest_wait)))
            for _ in range(10_000):
                if isinstance(news, str):
                    paths[news] = None
                elif news:
                    self._archived(*news)
                news = self.mail.get_nowait()
            self.mail.put(news)
        if paths or turn <= longest_wait:
            self._store.refresh()
        for path in paths:
            self._look(path)
        self._take_turns()

    def _look(self, path: str) -> None:
        if path == self.root:
            self.scan()
        elif self._walker.reaches(path):
            if os.path.isdir(path) and not os.path.islink(path):
                self.scan(path)
            elif stat := self._walker.regular(path):
                self._notice(path, stat)

    def _notice(self, path: str, stat: os.stat_result) -> None:
        state, known = signature(stat), self._files.get(path)
        if known and (known.signature == state or known.due == math.inf):
            return None
        via = self._via(path)
        id = self._store.catalog.files.id_of(via, path, state)
        if id and via == "kept":
            self._files.pop(path, None)
            return None
        file = self._files[path] = _File(state, time.monotonic(), via, id=id)
        file.changes = known.changes + 1 if known else 0
        if self._once and file.changes > _PATIENCE:
            return self._give_up(path, "It keeps changing.")
        settle = self._settings.settle
        if not is_local(self.root):
            settle = max(settle, _SETTLE_ON_A_SHARE)
        # An empty file is most often a place kept for what is coming.
        self._plan(path, settle if stat.st_size and not id else max(settle, self._grace_left(file)))
        return None

    def _via(self, path: str) -> Via:
        if not self._inbox:
            return "kept"
        if self._settings.empty_synced_inbox or self._inbox.is_aside(path):
            return "inbox"
        folder = os.path.dirname(path)
        if folder not in self._synced:
            self._synced[folder] = is_synced(folder)
        if self._synced[folder]:
            self._say_once(
                self.root,
                "The inbox is synced with other devices, so it is treated as a kept folder and"
                " files stay in it. Set watch.empty_synced_inbox to empty it all the same.",
            )
        return "kept" if self._synced[folder] else "inbox"

    def _plan(self, path: str, delay: float) -> None:
        self._files[path].due = due = time.monotonic() + delay
        heapq.heappush(self._agenda, (due, path))

    def _grace_left(self, file: _File) -> float:
        return 0 if self._once else file.since + self._settings.grace - time.monotonic()

    def _take_turns(self) -> None:
        arrivals: list[Arrival] = []
        leaving: list[str] = []
        now = time.monotonic()
        while self._agenda and self._agenda[0][0] <= now and len(leaving) < _REMOVALS_PER_STEP:
            due, path = heapq.heappop(self._agenda)
            file = self._files.get(path)
            if not file or file.due != due:
                continue
            if not (stat := self._walker.regular(path)):
                del self._files[path]
            elif signature(stat) != file.signature:
                self._notice(path, stat)
            elif has_writer(path) and (file.id or self._once or self._grace_left(file) > 0):
                self._wait_for_writer(path, file)
            elif file.id:
                leaving.append(path)
            else:
                file.due = math.inf
                arrivals.append(self._arrival(path, stat, file))
        if arrivals:
            self._submit(arrivals)
        if leaving and self._inbox:
            self._remove(self._inbox, leaving)

    def _wait_for_writer(self, path: str, file: _File) -> None:
        file.changes += 1
        if self._once and file.changes > 4:
            self._give_up(path, "A program still has it open for writing.", failed=False)
        else:
            self._plan(path, 0.25)

    def _arrival(self, path: str, stat: os.stat_result, file: _File) -> Arrival:
        if self._inbox and file.via == "inbox":
            source = new_source(self._inbox.relative(path), stat.st_mtime, "inbox")
            deliberate = not self._inbox.is_aside(path)
        else:
            source = new_source(path, stat.st_mtime, "kept", os.path.dirname(self.root))
            deliberate = False
        size, state = stat.st_size, file.signature
        return Arrival(path=path, size=size, source=source, signature=state, deliberate=deliberate)

    def _submit(self, arrivals: list[Arrival]) -> None:
        soon = time.monotonic() + self._settings.settle
        is_crowd = len(arrivals) + sum(due < soon for due, _ in self._agenda[: 2 * _FEW]) > _FEW
        for arrival in arrivals:
            arrival.urgent = not (is_crowd or self._once)
        self._in_pipeline += len(arrivals)
        for arrival, future in zip(arrivals, self._pipeline.submit(arrivals), strict=True):
            future.add_done_callback(partial(self._post, arrival.path))

    def _post(self, path: str, future: Future[Outcome]) -> None:
        self.mail.put((path, future))

    def _archived(self, path: str, future: Future[Outcome]) -> None:
        self._in_pipeline -= 1
        file = self._files[path]
        if error := future.exception():
            return self._retry(path, error)
        outcome = future.result()
        self.report.count(outcome, keep_id=self._once)
        self._left.pop(path, None)
        if outcome.kind == "added" and not self._once:
            log.info(
                "Added %s (%s)", displayable(path.removeprefix(f"{self.root}/")), outcome.id[:12]
            )
        if file.via == "inbox":
            file.id = outcome.id
            self._plan(path, self._grace_left(file))
        else:
            del self._files[path]
        # Its events were ignored while it was in the pipeline.
        if stat := self._walker.regular(path):
            self._notice(path, stat)
        return None

    def _retry(self, path: str, error: BaseException) -> None:
        file = self._files[path]
        file.failures += 1
        is_passing = isinstance(error, Changed | Interrupted) or not os.path.lexists(path)
        if self._once and file.failures > 3:
            return self._give_up(path, describe(error))
        if not is_passing and not self._once:
            self._say_once(path, f"{displayable(path)} will be tried again: {describe(error)}")
        self._store.notice_damage(error)
        return self._plan(path, min(0.1 * 2 ** min(file.failures, 10), _LONGEST_RETRY))

    def _remove(self, inbox: Inbox, paths: list[str]) -> None:
        batch = inbox.new_batch()
        for path in paths:
            file = self._files[path]
            assert file.id
            try:
                if not inbox.is_safe(path, file.id):
                    file.id = None
                    raise Changed("Its archived copy is damaged or gone.")
                if not inbox.is_aside(path):
                    aside = inbox.set_aside(path, batch)
                    self._files[aside] = self._files.pop(path)
                    path = aside
                    file.signature = signature(os.lstat(path))
                verdict = inbox.remove(path, file.id)
            except (OSError, MemexError) as error:
                self._retry(path, error)
                continue
            if verdict == "held" and not self._once:
                self._plan(path, inbox.hold_left(path))
            elif verdict == "differs":
                file.id = None
                self._retry(path, Changed("It changed as it was removed."))
            elif verdict == "removed":
                del self._files[path]
        inbox.tidy()
        # Only housekeeping, which a full disk must not turn into a failure.
        with suppress(OSError):
            # First, or after a power cut the file would be back and count as a new drop.
            self._store.archive.disk.sync(
                {os.path.dirname(p) for p in paths if not inbox.is_aside(p)}
            )
            with self._store.change() as transaction:
                for path in paths:
                    if path not in self._files:
                        transaction.catalog.files.forget("inbox", path)

    def _give_up(self, path: str, reason: str, *, failed: bool = True) -> None:
        """Leave it for the next run. It stays on record, so this run's scans pass it over."""
        self._files[path].due = math.inf
        self._leave(path, reason, failed=failed)

    def _leave(self, path: str, reason: str, *, failed: bool = False) -> None:
        if self._once and self._left.get(path) != reason:
            self._left[path] = reason
            self.report.leave(path, reason, failed=failed)
        else:
            self._say_once(path, f"Left {displayable(path)} alone: {reason}", reason)

    def _say_once(self, path: str, message: str, reason: str = "") -> None:
        if self._left.get(path) != (reason or message):
            self._left[path] = reason or message
            log.warning("%s", message)
