"""Library calls for trails. A trail is named by its name or id, a step by its number or key."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import IO, TYPE_CHECKING

from memex.document import Document, Progress, no_progress
from memex.errors import MemexError, UsageError
from memex.facade.associating import Associating
from memex.facade.base import entry
from memex.facade.taking import Taking
from memex.facade.values import clean_text
from memex.files.staging import Workspace
from memex.ingest.arrival import Arrival, new_source
from memex.ingest.report import Report

if TYPE_CHECKING:
    from memex.trails.between import Hop
    from memex.trails.book import Book, Trail, TrailSummary
    from memex.trails.related import Association
    from memex.trails.stored import Step


class Trailing(Taking, Associating):
    @cached_property
    def _book(self) -> "Book":
        from memex.trails.book import Book

        return Book(self.store)

    @entry
    def trails(self, through: str | None = None) -> list["TrailSummary"]:
        """All trails, or those with a step on one document."""
        book = self._book
        found = book.through(self.store.catalog.resolve(through)) if through else book.all()
        return list(map(book.summary, found))

    @entry
    def trail(self, name: str) -> "Trail":
        """A trail, with each step on the current version of its document and passage."""
        return self._book.show(self._book.find(name))

    @entry
    def new_trail(self, name: str, *, note: str = "", chain: "list[Hop] | None" = None) -> "Trail":
        """Start a trail: empty, or along a chain from `between`."""
        book, catalog = self._book, self.store.catalog
        steps = [
            book.step_on(catalog.resolve(hop.id), None, "", "; ".join(hop.reasons))
            for hop in chain or ()
        ]
        trail = book.create(clean_text(name), clean_text(note), steps)
        self.followers.settle()
        return book.show(trail)

    @entry
    def edit_trail(
        self, name: str, *, rename: str | None = None, note: str | None = None
    ) -> "Trail":
        with self._changing(name) as (trail, _):
            if rename is not None:
                self._book.rename(trail, clean_text(rename))
            if note is not None:
                trail.layers.user["note"] = clean_text(note)
        return self._book.show(trail)

    @entry
    def add_step(
        self, name: str, id: str, *, page: int | None = None, quote: str = "", note: str = ""
    ) -> "Trail":
        """Add a document, or a passage quoted from it, at the end of a trail."""
        document = self.store.catalog.resolve(id)
        step = self._book.step_on(
            document, page, " ".join(clean_text(quote).split()), clean_text(note)
        )
        with self._changing(name) as (trail, steps):
            steps.append(step)
        return self._book.show(trail)

    @entry
    def edit_step(
        self,
        name: str,
        number: int | str,
        *,
        note: str | None = None,
        branch: str | None = None,
        to: int | None = None,
    ) -> "Trail":
        """Change a step's note or side trail (an empty string removes either), or move it."""
        book = self._book
        with self._changing(name) as (trail, steps):
            step = steps[index := book.index_of(steps, number)]
            if note is not None:
                step.note = clean_text(note)
            if branch is not None:
                step.branch = book.find(branch).id if branch else None
                if step.branch == trail.id:
                    raise UsageError("A trail cannot be its own side trail.")
            if to is not None:
                steps.insert(book.index_of(steps, to), steps.pop(index))
        return book.show(trail)

    @entry
    def remove_step(self, name: str, number: int | str) -> "Trail":
        with self._changing(name) as (trail, steps):
            del steps[self._book.index_of(steps, number)]
        return self._book.show(trail)

    @entry
    def next_steps(self, name: str, limit: int = 5) -> list["Association"]:
        """Where a trail might go from its last step."""
        from memex.trails.stored import steps_of

        documents = map(self._book.current, steps_of(self._book.find(name)))
        ids = [each.id for each in documents if each]
        related = self.related(ids[-1], limit + len(ids)) if ids else []
        return [each for each in related if each.id not in ids][:limit]

    @entry
    def export_trail(self, name: str, target: IO[bytes]) -> None:
        """Write a zip with a readable page and the originals, side trails included."""
        from memex.trails import bundle

        bundle.write(self.store, self._book.find(name), target)

    @entry
    def import_trail(
        self, source: str | os.PathLike[str] | IO[bytes], progress: Progress = no_progress
    ) -> "Trail":
        """Take in an exported trail and its documents. Nothing that is here is overwritten."""
        from memex.trails import bundle

        with Workspace(self.home.staging) as folder:
            listing = bundle.unpack(source, folder)
            new = {file.id: file for file in listing.files if not self.store.catalog.get(file.id)}
            arrivals = [
                Arrival(
                    path=str(folder / file.id),
                    size=(folder / file.id).stat().st_size,
                    source=new_source(clean_text(file.name).replace("/", "-"), file.mtime, "add"),
                    deliberate=True,
                    urgent=self._watching is not None,
                )
                for file in listing.files
            ]
            for error in self._take(arrivals, Report(), progress).errors:
                raise MemexError(f"A file of the trail could not be archived: {error.reason}")
        self.store.edit(new, lambda document: bundle.adopt_labels(document, new[document.id]))
        trail = bundle.adopt_trails(self.store, listing)
        self.followers.settle()
        return self._book.show(trail)

    @contextmanager
    def _changing(self, name: str) -> Iterator[tuple[Document, list["Step"]]]:
        with self._book.changing(name) as parts:
            yield parts
        self.followers.settle()
