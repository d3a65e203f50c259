"""`Memex`: the one typed library under the command line and the web app."""

import os
from functools import partial
from typing import TYPE_CHECKING

from memex.document import Progress, no_progress
from memex.facade.base import entry
from memex.facade.editing import Editing
from memex.facade.flowing import Flowing
from memex.facade.loading import Loading
from memex.facade.ruling import Ruling
from memex.facade.saved_searches import SavedSearches
from memex.facade.scheduling import Scheduling
from memex.facade.status import Status, status_of
from memex.facade.trailing import Trailing
from memex.facade.viewing import Viewing
from memex.ingest.report import Report
from memex.upkeep import settings_copy

if TYPE_CHECKING:
    from memex.facade.doctor import Check
    from memex.upkeep.export import Exported
    from memex.upkeep.verify import Verification


class Memex(Trailing, Flowing, Scheduling, Loading, Ruling, Editing, Viewing, SavedSearches):
    """A memex in a home folder. Any number of threads and processes may use one at once."""

    @entry
    def status(self) -> Status:
        """Counts, the backlog and each follower's lag. No server is asked."""
        return status_of(self.store, self.followers)

    def doctor(self) -> list["Check"]:
        """What is missing on this machine, and how to get it."""
        from memex.facade.doctor import examine

        return examine(self.store, self.followers)

    @entry
    def sync(self) -> Status:
        """Bring every follower up to date. The status tells which could not be."""
        settings_copy.save(self.home, self.store.archive)
        self.followers.catch_up(self.followers.all, retry_refused=True)
        return self.status()

    def reindex(self, *, extract: bool = False, progress: Progress = no_progress) -> Report:
        """Build the catalog and the search index anew; with `extract`, read every file again."""
        self.store.rebuild(progress)
        with self.followers.embedded.turn():
            self.followers.embedded_search.clear()
        ids = [document.id for document in self.store.catalog.all()]
        if extract:
            return self._read_again(ids, progress)
        self.followers.embedded.catch_up(progress=progress)
        self.followers.settle()
        return Report(ids=ids)

    @entry
    def verify(self, *, repair: bool = False, progress: Progress = no_progress) -> "Verification":
        """Check the structure, every hash, and that archive, catalog and followers agree."""
        from memex.upkeep.repair import repair as mend
        from memex.upkeep.verify import Verifier

        verifier = Verifier(self.store, self.followers.all, progress)
        if not repair:
            return verifier.run()
        read_again = partial(self._read_again, progress=progress)
        return mend(self.store, verifier, self.followers.all, read_again)

    @entry
    def export(
        self,
        folder: str | os.PathLike[str],
        query: str | None = None,
        *,
        layout: str = "date",
        progress: Progress = no_progress,
    ) -> "Exported":
        """Write a tree that needs no memex, by `date`, `tag`, `type`, `folder` or a pattern."""
        from memex.upkeep.export import export

        catalog = self.store.catalog
        found = filter(None, map(catalog.get, self.select(query))) if query else catalog.all()
        return export(
            self.store, [each for each in found if each.visible], folder, layout, progress
        )
