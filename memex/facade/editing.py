"""Library calls for the user's own changes. Each is durable and searchable when it returns."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import date as Date
from typing import TYPE_CHECKING

from memex.document import Document, Fields
from memex.errors import UsageError
from memex.facade.base import entry
from memex.facade.recording import Recording
from memex.facade.values import as_list, clean_tags, clean_text
from memex.upkeep import removal

if TYPE_CHECKING:
    from memex.upkeep.removal import Purged

Ids = str | Iterable[str]


class Editing(Recording):
    @entry
    def select(self, query: str, *, live: bool = True, trashed: bool = False) -> list[str]:
        """The ids of all that match a query as written: no typos, stems or prefixes."""
        from memex.upkeep.trash_search import search_trash

        if not query.strip():
            raise UsageError("The query is empty, and would match every document.")
        ids = []
        if live:
            self.followers.settle([self.followers.embedded])
            ids += self._ask_embedded(lambda engine: engine.matching(query))
        return ids + search_trash(self.store, query) if trashed else ids

    @entry
    def tag(self, ids: Ids, add: Iterable[str] = (), remove: Iterable[str] = ()) -> list[Fields]:
        added, removed = clean_tags(add), {tag.casefold() for tag in clean_tags(remove)}

        def change(document: Document) -> None:
            unwanted = (tag for tag in document.tags if tag.casefold() in removed)
            document.retag(added, [tag for tag in unwanted if tag not in added])

        return self._edit(self._resolve(ids), change)

    @entry
    def edit(
        self,
        ids: Ids,
        *,
        title: str | None = None,
        date: str | Date | None = None,
        note: str | None = None,
    ) -> list[Fields]:
        """Set what is given. An empty string gives a field back to what memex found."""
        given = {"title": title, "date": self._day(date), "note": note}
        values = {name: clean_text(value) for name, value in given.items() if value is not None}

        def change(document: Document) -> None:
            merged = document.layers.user | values
            document.layers.user = {k: v for k, v in merged.items() if v or k not in values}

        return self._edit(self._resolve(ids), change)

    @entry
    def rm(self, ids: Ids) -> list[Fields]:
        """Move documents to the trash, with the members that only they hold."""
        return self._set_trashed(ids, True)

    @entry
    def restore(self, ids: Ids) -> list[Fields]:
        """Take documents out of the trash, with the members that only they hold."""
        return self._set_trashed(ids, False)

    @entry
    def trash(self, limit: int = -1) -> list[Fields]:
        """What is in the trash, the latest first."""
        return [document.fields() for document in self.store.catalog.trashed(limit)]

    @entry
    def purge(self, ids: Ids, *, dry_run: bool = False) -> "Purged":
        """Remove documents for good, with their earlier versions and the members only they hold."""
        named = self._resolve(ids)
        doomed = removal.with_all_traces(self.store.catalog, named)
        purged = removal.survey(self.store, doomed, self.followers.mirrors)
        if not dry_run:
            purged.problems += removal.purge(self.store, named)
            purged.problems += self.followers.catch_up(self.followers.all)
        return purged

    def _resolve(self, ids: Ids) -> list[str]:
        return [self.store.catalog.resolve(id).id for id in as_list(ids)]

    def _edit(self, ids: list[str], change: Callable[[Document], None]) -> list[Fields]:
        documents = self.store.edit(ids, change)
        self.followers.settle()
        return [document.fields() for document in documents]

    def _set_trashed(self, ids: Ids, trashed: bool) -> list[Fields]:
        def change(document: Document) -> None:
            document.trashed = trashed

        return self._edit(self.store.catalog.with_members(self._resolve(ids)), change)

    def _day(self, given: str | Date | None) -> str | None:
        if isinstance(given, Date):
            return given.isoformat()[:10]
        if given is None or not given.strip():
            return given and ""
        # This form is for any year, also those too unlikely to be looked for in a text.
        with suppress(ValueError):
            return Date.fromisoformat(given.strip()).isoformat()
        from memex.text.dates import typed_date

        return typed_date(given, self.home.settings.dates.order).isoformat()
