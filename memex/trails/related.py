"""Gather and weigh all associations of one document."""

import math
from collections.abc import Callable, Iterable
from itertools import chain, islice

from msgspec import Struct

from memex.catalog.store import Store
from memex.catalog.ties import is_trail
from memex.document import Document
from memex.search.embedded.likeness import Likeness
from memex.search.entry import text_or_nothing
from memex.trails.content import by_content
from memex.trails.evidence import Evidence
from memex.trails.identifiers import by_identifier
from memex.trails.kinship import by_container, by_thread
from memex.trails.links import by_link
from memex.trails.references import by_reference

_REASONS_GIVEN = 3


class Association(Struct):
    id: str
    file_name: str
    title: str
    strength: float
    # The strongest first.
    reasons: list[str]


class Associations:
    def __init__(
        self, store: Store, likeness: Likeness, by_meaning: Callable[[str], Iterable[Evidence]]
    ) -> None:
        self._store, self._likeness, self._by_meaning = store, likeness, by_meaning

    def resemblance(self, document: Document) -> dict[str, float]:
        """A score for each of the many documents that share any telling word with one."""
        text = text_or_nothing(self._store.archive.text, document.id)
        profile = self._likeness.profile(text, document.layers.extracted.get("language"))
        return self._likeness.holding(dict(islice(profile.items(), 100)), "text", 4000)

    def of(self, document: Document, limit: int) -> list[Association]:
        store, catalog = self._store, self._store.catalog
        text = text_or_nothing(store.archive.text, document.id)
        found: dict[str, dict[str, float]] = {}
        for evidence in chain(
            by_link(catalog, document),
            by_reference(catalog, document),
            by_identifier(catalog, self._likeness, document, text),
            by_thread(catalog, document),
            by_container(catalog, document),
            by_content(store, self._likeness, document, text, limit),
            self._by_meaning(document.id),
        ):
            found.setdefault(evidence.id, {})[evidence.reason] = evidence.strength
        found.pop(document.id, None)
        best = {
            id: sorted(r, key=r.__getitem__, reverse=True)[:_REASONS_GIVEN]
            for id, r in found.items()
        }
        # Each reason removes its share of the doubt that the others leave.
        strengths = {id: 1 - math.prod(1 - found[id][r] for r in best[id]) for id in found}
        associations: list[Association] = []
        for id in sorted(found, key=lambda id: (-strengths[id], id)):
            if len(associations) == limit:
                break
            if (other := catalog.get(id)) and other.visible and not is_trail(other):
                title, strength = str(other.fields()["title"]), round(strengths[id], 3)
                associations.append(Association(id, other.file_name, title, strength, best[id]))
        return associations
