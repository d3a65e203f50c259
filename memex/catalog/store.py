"""Change the archive and its catalog together, and bring them back in step after a crash."""

import logging
import os
import shutil
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from msgspec.json import encode

from memex.archive.archive import Archive
from memex.archive.commit import Commit
from memex.archive.disk import Disk
from memex.catalog.catalog import Catalog
from memex.catalog.database import SCHEMA_VERSION, is_damage
from memex.catalog.rebuild import catch_up, refill
from memex.catalog.reserve import keep_reserve
from memex.catalog.transaction import Transaction
from memex.catalog.view_query import query_rows
from memex.catalog.view_table import version_of
from memex.catalog.views import Row, View, ViewQuery, declared_views
from memex.config import Home
from memex.document import Document, Progress, no_progress
from memex.errors import NotFoundError, describe, nearest
from memex.files.staging import Workspace
from memex.workers.idle import IdleWorkers

if TYPE_CHECKING:
    from memex.workers.pool import Pool

log = logging.getLogger(__name__)

__all__ = ["Store", "Transaction"]


class Store:
    def __init__(self, home: Home, disk: Disk | None = None) -> None:
        self.home = home
        self.archive = Archive(home, disk)
        self.views = declared_views(home.settings)
        self.catalog = Catalog(home.index / "catalog.sqlite")
        self.archive.find_record = self.catalog.records.get
        # Called after each commit of this process.
        self.listeners: list[Callable[[], None]] = []
        self.idle_workers = IdleWorkers()

    def pool(self, size: int | None = None) -> "Pool":
        """Its workers outlast it, so that a second call starts none."""
        from memex.workers.pool import Pool

        return Pool(self.home.settings.limits, self.home.staging, size=size, idle=self.idle_workers)

    @contextmanager
    def change(self) -> Iterator[Transaction]:
        """Make changes that are durable, all or none, when the block ends."""
        archive, journal = self.archive, self.archive.journal
        with archive.lock():
            self._recover()
            transaction = Transaction(archive, self.catalog)
            with self.catalog.database.transaction():
                yield transaction
                if not transaction:
                    return
                archive.tie_to_home()
                with Workspace(self.home.staging) as folder:
                    commit = Commit(archive.disk, folder / "commit", journal.head())
                    transaction.gather(commit)
                    journal.begin(commit)
                # Had the disk just gone, the files would now lie in its bare mount point.
                archive.require_present()
                journal.carry_out(commit.intent)
                self.catalog.set_meta(head=commit.intent.token)
            journal.finish()
            self._scrub_if_due()
            keep_reserve(self.home.index)
        for listener in self.listeners:
            listener()

    def edit(self, ids: Iterable[str], change: Callable[[Document], None]) -> list[Document]:
        """Let `change` alter each document that exists, in one commit."""
        with self.change() as transaction:
            documents = list(transaction.get_all(ids).values())
            before = list(map(encode, documents))
            for document in documents:
                change(document)
            pairs = zip(documents, before, strict=True)
            transaction.put_all([each for each, earlier in pairs if encode(each) != earlier])
        return documents

    def refresh(self) -> None:
        """Before reading: mend a catalog that is missing, outdated or cut off by a crash."""
        meta = self.catalog.meta()
        usable = self._is_ours(meta)
        journal = self.archive.journal
        is_settled = usable and meta["head"] == journal.head() and not meta.get("scrub")
        if is_settled and not journal.is_open():
            return
        # If the lock is taken, a living writer is in mid-commit, and the catalog is whole.
        with self.archive.lock(wait=not usable) as held:
            if not held:
                return
            try:
                self._recover()
            except (OSError, sqlite3.OperationalError) as error:
                # A full disk must not stop reading: all that was confirmed is in the catalog.
                if is_damage(error) or not (usable and journal.is_open()):
                    raise
                log.debug("The last change is not finished: %s", describe(error))

    def view(self, name: str, query: ViewQuery) -> list[Row]:
        if name not in self.views:
            raise NotFoundError(
                f"There is no view `{name}`.", f"Did you mean `{nearest(name, self.views)}`?"
            )
        self.refresh()
        self._complete(self.views[name])
        return query_rows(self.catalog.database.connection, self.views[name], query)

    def rebuild(self, progress: Progress = no_progress) -> None:
        """Build the catalog anew from the archive."""
        with self.archive.lock():
            if not self.catalog.database.is_sound():
                self.catalog.database.discard()
            if not self._recover(progress):
                self._rebuild(progress)

    def notice_damage(self, error: BaseException) -> bool:
        """If the error means a damaged catalog, throw that away; the next use rebuilds it."""
        if not is_damage(error):
            return False
        with self.archive.lock():
            # Another thread or process may have mended it already.
            if not self.catalog.database.is_sound():
                log.warning("The catalog is damaged, and is built anew from the archive.")
                self.catalog.database.discard()
        return True

    def close(self) -> None:
        self.catalog.database.close()

    def _is_ours(self, meta: dict[str, str]) -> bool:
        made_from = meta.get("archive"), meta.get("schema")
        is_whole = meta.keys() >= {"epoch", "head", "views"}
        return made_from == (self.archive.uuid, SCHEMA_VERSION) and is_whole

    def _recover(self, progress: Progress = no_progress) -> bool:
        """Finish an open commit, and rebuild a catalog that is out of step. True if rebuilt."""
        journal = self.archive.journal
        meta = self.catalog.meta()
        head = meta["head"] if self._is_ours(meta) else None
        if intent := journal.open_intent():
            journal.carry_out(intent)
            if head in (intent.after, intent.token):
                catch_up(self.catalog, self.archive, intent)
                head = intent.token
            journal.finish()
        if is_behind := head != journal.head():
            self._rebuild(progress)
        self._scrub_if_due()
        return is_behind

    def _scrub_if_due(self) -> None:
        """After a purge, even one cut short by a crash, leave no trace under `index/`."""
        if self.catalog.meta().get("scrub"):
            shutil.rmtree(self.home.cache, ignore_errors=True)
            # It needs room, and stays due until there is some.
            with suppress(sqlite3.OperationalError):
                if self.catalog.database.scrub():
                    self.catalog.set_meta(scrub="")

    def _rebuild(self, progress: Progress) -> None:
        archive, catalog = self.archive, self.catalog
        meta, head = catalog.meta(), archive.journal.head()
        if not self._is_ours(meta):
            catalog.database.create()
        with catalog.database.transaction():
            catalog.views.declare(self.views, gap=None)
            refill(catalog, archive, progress, was_in_step=meta.get("head") == head)
            epoch = os.urandom(16).hex()
            catalog.set_meta(archive=archive.uuid, schema=SCHEMA_VERSION, epoch=epoch, head=head)
        if any(catalog.counts()):
            archive.tie_to_home()

    def _complete(self, view: View) -> None:
        """Add the rows of records loaded in bulk, or all if the declared views have changed."""
        catalog, table, version = self.catalog, self.catalog.views, version_of(self.views)

        def standing() -> tuple[str, str, int | None]:
            meta = catalog.meta()
            return meta["epoch"], meta["views"], table.gap(view)

        while (before := standing())[1:] != (version, None):
            _, declared, gap = before
            portion = table.portion(view, gap) if gap and declared == version else {}
            with self.change():
                if standing() != before:
                    continue
                if gap and declared == version:
                    table.fill(view, gap, portion)
                else:
                    table.declare(self.views, gap=1)
