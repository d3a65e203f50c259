"""Library calls that find and show documents."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from msgspec.structs import replace

from memex.catalog.following import Following
from memex.catalog.views import Row, ViewQuery
from memex.document import Fields
from memex.errors import ArchiveError, MemexError, NotFoundError, UnavailableError, UsageError
from memex.facade.base import Base, entry
from memex.search.model import DamagedIndexError, Hit, Request, Results, Sort

if TYPE_CHECKING:
    from memex.search.embedded import EmbeddedSearch

log = logging.getLogger(__name__)

_FEW_TO_EMBED = 50

T = TypeVar("T")
EngineName = Literal["embedded", "meilisearch"]


class Finding(Base):
    @entry
    def search(
        self,
        query: str,
        *,
        limit: int = 20,
        offset: int = 0,
        sort: Sort = "relevance",
        facets: bool = False,
        exact: bool = False,
        engine: EngineName | None = None,
    ) -> Results:
        """One hit for each matching document. `exact` turns typos, stems and prefixes off."""
        from memex.search.hints import hints

        request = Request(query, limit, offset, sort, facets, exact)
        if following := self.followers.semantic:
            results = self._search_by_meaning_too(following, request, engine)
        else:
            results = self._search_by_words(request, engine)
        for hit in results.hits:
            if hit.status != "ok" and (document := self.store.catalog.get(hit.id)):
                hit.reason = document.reason
        for hint in dict.fromkeys(hints(query, has_hits=results.total > 0)):
            results.note(hint)
        return results

    @entry
    def view(self, /, name: str, **options: Any) -> list[Row]:
        """Query a view with CouchDB's parameters; see `ViewQuery`."""
        query, following = ViewQuery(**options), self.followers.couchdb
        name = name.removeprefix("memex/")
        if not following:
            if "/" in name:
                raise UsageError(
                    f"`{name}` would be a JavaScript view, and CouchDB is not set up.",
                    "Set couchdb.url, or run `memex stack up`.",
                )
            return self.store.view(name, query)
        from memex.sync.couchdb_views import CouchViews

        is_declared = "/" not in name
        try:
            if not self.followers.has_daemon and not (is_declared and following.lag()):
                following.catch_up(wait=False)
                self.followers.settle([self.followers.embedded])
            if not is_declared or not (following.lag() or following.note().refused):
                return CouchViews(self.store).query(name, query)
        except (UnavailableError, NotFoundError, ArchiveError) as error:
            if not is_declared:
                raise
            if name in self.store.views:
                log.warning("SQLite answered instead. %s", error.cause)
        return self.store.view(name, query)

    @entry
    def get(self, id: str) -> Fields:
        """A document's merged fields. Here and everywhere, an id may be any unique prefix."""
        return self.store.catalog.resolve(id).fields()

    @entry
    def text(self, id: str) -> str:
        """Its text, with a form feed between pages."""
        return self.store.archive.text(self.store.catalog.resolve(id).id)

    @entry
    def metadata(self, id: str) -> dict[str, Any]:
        """Its metadata, under Tika's key names."""
        return self.store.archive.metadata(self.store.catalog.resolve(id).id)

    @entry
    def original(self, id: str) -> Path:
        """The archived original. It is read-only, and named by its id.

        A record has none, so this is then its `named_copy`: its fields as JSON.
        """
        document = self.store.catalog.resolve(id)
        return self.named_copy(id) if document.record else self.store.archive.original(document.id)

    @entry
    def named_copy(self, id: str) -> Path:
        """A read-only copy under its own name, for other programs to open. It lasts a day."""
        from memex.upkeep.export import lend

        return lend(self.store, self.store.catalog.resolve(id))

    @entry
    def children(self, id: str, limit: int = -1) -> list[Fields]:
        """What was unpacked from a container."""
        catalog = self.store.catalog
        return [each.fields() for each in catalog.tied("parent", catalog.resolve(id).id, limit)]

    @entry
    def versions(self, id: str) -> list[Fields]:
        """The other versions of the same file, the newest first."""
        document = self.store.catalog.resolve(id)
        others = self.store.catalog.other_versions(document)
        return [each.fields() for each in sorted(others, key=lambda d: d.added, reverse=True)]

    def _search_by_words(self, request: Request, engine: EngineName | None) -> Results:
        from memex.search.query import tree_of
        from memex.search.variants import gains_by_leniency

        results = self._ask_engine(request, engine)
        # In a large archive, some document holds almost any short typo.
        if not results.total and gains_by_leniency(tree_of(request)):
            results = self._ask_engine(replace(request, lenient=True), engine)
        return results

    def _ask_engine(self, request: Request, engine: EngineName | None) -> Results:
        failure = None
        if (engine or self.home.settings.search.engine) == "meilisearch":
            if not (following := self.followers.meilisearch):
                raise UsageError(
                    "Meilisearch is not set up.", "Set meilisearch.url, or run `memex stack up`."
                )
            try:
                return self._search_meilisearch(following, request)
            except UnavailableError as error:
                failure = error.cause
        results = self._ask_embedded(lambda engine: engine.search(request))
        if failure:
            results.note(f"The embedded index answered instead. {failure}")
        return results

    def _search_by_meaning_too(
        self, following: Following, request: Request, engine: EngineName | None
    ) -> Results:
        from memex.search import snippets
        from memex.search.entry import Entry, text_or_nothing
        from memex.search.semantic import blend

        if not (meaning := blend.meaning_of(request)):
            return self._search_by_words(request, engine)
        words, filters = meaning
        results = self._search_by_words(blend.widened(request), engine)
        try:
            if 0 < following.lag() <= _FEW_TO_EMBED and not self.followers.has_daemon:
                following.catch_up(wait=False)
            cosines = self.followers.semantic_index.nearest(words, 1000 if filters else 50)
            if lag := following.lag():
                results.note(f"Search by meaning is {lag} behind; `memex sync` catches up.")
        except MemexError as error:
            cosines = {}
            results.note(f"Only words were searched. {error}")
        near = [id for id, cosine in cosines.items() if cosine >= blend.LEAST_COSINE]
        if filters:
            passing = set(self._ask_embedded(lambda e: e.read(lambda now: now.ids(filters))))
            near = [id for id in near if id in passing]
        has_more = results.total > blend.RERANKED

        def hit_for(id: str) -> Hit | None:
            # Among many hits by words, it may be one of the later ones.
            if has_more or not (document := self.store.catalog.get(id)) or not document.visible:
                return None
            return snippets.hit(
                Entry.of(document), 0, text_or_nothing(self.store.archive.text, id), []
            )

        return blend.blend(request, results, near[: blend.MOST_BY_MEANING], hit_for)

    def _search_meilisearch(self, following: Following, request: Request) -> Results:
        if following.lag() and not self.followers.has_daemon:
            following.catch_up(wait=False)
        results = self.followers.meilisearch_search.search(request)
        if lag := following.lag():
            results.note(f"Meilisearch is {lag} behind.")
        return results

    def _ask_embedded(self, ask: Callable[["EmbeddedSearch"], T]) -> T:
        following, engine = self.followers.embedded, self.followers.embedded_search
        seen, end = following.note().position, self.store.catalog.position()
        if seen is None or seen.epoch != end.epoch:
            following.catch_up()
        elif seen.seq != end.seq and not self.followers.has_daemon:
            following.catch_up(wait=False)
        try:
            return ask(engine)
        except DamagedIndexError:
            with following.turn():
                # Another process may have been mending it.
                if not engine.check():
                    engine.clear()
            following.catch_up()
            return ask(engine)
