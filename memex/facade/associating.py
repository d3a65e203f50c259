"""Library calls that tell what belongs together."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, TypeVar

from memex.errors import NotFoundError, UnavailableError
from memex.facade.base import entry
from memex.facade.finding import Finding

if TYPE_CHECKING:
    from memex.search.embedded.snapshot import Snapshot
    from memex.trails.between import Hop
    from memex.trails.evidence import Evidence
    from memex.trails.related import Association, Associations

T = TypeVar("T")

_LEAST_COSINE = 0.5


class Associating(Finding):
    @entry
    def related(self, id: str, limit: int = 10) -> list["Association"]:
        """The documents that belong with one, the strongest first, each with its reasons."""
        document = self.store.catalog.resolve(id)
        return self._associate(lambda associations: associations.of(document, limit))

    @entry
    def between(self, start: str, goal: str) -> list["Hop"]:
        """The strongest chain of associations from one document to another."""
        from memex.trails.between import strongest_chain

        catalog = self.store.catalog
        first, last = catalog.resolve(start), catalog.resolve(goal)

        def search(associations: "Associations") -> list["Hop"]:
            def neighbours(id: str, limit: int) -> list["Association"]:
                document = catalog.get(id)
                return associations.of(document, limit) if document else []

            return strongest_chain(first, last, neighbours, associations.resemblance)

        if not (chain := self._associate(search)):
            raise NotFoundError(
                f"No chain of associations was found from {first.file_name} to {last.file_name}.",
                "`memex related` shows where each leads.",
            )
        return chain

    def _associate(self, ask: Callable[["Associations"], T]) -> T:
        from memex.search.embedded.likeness import Likeness
        from memex.trails.related import Associations

        def with_snapshot(now: "Snapshot") -> T:
            return ask(Associations(self.store, Likeness(now.searcher), self._by_meaning))

        return self._ask_embedded(lambda engine: engine.read(with_snapshot))

    def _by_meaning(self, id: str) -> Iterator["Evidence"]:
        from memex.trails.evidence import Evidence

        if self.followers.semantic:
            with suppress(UnavailableError):
                for other, cosine in self.followers.semantic_index.nearest_to(id, 10).items():
                    if cosine >= _LEAST_COSINE:
                        yield Evidence(other, min(cosine, 1) - 0.3, "Both are close in meaning")
