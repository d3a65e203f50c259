"""Library calls that take files in and read them."""

import os
import shutil
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, nullcontext
from typing import IO, TYPE_CHECKING

from memex.catalog.following import Following
from memex.document import Progress, no_progress
from memex.facade.base import Base, entry
from memex.facade.values import as_list, clean_tags
from memex.files.staging import Workspace
from memex.ingest.arrival import Arrival, new_source
from memex.ingest.report import Report, Unread
from memex.upkeep import settings_copy

if TYPE_CHECKING:
    from memex.ingest.backlog import Backlog
    from memex.ingest.pipeline import Pipeline

StrPath = str | os.PathLike[str]

# From here on, an indexer in its own process gains more than its start costs.
_MANY_FILES = 1500


class Taking(Base):
    # The pipeline of `watch`, while that runs.
    _watching: "Pipeline | None" = None

    @entry
    def add(
        self,
        paths: StrPath | Iterable[StrPath],
        *,
        tags: Iterable[str] = (),
        exclude: Iterable[str] = (),
        dry_run: bool = False,
        progress: Progress = no_progress,
    ) -> Report:
        """Copy files and folders in. Returns once they are durable, read and searchable."""
        from memex.ingest.add import find
        from memex.workflows.exported_records import take_back

        report = Report()
        found = find(self.store, as_list(paths), clean_tags(tags), as_list(exclude), report)
        files = take_back(self.store, list(found), report, dry_run=dry_run)
        if report.ids and not dry_run:
            self.followers.settle()
        return self._take(files, report, progress, dry_run=dry_run)

    def add_stream(
        self,
        stream: IO[bytes],
        name: str,
        *,
        mtime: float | None = None,
        tags: Iterable[str] = (),
        dry_run: bool = False,
        progress: Progress = no_progress,
    ) -> Report:
        """Add what a stream holds, as a file of that name.

        While `watch` runs, this returns once the file is findable, and OCR follows.
        """
        self.store.refresh()
        with Workspace(self.home.staging) as folder, open(folder / "stream", "wb") as copy:
            shutil.copyfileobj(stream, copy)
            copy.flush()
            arrival = Arrival(
                path=copy.name,
                size=copy.tell(),
                source=new_source(name, mtime, "add"),
                deliberate=True,
                urgent=self._watching is not None,
                tags=clean_tags(tags),
            )
            return self._take([arrival], Report(), progress, dry_run=dry_run)

    @entry
    def watch_once(self, progress: Progress = no_progress) -> Report:
        """Empty the inbox, look through the kept folders, and read all that waits."""
        from memex.ingest import service

        with (
            service.sole_watcher(self.store),
            self._machinery([*self.followers.outside, self.followers.embedded]) as (
                pipeline,
                backlog,
            ),
        ):
            report = service.watch_once(self.store, pipeline, progress)
            backlog.drain(self.store.catalog.work.ids(), progress)
        self._list_unread(report)
        return report

    @entry
    def watch(self, stop: threading.Event, beat: Callable[[], None] = lambda: None) -> None:
        """Take in whatever arrives, until `stop` is set. `beat` is called while all is well."""
        from memex.ingest import service
        from memex.ingest.pipeline import Pipeline

        with (
            service.sole_watcher(self.store),
            self.followers.running(self.followers.all),
            Pipeline(self.store) as self._watching,
        ):
            settings_copy.save(self.home, self.store.archive)
            try:
                service.watch_until(self.store, self._watching, stop, beat)
            finally:
                self._watching = None

    @entry
    def retry(
        self,
        ids: str | Iterable[str] | None = None,
        *,
        password: str | None = None,
        progress: Progress = no_progress,
    ) -> Report:
        """Read documents again; by default all that are failed, locked or pending.

        The password is used for these readings and stored nowhere. While `watch` runs, and
        without a password, the documents are only queued for it.
        """
        catalog = self.store.catalog
        if ids is None:
            unread = (catalog.with_status(each) for each in ("failed", "locked", "pending"))
            documents = [document for some in unread for document in some]
        else:
            documents = [each for each in map(catalog.resolve, as_list(ids)) if not each.record]
        with self.store.change():
            for document in documents:
                catalog.work.finish(document.id)
                # With a password it is not queued, or the daemon would try it without.
                if not (password and document.status == "locked"):
                    catalog.work.enqueue(document)
        report = Report(ids=[document.id for document in documents])
        if password or not self._watching:
            with self._machinery(self.followers.ours) as (_, backlog):
                backlog.drain(report.ids, progress, password)
        self._list_unread(report)
        return report

    def _read_again(self, ids: list[str], progress: Progress) -> Report:
        arrivals = [
            Arrival(path=str(self.store.archive.original(each.id)), size=each.size, source=None)
            for each in filter(None, map(self.store.catalog.get, ids))
            if not each.record
        ]
        return self._take(arrivals, Report(), progress)

    def _take(
        self, arrivals: list[Arrival], report: Report, progress: Progress, *, dry_run: bool = False
    ) -> Report:
        from memex.ingest import add

        add.require_room(self.store, [arrival for arrival in arrivals if arrival.source])
        if dry_run:
            add.rehearse(self.store, arrivals, report, progress)
            return report
        if (running := self._watching) and all(arrival.urgent for arrival in arrivals):
            add.archive(running, arrivals, report, progress)
            self.followers.settle()
        elif arrivals:
            is_bulk = len(arrivals) >= _MANY_FILES and not self.followers.has_daemon
            with self._machinery(self.followers.ours, is_bulk) as (pipeline, backlog):
                add.archive(pipeline, arrivals, report, progress)
                backlog.drain(report.ids, progress)
        self._list_unread(report)
        return report

    @contextmanager
    def _machinery(
        self, followings: list[Following], is_bulk: bool = False
    ) -> Iterator[tuple["Pipeline", "Backlog"]]:
        from memex.ingest.backlog import Backlog
        from memex.ingest.pipeline import Pipeline

        with (
            self.followers.running(self.followers.outside if is_bulk else followings, quiet=True),
            self._indexing_aside() if is_bulk else nullcontext(),
            Pipeline(self.store) as pipeline,
            Backlog(self.store, pipeline) as backlog,
        ):
            settings_copy.save(self.home, self.store.archive)
            yield pipeline, backlog
        self.followers.settle(followings)

    @contextmanager
    def _indexing_aside(self) -> Iterator[None]:
        """In a thread, indexing would take turns with the commits, which all else waits for."""
        from memex.workflows.indexer import Indexer

        with closing(Indexer(self.home)) as indexer:
            self.store.listeners.append(indexer.wake)
            try:
                yield
            finally:
                self.store.listeners.remove(indexer.wake)
            indexer.finish()

    def _list_unread(self, report: Report) -> None:
        for id in dict.fromkeys(report.ids):
            if self.store.catalog.status(id) != "ok" and (each := self.store.catalog.get(id)):
                report.unread.append(Unread(id, each.file_name, each.status, each.reason))
