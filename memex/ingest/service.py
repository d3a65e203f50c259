"""Watch the inbox and the kept folders: once, or until told to stop."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from memex.archive.mounts import require_mounted
from memex.catalog.store import Store
from memex.catalog.survivor import Survivor
from memex.document import Progress
from memex.errors import MemexError
from memex.files.locks import locked
from memex.ingest.activity import Activity, Pace, write_activity
from memex.ingest.backlog import Backlog
from memex.ingest.pipeline import Pipeline
from memex.ingest.report import Report
from memex.ingest.watcher import Watcher
from memex.workers.pool import worker_count

# Scans of a large folder are spaced out to this share of a core.
_SCAN_SHARE = 0.003


@contextmanager
def sole_watcher(store: Store) -> Iterator[None]:
    home = store.home
    # A command that asks whether a daemon runs holds this lock for an instant.
    for _ in range(10):
        with locked(home.daemon_lock, wait=False) as held:
            if held:
                if not home.inbox.is_dir():
                    require_mounted(home.inbox)
                    home.inbox.mkdir(0o700, exist_ok=True)
                yield
                return
        time.sleep(0.03)
    raise MemexError(
        f"Another memex daemon is already running on {home.path}.",
        "It takes in what you drop; stop it before you start another.",
    )


def watch_once(store: Store, pipeline: Pipeline, progress: Progress) -> Report:
    report = Report()
    for root in _roots(store):
        watcher = Watcher(store, pipeline, root, once=True)
        if not root.is_dir():
            report.leave(str(root), "The folder is not there.", failed=True)
        # Again for files that came meanwhile, but not for ever.
        for _ in range(3 if root == store.home.inbox else 1):
            watcher.scan()
            while watcher.is_busy:
                watcher.step(0.2)
                progress("Archiving", pipeline.queues.finished, pipeline.queues.submitted)
        report.absorb(watcher.report)
    return report


def watch_until(
    store: Store, pipeline: Pipeline, stop: threading.Event, beat: Callable[[], None]
) -> None:
    """Run the watchers and the backlog. `beat` is called twice a second while all is well."""
    wake = threading.Event()
    with Backlog(store, pipeline) as backlog:
        watchers = [Watcher(store, pipeline, root, once=False) for root in _roots(store)]
        threads = [
            threading.Thread(target=_watch, args=(store, each, stop), daemon=True)
            for each in watchers
        ]
        for thread in threads:
            thread.start()
        store.listeners.append(wake.set)
        try:
            _tend(store, pipeline, backlog, stop, wake, beat)
        finally:
            stop.set()
            store.listeners.remove(wake.set)
            deadline = time.monotonic() + 1
            for watcher, thread in zip(watchers, threads, strict=True):
                watcher.mail.put(None)
                thread.join(max(0, deadline - time.monotonic()))


def _roots(store: Store) -> list[Path]:
    """The inbox, and each kept folder that no other one holds."""
    kept = set(store.home.kept)
    return [store.home.inbox, *sorted(each for each in kept if kept.isdisjoint(each.parents))]


def _tend(
    store: Store,
    pipeline: Pipeline,
    backlog: Backlog,
    stop: threading.Event,
    wake: threading.Event,
    beat: Callable[[], None],
) -> None:
    cores = worker_count(store.home.settings.limits)
    file_pace, page_pace = Pace(0.02 / cores), Pace(1 / cores)
    noted, next_note = None, 0.0
    survive = Survivor(store, "Reading")
    while not stop.is_set():
        wake.clear()
        with survive:
            store.refresh()
            # So that even an idle daemon tells of a wrong edit, and keeps a copy of a good one.
            pipeline.rules.current()
            backlog.dispatch(wake.set)
            if time.monotonic() >= next_note:
                next_note = time.monotonic() + 0.5
                finished = pipeline.queues.finished
                files, pages = pipeline.queues.submitted - finished, backlog.pages_left()
                seconds = file_pace.seconds_left(finished, files)
                seconds += page_pace.seconds_left(backlog.pages_read, pages)
                if (activity := Activity(files, pages, round(seconds) or None)) != noted:
                    write_activity(store.home, noted := activity)
        if pipeline.is_alive:
            beat()
        wake.wait(0.5)


def _watch(store: Store, watcher: Watcher, stop: threading.Event) -> None:
    from memex.ingest.events import Hints

    next_scan = 0.0
    survive = Survivor(store, f"Watching {watcher.root}")
    with closing(Hints(watcher.root, watcher.mail.put)) as hints:
        while not stop.is_set():
            with survive:
                if not os.path.isdir(watcher.root):
                    hints.close()
                    raise MemexError("The folder is not there; waiting for it.")
                if hints.follow() or time.monotonic() >= next_scan:
                    store.refresh()
                    began = time.thread_time()
                    watcher.scan()
                    rest = (time.thread_time() - began) / _SCAN_SHARE
                    # A scan that finds work is dear for that reason, and no cause to scan less.
                    interval = store.home.settings.watch.scan_interval
                    next_scan = time.monotonic() + max(interval, 0 if watcher.is_busy else rest)
                watcher.step(max(0, next_scan - time.monotonic()))
            if survive.failed:
                next_scan = 0
                stop.wait(0.5)
